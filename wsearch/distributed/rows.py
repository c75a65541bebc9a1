"""`Rows` over shards: ask them all, and merge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from dask.sizeof import sizeof
from distributed import Future, get_client

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.distributed.cluster import Shards
from wsearch.distributed.voters import ShardedVoters
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Neighbours
from wsearch.query.request import Request
from wsearch.query.row_filter import RowFilter
from wsearch.rows.local import LocalRows, arrays_of
from wsearch.schema.schema import Schema


@sizeof.register(LocalRows)  # type: ignore[untyped-decorator]
def _size_of_shard(rows: LocalRows) -> int:
    """Told the true size, Dask sends the work to the shard and not the shard to the work."""
    return int(rows.table.frame.memory_usage().sum())


class ShardedRows:
    def __init__(self, schema: Schema, shards: Shards | None, sizes: list[int]) -> None:
        self.schema, self.sizes = schema, sizes
        self.row_labels = pd.RangeIndex(sum(sizes))
        self.starts = np.cumsum([0, *sizes[:-1]])
        self._keys = [future.key for future in shards.futures] if shards else []
        if shards:
            self.shards = shards

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shards"}

    @cached_property
    def shards(self) -> Shards:
        """A copy that was sent to a worker finds the shards again by their keys."""
        client = get_client()
        return Shards(client, [Future(key, client) for key in self._keys])

    def __len__(self) -> int:
        return sum(self.sizes)

    def nearest(self, request: Request, k: int, options: EngineOptions) -> Neighbours:
        for _, row_filter in request.groups:
            _check_row_filter(row_filter)
        on_worker = replace(options, threads=1)

        def search(rows: LocalRows) -> tuple[Neighbours, list[float]]:
            own = replace(on_worker, measured_recalls=[])
            return rows.nearest(request, min(k, len(rows)), own), own.measured_recalls

        found, recalls = zip(*self.shards.ask(search), strict=True)
        options.measured_recalls += [recall for each in recalls for recall in each]
        distances = np.hstack([each.distances for each in found])
        positions = np.hstack(
            [
                np.where(each.positions < 0, -1, each.positions + start)
                for each, start in zip(found, self.starts, strict=True)
            ]
        )
        best = np.argsort(distances, axis=1, kind="stable")[:, :k]  # Ties stay in table order.
        return Neighbours(
            np.take_along_axis(distances, best, 1), np.take_along_axis(positions, best, 1)
        )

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


def _check_row_filter(row_filter: RowFilter) -> None:
    if row_filter.mask is not None:
        raise InputError("A sharded index takes conditions like 'age>=40', not a mask.")
