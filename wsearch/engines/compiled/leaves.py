"""The float32 distances from a query to the rows of one leaf."""

import numpy as np

from wsearch.engines.axis_costs import code_cost, nearest_in_range, number_cost
from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.rule_checks import masked_rows
from wsearch.engines.compiled.simd import Vector, full_leaf, load_leaf, prefetch
from wsearch.engines.layout import Bounds, Leaves, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH


@inline
def leaf_sq_distances(
    leaves: Leaves, leaf: int, lists: Shortlists, slot: int, bounds: Bounds | None
) -> Vector:
    """Float32 D^2 from the query in `slot` to each row of a leaf."""
    sq_distances = full_leaf(np.float32(0))
    for axis in range(max(leaves.n_numbers, 0), lists.queries.shape[1]):
        gap = load_leaf(leaves.coordinates, (leaf, axis, 0)) - lists.queries[slot, axis]
        sq_distances = sq_distances + code_cost(gap, lists.weights[slot, axis])
    for axis in range(leaves.n_numbers):
        rows, asked = (
            load_leaf(leaves.coordinates, (leaf, axis, 0)),
            full_leaf(lists.queries[slot, axis]),
        )
        if bounds is not None:
            asked = nearest_in_range(rows, asked, bounds.slot_highs[slot, axis])
        sq_distances = sq_distances + number_cost(asked - rows, lists.weights[slot, axis])
    if bounds is not None:
        return masked_rows(sq_distances, leaves, leaf, bounds, lists.states[slot].query)
    return sq_distances


@inline
def prefetch_leaf(leaves: Leaves, leaf: int) -> None:
    for at in range(0, LEAF_ROWS, WIDTH):
        prefetch(leaves.positions, (leaf, at))
    for axis in range(leaves.coordinates.shape[1]):
        for at in range(0, LEAF_ROWS, WIDTH):
            prefetch(leaves.coordinates, (leaf, axis, at))
