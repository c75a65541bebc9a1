"""Prediction under one set of voters and one weight vector, calibrated for just those."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Points, lower_recall
from wsearch.predict.calibration import DEPTHS, Calibration, without_nearest
from wsearch.predict.choose_settings import KS, LeaveOneOut, choose, is_open
from wsearch.predict.examples import Examples
from wsearch.predict.intervals import Intervals, Trials
from wsearch.predict.local_fit import Fit, Local, fit_locally, smoothed, sq_radii, variances
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Around, Voters

# Rows to calibrate on: usually, and when quick. 3,000 put the coverage within a point of its level.
_SETTING_ROWS = 1500, 300
INTERVAL_ROWS = 3000, 1000
_FAR_ROWS = 300, 150
_PROBED_ROWS, _PROBED_NEIGHBOURS, _TRIED_ROWS = 48, 8, 128  # To compare two sets of weights
_FEWEST_ROWS = 100
_MOST_CELLS = 4e7  # In the neighbourhoods of those rows, which many labels or a wide plane fill
_FIRST_TRY_ROWS = 64  # A sum over all rows is often complete, to 1e-9, after this many.
_LONE_ROW = Settings(k=1, span=math.inf)


class Answer(NamedTuple):
    fit: Fit  # NaN for a query on which no row may vote
    labels: Ints  # The winning label's code, for a category target
    recall: float | None = None


class Evidence(NamedTuple):
    """One entry for each row that has a say in a prediction."""

    queries: Ints
    positions: Ints
    distances: Floats
    influences: Floats
    adjustments: Floats  # (n_entries, n_features), to the encoded target


# From table positions: the rows' values, which of those are filled, and their targets
Fetch = Callable[[Ints], tuple[Points, Bools, Floats]]


class Model:
    """Neighbours by the plain weighted distance."""

    def __init__(self, voters: Voters, asked: Settings, calibration: Calibration) -> None:
        self.voters, self._asked, self.calibration = voters, asked, calibration
        self.weights = calibration.weights

    def _examples(self, sizes: tuple[int, int]) -> Examples:
        width = self.voters.outcomes.width + self._asked.degree * np.count_nonzero(self.weights)
        affordable = max(int(_MOST_CELLS / (KS[-1] * width)), _FEWEST_ROWS)
        size = min(sizes[self.calibration.is_quick], affordable)
        return self.calibration.examples(size // 8 if self.calibration.has_vast_ties else size)

    @cached_property
    def settings(self) -> Settings:
        asked, outcomes = self._asked, self.voters.outcomes
        if not is_open(asked, outcomes.n_labels):
            return asked
        rows = self._examples(_SETTING_ROWS)
        pieces = self.calibration.around(rows, asked.k or KS[-1], planes=asked.degree > 0)
        trial = LeaveOneOut(((rows.take(which), hood) for which, hood in pieces), outcomes)
        return choose(trial, asked) if len(trial) else _LONE_ROW

    @cached_property
    def _usual_gaps(self) -> Floats:
        """The distances from stored rows to their nearest neighbours."""
        pieces = self.calibration.around(self._examples(_FAR_ROWS), 1)
        gaps = [np.sqrt(hood.sq_nearest[:, 0]) for _, hood in pieces]
        return np.concatenate(gaps or [np.zeros(1)])

    @cached_property
    def probed_radii(self) -> Floats:
        """How far the neighbours of a few stored rows lie, or 0 if one has none."""
        rows = self.calibration.examples(_PROBED_ROWS)
        radii = np.zeros(rows.size)
        for which, hood in self.calibration.around(rows, _PROBED_NEIGHBOURS):
            radii[which] = np.sqrt(sq_radii(hood)[:, 0])
        return radii

    @cached_property
    def probed_trials(self) -> Trials:
        """A few stored rows, each predicted without itself."""
        calibration, rows = self.calibration, self.calibration.examples(_TRIED_ROWS)
        batch, options = rows.batch(self.weights), calibration.options
        fit = self._answer(calibration.judges, batch, options, rows, for_intervals=True).fit
        return Trials.answered(fit, calibration.blank_features(rows), rows.targets, fit)

    def usual_gap(self, share: float) -> float:
        """This share of the stored rows have a neighbour at least so near."""
        return float(np.quantile(self._usual_gaps, share))

    def is_far(self, nearest: Floats) -> Bools:
        """Far is well beyond the gap between nearly any stored row and its nearest neighbour."""
        far: Bools = nearest > math.sqrt(self.weights.max()) * (1 + 1e-12)
        return far & (nearest > 1.5 * self.usual_gap(0.99)) if far.any() else far

    @cached_property
    def intervals(self) -> Intervals | None:
        calibration, settings, rows = self.calibration, self.settings, self._examples(INTERVAL_ROWS)
        blank, k = calibration.blank_features(rows), settings.k or _FIRST_TRY_ROWS
        spreads = np.full(rows.size, np.nan)

        def tried(which: Ints, hood: Neighbourhood) -> Trials:
            local = fit_locally(hood.nearest(k), settings, self.voters.outcomes, for_intervals=True)
            spreads[which] = np.where(np.isnan(spreads[which]), local.fit.spread, spreads[which])
            return Trials(local.fit, blank[which], rows.targets[which], spreads[which])

        near, remote = [], []
        for which, hood in calibration.around(rows, k + DEPTHS[-1], planes=settings.degree > 0):
            near.append(tried(which, hood))
            which, hood = without_nearest(which, hood)
            if len(which):
                remote.append(tried(which, hood))
        if settings.k is None and rows.size:
            batch, options = rows.batch(self.weights), calibration.options
            fit = self._answer(calibration.judges, batch, options, rows, for_intervals=True).fit
            near = [Trials.answered(fit, blank, rows.targets, fit)]
        trials = Trials.joined(near)
        return trials and Intervals(trials, Trials.joined(remote))

    def bounds(
        self, batch: Batch, answer: Answer, blank: Bools, level: float, options: EngineOptions
    ) -> Floats:
        """(2, n_queries): the ends of the intervals. `blank` is for each feature."""
        return bounds_around(answer.fit, self.intervals, blank, level, self._asked.optimism)

    def predict(
        self, batch: Batch, options: EngineOptions, *, for_intervals: bool = False
    ) -> Answer:
        return self._answer(self.voters, batch, options, None, for_intervals=for_intervals)

    def _fits(
        self,
        voters: Voters,
        batch: Batch,
        k: int,
        options: EngineOptions,
        own: Examples | None = None,
        *,
        for_intervals: bool = False,
        for_evidence: bool = False,
    ) -> Iterator[tuple[Around, Local]]:
        """With `own`, the queries are these stored rows, and are left out."""
        settings, outcomes = self.settings, voters.outcomes
        for which, hood, recall in voters.around(
            batch, k + (own is not None), options, gaps=settings.degree > 0, pool=not for_evidence
        ):
            if own is not None:
                hood = hood.without(
                    outcomes.vectors(own.targets[which]), own.votes_on_itself[which]
                )
            which, hood = hood.answered(which)
            if len(which):
                if settings.degree:
                    weights = batch.take(which).weights[:, self.weights > 0]
                    hood = hood.for_planes(weights, may_turn=not for_evidence)
                local = fit_locally(hood, settings, outcomes, for_intervals=for_intervals)
                yield Around(which, hood, recall), local

    def _answer(
        self,
        voters: Voters,
        batch: Batch,
        options: EngineOptions,
        own: Examples | None,
        *,
        for_intervals: bool,
    ) -> Answer:
        settings, outcomes, n = self.settings, voters.outcomes, batch.size
        fit = Fit.unanswered(n, outcomes.n_labels or 1)
        answer, sq_last = Answer(fit, np.zeros(n, np.int64)), np.full(n, np.inf)
        can_sum = not (settings.degree or voters.is_distinct)
        k = settings.k or (_FIRST_TRY_ROWS if can_sum else len(voters))
        for (which, hood, recall), local in self._fits(
            voters, batch, k, options, own, for_intervals=for_intervals
        ):
            answer = answer._replace(recall=lower_recall(answer.recall, recall))
            fit.put(which, local.fit)
            if outcomes.n_labels:
                answer.labels[which] = _winners(local.fit.predicted, hood)
            if settings.k is None:
                sq_last[which] = (hood.sq_distances * (hood.counts > 0)).max(axis=1)
        if settings.k is None and k < len(voters):
            self._add_other_rows(voters, batch, answer, sq_last, own, options.threads)
        return answer

    def _add_other_rows(
        self,
        voters: Voters,
        batch: Batch,
        answer: Answer,
        sq_last: Floats,
        own: Examples | None,
        threads: int,
    ) -> None:
        """Redo, as sums over all rows, the answers on which rows beyond the last could tell."""
        settings, outcomes = self.settings, voters.outcomes
        bandwidth, sq_nearest = settings.bandwidth or 0.0, np.square(answer.fit.nearest)
        sq_reach: Floats | float = bandwidth**2
        if settings.kernel == "gaussian":
            sq_reach = sq_nearest + 2 * bandwidth**2 * math.log(1e9 * len(voters))
        if not len(unsettled := np.flatnonzero(sq_last <= sq_reach)):
            return
        if own is not None:  # A row that is to be taken out lies at 0, where every kernel is 1.
            sq_nearest = sq_nearest * ~own.votes_on_itself
        for places, part in batch.take(unsettled).by_weights():
            which = unsettled[places]
            sums = voters.sums(part, settings.kernel, bandwidth, sq_nearest[which, None], threads)
            if own is not None:
                votes = np.column_stack([np.ones(len(which)), outcomes.vectors(own.targets[which])])
                sums -= votes * own.votes_on_itself[which, None]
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

    def evidence(self, batch: Batch, options: EngineOptions, fetch: Fetch) -> Iterator[Evidence]:
        k, space = self.settings.k or len(self.voters), self.calibration.space
        for (which, hood, _), local in self._fits(
            self.voters, batch, k, options, for_evidence=True
        ):
            is_heard = (local.influences > 1e-14) & (hood.counts > 0)
            queries, slots = hood.rows_at(is_heard)
            adjustments = np.zeros((len(queries), len(self.weights)))
            if local.slopes is not None:
                adjustments[:, self.weights > 0] -= (
                    local.slopes[queries] * hood.gaps[queries, slots]
                )
            yield Evidence(
                which[queries],
                self.voters.members(hood.points[is_heard]),
                np.sqrt(hood.sq_distances[queries, slots]),
                local.influences[queries, slots],
                space.by_feature(adjustments),
            )

    def nearest(self, batch: Batch, options: EngineOptions) -> Floats:
        """The distance of each query's nearest row."""
        distances = np.full(batch.size, np.nan)
        for which, hood, _ in self.voters.around(batch, 1, options):
            which, hood = hood.answered(which)
            distances[which] = np.sqrt(hood.sq_nearest[:, 0])
        return distances

    def nearest_costs(self, batch: Batch, options: EngineOptions) -> Floats:
        """Each axis's part of D^2 to each query's nearest row."""
        costs = np.zeros(batch.queries.shape)
        for which, hood, _ in self.voters.around(batch, 1, options, gaps=True):
            costs[np.ix_(which, np.flatnonzero(self.weights))] = np.square(hood.gaps[:, 0])
        return costs * batch.weights


def bounds_around(
    fit: Fit, intervals: Intervals | None, blank: Bools, level: float, widening: float
) -> Floats:
    half_widths = intervals.half_widths(fit, blank, level) * widening if intervals else np.inf
    return np.array([fit.predicted[:, 0] - half_widths, fit.predicted[:, 0] + half_widths])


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
