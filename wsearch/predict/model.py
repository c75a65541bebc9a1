"""Prediction under one set of voters and one weight vector, calibrated for just those."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, lower_recall
from wsearch.predict.intervals import Intervals
from wsearch.predict.local_fit import Fit, fit_locally, smoothed, variances
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.selection import KS, LeaveOneOut, choose, is_open
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Around, Examples, Voters

CALIBRATION_ROWS = 1500
_INTERVAL_ROWS = 3000  # Puts the coverage within about a point of its level
_FAR_SAMPLE_ROWS = 300
_FIRST_TRY_ROWS = 64  # A sum over all rows is often complete, to 1e-9, after this many.
_LONE_ROW = Settings(k=1, span=math.inf)


class Answer(NamedTuple):
    fit: Fit
    labels: Ints  # The winning label's code, for a category target
    sq_nearest: Floats
    recall: float | None = None


class Evidence(NamedTuple):
    """One entry for each row that has a say in a prediction."""

    queries: Ints
    positions: Ints
    distances: Floats
    influences: Floats


class Model:
    """`options` say how its own searches run. Exact engines all lead to the same model."""

    def __init__(
        self, voters: Voters, weights: Floats, asked: Settings, options: EngineOptions
    ) -> None:
        self.voters, self.weights, self._asked, self._options = voters, weights, asked, options

    def _examples(self, size: int) -> Examples | None:
        examples = self.voters.sample(size).usable(self.weights)
        return examples if len(self.voters) > 1 and len(examples.targets) else None

    def _trial(self, examples: Examples, k: int, degree: int = 0) -> LeaveOneOut:
        return LeaveOneOut(self.voters, examples, self.weights, k, self._options, degree=degree)

    @cached_property
    def settings(self) -> Settings:
        asked = self._asked
        if not is_open(asked, self.voters.outcomes.n_labels):
            return asked
        if (examples := self._examples(CALIBRATION_ROWS)) is None:
            return _LONE_ROW
        return choose(self._trial(examples, asked.k or KS[-1], asked.degree), asked)[0]

    @cached_property
    def _sq_far(self) -> float:
        """Far is well beyond the gap between nearly any stored row and its nearest neighbour."""
        floor = float(self.weights.max())
        if (examples := self._examples(_FAR_SAMPLE_ROWS)) is None:
            return floor
        gaps = np.concatenate([hood.sq_nearest for hood, _, _ in self._trial(examples, 1).pieces])
        return max(1.5**2 * float(np.quantile(gaps, 0.99)), floor)

    def is_far(self, answer: Answer) -> Bools:
        if (answer.sq_nearest <= self.weights.max()).all():
            return np.zeros(len(answer.sq_nearest), bool)  # No need to calibrate
        return answer.sq_nearest > self._sq_far

    @cached_property
    def _intervals(self) -> Intervals | None:
        if (examples := self._examples(_INTERVAL_ROWS)) is None:
            return None
        batch = examples.batch(self.weights)
        own = self.voters.outcomes.vectors(examples.targets)
        return Intervals(self._answer(batch, self._options, own, True).fit, examples.targets)

    def half_widths(self, answer: Answer, level: float) -> Floats:
        if self._intervals is None:
            return np.full(len(answer.labels), np.inf)
        return self._intervals.half_widths(answer.fit, level) * self.settings.optimism

    def predict(
        self, batch: Batch, options: EngineOptions, *, for_intervals: bool = False
    ) -> Answer:
        return self._answer(batch, options, None, for_intervals)

    def _fits(
        self,
        batch: Batch,
        k: int,
        options: EngineOptions,
        own: Floats | None = None,
        for_intervals: bool = False,
    ) -> Iterator[tuple[Around, Fit, Floats]]:
        """With `own`, the queries are stored rows with these outcomes, and are left out."""
        settings, used = self.settings, self.weights > 0
        for which, hood, recall in self.voters.around(
            batch, k + (own is not None), options, gaps=settings.degree > 0
        ):
            hood = hood if own is None else hood.without(own[which])
            weights = batch.take(which).weights[:, used]
            yield (
                Around(which, hood, recall),
                *fit_locally(
                    hood, weights, settings, self.voters.outcomes, for_intervals=for_intervals
                ),
            )

    def _answer(
        self, batch: Batch, options: EngineOptions, own: Floats | None, for_intervals: bool
    ) -> Answer:
        settings, outcomes, n = self.settings, self.voters.outcomes, batch.size
        fit = Fit(np.empty((n, outcomes.n_labels or 1)), np.empty(n), np.empty(n))
        answer, sq_last = Answer(fit, np.zeros(n, np.int64), np.empty(n)), np.empty(n)
        k = settings.k or (len(self.voters) if settings.degree else _FIRST_TRY_ROWS)
        for (which, hood, recall), local, _ in self._fits(batch, k, options, own, for_intervals):
            answer = answer._replace(recall=lower_recall(answer.recall, recall))
            fit.predicted[which], fit.spread[which], fit.radius[which] = local
            answer.sq_nearest[which] = hood.sq_nearest[:, 0]
            if outcomes.n_labels:
                answer.labels[which] = _winners(local.predicted, hood)
            if settings.k is None:
                sq_last[which] = (hood.sq_distances * (hood.counts > 0)).max(axis=1)
        if settings.k is None and k < len(self.voters):
            self._add_other_rows(batch, answer, sq_last, own, options.threads)
        return answer

    def _add_other_rows(
        self, batch: Batch, answer: Answer, sq_last: Floats, own: Floats | None, threads: int
    ) -> None:
        """Redo, as sums over all rows, the answers on which rows beyond the last could tell."""
        settings, outcomes = self.settings, self.voters.outcomes
        bandwidth = settings.bandwidth or 0.0
        sq_reach: Floats | float = bandwidth**2
        if settings.kernel == "gaussian":
            sq_reach = answer.sq_nearest + 2 * bandwidth**2 * math.log(1e9 * len(self.voters))
        if not len(unsettled := np.flatnonzero(sq_last <= sq_reach)):
            return
        for places, part in batch.take(unsettled).by_weights():
            which = unsettled[places]
            # A row that is left out lies at 0, where every kernel is 1.
            sq_nearest = answer.sq_nearest[which, None] * (own is None)
            sums = self.voters.sums(part, settings.kernel, bandwidth, sq_nearest, threads)
            if own is not None:
                sums -= np.column_stack([np.ones(len(which)), own[which]])
            which, sums = which[sums[:, 0] > 1e-9], sums[sums[:, 0] > 1e-9]
            means = sums[:, 1:] / sums[:, :1]
            answer.fit.predicted[which] = smoothed(means[:, outcomes.predicted], settings, outcomes)
            if outcomes.n_labels:
                held = (
                    means[np.arange(len(which)), answer.labels[which]] >= means.max(axis=1) - 1e-12
                )
                answer.labels[which[~held]] = means[~held].argmax(axis=1)
            else:
                answer.fit.spread[which] = np.sqrt(variances(means))

    def evidence(self, batch: Batch, options: EngineOptions) -> Evidence:
        parts = []
        for (which, hood, _), _, influences in self._fits(
            batch, self.settings.k or len(self.voters), options
        ):
            heard = np.abs(influences) > 1e-12
            repeats = hood.counts[heard].astype(np.int64)
            queries = np.repeat(which[np.nonzero(heard)[0]], repeats)
            distances = np.repeat(np.sqrt(hood.sq_distances[heard]), repeats)
            positions = self.voters.members(hood.points[heard])
            parts.append((queries, positions, distances, np.repeat(influences[heard], repeats)))
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def nearest_costs(self, batch: Batch, options: EngineOptions) -> Floats:
        """Each axis's part of D^2 to each query's nearest row."""
        costs = np.zeros(batch.queries.shape)
        for which, hood, _ in self.voters.around(batch, 1, options, gaps=True):
            costs[np.ix_(which, self.weights > 0)] = np.square(hood.gaps[:, 0])
        return costs * self.weights


def _winners(probabilities: Floats, hood: Neighbourhood) -> Ints:
    """The likeliest label. Of labels that tie, the one with the nearest row."""
    tied = probabilities >= probabilities.max(axis=1, keepdims=True) - 1e-12
    winners: Ints = tied.argmax(axis=1)
    if (some := tied.sum(axis=1) > 1).any():
        present = (hood.sums[some] > 0.5) & tied[some, None]
        winners[some] = (
            np.where(present, hood.sq_distances[some, :, None], np.inf).min(axis=1).argmin(axis=1)
        )
    return winners
