"""Rounds rows and queries to bytes, in such a way that their products bound D^2 from below.

A weighted row x becomes whole numbers X times a step, which is a point x' at a known distance
e(x) from x. So does a query q. By the triangle inequality, D is at least |x' - q'| - e(x) - e(q).
Then, for any t between 0 and 1,

    D^2  >=  (1 - t) |x' - q'|^2  -  2 (e(x)^2 + e(q)^2) / t

That is a term for the row, a term for the query, and a multiple of the whole number X.Q.
"""

from typing import Any

import numpy as np

from wsearch.common.arrays import Floats32
from wsearch.engines.compiled.jit import inline, outline
from wsearch.engines.compiled.simd import bit_patterns, full, greater, highest, load, store, total
from wsearch.engines.layout import Shortlists
from wsearch.engines.native.target import WIDTH
from wsearch.engines.ranking import summing_error
from wsearch.engines.screen import BLOCK_PAIRS, TEAM, Screen, Tile

_LARGEST = 90  # Rows are shifted up by this, to be unsigned. Two products then fit an int16.
_LONGEST = 176  # A block's length. Rounding adds at most 4, and 180^2 + 256 fits an int16.
_T = 0.025  # The bound is closest where the errors are this share of D.
_SHORTEST = 1e-24  # Added to squared lengths, so that none underflows to 0.
_ROUNDER = np.float32(1.5 * 2**23)  # A float32 this large has no room for a fraction.
_ROUNDER_BITS = _ROUNDER.view(np.int32)


@outline
def _round(screen: Screen, tile: Tile, point: Floats32) -> tuple[float, float, float]:
    """Put the point's whole numbers in `tile.wholes`.

    Returns their step, the point's term, and how much of that is the allowance for its error.
    """
    n_axes, weighted = len(screen.axes), tile.weighted
    for at in range(n_axes):
        weighted[at] = point[np.uint64(screen.axes[at])] * screen.roots[at]
    sq_longest, largest = np.float32(0), full(np.float32(0))
    for first in range(0, n_axes, 2 * BLOCK_PAIRS):
        squares = full(np.float32(0))
        for at in range(first, min(first + 2 * BLOCK_PAIRS, n_axes), WIDTH):
            values = load(weighted, (at,))
            squares, largest = squares + values * values, greater(largest, abs(values))
        sq_longest = max(sq_longest, total(squares))
    step = np.float32(max(np.sqrt(sq_longest + _SHORTEST) / _LONGEST, highest(largest) / _LARGEST))
    sq_wholes = sq_errors = full(np.float32(0))
    for at in range(0, n_axes, WIDTH):
        values = load(weighted, (at,)) * (1 / step)
        raised = values + _ROUNDER
        wholes = raised - _ROUNDER
        sq_wholes = sq_wholes + wholes * wholes
        sq_errors = sq_errors + (values - wholes) * (values - wholes)
        store(tile.wholes, (at,), bit_patterns(raised) - _ROUNDER_BITS)
    kept = (1 - _T) * (1 - summing_error(n_axes))  # Less what float32 may add on the way
    allowance = 2 / _T * total(sq_errors) * step * step
    return float(step), kept * total(sq_wholes) * step * step - allowance, allowance


@inline
def _pair(first: int, second: int) -> int:
    return first & 0xFF | (second & 0xFF) << 8


@inline
def round_row(screen: Screen, tile: Tile, row: Floats32, leaf: int, lane: int) -> None:
    screen.terms[leaf, 0, lane], screen.terms[leaf, 1, lane], _ = _round(screen, tile, row)
    pairs, wholes = screen.pairs[leaf], tile.wholes
    for pair in range(len(pairs)):
        first, second = wholes[np.uint64(2 * pair)], wholes[np.uint64(2 * pair + 1)]
        pairs[pair, np.uint64(lane)] = _pair(first + _LARGEST, second + _LARGEST)


@inline
def round_query(screen: Screen, tile: Tile, lists: Shortlists, slot: int) -> None:
    step, term, allowance = _round(screen, tile, lists.queries[slot])
    state, team, member = tile.states[slot], np.uint64(slot // TEAM), np.uint64(slot % TEAM)
    state.factor, state.term = -2 * (1 - _T) * step * (1 << tile.shift), term
    state.allowance, n_pairs = allowance, screen.pairs.shape[1]
    for block in range(tile.offsets.shape[1]):
        start = (1 << tile.shift) - 1  # So that the shift rounds up, which lowers the floor
        for pair in range(block * BLOCK_PAIRS, min((block + 1) * BLOCK_PAIRS, n_pairs)):
            first, second = tile.wholes[np.uint64(2 * pair)], tile.wholes[np.uint64(2 * pair + 1)]
            tile.queries[team, np.uint64(pair), member] = _pair(first, second) * 0x10001
            start -= _LARGEST * (first + second)  # What the rows' shift will add
        tile.offsets[team, block, member] = start


@inline
def likely_sq_distance(floor: Any, tile: Tile, slot: int) -> Any:
    """A little over the D^2 of a row with this floor, if it was rounded as finely as the query."""
    state = tile.states[slot]
    return np.float32((floor + 2 * state.allowance * state.weight) * (1 + 1.5 * _T))


@inline
def screen_weight(screen: Screen, lists: Shortlists, slot: int) -> float:
    """The most by which the screen's proportions can be multiplied, and pass no weight."""
    weight = 1.0
    for at in range(len(screen.axes)):
        own = lists.weights[slot, np.uint64(screen.axes[at])]
        weight = min(weight, own / (screen.roots[at] * screen.roots[at]))
    return weight * (1 - summing_error(0))
