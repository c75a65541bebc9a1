"""The rows that may vote: those that pass the filter and have a target."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.axis_costs import Axes, AxisType
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Points
from wsearch.engines.rules import Keys
from wsearch.engines.searcher import Searcher, View
from wsearch.predict.all_rows import sum_over_rows, sum_within
from wsearch.predict.examples import Examples, StoredRows, hash_keys
from wsearch.predict.neighbourhood import TIE, Neighbourhood
from wsearch.predict.outcomes import Outcomes
lazy from wsearch.predict.learned.adjuster import BoundAdjuster

_CELLS_AT_ONCE = 1 << 20
_OTHER_CELLS = 14  # Of working arrays, for each neighbour
_LARGE_TIE = 200  # Points
_ROWS_A_SLOT = 30  # Summing over this many rows costs what finding one more neighbour does.
_SETS_A_SLOT = 100  # The same for packed tags. Time a first prediction on tags alone to check it.


class Around(NamedTuple):
    """The neighbourhoods of some queries of a batch."""

    which: Ints
    hood: Neighbourhood
    recall: float | None


class Voters(Protocol):
    """All that prediction needs to know of a table, on one machine or on many."""

    outcomes: Outcomes

    @property
    def is_distinct(self) -> bool:
        """Whether only the nearest row of each group votes."""

    def __len__(self) -> int: ...

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool = False, pool: bool = True
    ) -> Iterator[Around]:
        """Each query's k nearest rows that pass its rules, and their ties, in pieces.

        Unless `gaps` are wanted or `pool` is off, a very large tie may come as one point.
        """

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        """Kernel-weighted sums over all rows that pass: of 1, and then of the outcome vector."""

    def sample(self, size: int) -> Examples:
        """Rows spread evenly through the order of their hashes, which no shuffle changes."""

    def count_alike(self, examples: Examples) -> Ints:
        """(2, n): how many rows have each one's values, and how many its target as well."""

    def members(self, points: Ints) -> Ints:
        """The table positions of the rows at each point, one point after another."""

    def keyed_by_hash(self) -> Voters:
        """The same voters, for `Examples.refusing_copies`."""

    def in_learned_space(self, adjuster: BoundAdjuster, member: int) -> Voters:
        """The same rows on one member's axes, with that member's votes."""


