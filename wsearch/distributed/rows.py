"""`Rows` over shards: ask them all, and merge."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from dask.sizeof import sizeof
from distributed import Future, get_client, worker_client

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.cache import LruCache
from wsearch.common.errors import InputError
from wsearch.distributed.cluster import Shards, map_in_order
from wsearch.distributed.voters import ShardedVoters
from wsearch.engines.points import Neighbours, lower_recall
from wsearch.engines.rules import firsts_of_groups
from wsearch.query.request import Request
from wsearch.query.row_filter import RowFilter
from wsearch.rows.interface import Rows
from wsearch.rows.local import LocalRows, arrays_of
from wsearch.schema.schema import Schema
from wsearch.storage.folder import Folder
from wsearch.storage.manifest import Segment


@sizeof.register(LocalRows)  # type: ignore[untyped-decorator]
def _size_of_shard(rows: LocalRows) -> int:
    """Told the true size, Dask sends the work to the shard and not the shard to the work."""
    return int(rows.table.frame.memory_usage().sum())


class ShardedRows:
    def __init__(self, schema: Schema, tables: Shards, sizes: list[int]) -> None:
        self.schema, self.sizes = schema, sizes
        self.row_labels = pd.RangeIndex(sum(sizes))
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.shards = tables.map(lambda table: LocalRows(schema, table))
        self._keys = [future.key for future in self.shards.futures]

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("shards", "cache")
        }

    @cached_property
    def shards(self) -> Shards:
        """A copy that was sent to a worker finds the shards again by their keys."""
        client = get_client()
        return Shards(client, [Future(key, client) for key in self._keys])

    @cached_property
    def cache(self) -> LruCache:
        return LruCache()

    def __len__(self) -> int:
        return sum(self.sizes)

    def nearest(self, request: Request, k: int) -> Neighbours:
        _check_row_filter(request.row_filter)
        on_worker = request._replace(cells=None, engine=request.engine._replace(threads=1))
        distinct = request.row_filter.rules.distinct if request.row_filter.rules else None

        def search(rows: LocalRows) -> tuple[Neighbours, Ints | None]:
            found = rows.nearest(on_worker, min(k, len(rows)))
            return found, None if distinct is None else rows.groups_at(
                found.positions, request.row_filter
            )

        found, groups = zip(*self.shards.ask(search), strict=True)
        distances = np.hstack([each.distances for each in found])
        positions = np.hstack(
            [
                np.where(each.positions < 0, -1, each.positions + start)
                for each, start in zip(found, self.starts, strict=True)
            ]
        )
        best = np.argsort(distances, axis=1, kind="stable")  # Ties stay in table order.
        if distinct is not None:  # A group may have its nearest row in any shard.
            repeats = ~firsts_of_groups(np.take_along_axis(np.hstack(groups), best, 1))
            np.put_along_axis(repeats, best, repeats.copy(), 1)
            distances[repeats], positions[repeats] = np.inf, -1
            best = np.argsort(distances, axis=1, kind="stable")
        recall = functools.reduce(lower_recall, (each.recall for each in found))
        return Neighbours(distances, positions).reordered(best[:, :k]).with_recall(recall)

    def columns_at(self, positions: Ints, names: Sequence[str]) -> dict[str, Any]:
        parts, order = self._fetch(lambda rows, own: rows.table.frame[names].iloc[own], positions)
        return {name: column.take(order) for name, column in arrays_of(pd.concat(parts)).items()}

    def values_at(self, positions: Ints) -> Floats:
        parts, order = self._fetch(LocalRows.values_at, positions)
        values: Floats = np.concatenate(parts)[order]
        return values

    def _fetch(self, function: Any, positions: Ints) -> tuple[list[Any], Ints]:
        """Each shard's answer for its own positions, and where each position stands in them."""
        distinct, order = np.unique(positions, return_inverse=True)
        pieces = np.split(distinct, np.searchsorted(distinct, self.starts[1:]))
        own = [piece - start for piece, start in zip(pieces, self.starts, strict=True)]
        return self.shards.ask(function, own), order

    def voters(self, row_filter: RowFilter, used: Bools) -> ShardedVoters | None:
        _check_row_filter(row_filter)
        voters = ShardedVoters(
            self.shards, self.starts, row_filter, used, self.schema.target.outcomes
        )
        return voters if len(voters) else None

    def write_segments(self, folder: Folder, saved: Sequence[Segment]) -> Sequence[Segment]:
        return saved or self.shards.ask(lambda rows: folder.write_segment(rows.table.frame))

    def map_pieces[Piece, Result](
        self, function: Callable[[Rows, Piece], Result], pieces: Iterable[Piece]
    ) -> Iterator[Result]:
        """Several shards are all busied by each piece. A lone one is copied to every worker."""
        if len(self.shards) > 1:
            return (function(self, piece) for piece in pieces)
        return map_in_order(self.shards.client, function, self.shards.futures[0], pieces)

    def inside_task(self) -> AbstractContextManager[Any]:
        """A task that waits for the shards gives up its thread, so that they can use it."""
        waiting: AbstractContextManager[Any] = worker_client()
        return waiting

    def held_futures(self) -> list[Any]:
        return self.shards.futures


def _check_row_filter(row_filter: RowFilter) -> None:
    if row_filter.mask is not None:
        raise InputError("A sharded index takes conditions like 'age>=40', not a mask.")
