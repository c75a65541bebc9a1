"""The rows that vote on each query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.rules import firsts_of_groups

TIE = 1 + 1e-9  # Distances this close are tied: the order of the columns could swap them.


class Neighbourhood(NamedTuple):
    """Points by rising distance, (n_queries, m). A point stands for one or more identical rows."""

    sq_distances: Floats
    counts: Floats  # Rows at the point. 0 for padding, and for points beyond the k-th row.
    sums: Floats  # (n_queries, m, width): the outcome vectors of those rows, summed
    points: Ints
    gaps: Floats  # (n_queries, m, n_axes) from query to point; n_axes is 0 unless asked for

    @property
    def sq_nearest(self) -> Floats:
        if self.counts[:, 0].all():
            return self.sq_distances[:, :1]
        first = (self.counts > 0).argmax(axis=1, keepdims=True)
        return np.take_along_axis(self.sq_distances, first, axis=1)

    def nearest(self, k: int) -> Neighbourhood:
        """The k nearest rows, and all rows tied with the last of them."""
        inside = self.sq_distances <= self._sq_reach(k)
        width = int(inside.sum(axis=1).max())
        cut, inside = Neighbourhood._make(field[:, :width] for field in self), inside[:, :width]
        return cut if inside.all() else cut.only(inside)

    def answered(self, which: Ints) -> tuple[Ints, Neighbourhood]:
        """Those of these queries that have a voter, and their neighbourhoods."""
        if self.counts[:, :2].any(axis=1).all() or (some := self.counts.any(axis=1)).all():
            return which, self
        return which[some], Neighbourhood._make(field[some] for field in self)

    def rows_at(self, chosen: Bools) -> tuple[Ints, Ints]:
        """The query and the slot of the chosen points, once for each of their rows."""
        queries, slots = np.repeat(np.nonzero(chosen), self.counts[chosen].astype(np.int64), axis=1)
        return queries, slots

    def only(self, kept: Bools) -> Neighbourhood:
        """With no rows at the other points."""
        return self._replace(counts=self.counts * kept, sums=self.sums * kept[..., None])

    def beyond(self, n_rows: Ints) -> Neighbourhood:
        """Without each query's `n_rows` nearest rows, at least 1, and those tied with them."""
        return self.only(self.sq_distances > self._sq_reach(n_rows[:, None]))

    def before_widest_gap(self, most: int) -> Ints:
        """How many rows, from 1 to `most`, come before the largest step in distance."""
        n_before = self.counts[:, : most + 2].cumsum(axis=1)
        distances = np.sqrt(self.sq_distances[:, : most + 2])
        is_step = (n_before[:, :-1] >= 1) & (n_before[:, :-1] <= most) & (np.diff(n_before) > 0)
        steps = np.column_stack([np.diff(distances) * is_step, np.zeros(len(distances))]).round(9)
        widest = n_before[np.arange(len(steps)), steps.argmax(axis=1)]
        return np.asarray(widest.clip(1, most), np.int64)

    def _sq_reach(self, k: int | Ints) -> Floats:
        last = np.minimum((self.counts.cumsum(axis=1) < k).sum(axis=1), self.counts.shape[1] - 1)
        return TIE * self.sq_distances[np.arange(len(last)), last, None]

    def for_planes(self, weights: Floats, *, may_turn: bool = True) -> Neighbourhood:
        """With the gaps weighted, and turned so that they have no more axes than points."""
        gaps = self.gaps * np.sqrt(weights)[:, None]
        if may_turn and gaps.shape[2] > 2 * gaps.shape[1]:
            gaps = np.asarray(np.linalg.qr(gaps.swapaxes(1, 2), mode="r")).swapaxes(1, 2)
        return self._replace(gaps=gaps)

    def without(self, own_outcomes: Floats, votes: Bools) -> Neighbourhood:
        """Leave out each query's own row, where that `votes`.

        It lies at distance 0, where all rows count alike, so taking its vote from the first point
        leaves exactly the votes of the others, its twins included.
        """
        if not votes.any():
            return self
        counts, sums = self.counts.copy(), self.sums.copy("K")
        counts[:, 0] -= votes
        sums[:, 0] -= own_outcomes * votes[:, None]
        if counts.shape[1] > 1:  # What is left on a point with no rows belongs to the next.
            emptied = counts[:, 0] == 0
            sums[emptied, 1] += sums[emptied, 0]
            sums[emptied, 0] = 0
        return self._replace(counts=counts, sums=sums)

    @classmethod
    def merged(cls, parts: Sequence[Neighbourhood], groups: Ints | None) -> Neighbourhood:
        """One neighbourhood from those of the same queries in different sets of rows.

        With `groups`, one for each point of the parts, only the nearest point of each counts.
        """
        whole = cls(*(np.concatenate(fields, axis=1) for fields in zip(*parts, strict=True)))
        distances = np.where(whole.counts > 0, whole.sq_distances, np.inf)
        order = np.argsort(distances, axis=1, kind="stable")
        whole = cls._make(field[np.arange(len(order))[:, None], order] for field in whole)
        if groups is not None:
            firsts = firsts_of_groups(np.take_along_axis(groups, order, axis=1))
            return cls.merged([whole.only(firsts)], None)  # Moves the emptied points to the end
        return whole._replace(sq_distances=np.maximum.accumulate(whole.sq_distances, axis=1))

    @classmethod
    def stacked(cls, pieces: Sequence[tuple[Ints, Neighbourhood]]) -> Neighbourhood:
        """One neighbourhood from those of different queries, each piece with their places."""
        n_queries = sum(len(which) for which, _ in pieces)
        width = max(piece.counts.shape[1] for _, piece in pieces)
        fields: list[Any] = [
            np.zeros((n_queries, width, *f.shape[2:]), f.dtype) for f in pieces[0][1]
        ]
        for which, piece in pieces:
            fields[0][which] = piece.sq_distances[:, -1:]  # So that the padding keeps the order
            for field, values in zip(fields, piece, strict=True):
                field[which, : values.shape[1]] = values
        return cls(*fields)
