"""All that answers need of the stored rows, whether those are on one machine or on many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import pandas as pd

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.cache import LruCache
from wsearch.engines.points import Neighbours
from wsearch.query.request import Request
from wsearch.query.row_filter import RowFilter
from wsearch.schema.schema import Schema
lazy from wsearch.predict.voters import Voters
lazy from wsearch.storage.folder import Folder
lazy from wsearch.storage.manifest import Segment


class Rows(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def cache(self) -> LruCache:
        """For whatever is worked out from these rows."""

    @property
    def row_labels(self) -> pd.Index:
        """The index of the frame that the rows came from, to check masks against."""

    def __len__(self) -> int: ...

    def nearest(self, request: Request, k: int) -> Neighbours:
        """Slots that a filter leaves empty hold inf and -1."""

    def columns_at(self, positions: Ints, names: Sequence[str]) -> dict[str, Any]:
        """The stored columns at these positions, as arrays."""

    def values_at(self, positions: Ints) -> Floats:
        """The encoded rows at these positions."""

    def voters(self, row_filter: RowFilter, used: Bools) -> Voters | None:
        """None if no row that passes the filter has a target."""

    def write_segments(self, folder: Folder, saved: Sequence[Segment]) -> Sequence[Segment]:
        """Files that hold all the rows. Those in `saved` hold the first rows already."""

    def map_pieces[Piece, Result](
        self, function: Callable[[Rows, Piece], Result], pieces: Iterable[Piece]
    ) -> Iterator[Result]:
        """`function(rows, piece)` for each piece, in order, wherever that is quickest."""

    def inside_task(self) -> AbstractContextManager[Any]:
        """What a Dask task must enter before it uses these rows."""

    def held_futures(self) -> list[Any]:
        """What Dask must keep for as long as a task may use these rows."""
