"""Every row against every query.

A tile of queries passes over each stretch of leaves while it is in the cache. A query first gets
a floor on its D^2 to each row of the stretch, and then the D^2 of the few rows whose floor is low.
"""

from typing import Any

import numpy as np

from wsearch.engines.axis_costs import code_cost, nearest_in_range, number_cost
from wsearch.engines.compiled.exact import measure
from wsearch.engines.compiled.floors import sift, with_direct_axes
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.compiled.shortlist import finish, offer
from wsearch.engines.compiled.simd import (
    LANE_NUMBERS,
    Vector,
    bits,
    count,
    first_bit,
    full,
    full_leaf,
    lesser,
    load,
    load_leaf,
    lowest,
    prefetch,
    store,
    total,
    where,
)
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Neighbours
from wsearch.engines.screen import TEAM, Screen, Tile

_FAR = np.float32(np.inf)


@entry_point
def scan(
    leaves: Leaves,
    screen: Screen,
    batch: Queries,
    n_slots: int,
    lists: Shortlists,
    tile: Tile,
    found: Neighbours,
    bounds: Bounds | None,
) -> int:
    """Answer the queries that `scan_start` has put in the slots."""
    n_leaves, first = len(screen.pairs), signed(0)
    while first < n_leaves:
        n_here = min(tile.kept.shape[1], n_leaves - first)
        for slot in range(n_slots):
            if slot % TEAM == 0:
                _ready_team(screen, tile, lists, slot, n_slots, first, n_here)
                sift(screen, tile, slot // TEAM, first, n_here if len(screen.axes) else 0)
            if tile.states[slot].n_kept:
                least = _complete_floors(leaves, screen, tile, lists, slot, bounds)
                _offer_lowest(leaves, screen, tile, least, batch, lists, slot, bounds)
        first += n_here
    for slot in range(n_slots):
        measure(lists, slot, leaves, batch, bounds)
        finish(lists, slot, found, bounds)
    return 0


@inline
def _ready_team(
    screen: Screen,
    tile: Tile,
    lists: Shortlists,
    leader: int,
    n_slots: int,
    first: int,
    n_leaves: int,
) -> None:
    """Without a screen, every leaf is kept."""
    for slot in range(leader, leader + TEAM):
        state = tile.states[slot]
        state.n_kept, state.highest_sum = 0, -_FAR
        if slot < n_slots:
            state.highest_sum = lists.states[slot].limit / state.weight - state.term
        if not len(screen.axes):
            state.n_kept = n_leaves
            for at in range(n_leaves):
                tile.kept[slot - leader, at] = first + at


@inline
def _complete_floors(
    leaves: Leaves, screen: Screen, tile: Tile, lists: Shortlists, slot: int, bounds: Bounds | None
) -> Vector:
    """Add the direct axes to the floors of the kept leaves. Returns the least in each lane."""
    least, member = full_leaf(_FAR), np.uint64(slot % TEAM)
    for at in range(tile.states[slot].n_kept):
        floors = full_leaf(np.float32(0))
        if len(screen.axes):
            floors = load_leaf(tile.floors, (member, at, 0))
        if leaves.coordinates.shape[1]:
            leaf = tile.kept[member, at]
            floors = with_direct_axes(floors, screen, leaves, leaf, lists, slot, bounds)
            store(tile.floors, (member, at, 0), floors)
        least = lesser(least, floors)
    return least


@inline
def _offer_lowest(
    leaves: Leaves,
    screen: Screen,
    tile: Tile,
    least: Vector,
    batch: Queries,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> None:
    """The k or so lowest floors go first, as they bring the limit down for all the others."""
    state, high, member = lists.states[slot], _FAR, np.uint64(slot % TEAM)
    if count(least <= state.limit) > lists.k:
        high = _kth_lowest(least, lists.k, tile)
    while True:
        n_due = _mark_due(tile, slot, min(high, state.limit))
        at = signed(0)
        while at < n_due:
            n_picked = signed(0)
            while at < n_due and n_picked < LEAF_ROWS:
                place, rows = tile.due[0, np.uint64(at)], tile.due[1, np.uint64(at)]
                lane = np.uint64(first_bit(rows))
                position = tile.kept[member, np.uint64(place)] * LEAF_ROWS + signed(lane)
                leaves.positions[0, np.uint64(n_picked)] = position
                is_open = tile.floors[member, np.uint64(place), lane] <= state.limit
                n_picked += is_open & (position < len(leaves.values))
                tile.floors[member, np.uint64(place), lane] = _FAR
                tile.due[1, np.uint64(at)] = rows & rows - 1
                at += rows & rows - 1 == 0
            sq_distances = _picked_sq_distances(n_picked, leaves, screen, tile, lists, slot, bounds)
            offer(lists, slot, leaves, signed(0), sq_distances, batch, bounds)
        if high >= state.limit:
            return
        high = _FAR


@inline
def _mark_due(tile: Tile, slot: int, limit: Any) -> int:
    """List the kept leaves that have floors within the limit, with a bit for each such row."""
    n_due, member = signed(0), np.uint64(slot % TEAM)
    for at in range(tile.states[slot].n_kept):
        rows = bits(load_leaf(tile.floors, (member, at, 0)) <= limit)
        tile.due[0, np.uint64(n_due)], tile.due[1, np.uint64(n_due)] = at, rows
        n_due += rows != 0
    return n_due


@inline
def _kth_lowest(values: Vector, k: int, tile: Tile) -> Any:
    store(tile.lanes, (0,), values)
    n_under = full_leaf(np.int32(0))
    for lane in range(LEAF_ROWS):
        n_under = where(values >= tile.lanes[lane], n_under + 1, n_under)
    return lowest(where(n_under >= k, values, _FAR))


@inline
def _picked_sq_distances(
    n_picked: int,
    leaves: Leaves,
    screen: Screen,
    tile: Tile,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> Vector:
    """The float32 D^2 of the picked rows, as if they were a leaf."""
    n_axes, n_numbers = lists.queries.shape[1], leaves.n_numbers
    store(tile.lanes, (0,), full_leaf(_FAR))
    for lane in range(n_picked):
        for at in range(0, n_axes, WIDTH):
            prefetch(screen.rows, (leaves.positions[0, lane], at))
    for lane in range(n_picked):
        position, costs = leaves.positions[0, lane], full(np.float32(0))
        for at in range(0, n_axes, WIDTH):
            values = load(screen.rows, (position, at))
            asked, weights = load(lists.queries, (slot, at)), load(lists.weights, (slot, at))
            if bounds is not None:
                highs = load(bounds.slot_highs, (slot, at))
                is_number = load(LANE_NUMBERS, (0,)) < n_numbers - at
                asked = where(is_number, nearest_in_range(values, asked, highs), asked)
            cost = number_cost(values - asked, weights)
            if at + WIDTH > n_numbers:
                axes = load(LANE_NUMBERS, (0,)) + at
                cost = where(axes < n_numbers, cost, code_cost(values - asked, weights))
                cost = where(axes < n_axes, cost, 0)
            costs = costs + cost
        tile.lanes[lane] = total(costs)
    return load_leaf(tile.lanes, (0,))
