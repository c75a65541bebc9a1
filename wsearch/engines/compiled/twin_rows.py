"""From each query's nearest groups of twins to its nearest rows."""

import numpy as np

from wsearch.common.arrays import Bools, Ints
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.points import Neighbours
from wsearch.engines.twins import Twins

_USED_UP = np.iinfo(np.int64).max


@entry_point
def expand(
    twins: Twins, nearest: Neighbours, found: Neighbours, is_open: Bools, heap: Ints, places: Ints
) -> int:
    """A query `is_open` if it reached its last group, so that one more might have mattered.

    `heap` and `places` are working memory, as long as a query's groups.
    """
    n_groups, k = nearest.distances.shape[1], found.distances.shape[1]
    for query in range(len(is_open)):
        first = n_rows = signed(0)
        while first < n_groups and n_rows < k and nearest.positions[query, first] >= 0:
            distance, end = nearest.distances[query, first], first + 1
            while end < n_groups and nearest.distances[query, end] == distance:
                end += 1
            groups, rows = nearest.positions[query, first:end], found.positions[query, n_rows:]
            n_new = _merge(twins, groups, rows, heap, places)
            for at in range(n_new):
                found.distances[query, np.uint64(n_rows + at)] = distance
            first, n_rows = end, n_rows + n_new
        is_open[query] = first == n_groups
        for at in range(n_rows, k):
            found.distances[query, at], found.positions[query, at] = np.inf, -1
    return 0


@inline
def _merge(twins: Twins, groups: Ints, rows: Ints, heap: Ints, places: Ints) -> int:
    """Fill `rows` with the first members of groups that tie. Returns how many there were."""
    if len(groups) == 1:
        start, n_rows = twins.starts[groups[0]], min(twins.sizes[groups[0]], len(rows))
        for at in range(n_rows):
            rows[at] = twins.members[np.uint64(start + at)]
        return signed(n_rows)
    # An entry is a group's next member, and then which group. They come sorted by first member.
    for which in range(len(groups)):
        places[which] = twins.starts[groups[which]]
        heap[which] = twins.members[places[which]] << 32 | which
    for at in range(len(rows)):
        if heap[0] == _USED_UP:
            return at
        rows[at], which = heap[0] >> 32, heap[0] & 0xFFFFFFFF
        places[which] += 1
        has_more = places[which] < twins.starts[groups[which]] + twins.sizes[groups[which]]
        entry = twins.members[places[which]] << 32 | which if has_more else _USED_UP
        _replace_least(heap, len(groups), entry)
    return len(rows)


@inline
def _replace_least(heap: Ints, size: int, entry: int) -> None:
    at, child = signed(0), signed(1)
    while child < size:
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if entry <= heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = entry
