"""The float64 distances of the rows on a shortlist, which decide the answer."""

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
def _stored(leaves: Leaves, rows: Vector, axis: int) -> Vector:
    """One axis of these rows, as `Points.rows` gives it."""
    vectors = leaves.vectors
    place, width = axis - vectors.first_axis, len(vectors.blank)
    if not 0 <= place < width:
        return gather(leaves.values, rows, axis - width * (place > 0))
    held = gather(vectors.rows, rows)
    numbers = as_doubles(gather(vectors.numbers, greater(held, 0), place))
    return where(
        held >= 0, numbers / gather(vectors.divisors, greater(held, 0)), vectors.blank[place]
    )


@outline
def measure(
    lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, bounds: Bounds | None
) -> None:
    """The float64 distances of the listed rows, a few at a time."""
    state = lists.states[slot]
    query = np.uint64(state.query)
    own = np.uint64(min(state.query, len(batch.weights) - 1))
    for at in range(0, state.size, FEW):
        listed = load_few(LANE_NUMBERS, (0,)) < state.size - at
        rows = where(listed, load_few(lists.positions, (slot, at)), lists.positions[slot, 0])
        sq_distances = full_few(0.0)
        for axis in range(batch.queries.shape[1]):
            values, asked = _stored(leaves, rows, axis), full_few(batch.queries[query, axis])
            if bounds is not None:
                asked = nearest_in_range(values, asked, bounds.highs[query, axis])
            sq_distances = sq_distances + axis_cost(
                values,
                asked,
                batch.weights[own, axis],
                leaves.inverse_scales[axis],
                leaves.caps[axis],
            )
        store(lists.distances, (slot, at), np.sqrt(sq_distances))