@dataclass(eq=False, repr=False)
class LocalVoters:
    """Stored rows, seen along the axes of `searcher` that are `used`."""

    stored: StoredRows
    searcher: Searcher
    used: Bools
    outcomes: Outcomes
    votes: Floats | None = None  # In place of the targets' outcome vectors
    _derived: dict[Any, LocalVoters] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.stored.targets)

    @property
    def is_distinct(self) -> bool:
        keys = self.searcher.points.keys
        return keys is not None and keys.groups is not None

    @cached_property
    def _view(self) -> View:
        return self.searcher.view(self.used)

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool = False, pool: bool = True
    ) -> Iterator[Around]:
        batch, points = batch.project(self._view.axes), self._view.points
        per_point = self.outcomes.width + _OTHER_CELLS + gaps * points.n_axes
        pool = pool and not gaps and not self.is_distinct
        rows_a_slot = _SETS_A_SLOT if points.axes.sets else _ROWS_A_SLOT
        large_tie = max(_LARGE_TIE, len(points) // rows_a_slot)
        pending, m = np.arange(batch.size), k + 1
        while len(pending):
            m, tied = min(m, len(points)), [pending[:0]]
            wider = k + 8 * (m - k) + 8
            for searched in _in_pieces(pending, 4 * _CELLS_AT_ONCE // m):
                some = batch.take(searched)
                found = self._view.planner.search(some, m, options)
                sq_distances = np.square(found.distances, out=found.distances)
                done = self._holds_all_ties(sq_distances, found.positions, k) | (m == len(points))
                pooled = ~done & pool
                if pooled.any() and wider - k < large_tie:
                    pooled &= TIE * sq_distances[:, -1] >= self._sq_furthest(some)
                tied.append(searched[~done & ~pooled])
                is_plain = m == k + 1 < len(points) and not self._view.twins  # Just the first k
                size, width = _CELLS_AT_ONCE // (m * per_point), k if is_plain else m
                for rows in _in_pieces(np.flatnonzero(done), size):
                    near, sq = found.positions[rows, :width], sq_distances[rows, :width]
                    hood = self._hood(near, sq, some.take(rows) if gaps else None)
                    hood = hood if is_plain else hood.nearest(k)
                    yield Around(searched[rows], hood, found.recall)
                for rows in _in_pieces(np.flatnonzero(pooled), size):
                    hood = self._hood(found.positions[rows], sq_distances[rows], None)
                    yield Around(searched[rows], self._pooled(hood, some.take(rows)), found.recall)
            pending, m = np.concatenate(tied), wider

    def _hood(self, near: Ints, sq_distances: Floats, for_gaps: Batch | None) -> Neighbourhood:
        gaps = np.empty((*near.shape, 0))
        if for_gaps:
            gaps = self._view.points.gaps(for_gaps.queries, near, for_gaps.highs)
        hood = Neighbourhood(
            sq_distances.clip(max=1e300), self.counts(near), self._sums(near), near, gaps
        )
        return hood.only(near >= 0) if (near[:, -1] < 0).any() else hood

    def _holds_all_ties(self, sq_distances: Floats, points: Ints, k: int) -> Bools:
        """Whether the first k rows lie clearly nearer than the last point, or no more rows pass."""
        if self._view.twins:
            nearer = TIE * sq_distances < sq_distances[:, -1:]
            holds = np.vecdot(self.counts(points), nearer) >= k
        else:
            holds = TIE * sq_distances[:, min(k, points.shape[1]) - 1] < sq_distances[:, -1]
        return np.asarray(holds | (points[:, -1] < 0))

    def _sq_furthest(self, batch: Batch) -> Floats:
        """D^2 to a row that matches in nothing. It is finite if only categories are compared."""
        axes = self._view.points.axes
        return np.minimum(batch.weights, 1e8) @ np.square(np.minimum(axes.caps, 1e100))

    def _pooled(self, hood: Neighbourhood, batch: Batch) -> Neighbourhood:
        """With all the rows that tie with the last point summed into that point."""
        sq_last = hood.sq_distances[:, -1:]
        hood = hood.only(TIE * hood.sq_distances < sq_last)
        if batch.rules is None and (TIE * sq_last[:, 0] >= self._sq_furthest(batch)).all():
            totals = self._all_votes.sum(axis=0)[None]
        else:
            totals = sum_within(self._view.points, self._all_votes, batch, TIE * sq_last)
        hood.counts[:, -1] = totals[:, 0] - hood.counts.sum(axis=1)
        hood.sums[:, -1] = totals[:, 1:] - hood.sums.sum(axis=1)
        return hood

    @cached_property
    def _all_votes(self) -> Floats:
        everyone = np.arange(len(self._view.points))
        return np.column_stack([self.counts(everyone), self._sums(everyone)])

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        batch = batch.project(self._view.axes)
        return sum_over_rows(
            self._view.points, self._all_votes, batch, kernel, bandwidth, sq_nearest, threads
        )

    def sample(self, size: int) -> Examples:
        return self.stored.sample(size)

    def count_alike(self, examples: Examples) -> Ints:
        return self.stored.count_alike(examples)

    def members(self, points: Ints) -> Ints:
        if twins := self._view.twins:
            points = twins.first_members(points, twins.sizes[points])
        return points if self.stored.positions is None else self.stored.positions[points]

    def keyed_by_hash(self) -> LocalVoters:
        if "keyed" not in self._derived:
            points = self.searcher.points
            keys = points.keys or Keys.of(np.empty((len(self), 0), np.int64))
            values = np.column_stack([keys.values, hash_keys(self.stored.hashes)])
            keyed = Searcher(points.with_keys(keys._replace(values=values)), np.ones(points.n_axes))
            self._derived["keyed"] = replace(self, searcher=keyed, _derived={})
        return self._derived["keyed"]

    def in_learned_space(self, adjuster: BoundAdjuster, member: int) -> LocalVoters:
        if member not in self._derived:
            own, axes = adjuster.learned.members[member], self.stored.learned_axes(adjuster)[member]
            self._derived[member] = LocalVoters(
                self.stored,
                searcher_of(axes, own.weights, self.searcher.points.keys),
                np.ones(axes.shape[1], bool),
                Outcomes(),
                votes=own.votes(adjuster.targets(own.label, self.stored.targets), axes[:, -1]),
            )
        return self._derived[member]

    def counts(self, points: Ints) -> Floats:
        twins = self._view.twins
        return twins.sizes[points].astype(np.float64) if twins else np.ones(points.shape)

    def _sums(self, points: Ints) -> Floats:
        if self._view.twins:
            return self._twin_sums.take(points, axis=0)
        return self._votes_of(points)

    def _votes_of(self, rows: Ints) -> Floats:
        if self.votes is None:
            return self.outcomes.vectors(self.stored.targets[rows])
        return self.votes.take(rows, axis=0)

    @cached_property
    def _twin_sums(self) -> Floats:
        twins = self._view.twins
        assert twins is not None
        return np.add.reduceat(self._votes_of(twins.members), twins.starts)


def searcher_of(axes: Floats, weights: Floats, keys: Keys | None) -> Searcher:
    """For rows on a member's axes, which are plain numbers."""
    numbers = Axes(np.full(axes.shape[1], AxisType.NUMBER), np.ones(axes.shape[1]))
    return Searcher(Points(axes, numbers, keys), weights)


def _in_pieces(items: Ints, size: int) -> list[Ints]:
    return [items[start : start + size + 1] for start in range(0, len(items), size + 1)]
