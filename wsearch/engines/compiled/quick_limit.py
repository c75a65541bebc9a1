"""For k up to 16, a shortlist's limit can follow every leaf, at no cost in branches.

A query keeps the first 16 bits of its 16 least D^2 in one vector, in rising order. The limit that
this gives is about 1% too high, which matters little on tables that a tree can prune.
"""

from typing import Any

import numpy as np

from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.networks import least_of_both
from wsearch.engines.compiled.shortlist import NO_LIMIT
from wsearch.engines.compiled.simd import Vector, full, load, lowest, rough_minima, store
from wsearch.engines.layout import Bounds, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.ranking import summing_error, widen

_NO_ROW = np.int16(NO_LIMIT.view(np.int32) >> 16)
# `widen` without its square root: (a + b)^2 is at most a^2 (1 + c) + b^2 (1 + 1 / c) for any c > 0.
# Here c is 1 / 1024, and doubling both terms more than covers their rounding.
_GROWTH, _MARGIN = 1 + 2 / 1024, 2 * 1024


@inline
def has_quick_limit(lists: Shortlists, bounds: Bounds | None) -> bool:
    """Not under rules that rule out rows after their D^2 is known."""
    if bounds is None:
        return lists.k <= WIDTH
    return lists.k <= WIDTH and len(bounds.groups) + bounds.circles.shape[1] == 0


@inline
def clear_least(walk: Any, lists: Shortlists, slot: int) -> None:
    state = lists.states[slot]
    state.tighten_at = 2 * LEAF_ROWS  # Only near-ties make a list this long.
    walk.margin = widen(0.0, state.slack, lists.queries.shape[1]) * _MARGIN
    store(walk.least, (0,), full(_NO_ROW))


@inline
def update_least(walk: Any, k: int, sq_distances: Vector) -> None:
    """A row that `rough_minima` passes over can only leave the limit higher."""
    least = rough_minima(sq_distances)
    if k == 1:
        walk.least[0] = min(lowest(least), walk.least[0])
    else:
        store(walk.least, (0,), least_of_both(load(walk.least, (0,)), least))


@inline
def follow_least(walk: Any, lists: Shortlists, slot: int) -> None:
    state = lists.states[slot]
    kth = np.int32(walk.least[np.uint64(lists.k - 1)] << 16 | 0xFFFF).view(np.float32)
    growth = np.float32(_GROWTH * (1 + summing_error(lists.queries.shape[1])))
    state.limit = min(state.limit, kth * growth + walk.margin)
