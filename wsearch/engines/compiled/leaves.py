"""The float32 distances from a query to the rows of one leaf."""

import numpy as np

from wsearch.common.arrays import Floats32
from wsearch.engines.axis_costs import code_cost, nearest_in_range, number_cost
from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.rule_checks import masked_rows
from wsearch.engines.compiled.simd import Vector, full_leaf, load_leaf, prefetch
from wsearch.engines.layout import (
    Bounds,
    Leaves,
    Shortlists,
)
from wsearch.engines.native.target import LEAF_ROWS, WIDTH


@inline
def leaf_sq_distances(
    leaves: Leaves, leaf: int, lists: Shortlists, slot: int, bounds: Bounds | None
) -> Vector:
    """Float32 D^2 from the query in `slot` to each row of a leaf."""
    sq_distances = leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot)
    for axis in range(leaves.n_numbers):
        rows = load_leaf(leaves.coordinates, (leaf, axis, 0))
        if bounds is None:
            gap = rows - lists.queries[slot, axis]
        else:
            gap = rows - nearest_in_range(
                rows, lists.queries[slot, axis], bounds.slot_highs[slot, axis]
            )
        sq_distances = sq_distances + number_cost(gap, lists.weights[slot, axis])
    if bounds is not None:
        return masked_rows(sq_distances, leaves, leaf, bounds, lists.states[slot].query)
    return sq_distances


@inline
def leaf_mismatches(
    leaves: Leaves, leaf: int, queries: Floats32, weights: Floats32, slot: int
) -> Vector:
    """The part of D^2 that comes from the code axes."""
    costs = full_leaf(np.float32(0))
    for axis in range(max(leaves.n_numbers, 0), queries.shape[1]):
        gap = load_leaf(leaves.coordinates, (leaf, axis, 0)) - queries[slot, axis]
        costs = costs + code_cost(gap, weights[slot, axis])
    return costs


@inline
def prefetch_axes(leaves: Leaves, leaf: int, first: int, end: int) -> None:
    for axis in range(first, end):
        for at in range(0, LEAF_ROWS, WIDTH):
            prefetch(leaves.coordinates, (leaf, axis, at))
