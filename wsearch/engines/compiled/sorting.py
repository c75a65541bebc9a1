"""Sort a shortlist by distance and then by position, with few branches that depend on them.

The result goes in the first row of `ranked_distances` and `ranked_positions`. Their other rows
are working memory.
"""

import numpy as np

from wsearch.common.arrays import Floats, Ints32
from wsearch.engines.compiled.jit import inline, outline, signed
from wsearch.engines.compiled.simd import as_int32, as_int64, bit_patterns, full, load, store
from wsearch.engines.layout import Shortlists
from wsearch.engines.native.target import WIDTH

_SORTED, _SPARE, _PLACES, _ENDS = range(4)
_RUN = 4 * WIDTH  # Up to here, comparing all pairs is the quickest.
_BUCKETED_RANGE = 10 << 52  # As bit patterns: distances down to 2^-10 of the largest


@inline
def sort(lists: Shortlists, slot: int) -> None:
    size = lists.states[slot].size
    if size == 1:
        lists.ranked_distances[_SORTED, 0] = lists.distances[slot, 0]
        lists.ranked_positions[_SORTED, 0] = lists.positions[slot, 0]
    elif size == 2:
        distances, positions = lists.distances[slot], lists.positions[slot]
        swap = _pattern(distances[1]) < _pattern(distances[0]) + (positions[1] < positions[0])
        for at in range(2):
            lists.ranked_distances[_SORTED, np.uint64(at ^ swap)] = distances[at]
            lists.ranked_positions[_SORTED, np.uint64(at ^ swap)] = positions[at]
    elif size <= _RUN:
        _sort_run(lists.distances, lists.positions, signed(slot), signed(0), size, lists)
    else:
        _sort_in_buckets(lists, slot)


@inline
def _sort_run(
    distances: Floats, positions: Ints32, row: int, first: int, end: int, lists: Shortlists
) -> None:
    """A pair's place is the number of pairs that come before it. A true lane counts as -1."""
    run = range(np.uint64(first), np.uint64(end))
    for some in range(first, end, WIDTH):
        own = bit_patterns(load(distances, (row, some)))
        own_positions, places = as_int64(load(positions, (row, some))), full(first)
        for at in run:
            # Where the other row wins a tie, one more bit turns "less" into "less or equal".
            bound = own - as_int64(own_positions > positions[np.uint64(row), at])
            places = places - as_int64(bound > _pattern(distances[np.uint64(row), at]))
        store(lists.ranked_positions, (_PLACES, some), as_int32(places))
    for at in run:
        place = np.uint32(lists.ranked_positions[_PLACES, at])
        lists.ranked_distances[_SORTED, place] = distances[np.uint64(row), at]
        lists.ranked_positions[_SORTED, place] = positions[np.uint64(row), at]


@inline
def _pattern(distance: float) -> int:
    return signed(np.float64(distance).view(np.int64))


@outline
def _sort_in_buckets(lists: Shortlists, slot: int) -> None:
    """Spread the pairs over about as many buckets, and then sort a few buckets at a time."""
    size, ends = lists.states[slot].size, lists.ranked_positions[_ENDS]
    low = high = _pattern(lists.distances[slot, 0])
    for at in range(size):
        pattern = _pattern(lists.distances[slot, at])
        low, high, ends[at] = min(low, pattern), max(high, pattern), 0
    low, shift = max(low, high - _BUCKETED_RANGE), 0
    while high - low >> shift >= size:
        shift += 1
    n_buckets, first = (high - low >> shift) + 1, signed(0)
    for at in range(size):
        ends[np.uint64(max(_pattern(lists.distances[slot, at]) - low, 0) >> shift)] += 1
    for bucket in range(n_buckets):
        ends[bucket], first = first, first + ends[bucket]
    for at in range(size):
        own = np.uint64(max(_pattern(lists.distances[slot, at]) - low, 0) >> shift)
        place = np.uint32(ends[own])
        lists.ranked_distances[_SPARE, place] = lists.distances[slot, at]
        lists.ranked_positions[_SPARE, place] = lists.positions[slot, at]
        ends[own] = place + 1
    first = signed(0)
    for bucket in range(n_buckets):
        if bucket == n_buckets - 1 or ends[bucket + 1] > first + WIDTH:
            _merge_sort(lists, first, signed(ends[bucket]))
            first = signed(ends[bucket])


@inline
def _merge_sort(lists: Shortlists, first: int, end: int) -> None:
    """Of this stretch of the spare row. Only a crowded bucket needs any merging."""
    distances, positions = lists.ranked_distances, lists.ranked_positions
    for some in range(first, end, _RUN):
        _sort_run(distances, positions, signed(_SPARE), some, min(some + _RUN, end), lists)
    run = _RUN
    while run < end - first:
        for at in range(first, end):
            distances[_SPARE, at] = distances[_SORTED, at]
            positions[_SPARE, at] = positions[_SORTED, at]
        for some in range(first, end - run, 2 * run):
            _merge(distances, positions, some, some + run, min(some + 2 * run, end))
        run *= 2


@inline
def _merge(distances: Floats, positions: Ints32, first: int, middle: int, end: int) -> None:
    left, right = first, middle
    for place in range(first, end):
        a, b = np.uint64(left), np.uint64(right)
        bound = _pattern(distances[_SPARE, b]) + (positions[_SPARE, a] < positions[_SPARE, b])
        is_before = _pattern(distances[_SPARE, a]) < bound
        take_left = signed((left < middle) & (is_before | (right == end)))
        taken = np.uint64(right + take_left * (left - right))
        distances[_SORTED, place] = distances[_SPARE, taken]
        positions[_SORTED, place] = positions[_SPARE, taken]
        left += take_left
        right += 1 - take_left
