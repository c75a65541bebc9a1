"""Sort candidates by distance and then by position, with no branch that depends on them."""

import numpy as np

from wsearch.common.arrays import Floats, Ints32
from wsearch.engines.compiled.jit import inline, signed
from wsearch.engines.compiled.simd import count, load
from wsearch.engines.native.target import WIDTH

_RUN = 8 * WIDTH  # Up to here, comparing all pairs is quicker than merging.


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
    pairs = unsorted_distances, unsorted_positions, slot, distances, positions
    if size <= WIDTH:  # The usual case, in which the compiler can drop the inner loop
        _sort_run(*pairs, signed(0), size, signed(1))
        return 1
    for first in range(0, size, _RUN):
        end = min(first + _RUN, size)
        _sort_run(*pairs, first, end, -((first - end) // WIDTH))
    side, run = 1, _RUN
    while run < size:
        for first in range(0, size, 2 * run):
            middle = min(first + run, size)
            _merge(distances, positions, side, first, middle, min(middle + run, size))
        side, run = 1 - side, 2 * run
    return side


@inline
def _sort_run(
    unsorted_distances: Floats,
    unsorted_positions: Ints32,
    slot: int,
    distances: Floats,
    positions: Ints32,
    first: int,
    end: int,
    n_vectors: int,
) -> None:
    """In a short run, a pair's place is the number of pairs that come before it."""
    for at in range(max(first, 0), end):
        distance, position = unsorted_distances[slot, at], unsorted_positions[slot, at]
        place = first
        for vector in range(n_vectors):
            others = load(unsorted_distances, (slot, first + vector * WIDTH))
            earlier = load(unsorted_positions, (slot, first + vector * WIDTH)) < position
            place += count((others < distance) | (others == distance) & earlier)
        distances[1, np.uint64(place)] = distance
        positions[1, np.uint64(place)] = position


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
        take_left = signed((left < middle) & (before | (right == end)))
        taken = np.uint64(right + take_left * (left - right))
        distances[1 - side, place] = distances[side, taken]
        positions[1 - side, place] = positions[side, taken]
        left += take_left
        right += 1 - take_left
