"""The k nearest rows so far, in a search over sets of tags. Cheap bounds spare most measuring."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints, ranks_within
from wsearch.engines.axis_costs import SetAxes, nearest_in_range
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.rules import numbered_groups

PAIRS_AT_ONCE = 1 << 13
_CELLS_AT_ONCE = 1 << 16


class SetPoints:
    """Points with sets, and the *plain* ones, which have one number axis in place of each set.

    Rows are at 0 on it. A query at the root of n makes it cost, to the bit, what n tags do.
    """

    def __init__(self, points: Points) -> None:
        self.points, keys = points, points.keys
        self.plain_axes, axes = points.axes.without_sets()
        self.plain = replace(points.project(self.plain_axes), axes=axes)
        self.stand_ins = self.plain_axes.searchsorted([own.first for own in points.axes.sets])
        self.groups = np.arange(len(points))  # Only the nearest row of each counts.
        if keys and keys.groups is not None:
            self.groups = numbered_groups(keys.groups)

    def packed(self, own: SetAxes) -> Floats:
        """One set's axes for all the rows, as a view."""
        n_apart = self.points.n_axes - self.points.narrow.shape[1]  # A vector's, which come first
        return self.points.narrow[:, own._replace(first=own.first - n_apart).axes]


class Ranking:
    def __init__(self, rows: SetPoints, batch: Batch, found: Neighbours) -> None:
        """`found` is improved in place."""
        self.batch, self.k = batch, found.positions.shape[1]
        self._rows, self._found, self._plain = rows, found, batch.project(rows.plain_axes)
        self._step_costs = self._plain.weights * rows.plain.axes.inverse_scales**2
        # (n_queries, n_sets): what one differing tag costs
        self.tag_costs = self._step_costs[:, rows.stand_ins] * np.ones((batch.size, 1))

    def sq_reach(self) -> Floats:
        """A row whose D^2 is beyond this cannot enter. The margin is for rounding."""
        reach: Floats = np.minimum(self._found.distances[:, -1], self.batch.radius)
        return np.square(reach) * (1 + 1e-11)

    def most_differences(self, number: int) -> Floats:
        """That a row can have in one of the sets and still enter, or -1 if that has no weight."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            costs = self.tag_costs[:, number]
            return np.where(costs > 0, self.sq_reach() / costs, -1)

    def plain_queries(self, which: Ints, counts: Floats) -> Batch:
        """As if each of their sets differed from every row's in so many tags."""
        some, axes = self._plain.take(which), self._rows.stand_ins
        some.queries[:, axes] = np.sqrt(counts)
        if some.highs is not None:
            some.highs[:, axes] = some.queries[:, axes]
        return some

    def consider(self, queries: Ints, rows: Ints, counts: Floats) -> None:
        """Offer the pairs that would enter if their sets differed in only `counts` tags."""
        if self._rows.plain.n_axes > 1:
            floors = np.einsum("ps,ps->p", counts, self.tag_costs.take(queries, axis=0))
            floors += self._other_costs(queries, rows)
            kept = np.flatnonzero(floors <= self.sq_reach().take(queries))
            queries, rows, counts = queries[kept], rows[kept], counts[kept]
        pieces = [slice(at, at + PAIRS_AT_ONCE) for at in range(0, len(rows), PAIRS_AT_ONCE)]
        if measured := [self._measured(queries[at], rows[at], counts[at]) for at in pieces]:
            self.offer(*map(np.concatenate, zip(*measured, strict=True)))

    def _other_costs(self, queries: Ints, rows: Ints) -> Floats:
        """Each pair's D^2 without its sets, in a quicker order than `Axes.costs` keeps to."""
        points, plain, costs = self._rows.plain, self._plain, np.empty(len(rows))
        step, codes = _CELLS_AT_ONCE // points.n_axes + 1, slice(points.axes.n_numbers, None)
        for some in (slice(start, start + step) for start in range(0, len(rows), step)):
            gaps, asked = points.rows(rows[some]), plain.queries.take(queries[some], axis=0)
            if plain.highs is not None:
                asked = nearest_in_range(gaps, asked, plain.highs.take(queries[some], axis=0))
            gaps -= asked
            gaps *= gaps
            gaps[:, codes] = gaps[:, codes] > 0
            if len(self._step_costs) == 1:
                costs[some] = gaps @ self._step_costs[0]
            else:
                own = self._step_costs.take(queries[some], axis=0)
                costs[some] = np.einsum("pa,pa->p", gaps, own)
        return costs

    def _measured(self, queries: Ints, rows: Ints, counts: Floats) -> tuple[Ints, Ints, Floats]:
        """Less those that fail a rule, or that could at best lose a tie."""
        points = self._rows.points
        least = _distances(self._rows.plain, self.plain_queries(queries, counts), rows)
        kept = self._entering(queries, rows, least)
        if self.batch.rules and points.keys:
            kept = kept[
                self.batch.rules.take(queries[kept]).passed_by(points.keys.take(rows[kept]))
            ]
        queries, rows = queries[kept], rows[kept]
        return queries, rows, _distances(points, self.batch.take(queries), rows)

    def _entering(self, queries: Ints, rows: Ints, distances: Floats) -> Ints:
        """The places of those that come before their query's k-th row."""
        kth, last = self._found.distances[queries, -1], self._found.positions[queries, -1]
        wins_tie = (distances == kth) & ((rows < last) | (last < 0))
        return np.flatnonzero(((distances < kth) | wins_tie) & (rows >= 0))

    def offer(self, queries: Ints, rows: Ints, distances: Floats) -> None:
        """A row may be offered again, and then keeps its least distance."""
        if not len(new := self._entering(queries, rows, distances)):
            return
        (held_distances, held), changed = self._found, pd.unique(queries[new])
        places, ranks = np.nonzero(held[changed] >= 0)
        old = changed[places], ranks
        queries, rows = np.append(old[0], queries[new]), np.append(held[old], rows[new])
        distances = np.append(held_distances[old], distances[new])
        order = _in_order(queries, distances, rows)
        order = order[~pd.Index((queries << 32 | self._rows.groups[rows])[order]).duplicated()]
        ranks = ranks_within(queries[order])
        order, ranks = order[ranks < self.k], ranks[ranks < self.k]
        held[queries[order], ranks] = rows[order]
        held_distances[queries[order], ranks] = distances[order]


def _in_order(queries: Ints, distances: Floats, rows: Ints) -> Ints:
    """What sorts by all three in turn. Sorts that need not be stable are far quicker."""
    order: Ints = np.argsort(np.unique(distances, return_inverse=True)[1] << 32 | rows)
    return order.take(np.sort(queries[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF)


def _distances(points: Points, batch: Batch, rows: Ints) -> Floats:
    """From each query to one row."""
    distances: Floats = np.sqrt(sum(points.costs(batch, rows[:, None])))[:, 0]
    return distances
