"""Rules that each query brings, as engines see them.

A row has whole-number *keys*, which cost nothing but can rule it out. A query bounds each key and
may exclude one span of it. A row may also have *places*, which must lie in the query's circles.
"""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Floats32, Ints

BLANK = np.iinfo(np.int64).min  # Below any bound, so a blank passes no rule.
LOWEST, HIGHEST = BLANK + 1, np.iinfo(np.int64).max
_EXACT_FLOAT32 = 1 << 24


class Keys(NamedTuple):
    values: Ints  # (n_rows, n_keys)
    places: Floats  # (n_rows, n_circles, 3)
    groups: Ints | None = None  # If set, only the nearest row of each counts. A BLANK is its own.

    @classmethod
    def of(cls, values: Ints, groups: Ints | None = None) -> Keys:
        return cls(values, np.empty((len(values), 0, 3)), groups)

    def take(self, positions: Ints | slice) -> Keys:
        groups = None if self.groups is None else self.groups[positions]
        return Keys(self.values[positions], self.places[positions], groups)


class Rules(NamedTuple):
    low: Ints  # (n_queries, n_keys), as are the next three. Both ends are included.
    high: Ints
    first_excluded: Ints
    last_excluded: Ints
    circles: Floats  # (n_queries, n_circles, 4): the centre, and the squared chord to the edge

    @classmethod
    def allowing_all(cls, n_queries: int, n_keys: int) -> Rules:
        """To be narrowed in place. Blank keys still fail."""
        low, high, first, last = (
            np.full((n_queries, n_keys), end) for end in (LOWEST, HIGHEST, BLANK, BLANK)
        )
        return cls(low, high, first, last, np.empty((n_queries, 0, 4)))

    def with_key(
        self, low: Ints | int = LOWEST, high: Ints | int = HIGHEST, excluded: Ints | int = BLANK
    ) -> Rules:
        """With a rule on one more key, which comes last."""
        added = np.broadcast_arrays(low, high, excluded, excluded, np.empty(len(self.low)))
        low, high, first, last = map(np.column_stack, zip(self[:4], added[:4], strict=True))
        return Rules(low, high, first, last, self.circles)

    def take(self, which: Ints | Bools | slice) -> Rules:
        return Rules._make(field[which] for field in self)

    def passed_by(self, keys: Keys) -> Bools:
        """Whether each row passes the rules of the query in its place, or of the only query."""
        passing = np.ones(len(keys.values), bool)
        for place, key in enumerate(keys.values.T):
            low, high, first, last = (field[:, place] for field in self[:4])
            passing &= (low <= key) & (key <= high) & ((key < first) | (last < key))
        for circle in range(keys.places.shape[1]):
            passing &= is_inside(keys.places[:, circle].T, self.circles[:, circle].T)
        return passing


def is_inside(place: Floats, circle: Floats) -> Bools:
    """For arrays and for compiled code alike."""
    x, y, z = place[0] - circle[0], place[1] - circle[1], place[2] - circle[2]
    inside: Bools = x * x + y * y + z * z <= circle[3]
    return inside


def numbered_groups(groups: Ints) -> Ints:
    """From 0 up, with a number of its own for each blank."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    return np.where(groups == BLANK, len(distinct) + np.arange(len(groups)), numbers)


def firsts_of_groups(groups: Ints) -> Bools:
    """Along the last dimension, whether each is the first of its group."""
    order = np.argsort(groups, axis=-1, kind="stable")
    ordered = np.take_along_axis(groups, order, -1)
    is_first = (np.diff(ordered, prepend=BLANK) != 0) | (ordered == BLANK)
    firsts = np.empty(groups.shape, bool)
    np.put_along_axis(firsts, order, is_first, -1)
    return firsts


class RankedKeys:
    """Each key as its rank among the stored ones, which a float32 holds exactly."""

    def __init__(self, keys: Keys) -> None:
        pairs = [np.unique(key, return_inverse=True) for key in keys.values.T]
        self.levels: list[Ints] = [levels for levels, _ in pairs]
        ranks = np.array([ranks for _, ranks in pairs], np.int64).reshape(-1, len(keys.values))
        self.columns = _as_float32(ranks)  # (n_keys, n_rows)
        self.groups = np.empty(0, np.int32)
        if keys.groups is not None:
            self.groups = numbered_groups(keys.groups).astype(np.int32)

    def bounds(self, rules: Rules) -> Floats32:
        """(n_queries, n_keys, 4): the ranks at the ends of the span, and of the excluded one."""
        ranks = np.full((*rules.low.shape, 4), -1)
        for key, levels in enumerate(self.levels):
            ranks[:, key, 0] = levels.searchsorted(rules.low[:, key])
            ranks[:, key, 1] = levels.searchsorted(rules.high[:, key], "right") - 1
            if (rules.last_excluded[:, key] != BLANK).any():
                ranks[:, key, 2] = levels.searchsorted(rules.first_excluded[:, key])
                ranks[:, key, 3] = levels.searchsorted(rules.last_excluded[:, key], "right") - 1
        ranks[..., 1][ranks[..., 0] > ranks[..., 1]] = -1  # So that it overlaps no box either
        return _as_float32(ranks)


def _as_float32(ranks: Ints) -> Floats32:
    """Past 2^24 there are too few whole floats, so ranks go on through the floats that follow."""
    floats = np.minimum(ranks, _EXACT_FLOAT32).astype(np.float32)
    return (floats.view(np.int32) + np.maximum(ranks - _EXACT_FLOAT32, 0).astype(np.int32)).view(
        np.float32
    )
