"""Every row against every query.

A tile of queries passes over each stretch of leaves while it is in the cache. A query first gets
a floor on its D^2 to each row of the stretch, and then the D^2 of the few rows whose floor is low.
"""

import numpy as np

from wsearch.engines.compiled.exact import measure
from wsearch.engines.compiled.floors import sift, with_direct_axes
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.compiled.picks import FAR, offer_lowest
from wsearch.engines.compiled.shortlist import finish
from wsearch.engines.compiled.simd import (
    Vector,
    full_leaf,
    lesser,
    load_leaf,
    store,
)
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.points import Neighbours
from wsearch.engines.screen import TEAM, Screen, Tile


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
                offer_lowest(leaves, screen, tile, least, batch, lists, slot, bounds)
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
        state.n_kept, state.highest_sum = 0, -FAR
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
    least, member = full_leaf(FAR), np.uint64(slot % TEAM)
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
