"""The `scan` engine: every row against every query, for tables too wide for a tree to prune.

A tile of queries passes over the table together, so each leaf is fetched from memory once a
tile. When the queries share their weights, a screen that costs half as much as the true
distances rules out most leaves.
"""

import numpy as np

from wsearch.arrays import Floats32
from wsearch.engines.compiled.jit import entry_point, inline
from wsearch.engines.compiled.leaves import (
    Leaves,
    allocate_leaves,
    frozen,
    leaf_mismatches,
    leaf_sq_distances,
)
from wsearch.engines.compiled.shortlist import Shortlists, finish, measure, offer, shortlists, start
from wsearch.engines.compiled.simd import LEAF_ROWS, Vector, count, full_leaf, load_leaf
from wsearch.engines.costs import scan_query_seconds
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.ranking import summing_error
from wsearch.engines.threads import run_in_chunks

_TILE = 64
_GROUP = 4  # Queries screened together: enough to keep the multipliers busy between loads.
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
            terms = np.empty((len(lists.states), n_axes + 1), np.float32)
            _scan(self.leaves, frozen(batch), chunk.start, chunk.stop, lists, terms, found)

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
    terms: Floats32,
    found: Neighbours,
) -> None:
    for first in range(begin, end, _TILE):
        n_slots = min(_TILE, end - first)
        n_screened = n_slots - n_slots % _GROUP if len(batch.weights) == 1 else 0
        for slot in range(n_slots):
            start(lists, slot, leaves, batch, first + slot)
            _set_terms(terms, lists, slot, leaves.n_numbers)
        for leaf in range(len(leaves.positions)):
            sq_norms = _sq_norms(leaves, leaf, lists) if n_screened else full_leaf(np.float32(0))
            for group in range(0, n_slots, _GROUP):
                passed = 2**_GROUP - 1
                if group < n_screened:
                    passed = _screen(leaves, leaf, sq_norms, lists, terms, group)
                if passed == 0:
                    continue
                for slot in range(group, min(group + _GROUP, n_slots)):
                    if passed >> (slot - group) & 1:
                        exact = leaf_sq_distances(leaves, leaf, lists.queries, lists.weights, slot)
                        offer(lists, slot, leaves, leaf, exact, batch)
        for slot in range(n_slots):
            measure(lists, slot, leaves, batch)
            finish(lists, slot, found)


# The screen expands D^2 to |x|^2 - 2 q.x + |q|^2, one multiply-add an axis. That form cancels
# badly, so both norms are shrunk by more than its error: the result never exceeds the true D^2.


@inline
def _set_terms(terms: Floats32, lists: Shortlists, slot: int, n_numbers: int) -> None:
    """`terms[slot]` becomes -2 w q on each number axis, and the shrunk |q|^2 in last place."""
    sq_norm = 0.0
    for axis in range(n_numbers):
        weighted = lists.weights[slot, axis] * lists.queries[slot, axis]
        terms[slot, axis] = -2 * weighted
        sq_norm += weighted * lists.queries[slot, axis]
    terms[slot, -1] = sq_norm * (1 - 2 * summing_error(terms.shape[1]))


@inline
def _sq_norms(leaves: Leaves, leaf: int, lists: Shortlists) -> Vector:
    sq_norms = full_leaf(np.float32(0))
    for axis in range(leaves.n_numbers):
        rows = load_leaf(leaves.coordinates, (leaf, axis, 0))
        sq_norms = sq_norms + rows * lists.weights[0, axis] * rows
    return sq_norms * (1 - 2 * summing_error(lists.queries.shape[1] + 1))


@inline
def _screen(
    leaves: Leaves, leaf: int, sq_norms: Vector, lists: Shortlists, terms: Floats32, slot: int
) -> int:
    """One bit for each of four queries from `slot` on: could the leaf hold a row for it?"""
    slot = max(slot, 0)  # Tells the compiler that no index counts from the end.
    a = sq_norms + leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot)
    b = sq_norms + leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot + 1)
    c = sq_norms + leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot + 2)
    d = sq_norms + leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot + 3)
    for axis in range(leaves.n_numbers):
        rows = load_leaf(leaves.coordinates, (leaf, axis, 0))
        a = a + rows * terms[slot, axis]
        b = b + rows * terms[slot + 1, axis]
        c = c + rows * terms[slot + 2, axis]
        d = d + rows * terms[slot + 3, axis]
    return (
        _any_within(a, lists, terms, slot)
        | _any_within(b, lists, terms, slot + 1) << 1
        | _any_within(c, lists, terms, slot + 2) << 2
        | _any_within(d, lists, terms, slot + 3) << 3
    )


@inline
def _any_within(bounds: Vector, lists: Shortlists, terms: Floats32, slot: int) -> int:
    limit = lists.states[slot].limit * np.float32(1 + summing_error(terms.shape[1]))
    return int(count(bounds <= limit - terms[slot, -1]) > 0)
