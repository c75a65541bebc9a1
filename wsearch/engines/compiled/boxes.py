"""The float32 distances from a query to the boxes around a node's children."""

import numpy as np

from wsearch.engines.axis_costs import code_cost, number_cost
from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.rule_checks import masked_children
from wsearch.engines.compiled.simd import (
    LANE_NUMBERS,
    Vector,
    bit_patterns,
    full,
    greater,
    lesser,
    load,
    where,
)
from wsearch.engines.layout import Bounds, Nodes, Shortlists
from wsearch.engines.native.target import WIDTH

CLOSED = np.int32(np.iinfo(np.int32).max)  # The key of a child that is not to be visited
CHILD_BITS = np.int32(WIDTH - 1)


@inline
def child_keys(
    nodes: Nodes, node: int, n_numbers: int, lists: Shortlists, slot: int, bounds: Bounds | None
) -> Vector:
    """A lower bound on D^2 to each child, with the child's number in its last four bits.

    One integer minimum then tells both how near the nearest child is, and which it is.
    """
    least, boxes = full(np.float32(0)), nodes.boxes
    for axis in range(max(n_numbers, 0), lists.queries.shape[1]):
        query = full(lists.queries[slot, axis])
        low, high = load(boxes, (node, axis, 0, 0)), load(boxes, (node, axis, 1, 0))
        gap = lesser(greater(query, low), high) - query
        least = least + code_cost(gap, lists.weights[slot, axis])
    for axis in range(n_numbers):
        query = full(lists.queries[slot, axis])
        low, high = load(boxes, (node, axis, 0, 0)), load(boxes, (node, axis, 1, 0))
        if bounds is None:
            gap = lesser(greater(query, low), high) - query
        else:
            gap = greater(greater(low - bounds.slot_highs[slot, axis], query - high), 0)
        least = least + number_cost(gap, lists.weights[slot, axis])
    keys = (bit_patterns(least) & ~CHILD_BITS) | load(LANE_NUMBERS, (0,))
    if bounds is not None:
        keys = masked_children(keys, CLOSED, nodes, node, bounds, lists.states[slot].query)
    return where(load(nodes.children, (node, 0)) != 0, keys, CLOSED)
