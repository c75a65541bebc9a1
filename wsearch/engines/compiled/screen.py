"""Rules out most leaves of a scan, at a fraction of the cost of their distances.

With the weights folded in, D^2 = |x|^2 - 2 q.x + |q|^2. Processors multiply int16 twice as fast
as float32, so q.x comes from copies that are stretched to a length of `SCREEN_STEPS` and cut to
whole numbers. Every error is then subtracted, so that the result never exceeds the true D^2.

    rows[pair]      | row 0: two axes | row 1: the same two | ...        one int32 each
    queries[slot]   | axes 0 and 1    | axes 2 and 3        | ...
"""

from typing import Any

import numpy as np

from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.leaves import leaf_mismatches, prefetch_axes
from wsearch.engines.compiled.simd import (
    Vector,
    any_at_most,
    as_floats,
    as_pairs,
    dot_pairs,
    full_leaf,
    highest,
    load_leaf,
    store,
)
from wsearch.engines.layout import Leaves, Shortlists
from wsearch.engines.ranking import summing_error
from wsearch.engines.screen import SCREEN_STEPS, Screen

_SHORTEST = np.float32(1e-24)  # Added to squared lengths, so that none underflows to 0.


@inline
def take_query(screen: Screen, lists: Shortlists, slot: int) -> None:
    sq_length = 0.0
    for axis in range(len(screen.roots)):
        screen.roots[axis] = np.sqrt(lists.weights[slot, axis])
        sq_length += (lists.queries[slot, axis] * screen.roots[axis]) ** 2
    screen.lengths[slot] = np.sqrt(sq_length + _SHORTEST)
    stretch = SCREEN_STEPS / screen.lengths[slot]
    for axis in range(len(screen.roots)):
        screen.query_axes[slot, axis] = lists.queries[slot, axis] * screen.roots[axis] * stretch
    take_limit(screen, lists, slot)


@inline
def take_limit(screen: Screen, lists: Shortlists, slot: int) -> None:
    limit = lists.states[slot].limit * np.float32(1 + summing_error(lists.queries.shape[1]))
    screen.limits[slot] = limit - (screen.lengths[slot] ** 2 * screen.shrink - _SHORTEST)


@inline
def sift(screen: Screen, leaves: Leaves, leaf: int, lists: Shortlists, n_slots: int) -> int:
    """List in `screen.waiting` the slots for which the leaf could hold a row. Returns how many."""
    sizes, n_waiting = _take_leaf(screen, leaves, leaf), 0
    for even in range(0, n_slots, 2):
        slot = max(even, 0)  # Tells the compiler that no index counts from the end.
        prefetch_axes(leaves, leaf + 1, slot, min(slot + 2, leaves.n_numbers))
        own, following = _two_products(screen, slot)
        if _passes(screen, leaves, leaf, lists, slot, sizes, own):
            screen.waiting[n_waiting] = slot
            n_waiting += 1
        if slot + 1 < n_slots and _passes(screen, leaves, leaf, lists, slot + 1, sizes, following):
            screen.waiting[n_waiting] = slot + 1
            n_waiting += 1
    return n_waiting


@inline
def _take_leaf(screen: Screen, leaves: Leaves, leaf: int) -> tuple[Vector, Any]:
    """Fill `screen.rows`. Returns the sizes: each row's shrunk |x|^2, and the greatest |x|."""
    sq_lengths = full_leaf(np.float32(0))
    for axis in range(leaves.n_numbers):
        rows = load_leaf(leaves.coordinates, (leaf, axis, 0)) * screen.roots[axis]
        sq_lengths = sq_lengths + rows * rows
    longest = np.sqrt(highest(sq_lengths) + _SHORTEST)
    stretch = SCREEN_STEPS / longest
    for pair in range(len(screen.rows)):
        # An odd axis out is paired with itself. Queries hold 0 in that place.
        first, second = 2 * pair, min(2 * pair + 1, leaves.n_numbers - 1)
        pairs = as_pairs(
            load_leaf(leaves.coordinates, (leaf, first, 0)) * (screen.roots[first] * stretch),
            load_leaf(leaves.coordinates, (leaf, second, 0)) * (screen.roots[second] * stretch),
        )
        store(screen.rows, (pair, 0), pairs)
    return sq_lengths * screen.shrink, longest


@inline
def _two_products(screen: Screen, slot: int) -> tuple[Vector, Vector]:
    """Whole-number q.x for this slot and the next, which share each load."""
    own = following = full_leaf(np.int32(0))
    for pair in range(len(screen.rows)):
        rows = load_leaf(screen.rows, (pair, 0))
        own = own + dot_pairs(rows, screen.queries[slot, pair])
        following = following + dot_pairs(rows, screen.queries[slot + 1, pair])
    return own, following


@inline
def _passes(
    screen: Screen,
    leaves: Leaves,
    leaf: int,
    lists: Shortlists,
    slot: int,
    sizes: tuple[Vector, Any],
    products: Vector,
) -> bool:
    """Whether a row may be within the limit: by the numbers alone, and then with the codes."""
    sq_lengths, longest = sizes
    reach = longest * screen.lengths[slot]
    bounds = sq_lengths + as_floats(products) * (
        reach * (np.float32(-2) / (SCREEN_STEPS * SCREEN_STEPS))
    )
    limit = screen.limits[slot] + reach * screen.margin
    if not any_at_most(bounds, limit):
        return False
    mismatches = leaf_mismatches(leaves, leaf, lists.queries, lists.weights, slot)
    return bool(any_at_most(bounds + mismatches, limit))
