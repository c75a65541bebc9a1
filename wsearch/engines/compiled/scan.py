"""The `scan` engine: every row against every query, for tables too wide for a tree to prune.

A tile of queries passes over the table together, so each leaf is fetched from memory once a
tile. When the queries share their weights, `screen` rules out most leaves.
"""

import numpy as np

from wsearch.engines.compiled.jit import entry_point
from wsearch.engines.compiled.leaves import Leaves, allocate_leaves, frozen, leaf_sq_distances
from wsearch.engines.compiled.screen import Screen, sift, take_limit, take_query
from wsearch.engines.compiled.shortlist import Shortlists, finish, measure, offer, shortlists, start
from wsearch.engines.compiled.simd import LEAF_ROWS
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import FEWEST_SCREENED, scan_query_seconds

_TILE = 128
_LEAVES_AT_ONCE = 32


class Scan:
    def __init__(self, points: Points) -> None:
        n_leaves = -(-len(points) // LEAF_ROWS)
        coordinates, positions = allocate_leaves(n_leaves, points.n_axes)
        positions.fill(-1)
        positions.reshape(-1)[: len(points)] = np.arange(len(points))
        for first in range(0, n_leaves, _LEAVES_AT_ONCE):
            some = slice(first, first + _LEAVES_AT_ONCE)
            columns = points.to_float32(points.values.take(positions[some].ravel(), axis=0))
            coordinates[some] = columns.reshape(points.n_axes, -1, LEAF_ROWS).swapaxes(0, 1)
        self.points = points
        self.leaves = Leaves.of(points, coordinates, positions)

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found = Neighbours.allocate(batch.size, k)
        n_axes = self.points.n_axes

        def work(chunk: slice) -> None:
            lists = shortlists(min(_TILE, chunk.stop - chunk.start), n_axes, k)
            screen = Screen.allocate(len(lists.states), self.points.axes.n_numbers)
            _scan(self.leaves, frozen(batch), chunk.start, chunk.stop, lists, screen, found)

        each = scan_query_seconds(self.points, batch, k)
        run_in_chunks(work, batch.size, seconds_each=each, threads=threads, multiple_of=_TILE // 4)
        return found


@entry_point
def _scan(
    leaves: Leaves,
    batch: Batch,
    begin: int,
    end: int,
    lists: Shortlists,
    screen: Screen,
    found: Neighbours,
) -> None:
    waiting = screen.waiting
    for first in range(begin, end, _TILE):
        n_slots = min(_TILE, end - first)
        screened = len(batch.weights) == 1 and n_slots >= FEWEST_SCREENED
        for slot in range(n_slots):
            start(lists, slot, leaves, batch, first + slot)
            take_query(screen, lists, slot)
            waiting[slot] = slot
        for leaf in range(len(leaves.positions)):
            n_waiting = sift(screen, leaves, leaf, lists, n_slots) if screened else n_slots
            for at in range(n_waiting):
                slot = waiting[at]
                sq_distances = leaf_sq_distances(leaves, leaf, lists.queries, lists.weights, slot)
                offer(lists, slot, leaves, leaf, sq_distances, batch)
                take_limit(screen, lists, slot)
        for slot in range(n_slots):
            measure(lists, slot, leaves, batch)
            finish(lists, slot, found)
