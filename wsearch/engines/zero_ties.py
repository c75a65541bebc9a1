"""Ranges, which may hold thousands of rows that all tie at 0.

Ties go by table order. So if k of the table's first rows lie at 0, they are the answer, and the
others need not be looked at.
"""

from collections.abc import Callable, Sequence

import numpy as np

from wsearch.engines.points import Batch, Neighbours, Points

Search = Callable[[Batch, int], Neighbours]

_SHRINK = 6  # Each beginning is this many times as long as the one before.
_TRIAL_QUERIES = 32
_WORTH_TRYING = 0.2  # The share of the queries that a beginning must settle


def beginnings(points: Points) -> list[Points]:
    """Ever longer runs of the first rows."""
    lengths = (len(points) // _SHRINK**power for power in range(12, 0, -1))
    return [points.take(np.arange(length)) for length in lengths if length >= 64]


def search_from_the_top(
    searches: Sequence[tuple[int, Search]], whole: Search, batch: Batch, k: int
) -> Neighbours:
    """`searches` has the number of rows of each beginning, and its search."""
    found, left = Neighbours.allocate(batch.size, k), np.arange(batch.size)
    at_zero = batch._replace(radius=0.0)
    for n_rows, search in searches:
        if n_rows < k or not len(left):
            continue
        trial = at_zero.take(left[:: len(left) // _TRIAL_QUERIES + 1])
        if (search(trial, k).distances[:, -1] == 0).mean() >= _WORTH_TRYING:
            some = search(at_zero.take(left), k)
            found.put(left, some)
            left = left[some.distances[:, -1] != 0]
    if len(left) == batch.size:
        return whole(batch, k)
    if len(left):
        found.put(left, whole(batch.take(left), k))
    return found
