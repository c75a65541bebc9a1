"""The `scan` engine: every row against every query, for tables too wide for a tree to prune."""

import numpy as np

from wsearch.engines.layout import (
    Bounds,
    Leaves,
    allocate_leaves,
    shortlists,
    variant,
)
from wsearch.engines.native.loader import loop
from wsearch.engines.native.target import LEAF_ROWS
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.screen import SCAN_TILE, Screen
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import scan_query_seconds

_LEAVES_AT_ONCE = 32


class Scan:
    def __init__(self, points: Points) -> None:
        n_leaves = -(-len(points) // LEAF_ROWS)
        ranks, n_axes = points.ranked_keys.columns, points.n_axes
        coordinates, positions = allocate_leaves(n_leaves, n_axes + len(ranks))
        positions.fill(-1)
        positions.reshape(-1)[: len(points)] = np.arange(len(points))
        for first in range(0, n_leaves, _LEAVES_AT_ONCE):
            some = slice(first, first + _LEAVES_AT_ONCE)
            columns = points.to_float32(points.values.take(positions[some].ravel(), axis=0))
            columns = np.vstack([columns, ranks.take(positions[some].ravel(), axis=1)])
            coordinates[some] = columns.reshape(len(columns), -1, LEAF_ROWS).swapaxes(0, 1)
        self.points = points
        self.leaves = Leaves.of(points, coordinates, positions, coordinates[:, :n_axes])

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found, bounds = Neighbours.allocate(batch.size, k), Bounds.of(self.points, batch)
        scan = loop(f"scan_search{variant(bounds)}", "scan")

        def work(chunk: slice) -> None:
            lists = shortlists(min(SCAN_TILE, chunk.stop - chunk.start), self.points.n_axes, k)
            screen = Screen.allocate(len(lists.states), self.points.axes.n_numbers)
            scan(
                self.leaves,
                batch,
                chunk.start,
                chunk.stop,
                lists,
                screen,
                found,
                bounds and bounds.for_thread(lists),
            )

        each = scan_query_seconds(self.points, batch, k)
        run_in_chunks(
            work, batch.size, seconds_each=each, threads=threads, multiple_of=SCAN_TILE // 4
        )
        return found
