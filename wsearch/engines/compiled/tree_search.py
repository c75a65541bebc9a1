"""Search a bounding-box tree depth first, with the nearest child next."""

import numpy as np

from wsearch.common.arrays import Ints
from wsearch.engines.axis_costs import code_cost, number_cost
from wsearch.engines.compiled.exact import fetch_ahead, measure
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.compiled.leaves import leaf_sq_distances, prefetch_axes
from wsearch.engines.compiled.rule_checks import masked_children
from wsearch.engines.compiled.shortlist import finish, offer, start
from wsearch.engines.compiled.simd import (
    LANE_NUMBERS,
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
from wsearch.engines.layout import (
    TREE_TILE,
    Bounds,
    Leaves,
    Nodes,
    Queries,
    Shortlists,
)
from wsearch.engines.native.target import WIDTH
from wsearch.engines.points import Neighbours

_VISITED = np.int32(np.iinfo(np.int32).max)
_CHILD_BITS = np.int32(WIDTH - 1)


@inline
def _child_keys(
    nodes: Nodes, node: int, n_numbers: int, lists: Shortlists, slot: int, bounds: Bounds | None
) -> Vector:
    """A lower bound on D^2 to each child, with the child's number in its last four bits.

    One integer minimum then tells both how near the nearest child is, and which it is.
    """
    least = full(np.float32(0))
    for axis in range(lists.queries.shape[1]):
        query = full(lists.queries[slot, axis])
        low, high = load(nodes.boxes, (node, axis, 0, 0)), load(nodes.boxes, (node, axis, 1, 0))
        gap = lesser(greater(query, low), high) - query
        if axis < n_numbers:
            if bounds is not None:
                gap = greater(greater(low - bounds.slot_highs[slot, axis], query - high), 0)
            least = least + number_cost(gap, lists.weights[slot, axis])
        else:
            least = least + code_cost(gap, lists.weights[slot, axis])
    keys = (bit_patterns(least) & ~_CHILD_BITS) | load(LANE_NUMBERS, (0,))
    if bounds is not None:
        keys = masked_children(keys, _VISITED, nodes, node, bounds, lists.states[slot].query)
    return where(load(nodes.children, (node, 0)) != 0, keys, _VISITED)


@inline
def _walk(
    nodes: Nodes,
    leaves: Leaves,
    batch: Queries,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> int:
    """Offer every leaf that could hold a neighbour. Returns how many that was."""
    state, stack = lists.states[slot], lists.stack
    depth = node = n_visited = signed(0)
    keys = _child_keys(nodes, node, leaves.n_numbers, lists, slot, bounds)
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
            prefetch_axes(leaves, ~min(following, -1), signed(0), leaves.coordinates.shape[1])
            sq_distances = leaf_sq_distances(leaves, ~child, lists, slot, bounds)
            offer(lists, slot, leaves, ~child, sq_distances, batch, bounds)
            n_visited += 1
        else:
            store(stack, (depth, 0, 0), keys)
            stack[depth, 1, 0] = node
            depth, node = depth + 1, child
            keys = _child_keys(nodes, node, leaves.n_numbers, lists, slot, bounds)


@entry_point
def search(
    nodes: Nodes,
    leaves: Leaves,
    batch: Queries,
    order: Ints,
    lists: Shortlists,
    found: Neighbours,
    bounds: Bounds | None,
) -> int:
    n_visited = 0
    for first in range(0, len(order), TREE_TILE):
        n_slots = min(TREE_TILE, len(order) - first)
        for slot in range(n_slots):
            start(lists, slot, leaves, batch, order[first + slot], bounds)
        for slot in range(n_slots):
            n_visited += _walk(nodes, leaves, batch, lists, slot, bounds)
            fetch_ahead(lists, slot, leaves, found)
            coming = order[min(first + slot + TREE_TILE, len(order) - 1)]
            prefetch(batch.queries, (coming, 0))
            prefetch(batch.queries, (coming, batch.queries.shape[1] - 1))
            prefetch(batch.weights, (min(coming, len(batch.weights) - 1), 0))
        for slot in range(n_slots):
            measure(lists, slot, leaves, batch, bounds)
        for slot in range(n_slots):
            finish(lists, slot, found, bounds)
    return n_visited


@entry_point
def prefix_with_leaf(
    nodes: Nodes,
    leaves: Leaves,
    batch: Queries,
    keys: Ints,
    lists: Shortlists,
    bounds: Bounds | None,
) -> int:
    """Put each query's nearest leaf in the high half of its key, which is its number."""
    slot = signed(0)
    for at in range(len(keys)):
        start(lists, slot, leaves, batch, keys[at], bounds)
        child = signed(0)
        while child >= 0:
            nearest = lowest(_child_keys(nodes, child, leaves.n_numbers, lists, slot, bounds))
            child = (
                -1 if nearest == _VISITED else signed(nodes.children[child, nearest & _CHILD_BITS])
            )
        keys[at] |= ~child << 32
    return 0
