"""Rows whose sets are equally large, and agree on the few commonest tags.

To a query that shares no other tag with them, the sets of a cohort all cost the same. So that cost
is one ordinary axis, and any engine can search the cohort.
"""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints, ranges, starts_of
from wsearch.common.packed_sets import SIZE, Packing
from wsearch.engines.set_ranking import SetPoints

# `scripts/benchmark tags` measures what a change to these costs.
_MOST_COMMON = 3  # Tags, over all sets. Each spares a long posting list, but doubles the cohorts.
_COMMON_SHARE = 0.15
_ROWS_AT_ONCE = 1 << 13


class Cohorts:
    """Numbered from the fewest other tags up. Blanks have cohorts of their own."""

    def __init__(self, rows: SetPoints) -> None:
        self._sets, labels = rows.points.axes.sets, np.zeros(len(rows.points), np.int64)
        most = _MOST_COMMON // len(self._sets)
        self.n_common = [int((s.packing.shares[:most] > _COMMON_SHARE).sum()) for s in self._sets]
        for own, n_common in zip(self._sets, self.n_common, strict=True):
            labels = pd.factorize(labels << 32 | _labels(own.packing, rows.packed(own), n_common))[
                0
            ]
        self._members, n_rows = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts, n_others = starts_of(n_rows), np.zeros(len(n_rows))
        outlines = []  # For each set: each cohort's size and common tags, packed
        for own, n_common in zip(self._sets, self.n_common, strict=True):
            packing, firsts = own.packing, rows.packed(own)[self._members[starts]]
            held, sizes = packing.expanded(firsts, n_common), firsts[:, SIZE].astype(np.int64)
            outlines.append(packing.pack(sizes, *np.nonzero(held)))
            n_others += np.where(sizes < 0, packing.mean_size, sizes - held.sum(axis=1))
        order = np.argsort(n_others, kind="stable")
        self.n_rows, self._starts = n_rows[order], starts[order]
        self._outlines = [each[None, order] for each in outlines]

    def __len__(self) -> int:
        return len(self.n_rows)

    def rows(self, cohorts: Ints) -> Ints:
        """Their positions, one cohort after another, each in table order."""
        return self._members[ranges(self._starts[cohorts], self.n_rows[cohorts])]

    def differences(self, queries: Floats) -> Floats:
        """(n_cohorts, n_queries, n_sets): how many tags differ, if only common ones are shared."""
        pairs = zip(self._sets, self._outlines, strict=True)
        return np.array([s.packing.differences(each, queries[:, s.axes]) for s, each in pairs]).T


def _labels(packing: Packing, sets: Floats, n_common: int) -> Ints:
    """Each set's size and a bit for each common tag, in one number."""
    labels, bits = (sets[:, SIZE].astype(np.int64) + 1) << n_common, 1 << np.arange(n_common)
    for start in range(0, len(sets) if n_common else 0, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        labels[some] += packing.expanded(sets[some], n_common).astype(np.int64) @ bits
    return labels
