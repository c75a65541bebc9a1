"""The stored rows, and the subsets of them that searches have asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.cache import LruCache
from wsearch.common.names import as_list, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.points import Neighbours, Points
from wsearch.engines.rules import BLANK
from wsearch.engines.searcher import Searcher
from wsearch.query.request import Request
from wsearch.query.row_filter import EVERYTHING, RowFilter
from wsearch.rows.interface import Rows
from wsearch.schema.ids import Ids, can_serve_as_ids
from wsearch.schema.roles import IDENTIFIER
from wsearch.schema.schema import Schema
from wsearch.space.encoding import Encoded, encode_stored, side_by_side
from wsearch.table.record import Record
from wsearch.table.table import Table
from wsearch.table.values import cell_text, is_nested
lazy from wsearch.predict.voters import LocalVoters
lazy from wsearch.query.conditions import parse_condition, rows_tagged, rows_where
lazy from wsearch.rows.lookup import position_by_values
lazy from wsearch.rows.voting import local_voters
lazy from wsearch.storage.folder import Folder
lazy from wsearch.storage.manifest import Segment

logger = notice_logger(__name__)

_MOST_SEGMENTS = 16
_CELL_BYTES = 8


class Subset(NamedTuple):
    positions: Ints | None  # None for all rows
    searcher: Searcher


class LocalRows:
    """Never changed once made, so threads can share it. Changing an index makes new `LocalRows`."""

    def __init__(self, schema: Schema, table: Table, row_labels: pd.Index | None = None) -> None:
        self.schema, self.table, self._n_rows = schema, table, len(table)
        self.row_labels = table.frame.index if row_labels is None else row_labels
        # Room for a few filtered copies of the rows, each with its engines
        self.cache = LruCache(8 * len(table) * _CELL_BYTES * (len(schema.axes) + 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalRows, (self.schema, Table(self.table.frame), self.row_labels)

    def __len__(self) -> int:
        return self._n_rows

    def redefined(self, **changes: Any) -> LocalRows:
        """The same rows with other weights or settings."""
        return LocalRows(self.schema.redefined(**changes), self.table, self.row_labels)

    @cached_property
    def encoded(self) -> Encoded:
        space = self.schema.space
        if space.is_plain:  # Fitting has checked every number.
            features = self.table.frame[space.names]
            if (features.dtypes == np.float64).all() and features[:2].to_numpy().flags.c_contiguous:
                # The records came as a float64 array, and this shares its memory.
                return Encoded(np.ascontiguousarray(features.to_numpy(np.float64)), None)
            if all(isinstance(each, np.dtype) and each.kind in "iuf" for each in features.dtypes):
                columns = [column.to_numpy() for _, column in features.items()]
                return Encoded(side_by_side(columns, len(self)), None)
        return encode_stored(space, self.table)

    @cached_property
    def points(self) -> Points:
        return self.schema.points(self.encoded.narrow, self.encoded.vectors)

    @cached_property
    def ids(self) -> Ids:
        definition = self.schema.definition
        labels = None if definition.ids_are_labels else self.row_labels
        return Ids(self.table.frame[definition.id], labels)

    @cached_property
    def targets(self) -> Floats:
        return self.schema.target.encode(self.table)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return arrays_of(self.table.frame)

    def columns_at(self, positions: Ints, names: Sequence[str]) -> dict[str, Any]:
        return {name: self._columns[name].take(positions) for name in names}

    def as_queries(self, positions: Ints) -> Table | Record:
        if len(positions) != 1:
            return self.table.take(positions)
        values = {name: column[positions[0]] for name, column in self._columns.items()}
        values |= {name: cell_text(values[name]) for name in self._nested_columns}
        return Record(values, self.table.options, {})

    @cached_property
    def _nested_columns(self) -> list[str]:
        return [name for name, column in self.table.frame.items() if is_nested(column)]

    def positions_of(self, ids: Any) -> Ints:
        """Of the rows with these ids, or that have these values.

        The first time, there is a notice if the table has ids of its own that were not chosen.
        """
        listed = [ids] if isinstance(ids, Mapping) else as_list(ids)
        if any(isinstance(each, Mapping) for each in listed):
            return np.array(
                [
                    position_by_values(self, each)
                    if isinstance(each, Mapping)
                    else self.ids.positions(each)[0]
                    for each in listed
                ]
            )
        ids = ids if isinstance(ids, pd.Index) else listed
        positions = self.ids.positions(ids)
        if len(positions) and self._unused_ids:
            column = self._unused_ids.pop()
            logger.warning(
                "Ids are row numbers from 0, so this is the row whose %s is %s. "
                "To go by that column, build with %s.",
                *(column, quoted(self._columns[column][positions[0]]), option("id", column)),
            )
        return positions

    @cached_property
    def _unused_ids(self) -> list[str]:
        if not self.schema.definition.numbers_its_rows:
            return []
        named = (name for name in self.table.columns[1:] if IDENTIFIER.fullmatch(name))
        return [name for name in named if can_serve_as_ids(self.table, name)][:1]

    def values_at(self, positions: Ints) -> Floats:
        return self.points.rows(positions)

    def nearest(self, request: Request, k: int) -> Neighbours:
        batch, options = request.batch, request.engine
        if request.row_filter is EVERYTHING and request.idle is None:
            return self._everything.searcher.search(batch, k, options)
        found = Neighbours.unfilled(batch.size, k)
        if request.n_idle == batch.size:
            return found
        which = slice(None) if request.idle is None else np.flatnonzero(~request.idle)
        positions, searcher = self.subset(request.row_filter)
        if n_rows := len(searcher.points):
            some = searcher.search(batch.take(which), min(k, n_rows), options)
            if positions is not None:
                some.positions[:] = np.where(some.positions < 0, -1, positions[some.positions])
            found.put(which, some)
        return found

    def groups_at(self, positions: Ints, row_filter: RowFilter) -> Ints:
        """For `distinct`: the group of each of these rows, which pass the filter or are -1."""
        subset, searcher = self.subset(row_filter)
        keys = searcher.points.keys
        assert keys and keys.groups is not None
        places = positions if subset is None else subset.searchsorted(positions)
        return np.append(keys.groups, BLANK)[np.where(positions < 0, -1, places)]

    def voters(self, row_filter: RowFilter, used: Bools) -> LocalVoters | None:
        return local_voters(self, row_filter, used)

    def write_segments(self, folder: Folder, saved: Sequence[Segment]) -> Sequence[Segment]:
        kept = saved if len(saved) < _MOST_SEGMENTS else ()
        unsaved = self.table.frame.iloc[sum(segment.rows for segment in kept) :]
        return [*kept, folder.write_segment(unsaved)] if len(unsaved) else kept

    def map_pieces[Piece, Result](
        self, function: Callable[[Rows, Piece], Result], pieces: Iterable[Piece]
    ) -> Iterator[Result]:
        return (function(self, piece) for piece in pieces)

    def inside_task(self) -> AbstractContextManager[None]:
        return nullcontext()

    def held_futures(self) -> list[Any]:
        return []

    @cached_property
    def _everything(self) -> Subset:
        return Subset(None, self.schema.searcher(self.points))

    def subset(self, row_filter: RowFilter) -> Subset:
        """A copy of the rows that pass what all queries share, with keys for each query's rules."""
        shared = replace(row_filter, rules=None)
        layout = row_filter.rules.layout if row_filter.rules else None

        def select() -> Subset:
            passing = self.cache.get(("mask", shared), lambda: self._passing(shared), len)
            positions, points = None if passing.all() else np.flatnonzero(passing), self.points
            if layout:
                table = replace(self.table, options=replace(shared.reading, units=None))
                points = points.with_keys(layout.keys_of(table))
            elif positions is None:
                return self._everything
            return Subset(
                positions,
                self.schema.searcher(points if positions is None else points.take(positions)),
            )

        def size(subset: Subset) -> int:
            return 0 if subset is self._everything else subset.searcher.n_bytes

        return self.cache.get(("subset", shared, layout), select, size)

    def _passing(self, row_filter: RowFilter) -> Bools:
        passing = np.ones(len(self), bool) if row_filter.mask is None else row_filter.mask.copy()
        for text in row_filter.conditions:
            condition = parse_condition(text, self.table.names)
            if condition.symbol == "has":
                passing &= rows_tagged(
                    self.table, condition, self.schema.tag_mark(condition.column)
                )
            else:
                order = self.schema.ranked_levels(condition.column)
                passing &= rows_where(self.table, condition, order, row_filter.reading)
        return passing & ~np.isnan(self.targets) if row_filter.voting else passing


def arrays_of(frame: pd.DataFrame) -> dict[str, Any]:
    """The columns in the form that is quickest to take a few rows from."""
    arrays = {}
    for name, column in frame.items():
        arrays[name] = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        if column.dtype == "str" and isinstance(chunks := pa.array(column), pa.ChunkedArray):
            arrays[name] = pd.array(chunks.combine_chunks(), dtype="str")
    return arrays
