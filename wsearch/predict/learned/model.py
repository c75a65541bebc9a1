"""Prediction by the learned model: neighbours in each member's space, adjusted and averaged."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, lower_recall
from wsearch.predict.calibration import DEPTHS, without_nearest
from wsearch.predict.examples import Examples
from wsearch.predict.intervals import Intervals, Trials
from wsearch.predict.learned.member import NEIGHBOURS, Member
from wsearch.predict.learned.placing import Placer
from wsearch.predict.learned.terms import Design
from wsearch.predict.local_fit import Fit, Local, fit_locally
from wsearch.predict.model import INTERVAL_ROWS, Answer, Evidence, Fetch, Model, bounds_around
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.outcomes import Outcomes
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Around, Voters

_VOTE = Settings(k=NEIGHBOURS, bandwidth=math.sqrt(0.5))  # exp(-D^2)
_FAMILIAR = 0.99  # A query is familiar if its nearest row is as near as this share of rows' is.


class AdjustedModel:
    """`plain` is the plain model of the same voters and weights, and `unruled` is that without the
    queries' rules. `centre` is a model under similar weights, whose intervals serve for this one.
    """

    def __init__(
        self, plain: Model, unruled: Model, placer: Placer, centre: AdjustedModel | None = None
    ) -> None:
        self.plain, self._unruled, self._placer, self._centre = plain, unruled, placer, centre
        self._adjuster, self._members = placer.adjuster, placer.adjuster.learned.members
        self.settings = Settings(adjusted=True)

    def predict(
        self, batch: Batch, options: EngineOptions, *, for_intervals: bool = False
    ) -> Answer:
        """A label that came after tuning gets its plain vote, and the others share the rest."""
        answer = self._answer(self.plain.voters, batch, options)
        if (is_new := self._adjuster.is_new_label).any():
            new = self.plain.predict(batch, options).fit.predicted * is_new
            predicted = new + answer.fit.predicted * (1 - new.sum(axis=1, keepdims=True))
            return Answer(
                answer.fit._replace(predicted=predicted), predicted.argmax(axis=1), answer.recall
            )
        return answer

    def _answer(
        self, voters: Voters, batch: Batch, options: EngineOptions, *, remote: bool = False
    ) -> Answer:
        adjuster, outcomes, recall = self._adjuster, voters.outcomes, None
        fits = []
        for number, placed in enumerate(self._placer.place(voters, batch, options)[1]):
            fits.append(Fit.unanswered(batch.size, 1))
            space = voters.in_learned_space(adjuster, number)
            for (which, hood, own), local in _votes(space, placed, _VOTE, options, remote=remote):
                heights, recall = placed.queries[which, -1], lower_recall(recall, own)
                fits[-1].put(which, _at_heights(self._members[number], hood, local.fit, heights))
        fit = Fit(*(np.mean(field, axis=0) for field in zip(*fits, strict=True)))
        if outcomes.n_labels:
            predicted = self._probabilities(np.hstack([each.predicted for each in fits]))
        else:
            predicted = (fit.predicted - adjuster.origin) / adjuster.unit
            predicted = predicted.clip(outcomes.low, outcomes.high)
        fit = fit._replace(predicted=predicted, spread=fit.spread / adjuster.unit)
        return Answer(fit, predicted.argmax(axis=1), recall)

    def _probabilities(self, by_member: Floats) -> Floats:
        """Each label against the rest, over the sum. Of two labels only one has members."""
        adjuster, labels = self._adjuster, self._adjuster.learned.labels
        owned = np.array([[member.label == label for label in labels] for member in self._members])
        means: Floats = by_member @ owned / np.maximum(owned.sum(axis=0), 1)
        means[:, ~owned.any(axis=0)] = 1 - means.sum(axis=1, keepdims=True)
        means = means @ np.equal.outer(labels, adjuster.labels)  # Labels may have come and gone.
        probabilities: Floats = means / means.sum(axis=1, keepdims=True).clip(1e-300)
        return probabilities

    def left_out(self, rows: Examples, *, remote: bool = False) -> Fit:
        """For stored rows, whose rules refuse their copies. The surface has still seen them."""
        calibration = self.plain.calibration
        judges, batch = calibration.voters.keyed_by_hash(), rows.batch(calibration.weights)
        return self._answer(judges, batch, calibration.options, remote=remote).fit

    @cached_property
    def _intervals(self) -> Intervals | None:
        if self._centre:
            return self._centre._intervals
        calibration = self.plain.calibration
        rows = calibration.examples(INTERVAL_ROWS[calibration.is_quick], for_learned=True)
        if not rows.size:
            return None
        blank = calibration.blank_features(rows)
        near, far = self.left_out(rows), self.left_out(rows, remote=True)
        trials, remote = (
            Trials.joined([Trials.answered(f, blank, rows.targets, near)]) for f in (near, far)
        )
        return trials and Intervals(trials, remote)

    def bounds(
        self, batch: Batch, answer: Answer, blank: Bools, level: float, options: EngineOptions
    ) -> Floats:
        """The surface has seen the rows that calibrate it, and its optimism is known only for
        queries like them. So an unfamiliar query gets at least the plain model's interval.
        Where rows lie in clumps, the surface has learned those, and any query may be a stranger.
        """
        intervals, is_unfamiliar = self._intervals, np.ones(batch.size, bool)
        ends = bounds_around(answer.fit, intervals, blank, level, self._adjuster.learned.optimism)
        if not (intervals and intervals.is_clumped):
            nearest = self.plain.nearest(batch, options)
            is_unfamiliar = nearest > 1.000001 * self._unruled.usual_gap(_FAMILIAR)
        if len(some := np.flatnonzero(is_unfamiliar)):
            batch = batch.take(some)
            plain = self.plain.predict(batch, options, for_intervals=True)
            low, high = self.plain.bounds(batch, plain, blank[some], level, options)
            ends[:, some] = np.minimum(ends[0, some], low), np.maximum(ends[1, some], high)
        return ends

    def evidence(self, batch: Batch, options: EngineOptions, fetch: Fetch) -> Iterator[Evidence]:
        adjuster, voters, space = self._adjuster, self.plain.voters, self.plain.calibration.space
        placing, placed = self._placer.place(voters, batch, options)
        heard = [self._heard(number, each, options) for number, each in enumerate(placed)]
        if not sum(len(influences) for _, influences in heard):
            return
        # A row that several members hear gets one entry.
        pairs, entries = np.unique(np.concatenate([each for each, _ in heard]), return_inverse=True)
        queries, positions = np.divmod(pairs, 1 << 32)
        distinct, rows = np.unique(positions, return_inverse=True)
        points, filled, targets = fetch(distinct)
        influences, moves = np.zeros(len(pairs)), np.zeros((len(pairs), len(placing.own)))
        theirs, start = adjuster.lines(points.values, filled), 0
        for member, (_, own) in zip(self._members, heard, strict=True):
            at, start = entries[start : start + len(own)], start + len(own)
            influences[at] += own
            if member.label is None:
                rises = _shares(member, placing.designs())[queries[at]]
                rises -= _shares(member, adjuster.designs(theirs))[rows[at]]
                moved = member.adjustments(adjuster.targets(None, targets[rows[at]]), rises)
                moves[at] += own[:, None] * moved / adjuster.unit
        adjustments = np.zeros((len(pairs), len(space.names)))
        if not voters.outcomes.n_labels:
            shares = _within_range(queries, influences * targets[rows], moves, voters.outcomes)
            adjustments[:, adjuster.learned.places] = moves * (shares / influences)[:, None]
        costs = points.costs(batch.take(queries), rows[:, None])
        yield Evidence(queries, positions, np.sqrt(sum(costs))[:, 0], influences, adjustments)

    def _heard(self, member: int, placed: Batch, options: EngineOptions) -> tuple[Ints, Floats]:
        """Each query with each of its voters' positions, in one number, and their influences."""
        space = self.plain.voters.in_learned_space(self._adjuster, member)
        pairs, influences = [np.empty(0, np.int64)], [np.empty(0)]
        for (which, hood, _), local in _votes(space, placed, _VOTE, options, pool=False):
            is_heard = (local.influences > 1e-14) & (hood.counts > 0)
            queries, slots = hood.rows_at(is_heard)
            pairs.append(which[queries] << 32 | space.members(hood.points[is_heard]))
            influences.append(local.influences[queries, slots] / len(self._members))
        return np.concatenate(pairs), np.concatenate(influences)


