"""Sort candidates by distance and then by position, with no branch that depends on them."""

import numpy as np

from wsearch.arrays import Floats, Ints32
from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.simd import WIDTH, count, load


@inline
def sort_pairs(
    unsorted_distances: Floats,
    unsorted_positions: Ints32,
    slot: int,
    size: int,
    distances: Floats,
    positions: Ints32,
) -> int:
    """Sort the pairs in a slot, which is padded to whole vectors with pairs that come last.

    The result goes in one of the two rows of `distances` and `positions`. Returns which.
    """
    for first in range(0, size, WIDTH):
        # In a run of 16, a pair's place is the number of pairs that come before it.
        run_distances = load(unsorted_distances, (slot, first))
        run_positions = load(unsorted_positions, (slot, first))
        for at in range(max(first, 0), min(first + WIDTH, size)):
            distance, position = unsorted_distances[slot, at], unsorted_positions[slot, at]
            tied_before = (run_distances == distance) & (run_positions < position)
            place = np.uint64(first + count((run_distances < distance) | tied_before))
            distances[1, place] = distance
            positions[1, place] = position
    side, run = 1, WIDTH
    while run < size:
        for first in range(0, size, 2 * run):
            middle = min(first + run, size)
            _merge(distances, positions, side, first, middle, min(middle + run, size))
        side, run = 1 - side, 2 * run
    return side


@inline
def _merge(
    distances: Floats, positions: Ints32, side: int, first: int, middle: int, end: int
) -> None:
    left, right = first, middle
    for place in range(first, end):
        a, b = np.uint64(left), np.uint64(right)
        tied_before = (distances[side, a] == distances[side, b]) & (
            positions[side, a] < positions[side, b]
        )
        before = (distances[side, a] < distances[side, b]) | tied_before
        take_left = np.int64((left < middle) & (before | (right == end)))
        taken = np.uint64(right + take_left * (left - right))
        distances[1 - side, place] = distances[side, taken]
        positions[1 - side, place] = positions[side, taken]
        left += take_left
        right += 1 - take_left
