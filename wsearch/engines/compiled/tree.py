"""The `tree` engine: depth first through a bounding-box tree, nearest child next.

Weights enter the bounds and the leaf scans, not the tree, so each query can bring its own.
"""

import numpy as np

from wsearch.common.arrays import Floats, Ints, Ints32
from wsearch.engines.axes import code_cost, number_cost
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.compiled.leaves import Leaves, frozen, leaf_sq_distances, prefetch_axes
from wsearch.engines.compiled.shortlist import (
    LANE_NUMBERS,
    Shortlists,
    fetch_ahead,
    finish,
    measure,
    offer,
    shortlists,
    start,
)
from wsearch.engines.compiled.simd import (
    WIDTH,
    Vector,
    bit_patterns,
    full,
    greater,
    lesser,
    load,
    lowest,
    prefetch,
    store,
    where,
)
from wsearch.engines.compiled.tree_build import MAX_DEPTH, Nodes, build_tree
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import tree_query_seconds

_TILE = 4
_VISITED = np.int32(np.iinfo(np.int32).max)
_CHILD_BITS = np.int32(WIDTH - 1)
_PROBES = 16
_FIRST = np.arange(_PROBES)


class Tree:
    def __init__(self, points: Points, weights: Floats) -> None:
        self.weights = weights
        self.nodes, self.leaves = build_tree(points, weights)

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found = Neighbours.allocate(batch.size, k)
        if batch.size <= _PROBES:
            self._run(batch, _FIRST[: batch.size], k, found)
            return found
        each = tree_query_seconds(self.probe(batch, k), self.leaves.coordinates.shape, k)
        order = self._visiting_order(batch, threads)
        run_in_chunks(
            lambda chunk: self._run(batch, order[chunk], k, found),
            batch.size,
            seconds_each=each,
            threads=threads,
        )
        return found

    def probe(self, batch: Batch, k: int) -> float:
        """How many leaves a query of this batch visits, judging by a few."""
        sample = batch.take(np.arange(0, batch.size, max(batch.size // _PROBES, 16))[:_PROBES])
        found = Neighbours.allocate(sample.size, k)
        return self._run(sample, _FIRST[: sample.size], k, found) / sample.size

    def _run(self, batch: Batch, order: Ints, k: int, found: Neighbours) -> int:
        lists = shortlists(_TILE, batch.queries.shape[1], k)
        stack = np.empty((MAX_DEPTH, 2, WIDTH), np.int32)
        return _search(self.nodes, self.leaves, frozen(batch), order, lists, stack, found)

    def _visiting_order(self, batch: Batch, threads: int) -> Ints:
        """Queries sorted by their nearest leaf, so that each finds its rows in the cache."""
        keys = np.arange(batch.size)

        def locate(chunk: slice) -> None:
            lists = shortlists(1, batch.queries.shape[1], 1)
            _prefix_with_leaf(self.nodes, self.leaves, frozen(batch), keys[chunk], lists)

        run_in_chunks(locate, batch.size, seconds_each=1e-7, threads=threads)
        keys.sort()
        return keys & 0xFFFFFFFF


@inline
def _child_keys(nodes: Nodes, node: int, n_numbers: int, lists: Shortlists, slot: int) -> Vector:
    """A lower bound on D^2 to each child, with the child's number in its last four bits.

    One integer minimum then tells both how near the nearest child is, and which it is.
    """
    bounds = full(np.float32(0))
    for axis in range(lists.queries.shape[1]):
        query = full(lists.queries[slot, axis])
        low, high = load(nodes.boxes, (node, axis, 0, 0)), load(nodes.boxes, (node, axis, 1, 0))
        gap = lesser(greater(query, low), high) - query
        if axis < n_numbers:
            bounds = bounds + number_cost(gap, lists.weights[slot, axis])
        else:
            bounds = bounds + code_cost(gap, lists.weights[slot, axis])
    keys = (bit_patterns(bounds) & ~_CHILD_BITS) | load(LANE_NUMBERS, (0,))
    return where(load(nodes.children, (node, 0)) != 0, keys, _VISITED)


@inline
def _walk(
    nodes: Nodes, leaves: Leaves, batch: Batch, lists: Shortlists, slot: int, stack: Ints32
) -> int:
    """Offer every leaf that could hold a neighbour. Returns how many that was."""
    state = lists.states[slot]
    depth = node = n_visited = signed(0)
    keys = _child_keys(nodes, node, leaves.n_numbers, lists, slot)
    while True:
        nearest = lowest(keys)
        if nearest > np.float32(state.limit).view(np.int32) | _CHILD_BITS:
            if depth == 0:
                return n_visited
            depth -= 1
            keys, node = load(stack, (depth, 0, 0)), signed(stack[depth, 1, 0])
            continue
        keys = where(keys != nearest, keys, _VISITED)
        child = signed(nodes.children[node, nearest & _CHILD_BITS])
        if child < 0:
            following = nodes.children[node, lowest(keys) & _CHILD_BITS]
            prefetch_axes(leaves, ~min(following, -1), signed(0), lists.queries.shape[1])
            sq_distances = leaf_sq_distances(leaves, ~child, lists.queries, lists.weights, slot)
            offer(lists, slot, leaves, ~child, sq_distances, batch)
            n_visited += 1
        else:
            store(stack, (depth, 0, 0), keys)
            stack[depth, 1, 0] = node
            depth, node = depth + 1, child
            keys = _child_keys(nodes, node, leaves.n_numbers, lists, slot)


@entry_point
def _search(
    nodes: Nodes,
    leaves: Leaves,
    batch: Batch,
    order: Ints,
    lists: Shortlists,
    stack: Ints32,
    found: Neighbours,
) -> int:
    n_visited = 0
    for first in range(0, len(order), _TILE):
        n_slots = min(_TILE, len(order) - first)
        for slot in range(n_slots):
            start(lists, slot, leaves, batch, order[first + slot])
        for slot in range(n_slots):
            n_visited += _walk(nodes, leaves, batch, lists, slot, stack)
            fetch_ahead(lists, slot, leaves, found)
            coming = order[min(first + slot + _TILE, len(order) - 1)]
            prefetch(batch.queries, (coming, 0))
            prefetch(batch.queries, (coming, batch.queries.shape[1] - 1))
            prefetch(batch.weights, (min(coming, len(batch.weights) - 1), 0))
        for slot in range(n_slots):
            measure(lists, slot, leaves, batch)
        for slot in range(n_slots):
            finish(lists, slot, found)
    return n_visited


@entry_point
def _prefix_with_leaf(
    nodes: Nodes, leaves: Leaves, batch: Batch, keys: Ints, lists: Shortlists
) -> None:
    """Put each query's nearest leaf in the high half of its key, which is its number."""
    slot = signed(0)
    for at in range(len(keys)):
        start(lists, slot, leaves, batch, keys[at])
        child = signed(0)
        while child >= 0:
            nearest = lowest(_child_keys(nodes, child, leaves.n_numbers, lists, slot))
            child = signed(nodes.children[child, nearest & _CHILD_BITS])
        keys[at] |= ~child << 32
