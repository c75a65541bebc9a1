"""Rows whose sets of tags are equally large.

To a query that shares no tag with them, the sets of a cohort all cost the same. So that cost is
one ordinary axis, and any engine can search the cohort.
"""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints, ranges, starts_of
from wsearch.common.packed_sets import SIZE
from wsearch.engines.points import Points


class Cohorts:
    """Numbered from the smallest sets up. Blanks are a cohort too."""

    def __init__(self, points: Points) -> None:
        self._sets, labels = points.axes.sets, np.zeros(len(points), np.int64)
        sizes = points.project(np.array([own.first + SIZE for own in self._sets])).values
        for column in sizes.T:
            labels = pd.factorize(labels << 32 | (column + 1).astype(np.int64))[0]
        self._members, n_rows = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts = starts_of(n_rows)
        sizes = sizes[self._members[starts]]
        means = [own.packing.mean_size for own in self._sets]
        order = np.argsort(np.where(sizes < 0, means, sizes).sum(axis=1), kind="stable")
        self.n_rows, self._starts, self._sizes = n_rows[order], starts[order], sizes[order]

    def __len__(self) -> int:
        return len(self.n_rows)

    def rows(self, cohorts: Ints) -> Ints:
        """Their positions, one cohort after another, each in table order."""
        return self._members[ranges(self._starts[cohorts], self.n_rows[cohorts])]

    def differences(self, queries: Floats) -> Floats:
        """(n_cohorts, n_queries, n_sets): how many tags differ, if none is shared."""
        counts = []
        for own, sizes in zip(self._sets, self._sizes.T, strict=True):
            strangers = np.zeros((1, len(self), own.packing.width))
            strangers[..., SIZE] = sizes
            counts.append(own.packing.differences(strangers, queries[:, own.axes]))
        return np.array(counts).T
