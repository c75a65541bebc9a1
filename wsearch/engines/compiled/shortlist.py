"""The rows that may still be among a query's k nearest.

A shortlist is unsorted. It takes every row up to its limit, and now and then lowers the limit
to just past the k-th smallest D^2 and drops the rest. That needs no heap, few branches, and
works the same for any k. Ties and near-ties stay listed until `finish` ranks them in float64.

Queries are searched a tile at a time; each has a slot in the arrays of `Shortlists`.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from wsearch.arrays import Floats, Floats32, Ints32
from wsearch.engines.compiled.jit import inline, outline
from wsearch.engines.compiled.leaves import Leaves
from wsearch.engines.compiled.simd import (
    LEAF_ROWS,
    WIDTH,
    Vector,
    compress,
    count,
    full,
    greater,
    highest,
    lesser,
    load,
    load_leaf,
    lowest,
    prefetch,
    store,
    where,
)
from wsearch.engines.compiled.sorting import sort_pairs
from wsearch.engines.points import FLOAT32_SAFE, Batch, Neighbours, axis_cost
from wsearch.engines.ranking import rounding_slack, widen

LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)
_FRACTIONS = np.arange(1, WIDTH + 1, dtype=np.float32) / WIDTH
_NO_LIMIT = np.float32(3e38)
_kept = threading.local()
_STATE = np.dtype(
    [
        ("query", np.int64),  # Its place in the batch
        ("size", np.int64),
        ("tighten_at", np.int64),  # The size at which to lower the limit again
        ("slack", np.float64),
        ("gain", np.float64),  # Float32 weights over true weights
        ("limit", np.float32),
    ],
    align=True,
)


class Shortlists(NamedTuple):
    k: int
    states: Any  # (n_slots,) of _STATE
    queries: Floats32  # (n_slots, n_axes), on the leaves' scale
    weights: Floats32  # (n_slots, n_axes), the largest being 1
    sq_distances: Floats32  # (n_slots, capacity)
    positions: Ints32  # (n_slots, capacity)
    ranked_distances: Floats  # (2, capacity): `sort_pairs` goes back and forth between the two
    ranked_positions: Ints32


def shortlists(n_slots: int, n_axes: int, k: int) -> Shortlists:
    """Working memory for this thread. It is kept, as allocating costs more than one search."""
    if getattr(_kept, "shape", None) != (n_slots, n_axes, k):
        capacity = 2 * k + 4 * LEAF_ROWS
        _kept.lists = Shortlists(
            k,
            np.empty(n_slots, _STATE),
            np.zeros((n_slots, n_axes), np.float32),
            np.zeros((n_slots, n_axes), np.float32),
            np.empty((n_slots, capacity), np.float32),
            np.empty((n_slots, capacity), np.int32),
            np.empty((2, capacity)),
            np.empty((2, capacity), np.int32),
        )
        _kept.shape = n_slots, n_axes, k
    lists: Shortlists = _kept.lists
    return lists


@inline
def start(lists: Shortlists, slot: int, leaves: Leaves, batch: Batch, query: int) -> None:
    """Give `slot` to a query: an empty list, and float32 copies of the query and its weights."""
    own = min(query, len(batch.weights) - 1)
    n_axes = batch.queries.shape[1]
    heaviest = 1e-300
    for axis in range(n_axes):
        mismatch = 1.0 if axis < leaves.n_numbers else leaves.caps[axis]
        heaviest = max(heaviest, batch.weights[own, axis] * mismatch * mismatch)
    gain, sq_norm, extent = 1 / heaviest, 0.0, leaves.extent
    for axis in range(n_axes):
        value, weight = batch.queries[query, axis], batch.weights[own, axis]
        if axis < leaves.n_numbers:
            value = (value - leaves.centre[axis]) * leaves.inverse_scales[axis]
            value = min(max(value, -FLOAT32_SAFE), FLOAT32_SAFE)
            sq_norm += weight * gain * value * value
            extent = max(extent, abs(value))
        else:
            weight *= leaves.caps[axis] * leaves.caps[axis]
        lists.queries[slot, axis] = value
        lists.weights[slot, axis] = weight * gain
    state = lists.states[slot]
    state.query = query
    state.size = 0
    state.tighten_at = lists.k
    state.slack = rounding_slack(sq_norm, extent)
    state.gain = gain
    state.limit = _NO_LIMIT


@inline
def offer(
    lists: Shortlists, slot: int, leaves: Leaves, leaf: int, sq_distances: Vector, batch: Batch
) -> None:
    """Add those rows of a leaf that are within the limit."""
    state = lists.states[slot]
    if count(sq_distances <= state.limit) == 0:
        return
    store(lists.sq_distances, (slot, state.size), sq_distances)
    store(lists.positions, (slot, state.size), load_leaf(leaves.positions, (leaf, 0)))
    _drop_beyond_limit(lists, slot, state.size, state.size + LEAF_ROWS)
    if state.size >= state.tighten_at:
        _tighten(lists, slot)
    if state.size > lists.positions.shape[1] - 2 * LEAF_ROWS:
        _settle_ties(lists, slot, leaves, batch)


@inline
def _drop_beyond_limit(lists: Shortlists, slot: int, first: int, end: int) -> None:
    state = lists.states[slot]
    size, limit = first, state.limit
    for at in range(first, end, WIDTH):
        sq_distances = load(lists.sq_distances, (slot, at))
        positions = load(lists.positions, (slot, at))
        keep = (sq_distances <= limit) & (positions >= 0) & (load(LANE_NUMBERS, (0,)) < end - at)
        store(lists.sq_distances, (slot, size), compress(sq_distances, keep))
        store(lists.positions, (slot, size), compress(positions, keep))
        size += count(keep)
    state.size = size


@inline
def _tighten(lists: Shortlists, slot: int) -> None:
    """Lower the limit: count the rows under 16 trial bounds at once, and take the first with k."""
    state = lists.states[slot]
    while True:
        before = state.size
        low, high = _span(lists.sq_distances, slot, before)
        trials = load(_FRACTIONS, (0,)) * (high - low) + low
        n_under = full(np.int32(0))
        for at in range(before):
            n_under = where(trials >= lists.sq_distances[slot, at], n_under + 1, n_under)
        kth = lowest(where(n_under >= lists.k, trials, high))
        state.limit = min(state.limit, widen(np.float64(kth), state.slack, lists.queries.shape[1]))
        _drop_beyond_limit(lists, slot, np.int64(0), before)
        if state.size <= lists.k + lists.k // 4 + 6 or state.size == before:
            break
    state.tighten_at = state.size + state.size // 4 + 1


@inline
def _span(sq_distances: Floats32, slot: int, size: int) -> tuple[Any, Any]:
    low, high = full(_NO_LIMIT), full(np.float32(0))
    for at in range(0, size, WIDTH):
        listed = load(LANE_NUMBERS, (0,)) < size - at
        low = where(listed, lesser(low, load(sq_distances, (slot, at))), low)
        high = where(listed, greater(high, load(sq_distances, (slot, at))), high)
    return lowest(low), highest(high)


@outline
def _settle_ties(lists: Shortlists, slot: int, leaves: Leaves, batch: Batch) -> None:
    """Make room when float32 cannot tell the listed rows apart: keep the true best k."""
    state = lists.states[slot]
    side = _rank(lists, slot, leaves, batch)
    for at in range(lists.k):
        distance = lists.ranked_distances[side, at]
        lists.sq_distances[slot, at] = min(distance * distance * state.gain, state.limit)
        lists.positions[slot, at] = lists.ranked_positions[side, at]
    state.size = lists.k


@outline
def _rank(lists: Shortlists, slot: int, leaves: Leaves, batch: Batch) -> int:
    """Sort the listed rows by float64 distance. Returns the side of `ranked_*` that has them."""
    state = lists.states[slot]
    query = np.uint64(state.query)
    own = np.uint64(min(state.query, len(batch.weights) - 1))
    for at in range(state.size):
        position = np.uint32(lists.positions[slot, at])
        sq_distance = 0.0
        for axis in range(batch.queries.shape[1]):
            sq_distance += axis_cost(
                leaves.values[position, axis],
                batch.queries[query, axis],
                batch.weights[own, axis],
                leaves.inverse_scales[axis],
                leaves.caps[axis],
            )
        lists.ranked_distances[0, at] = np.sqrt(sq_distance)
        lists.ranked_positions[0, at] = position
    return sort_pairs(lists.ranked_distances, lists.ranked_positions, state.size)


@inline
def fetch_ahead(lists: Shortlists, slot: int, leaves: Leaves) -> None:
    """Ask for the float64 rows that `finish` will read, while other queries are searched."""
    for at in range(lists.states[slot].size):
        prefetch(leaves.values, (lists.positions[slot, at], 0))
        prefetch(leaves.values, (lists.positions[slot, at], leaves.values.shape[1] - 1))


@inline
def finish(lists: Shortlists, slot: int, leaves: Leaves, batch: Batch, found: Neighbours) -> None:
    side = _rank(lists, slot, leaves, batch)
    query = lists.states[slot].query
    for at in range(lists.k):
        found.distances[query, at] = lists.ranked_distances[side, at]
        found.positions[query, at] = lists.ranked_positions[side, at]
