"""Picks the rows whose floors are low, and offers their D^2 to the query's shortlist.

Up to a leaf of rows is picked at a time. Their positions go in `leaves.positions[0]`, which in a
scan is working memory.
"""

from typing import Any

import numpy as np

from wsearch.engines.axis_costs import code_cost, nearest_in_range, number_cost
from wsearch.engines.compiled.exact import exact_sq_distances
from wsearch.engines.compiled.jit import inline, outline, signed
from wsearch.engines.compiled.rounding import likely_sq_distance
from wsearch.engines.compiled.shortlist import NO_LIMIT, offer
from wsearch.engines.compiled.simd import (
    FEW,
    LANE_NUMBERS,
    Vector,
    as_singles,
    bits,
    count,
    first_bit,
    full,
    full_leaf,
    lesser,
    load,
    load_few,
    load_leaf,
    lowest,
    prefetch,
    store,
    total,
    where,
)
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.screen import TEAM, Screen, Tile

FAR = np.float32(np.inf)


@outline
def offer_lowest(
    leaves: Leaves,
    screen: Screen,
    tile: Tile,
    least: Vector,
    batch: Queries,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> None:
    """The likeliest k or so go first, and bring the limit down for any others."""
    state, high = lists.states[slot], FAR
    if count(least <= state.limit) > lists.k:
        high = likely_sq_distance(_kth_lowest(least, lists.k, tile), tile, slot)
    while True:
        n_due = _mark_due(tile, slot, min(high, state.limit))
        at = signed(0)
        while at < n_due:
            at, n_picked = _pick(leaves, tile, slot, at, n_due, state.limit)
            store(tile.lanes, (0,), full_leaf(FAR))
            if len(screen.rows):
                _from_copies(n_picked, leaves, screen, tile, lists, slot, bounds)
            else:
                _from_vectors(n_picked, leaves, tile, batch, lists, slot, bounds)
            offer(lists, slot, leaves, signed(0), load_leaf(tile.lanes, (0,)), batch, bounds)
        if high >= state.limit:
            return
        high = FAR


@inline
def _mark_due(tile: Tile, slot: int, limit: Any) -> int:
    """List the kept leaves that have floors within the limit, with a bit for each such row."""
    n_due, member, floors, due = signed(0), np.uint64(slot % TEAM), tile.floors, tile.due
    for at in range(tile.states[slot].n_kept):
        rows = bits(load_leaf(floors, (member, at, 0)) <= limit)
        due[0, np.uint64(n_due)], due[1, np.uint64(n_due)] = at, rows
        n_due += rows != 0
    return n_due


@inline
def _pick(
    leaves: Leaves, tile: Tile, slot: int, at: int, n_due: int, limit: Any
) -> tuple[int, int]:
    """Go on through the due rows from leaf `at`. Returns where it stopped, and how many it took."""
    member, n_picked, n_rows = np.uint64(slot % TEAM), signed(0), len(leaves.values)
    floors, kept, due, picked = (
        tile.floors[member],
        tile.kept[member],
        tile.due,
        leaves.positions[0],
    )
    while at < n_due and n_picked < LEAF_ROWS:
        place, rows = np.uint64(due[0, np.uint64(at)]), due[1, np.uint64(at)]
        lane, rest = first_bit(rows), rows & rows - 1
        position = picked[np.uint64(n_picked)] = kept[place] * LEAF_ROWS + lane
        n_picked += (floors[place, np.uint64(lane)] <= limit) & (position < n_rows)
        floors[place, np.uint64(lane)], due[1, np.uint64(at)] = FAR, rest
        at += rest == 0
    return at, n_picked


@inline
def _kth_lowest(values: Vector, k: int, tile: Tile) -> Any:
    store(tile.lanes, (0,), values)
    n_under = full_leaf(np.int32(0))
    for lane in range(LEAF_ROWS):
        n_under = where(values >= tile.lanes[lane], n_under + 1, n_under)
    return lowest(where(n_under >= k, values, FAR))


@inline
def _from_copies(
    n_picked: int,
    leaves: Leaves,
    screen: Screen,
    tile: Tile,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> None:
    """Put the picked rows' D^2 in `tile.lanes`."""
    n_axes, n_numbers = lists.queries.shape[1], leaves.n_numbers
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


@inline
def _from_vectors(
    n_picked: int,
    leaves: Leaves,
    tile: Tile,
    batch: Queries,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> None:
    """The same for a table with large vectors, of which there is no float32 copy."""
    state, vectors = lists.states[slot], leaves.vectors
    for lane in range(n_picked):
        for at in range(0, len(vectors.blank), WIDTH):
            prefetch(vectors.numbers, (vectors.rows[leaves.positions[0, lane]], at))
    for at in range(0, n_picked, FEW):
        picked = load_few(LANE_NUMBERS, (0,)) < n_picked - at
        rows = where(picked, load_few(leaves.positions, (0, at)), leaves.positions[0, 0])
        sq_distances = exact_sq_distances(rows, leaves, batch, np.uint64(state.query), bounds)
        store(
            tile.lanes,
            (at,),
            where(picked, as_singles(lesser(sq_distances * state.gain, NO_LIMIT)), FAR),
        )
