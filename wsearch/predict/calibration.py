"""Stored rows that stand in for new queries, each without its own vote."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.predict.choose_settings import KS
from wsearch.predict.examples import Examples
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.voters import Voters
from wsearch.space.space import Space

_ROWS_TO_FIND_COPIES = 1500
_FEWEST_COPIED = 0.005  # Of the rows. Fewer cannot mislead.
_VAST = 4000  # Rows. An engine must rank them all for each query.
# How many of its nearest rows a remote trial does without. 0: those before the widest gap.
DEPTHS = (0, 7, 0, 15, 7, 31)
_BLANK_RATES = (0.03, 0.1, 0.03, 0.2, 0.1, 0.35, 0.2, 0.55)  # Rows take these in turn.


@dataclass(eq=False, repr=False)
class Calibration:
    voters: Voters  # Under the queries' rules, and under the index's groups and time
    space: Space
    weights: Floats  # For each axis
    options: EngineOptions  # Exact engines all lead to the same result.
    hidden: Bools | None = None  # Features to blank at random, to stand for queries that lack some
    is_quick: bool = False  # With fewer rows, for weights that may serve only one query

    def under(self, weights: Floats) -> Calibration:
        """With other weights on the same axes."""
        other = replace(self, weights=weights, is_quick=True)
        other._refuses_copies = self._refuses_copies
        return other

    @cached_property
    def _refuses_copies(self) -> bool:
        # With `distinct`, a row would hide the rest of its group even if its vote were taken out.
        return self.voters.is_distinct or has_copies(self.voters)

    @cached_property
    def judges(self) -> Voters:
        """The voters to search with `examples`."""
        return self.voters.keyed_by_hash() if self._refuses_copies else self.voters

    @cached_property
    def has_vast_ties(self) -> bool:
        """Whether most searches end in a tie of most rows, as on categories of many levels."""
        if len(self.voters) < _VAST or not self.space.is_code[self.weights > 0].all():
            return False
        pieces = self.around(self.examples(9), KS[-1])
        sizes = [(hood.counts * (hood.sq_distances > 0)).sum(axis=1) for _, hood in pieces]
        return bool(sizes and np.median(np.concatenate(sizes)) > max(len(self.voters) / 4, _VAST))

    def examples(self, size: int, *, for_learned: bool = False) -> Examples:
        """Those with something to compare, and with no wild target."""
        rows = self.voters.sample(size)
        if self.hidden is not None:
            rows = rows._replace(
                filled=rows.filled & ~self._blanks(rows.size)[:, self.space.owners]
            )
        usable = np.abs(rows.targets) <= self.voters.outcomes.tame
        if not rows.filled.all():
            usable &= rows.filled @ (self.weights > 0)
        rows = rows if usable.all() else rows.take(usable)
        return rows.refusing_copies() if self._refuses_copies or for_learned else rows

    def _blanks(self, n_rows: int) -> Bools:
        """At least one in each row. They follow the features' names, and not their order."""
        seeds = (zlib.crc32(name.encode()) for name in self.space.names)
        draws = np.column_stack([np.random.default_rng(seed).random(n_rows) for seed in seeds])
        draws[:, ~np.asarray(self.hidden)] = 2
        rates = np.maximum(np.resize(_BLANK_RATES, n_rows), draws.min(axis=1))
        return np.asarray((draws <= rates[:, None]) & self.hidden)

    def blank_features(self, rows: Examples) -> Bools:
        return np.equal(self.space.by_feature(rows.filled.astype(np.float64)), 0)

    def around(
        self, rows: Examples, k: int, *, planes: bool = False
    ) -> Iterator[tuple[Ints, Neighbourhood]]:
        """The k nearest other rows of each. Those that no other row may vote on are left out."""
        batch, outcomes = rows.batch(self.weights), self.voters.outcomes
        for which, hood, _ in self.judges.around(batch, k + 1, self.options, gaps=planes):
            hood = hood.without(outcomes.vectors(rows.targets[which]), rows.votes_on_itself[which])
            if outcomes.tame < np.inf:  # One wild target would otherwise decide the settings.
                hood = hood.only(hood.sums[..., 1] <= hood.counts * outcomes.tame**2)
            if planes:
                hood = hood.for_planes(batch.take(which).weights[:, self.weights > 0])
            which, hood = hood.answered(which)
            if len(which):
                yield which, hood


def without_nearest(which: Ints, hood: Neighbourhood) -> tuple[Ints, Neighbourhood]:
    """As a new person would find them. Trials take the depths in turn, by their places."""
    depths = np.take(DEPTHS, which, mode="wrap")
    depths = np.where(depths > 0, depths, hood.before_widest_gap(DEPTHS[-1]))
    return hood.beyond(depths).answered(which)


def has_copies(voters: Voters) -> bool:
    """Whether rows with the same values are the same row again, which no new query would have.

    In a census they are different people, whose targets agree only as often as such people's do.
    """
    rows = voters.sample(_ROWS_TO_FIND_COPIES)
    twins, copies = voters.count_alike(rows) - 1
    if (copies > 0).mean() < _FEWEST_COPIED:
        return False
    _, first = np.unique(rows.hashes, return_index=True)
    counts = np.unique(rows.targets[first], return_counts=True)[1]
    by_chance = (counts * (counts - 1)).sum() / len(first) ** 2
    return bool((copies[twins > 0] / twins[twins > 0]).mean() > (0.1 if by_chance < 0.03 else 0.9))
