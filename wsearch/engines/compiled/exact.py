"""The float64 distances of the rows on a shortlist, which decide the answer."""

from typing import Any

import numpy as np

from wsearch.engines.axis_costs import axis_cost, nearest_in_range
from wsearch.engines.compiled.jit import inline, outline
from wsearch.engines.compiled.simd import (
    FEW,
    LANE_NUMBERS,
    Vector,
    as_doubles,
    full_few,
    gather,
    greater,
    load_few,
    prefetch,
    store,
    where,
)
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.points import Neighbours


@inline
def fetch_ahead(lists: Shortlists, slot: int, leaves: Leaves, found: Neighbours) -> None:
    """Ask for the memory that `measure` and `finish` need, while other queries are searched."""
    state = lists.states[slot]
    for at in range(lists.k + 2):
        position = lists.positions[slot, min(at, state.size - 1)]
        prefetch(leaves.values, (position, 0))
        prefetch(leaves.values, (position, leaves.values.shape[1] - 1))
    for at in (0, lists.k - 1):
        prefetch(found.distances, (state.query, at))
        prefetch(found.positions, (state.query, at))


@inline
def _cost(
    values: Vector, axis: int, leaves: Leaves, batch: Queries, query: Any, bounds: Bounds | None
) -> Vector:
    asked = full_few(batch.queries[query, np.uint64(axis)])
    if bounds is not None:
        asked = nearest_in_range(values, asked, bounds.highs[query, np.uint64(axis)])
    own, at = min(query, np.uint64(len(batch.weights) - 1)), np.uint64(axis)
    return axis_cost(
        values, asked, batch.weights[own, at], leaves.inverse_scales[at], leaves.caps[at]
    )


@inline
def exact_sq_distances(
    rows: Vector, leaves: Leaves, batch: Queries, query: Any, bounds: Bounds | None
) -> Vector:
    """To a few rows. The axes are summed in their order, as NumPy sums them."""
    vectors, sq_distances = leaves.vectors, full_few(0.0)
    first, width = vectors.first_axis, len(vectors.blank)
    if width:
        for axis in range(first):
            values = gather(leaves.values, rows, axis)
            sq_distances = sq_distances + _cost(values, axis, leaves, batch, query, bounds)
        held = gather(vectors.rows, rows)
        divisors = gather(vectors.divisors, greater(held, 0))
        for place in range(width):
            values = as_doubles(gather(vectors.numbers, greater(held, 0), place)) / divisors
            values = where(held >= 0, values, vectors.blank[place])
            sq_distances = sq_distances + _cost(values, first + place, leaves, batch, query, bounds)
    for axis in range(first + width, batch.queries.shape[1]):
        values = gather(leaves.values, rows, axis - width)
        sq_distances = sq_distances + _cost(values, axis, leaves, batch, query, bounds)
    return sq_distances


@outline
def measure(
    lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, bounds: Bounds | None
) -> None:
    """The float64 distances of the listed rows, a few at a time."""
    state = lists.states[slot]
    for at in range(0, state.size, FEW):
        listed = load_few(LANE_NUMBERS, (0,)) < state.size - at
        rows = where(listed, load_few(lists.positions, (slot, at)), lists.positions[slot, 0])
        sq_distances = exact_sq_distances(rows, leaves, batch, np.uint64(state.query), bounds)
        store(lists.distances, (slot, at), np.sqrt(sq_distances))