def _shares(member: Member, designs: Iterable[Design]) -> Floats:
    return np.vstack([member.surface.parts(each)[1] for each in designs])


def _votes(
    voters: Voters,
    batch: Batch,
    settings: Settings,
    options: EngineOptions,
    *,
    remote: bool = False,
    pool: bool = True,
) -> Iterator[tuple[Around, Local]]:
    k = settings.k or 1
    for which, hood, recall in voters.around(batch, k + remote * DEPTHS[-1], options, pool=pool):
        which, hood = without_nearest(which, hood) if remote else hood.answered(which)
        if len(which):
            hood = hood.nearest(k) if remote else hood
            local = fit_locally(hood, settings, voters.outcomes, for_intervals=True)
            yield Around(which, hood, recall), local


def _at_heights(member: Member, hood: Neighbourhood, fit: Fit, heights: Floats) -> Fit:
    """From the vote at height 0 to the member's prediction, in the target's own units."""
    if member.scale == "logit":
        sums = np.einsum("qm,qmv->qv", np.exp(-np.minimum(hood.sq_distances, 700)), hood.sums)
        return fit._replace(predicted=member.probabilities(sums, heights)[:, None])
    spread = member.moved(fit.spread, heights) if member.scale == "log" else fit.spread
    return fit._replace(predicted=member.moved(fit.predicted, heights[:, None]), spread=spread)


def _within_range(queries: Ints, parts: Floats, moves: Floats, outcomes: Outcomes) -> Floats:
    """For each entry, the share of its adjustments that keeps the prediction in range."""
    means, shifts = np.bincount(queries, parts), np.bincount(queries, moves.sum(axis=1))
    is_outside = (means + shifts < outcomes.low) | (means + shifts > outcomes.high)
    allowed = (means + shifts).clip(outcomes.low, outcomes.high) - means
    shares = np.divide(allowed, shifts, out=np.ones(len(means)), where=is_outside & (shifts != 0))
    return np.asarray(shares[queries])
