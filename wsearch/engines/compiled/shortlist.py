"""The rows that may still be among a query's k nearest.

A shortlist is unsorted. It takes every row up to its limit, and now and then lowers the limit
to just past the k-th smallest D^2 and drops the rest. That needs no heap, few branches, and
works the same for any k. Ties and near-ties stay listed until `finish` ranks them in float64.

Queries are searched a tile at a time; each has a slot in the arrays of `Shortlists`.
"""

from typing import Any

import numpy as np

from wsearch.common.arrays import Floats32
from wsearch.engines.compiled.bit_sets import set_bits
from wsearch.engines.compiled.exact import measure
from wsearch.engines.compiled.jit import inline, outline, signed
from wsearch.engines.compiled.rule_checks import drop_outdone, inside_circles, keep_firsts
from wsearch.engines.compiled.simd import (
    LANE_NUMBERS,
    Vector,
    bits,
    full,
    greater,
    highest,
    in_lane,
    lesser,
    load,
    load_leaf,
    lowest,
    store_chosen,
    where,
)
from wsearch.engines.compiled.sorting import sort
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import FLOAT32_SAFE, Neighbours
from wsearch.engines.ranking import rounding_slack, widen

_FRACTIONS = np.arange(1, WIDTH + 1, dtype=np.float32) / WIDTH
NO_LIMIT = np.float32(3e38)


@inline
def first_bits(n: int) -> int:
    """The bits of the first `n` lanes of a vector."""
    return (1 << min(n, WIDTH)) - 1


@inline
def start(
    lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, query: int, bounds: Bounds | None
) -> None:
    """Give `slot` to a query: an empty list, and float32 copies of the query and its weights."""
    take_weights(lists, slot, leaves, batch, query)
    take_query(lists, slot, leaves, batch, query, bounds)


@inline
def take_weights(lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, query: int) -> None:
    """The part of `start` that a slot needs only once, if the queries share their weights."""
    own, heaviest = np.uint64(min(query, len(batch.weights) - 1)), 1e-300
    for axis in range(batch.weights.shape[1]):
        mismatch = 1.0 if axis < leaves.n_numbers else leaves.caps[axis]
        heaviest = max(heaviest, batch.weights[own, axis] * mismatch * mismatch)
    gain = lists.states[slot].gain = 1 / heaviest
    for axis in range(batch.weights.shape[1]):
        mismatch = 1.0 if axis < leaves.n_numbers else leaves.caps[axis]
        lists.weights[slot, axis] = batch.weights[own, axis] * mismatch * mismatch * gain


@inline
def take_query(
    lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, query: int, bounds: Bounds | None
) -> None:
    """The rest of `start`."""
    n_axes, sq_norm, extent = batch.queries.shape[1], 0.0, leaves.extent
    for axis in range(n_axes):
        value = batch.queries[np.uint64(query), axis]
        if axis < leaves.n_numbers:
            value = _on_leaves_scale(leaves, axis, value)
            size = abs(value)
            if bounds is not None:
                high = _on_leaves_scale(leaves, axis, bounds.highs[query, axis])
                bounds.slot_highs[slot, axis], size = high, max(size, abs(high))
            sq_norm += lists.weights[slot, axis] * size * size
            extent = max(extent, size)
        lists.queries[slot, axis] = value
    state = lists.states[slot]
    state.query = query
    state.size = 0
    state.tighten_at = lists.k
    state.slack = rounding_slack(sq_norm, extent)
    state.limit = NO_LIMIT
    if bounds is not None:
        state.limit = widen(bounds.radius * bounds.radius * state.gain, state.slack, n_axes)


@inline
def _on_leaves_scale(leaves: Leaves, axis: int, value: float) -> float:
    scaled: float = (value - leaves.centre[axis]) * leaves.inverse_scales[axis]
    return min(max(scaled, -FLOAT32_SAFE), FLOAT32_SAFE)


@inline
def offer(
    lists: Shortlists,
    slot: int,
    leaves: Leaves,
    leaf: int,
    sq_distances: Vector,
    batch: Queries,
    bounds: Bounds | None,
) -> None:
    """Add those rows of a leaf that are within the limit."""
    state = lists.states[slot]
    positions, end = load_leaf(leaves.positions, (leaf, 0)), (slot, state.size)
    within = bits((sq_distances <= state.limit) & (positions >= 0))
    if bounds is not None:
        within = inside_circles(within, leaves, leaf, bounds, state.query)
    if lists.k == 1:  # Seldom more than one row, which is quicker to move alone
        for lane in set_bits(within):
            lists.sq_distances[slot, np.uint64(state.size)] = in_lane(sq_distances, lane)
            lists.positions[slot, np.uint64(state.size)] = leaves.positions[np.uint64(leaf), lane]
            state.size += 1
    else:
        store_chosen(lists.sq_distances, end, (sq_distances, within))
        state.size += store_chosen(lists.positions, end, (positions, within))
    if state.size >= state.tighten_at:
        if bounds is None:
            _tighten(lists, slot)
        else:
            _tighten_with_rules(lists, slot, bounds)
    if state.size > lists.positions.shape[1] - 2 * LEAF_ROWS:
        _settle_ties(lists, slot, leaves, batch, bounds)


