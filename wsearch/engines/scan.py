"""The `scan` engine: every row against every query, for tables too wide for a tree to prune."""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.layout import Bounds, Leaves, aligned, allocate_leaves, shortlists, variant
from wsearch.engines.native.loader import loop
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.screen import TEAM, Screen, Tile, weights_to_screen
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import scan_query_seconds

_TILE = 100 * TEAM  # Queries that pass over the table together
_TILE_CANDIDATES = 1 << 16  # With a large k a tile is smaller, so that its lists stay in the cache.
_LONGEST_TILE_SECONDS = 0.5  # Ctrl-C waits for a tile.
_REPAYS_A_SCREEN = 16  # Queries


class _Layout(NamedTuple):
    screen: Screen
    leaves: Leaves  # Of the screen's direct axes, and the keys
    weights: bytes = b""  # Of the batch that it was made for, if its queries shared them


class Scan:
    def __init__(self, points: Points) -> None:
        self.points = points
        n_padded, n_axes = -(-len(points) // LEAF_ROWS) * LEAF_ROWS, points.n_axes
        memory = aligned(n_padded * n_axes + WIDTH)  # The last row is read in whole vectors too.
        self._rows, ends = memory[:-WIDTH].reshape(n_padded, n_axes), []
        for block in points.blocks():
            rows = self._rows[block] = points.to_float32(points.rows(block)).T
            ends += [rows.min(), rows.max()]
        self._rows[len(points) :] = self._rows[len(points) - 1]
        self._ends = np.array(ends)
        sample = self._rows[:: len(points) // 1024 + 1].var(axis=0, dtype=float)
        self._variances = np.maximum(sample, 1e-9) * points.axes.is_number
        self._kept = threading.local()
        self._screened: _Layout | None = None
        self._n_unscreened = 0  # Queries that a new screen would have served

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found, bounds = Neighbours.allocate(batch.size, k), Bounds.of(self.points, batch)
        start = loop(f"scan_start{variant(bounds)}", "start_tile")
        scan, n_axes = loop(f"scan_search{variant(bounds)}", "scan"), self.points.n_axes
        screen, leaves, _ = self._layout_for(batch, bounds, threads)
        each = scan_query_seconds(self.points, batch, k)
        most = min(_TILE, _TILE_CANDIDATES // k + 1, int(_LONGEST_TILE_SECONDS / each) + TEAM)
        n_tiles = -(-batch.size // (most * threads)) * threads
        n_slots = -(-batch.size // (n_tiles * TEAM)) * TEAM

        def work(chunk: slice) -> None:
            # The spare slots let the last query be read in whole vectors.
            lists = shortlists(n_slots + WIDTH // n_axes + 1, n_axes, k)
            # The rows that a query picks are offered to its shortlist as a leaf of their own.
            picking = leaves._replace(positions=np.zeros((1, LEAF_ROWS), np.int32))
            tile, own_bounds = self._tile(screen, n_slots), bounds and bounds.for_thread(lists)
            for begin in range(chunk.start, chunk.stop, n_slots):
                end = min(begin + n_slots, chunk.stop)
                start(leaves, screen, batch, begin, end, lists, tile, own_bounds)
                scan(picking, screen, batch, end - begin, lists, tile, found, own_bounds)

        run_in_chunks(work, batch.size, seconds_each=each, threads=threads, multiple_of=n_slots)
        return found

    def _tile(self, screen: Screen, n_slots: int) -> Tile:
        """This thread's. It is kept, as allocating costs as much as a small search."""
        kept = self._kept
        if getattr(kept, "screen", None) is not screen or len(kept.tile.states) < n_slots:
            kept.screen, kept.tile = screen, Tile.allocate(screen, n_slots)
        tile: Tile = kept.tile
        return tile

    def _layout_for(self, batch: Batch, bounds: Bounds | None, threads: int) -> _Layout:
        last = self._screened
        if last and batch.highs is None and batch.weights.tobytes() == last.weights:
            return last
        weights = weights_to_screen(batch, self._variances)
        is_wide_enough = last and 4 * len(last.screen.axes) > 3 * np.count_nonzero(weights)
        if last and is_wide_enough and last.screen.suits(batch):
            return last
        self._n_unscreened += batch.size
        # Unscreened leaves would be one more copy of any vectors.
        is_repaid = self._n_unscreened >= _REPAYS_A_SCREEN or self.points.vectors
        if not (weights.any() and is_repaid):
            return self._unscreened
        layout = self._lay_out(weights)
        screen, round_rows = layout.screen, loop(f"scan_start{variant(bounds)}", "round_rows")
        run_in_chunks(
            lambda some: round_rows(screen, Tile.allocate(screen, 1), some.start, some.stop),
            len(screen.pairs),
            seconds_each=LEAF_ROWS * len(screen.axes) * 1e-9,
            threads=threads,
        )
        if len(batch.weights) == 1 and batch.highs is None:
            layout = layout._replace(weights=batch.weights.tobytes())
        self._screened, self._n_unscreened = layout, 0
        return layout

    @cached_property
    def _unscreened(self) -> _Layout:
        return self._lay_out(np.zeros(self.points.n_axes))

    def _lay_out(self, weights: Floats) -> _Layout:
        points, screen = self.points, Screen.allocate(self._rows, weights)
        n_leaves, n_direct, ranks = (
            len(screen.pairs),
            len(screen.direct),
            points.ranked_keys.columns,
        )
        coordinates, positions = allocate_leaves(n_leaves, n_direct + len(ranks))
        positions.fill(-1)
        positions.reshape(-1)[: len(points)] = np.arange(len(points))
        by_leaf = self._rows.reshape(n_leaves, LEAF_ROWS, -1).swapaxes(1, 2)
        coordinates[:, :n_direct] = by_leaf[:, screen.direct] if len(screen.axes) else by_leaf
        coordinates[:, n_direct:] = ranks[:, positions].swapaxes(0, 1)
        return _Layout(screen, Leaves.of(points, coordinates, positions, self._ends))
