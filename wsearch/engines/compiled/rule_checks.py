"""A query's rules against boxes and leaves, and keeping one row of each group."""

import numpy as np

from wsearch.common.arrays import Floats32
from wsearch.engines.compiled.jit import inline, outline, signed
from wsearch.engines.compiled.simd import Vector, load, load_leaf, where
from wsearch.engines.layout import Bounds, Leaves, Nodes, Shortlists
from wsearch.engines.native.target import LEAF_ROWS
from wsearch.engines.ranking import widen
from wsearch.engines.rules import is_inside

_FREE = -1


@inline
def masked_children(
    keys: Vector, failed: np.int32, nodes: Nodes, node: int, bounds: Bounds, query: int
) -> Vector:
    """`keys`, with `failed` for each child whose box holds no row that could pass."""
    n_keys = bounds.ranks.shape[1]
    for key in range(n_keys):
        axis = np.uint64(nodes.boxes.shape[1] - n_keys + key)
        low, high = load(nodes.boxes, (node, axis, 0, 0)), load(nodes.boxes, (node, axis, 1, 0))
        overlaps = (high >= bounds.ranks[query, key, 0]) & (low <= bounds.ranks[query, key, 1])
        sticks_out = (low < bounds.ranks[query, key, 2]) | (high > bounds.ranks[query, key, 3])
        keys = where(overlaps & sticks_out, keys, failed)
    return keys


@inline
def masked_rows(
    sq_distances: Vector, leaves: Leaves, leaf: int, bounds: Bounds, query: int
) -> Vector:
    """Infinite for the rows whose keys fail."""
    n_keys = bounds.ranks.shape[1]
    for key in range(n_keys):
        ranks = load_leaf(leaves.coordinates, (leaf, leaves.coordinates.shape[1] - n_keys + key, 0))
        inside = (ranks >= bounds.ranks[query, key, 0]) & (ranks <= bounds.ranks[query, key, 1])
        allowed = (ranks < bounds.ranks[query, key, 2]) | (ranks > bounds.ranks[query, key, 3])
        sq_distances = where(inside & allowed, sq_distances, np.inf)
    return sq_distances


@outline
def inside_circles(rows: int, leaves: Leaves, leaf: int, bounds: Bounds, query: int) -> int:
    """Of the rows of a leaf whose bits are set, those in all the query's circles."""
    for circle in range(bounds.circles.shape[1]):
        for lane in range(LEAF_ROWS):
            if rows >> lane & 1:
                place = bounds.places[leaves.positions[leaf, lane], circle]
                if not is_inside(place, bounds.circles[query, circle]):
                    rows ^= 1 << lane
    return rows


@inline
def _seat_of(bounds: Bounds, group: int) -> int:
    """Where the group is, or would go, in the hash table."""
    last = len(bounds.seated) - 1
    seat = signed(group * 0x9E3779B1 >> 12 & last)
    while bounds.seated[seat] != _FREE and bounds.seated[seat] != group:
        seat = seat + 1 & last
    return seat


@inline
def _take_seat(bounds: Bounds, seat: int, group: int, n_taken: int) -> int:
    bounds.seated[seat], bounds.taken[n_taken] = group, seat
    return n_taken + 1


@outline
def drop_outdone(lists: Shortlists, slot: int, bounds: Bounds) -> int:
    """Drop the listed rows that are clearly farther than another of their group.

    Returns the number of groups, and puts each one's least D^2 in `bounds.least[0]`.
    """
    state, n_groups, size = lists.states[slot], signed(0), 0
    least: Floats32 = bounds.least[1]  # By seat
    farthest = np.float32(0)
    for at in range(state.size):
        group, sq_distance = bounds.groups[lists.positions[slot, at]], lists.sq_distances[slot, at]
        seat = bounds.seats[at] = _seat_of(bounds, group)
        if bounds.seated[seat] == _FREE:
            n_groups, least[seat] = _take_seat(bounds, seat, group, n_groups), sq_distance
        least[seat], farthest = min(least[seat], sq_distance), max(farthest, sq_distance)
    doubt = widen(np.float64(farthest), state.slack, lists.queries.shape[1]) - farthest
    for at in range(state.size):
        sq_distance = lists.sq_distances[slot, size] = lists.sq_distances[slot, at]
        lists.positions[slot, size] = lists.positions[slot, at]
        size += sq_distance <= least[bounds.seats[at]] + doubt
    state.size = size
    for at in range(n_groups):
        bounds.least[0, at], bounds.seated[bounds.taken[at]] = least[bounds.taken[at]], _FREE
    return n_groups


@outline
def keep_firsts(lists: Shortlists, size: int, bounds: Bounds) -> int:
    """Of the ranked rows, move the first of each group to the front. Returns how many there are."""
    n_kept = signed(0)
    for at in range(size):
        position = lists.ranked_positions[0, at]
        seat = _seat_of(bounds, bounds.groups[position])
        if bounds.seated[seat] == _FREE:
            lists.ranked_distances[0, n_kept] = lists.ranked_distances[0, at]
            lists.ranked_positions[0, n_kept] = position
            n_kept = _take_seat(bounds, seat, bounds.groups[position], n_kept)
    for at in range(n_kept):
        bounds.seated[bounds.taken[at]] = _FREE
    return n_kept
