"""The rows as the scan reads them: a screen that suits the batch, and leaves for the rest."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32
from wsearch.engines.layout import Bounds, Leaves, aligned, variant
from wsearch.engines.native.loader import loop
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Points
from wsearch.engines.screen import Screen, Tile, weights_to_screen
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import scan_build_seconds

_REPAYS_A_SCREEN = 16  # Queries
_MOST_COPIED_CELLS = 1 << 24
_BLOCK_CELLS = 1 << 16


class Layout(NamedTuple):
    screen: Screen
    leaves: Leaves  # Of the screen's direct axes, and the keys
    weights: bytes = b""  # Of the batch that it was made for, if its queries shared them


class Layouts:
    def __init__(self, points: Points) -> None:
        self.points = points
        self._n_leaves = -(-len(points) // LEAF_ROWS)
        self._rows = self._copy_of_rows()
        sample = points.to_float32(points.rows(slice(None, None, len(points) // 1024 + 1)))
        self._variances = np.maximum(sample.var(axis=1, dtype=float), 1e-9) * points.axes.is_number
        self._screened: Layout | None = None
        self._n_unscreened = 0  # Queries that a new screen would have served

    def for_batch(self, batch: Batch, bounds: Bounds | None, threads: int) -> Layout:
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
        layout = self._lay_out(weights, loop(f"scan_start{variant(bounds)}", "round_rows"), threads)
        if len(batch.weights) == 1 and batch.highs is None:
            layout = layout._replace(weights=batch.weights.tobytes())
        self._screened, self._n_unscreened = layout, 0
        return layout

    @cached_property
    def _unscreened(self) -> Layout:
        return self._lay_out(np.zeros(self.points.n_axes))

    def _lay_out(
        self, weights: Floats, round_rows: Callable[..., int] | None = None, threads: int = 1
    ) -> Layout:
        points, ranks = self.points, self.points.ranked_keys.columns
        screen = Screen.allocate(self._n_leaves, self._rows, weights)
        n_direct, ends = len(screen.direct), []
        coordinates = aligned(self._n_leaves, n_direct + len(ranks), LEAF_ROWS)
        if len(ranks):
            every = np.arange(self._n_leaves * LEAF_ROWS).reshape(-1, LEAF_ROWS)
            coordinates[:, n_direct:] = ranks.take(every, axis=1, mode="clip").swapaxes(0, 1)

        def fill(chunk: slice) -> None:
            tile = Tile.allocate(screen, 1)
            for some, rows in self._blocks(chunk, copies=self._rows):
                by_leaf = rows.reshape(-1, LEAF_ROWS, points.n_axes).swapaxes(1, 2)
                coordinates[some, :n_direct] = by_leaf[:, screen.direct]
                ends.extend([rows.min(), rows.max()])
                if round_rows:
                    round_rows(screen, tile, some.start, rows)

        each = scan_build_seconds(points) / self._n_leaves
        run_in_chunks(fill, self._n_leaves, seconds_each=each, threads=threads)
        return Layout(
            screen,
            Leaves.of(points, coordinates, np.empty((0, LEAF_ROWS), np.int32), np.array(ends)),
        )

    def _copy_of_rows(self) -> Floats32:
        """In float32. Large vectors are read where they are, which is slower but saves memory."""
        points, n_leaves = self.points, self._n_leaves
        if points.vectors and points.n_cells > _MOST_COPIED_CELLS:
            n_leaves = 0
        memory = aligned(
            n_leaves * LEAF_ROWS * points.n_axes + WIDTH
        )  # As loads take whole vectors
        copies = memory[:-WIDTH].reshape(-1, points.n_axes)
        for some, rows in self._blocks(slice(0, n_leaves), copies=copies[:0]):
            copies[some.start * LEAF_ROWS : some.stop * LEAF_ROWS] = rows
        return copies

    def _blocks(self, leaves: slice, copies: Floats32) -> Iterator[tuple[slice, Floats32]]:
        """A few leaves at a time, and their rows in float32. The last row pads the last leaf."""
        points, step = self.points, _BLOCK_CELLS // (LEAF_ROWS * self.points.n_axes) + 1
        for first in range(leaves.start, leaves.stop, step):
            some = slice(first, min(first + step, leaves.stop))
            start, stop = some.start * LEAF_ROWS, some.stop * LEAF_ROWS
            if len(copies):
                yield some, copies[start:stop]
            else:
                values = points.rows(np.arange(start, stop).clip(max=len(points) - 1))
                yield some, np.ascontiguousarray(points.to_float32(values).T)