@inline
def drop_beyond_limit(lists: Shortlists, slot: int) -> None:
    state = lists.states[slot]
    size, end, limit = signed(0), state.size, state.limit
    for at in range(0, end, WIDTH):
        sq_distances = load(lists.sq_distances, (slot, at))
        positions = load(lists.positions, (slot, at))
        keep = bits(sq_distances <= limit) & first_bits(end - at)
        store_chosen(lists.sq_distances, (slot, size), (sq_distances, keep))
        size += store_chosen(lists.positions, (slot, size), (positions, keep))
    state.size = size


@outline
def _tighten(lists: Shortlists, slot: int) -> None:
    """Lower the limit to just past the k-th smallest D^2, and drop the rows beyond it."""
    state = lists.states[slot]
    while True:
        before = state.size
        _lower_limit(lists, slot, lists.sq_distances, slot, before)
        if state.size <= lists.k + lists.k // 4 + 6 or state.size == before:
            break
    state.tighten_at = state.size + state.size // 4 + 1


@outline
def _tighten_with_rules(lists: Shortlists, slot: int, bounds: Bounds) -> None:
    """If only the nearest row of each group counts, the limit is past the k-th group's."""
    if not len(bounds.groups):
        _tighten(lists, slot)
        return
    state, n_groups = lists.states[slot], drop_outdone(lists, slot, bounds)
    if n_groups >= lists.k:
        _lower_limit(lists, slot, bounds.least, signed(0), n_groups)
    state.tighten_at = max(state.size + state.size // 2 + 1, lists.k)


@inline
def _lower_limit(lists: Shortlists, slot: int, counted: Floats32, row: int, size: int) -> None:
    """Count `counted[row, :size]` under 16 trial bounds at once, and take the first with k."""
    state = lists.states[slot]
    low, high = _span(counted, row, size)
    trials = load(_FRACTIONS, (0,)) * (high - low) + low
    n_under = full(np.int32(0))
    for at in range(size):
        n_under = where(trials >= counted[row, at], n_under + 1, n_under)
    kth = lowest(where(n_under >= lists.k, trials, high))
    state.limit = min(state.limit, widen(np.float64(kth), state.slack, lists.queries.shape[1]))
    drop_beyond_limit(lists, slot)


@inline
def _span(sq_distances: Floats32, slot: int, size: int) -> tuple[Any, Any]:
    low, high = full(NO_LIMIT), full(np.float32(0))
    for at in range(0, size, WIDTH):
        listed = load(LANE_NUMBERS, (0,)) < size - at
        low = where(listed, lesser(low, load(sq_distances, (slot, at))), low)
        high = where(listed, greater(high, load(sq_distances, (slot, at))), high)
    return lowest(low), highest(high)


@outline
def _settle_ties(
    lists: Shortlists, slot: int, leaves: Leaves, batch: Queries, bounds: Bounds | None
) -> None:
    """Make room when float32 cannot tell the listed rows apart: keep the true best k."""
    state = lists.states[slot]
    measure(lists, slot, leaves, batch, bounds)
    state.size = _rank(lists, slot, bounds)
    for at in range(state.size):
        distance = lists.ranked_distances[0, at]
        lists.sq_distances[slot, at] = min(distance * distance * state.gain, state.limit)
        lists.positions[slot, at] = lists.ranked_positions[0, at]


@outline
def _rank(lists: Shortlists, slot: int, bounds: Bounds | None) -> int:
    """Sort the measured rows. Returns how many of them are among the best."""
    sort(lists, slot)
    size = lists.states[slot].size
    if bounds is None:
        return lists.k
    if len(bounds.groups):
        size = keep_firsts(lists, size, bounds)
    return min(size, lists.k)


@inline
def finish(lists: Shortlists, slot: int, found: Neighbours, bounds: Bounds | None) -> None:
    """Write out the best k of the rows that have been measured."""
    size, query = _rank(lists, slot, bounds), np.uint64(lists.states[slot].query)
    for at in range(size):
        found.distances[query, at] = lists.ranked_distances[0, at]
        found.positions[query, at] = lists.ranked_positions[0, at]
    for at in range(size, lists.k):
        found.distances[query, at], found.positions[query, at] = np.inf, -1
