"""The rows that may vote: those that pass the filter and have a target."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from wsearch.common.arrays import Bools, Floats, Hashes, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.engines.searcher import Searcher
from wsearch.engines.twins import hash_rows
from wsearch.predict.all_rows import sum_over_rows
from wsearch.predict.neighbourhood import TIE, Neighbourhood
from wsearch.predict.outcomes import Outcomes

_CELLS_AT_ONCE = 1 << 20
_OTHER_CELLS = 14  # Of working arrays, for each neighbour


class Examples(NamedTuple):
    """Stored rows, ready to be used as queries."""

    values: Floats
    filled: Bools  # (n_rows, n_axes)
    targets: Floats

    def take(self, which: Ints | Bools) -> "Examples":
        return Examples(self.values[which], self.filled[which], self.targets[which])

    def usable(self, weights: Floats) -> "Examples":
        """Those with something to compare under these weights."""
        return self.take(self.filled @ (weights > 0))

    def batch(self, weights: Floats) -> Batch:
        return Batch(self.values, weights[None] if self.filled.all() else weights * self.filled)


class Around(NamedTuple):
    """The neighbourhoods of some queries of a batch."""

    which: Ints
    hood: Neighbourhood
    recall: float | None


class Voters(Protocol):
    """All that prediction needs to know of a table, on one machine or on many."""

    outcomes: Outcomes
    n_bytes: int  # In this process

    def __len__(self) -> int: ...

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool
    ) -> Iterator[Around]:
        """Each query's k nearest rows and their ties, in pieces."""

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        """Kernel-weighted sums over all rows: of 1, and then of the outcome vector."""

    def sample(self, size: int) -> Examples:
        """Rows spread evenly through the order of their hashes, which no shuffle changes."""

    def members(self, points: Ints) -> Ints:
        """The table positions of the rows at each point, one point after another."""


def sampled_ranks(n_rows: int, size: int) -> Ints:
    size = min(size, n_rows)
    return (2 * np.arange(size) + 1) * n_rows // (2 * size)


class LocalVoters:
    """Voters in this process, seen along the axes that are `used`."""

    def __init__(
        self,
        searcher: Searcher,
        used: Bools,
        examples: Examples,
        outcomes: Outcomes,
        positions: Ints | None = None,
    ) -> None:
        self.outcomes, self.examples = outcomes, examples
        self.n_bytes = 32 * len(examples.targets) + (0 if positions is None else searcher.n_bytes)
        self._searcher, self._view, self._positions = searcher, searcher.view(used), positions

    def __len__(self) -> int:
        return len(self.examples.targets)

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool
    ) -> Iterator[Around]:
        batch, points = batch.project(self._view.axes), self._view.points
        per_point = self.outcomes.width + _OTHER_CELLS + gaps * points.n_axes
        pending, m = np.arange(batch.size), k + 1
        while len(pending):
            m, tied = min(m, len(points)), [pending[:0]]
            for searched in _in_pieces(pending, 4 * _CELLS_AT_ONCE // m):
                found = self._view.planner.search(batch.take(searched), m, options)
                sq_distances = np.square(found.distances, out=found.distances)
                done = self._holds_all_ties(sq_distances, found.positions, k) | (m == len(points))
                tied.append(searched[~done])
                is_plain = m == k + 1 < len(points) and not self._view.twins  # Just the first k
                for rows in _in_pieces(np.flatnonzero(done), _CELLS_AT_ONCE // (m * per_point)):
                    which, near = searched[rows], found.positions[:, : k if is_plain else m][rows]
                    hood = Neighbourhood(
                        sq_distances[:, : near.shape[1]][rows].clip(max=1e300),
                        self.counts(near),
                        self._sums(near),
                        near,
                        points.gaps(batch.queries[which], near)
                        if gaps
                        else np.empty((*near.shape, 0)),
                    )
                    yield Around(which, hood if is_plain else hood.nearest(k), found.recall)
            pending, m = np.concatenate(tied), k + 8 * (m - k) + 8

    def _holds_all_ties(self, sq_distances: Floats, points: Ints, k: int) -> Bools:
        """Whether the first k rows lie clearly nearer than the last point found."""
        if self._view.twins:
            nearer = TIE * sq_distances < sq_distances[:, -1:]
            return np.asarray(np.vecdot(self.counts(points), nearer) >= k)
        return np.less(TIE * sq_distances[:, min(k, points.shape[1]) - 1], sq_distances[:, -1])

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        everyone = np.arange(len(self._view.points))
        votes = np.column_stack([self.counts(everyone), self._sums(everyone)])
        batch = batch.project(self._view.axes)
        return sum_over_rows(
            self._view.points, votes, batch, kernel, bandwidth, sq_nearest, threads
        )

    def sample(self, size: int) -> Examples:
        return self.with_hashes(self.sorted_hashes[sampled_ranks(len(self), size)])

    def members(self, points: Ints) -> Ints:
        if twins := self._view.twins:
            points = twins.first_members(points, twins.sizes[points])
        return points if self._positions is None else self._positions[points]

    @cached_property
    def _hashes(self) -> Hashes:
        points, targets = self._searcher.points, self.examples.targets
        return hash_rows(points.values, salts=points.axes.inverse_scales) + hash_rows(
            targets[:, None]
        )

    @cached_property
    def sorted_hashes(self) -> Hashes:
        return np.sort(self._hashes)

    def with_hashes(self, wanted: Hashes) -> Examples:
        """A row for each of these hashes, which must all be here."""
        marks = np.zeros(1 << 20, bool)  # A cheap sieve first, so as to sort only a few rows
        marks[wanted % len(marks)] = True
        likely = np.flatnonzero(marks[self._hashes % len(marks)])
        hashes, first = np.unique(self._hashes[likely], return_index=True)
        return self.examples.take(likely[first[np.searchsorted(hashes, wanted)]])

    def counts(self, points: Ints) -> Floats:
        twins = self._view.twins
        return twins.sizes[points].astype(np.float64) if twins else np.ones(points.shape)

    def _sums(self, points: Ints) -> Floats:
        if self._view.twins:
            return self._twin_sums.take(points, axis=0)
        return self.outcomes.vectors(self.examples.targets[points])

    @cached_property
    def _twin_sums(self) -> Floats:
        twins = self._view.twins
        assert twins is not None
        return np.add.reduceat(
            self.outcomes.vectors(self.examples.targets[twins.members]), twins.starts
        )


def _in_pieces(items: Ints, size: int) -> list[Ints]:
    return [items[start : start + size + 1] for start in range(0, len(items), size + 1)]
