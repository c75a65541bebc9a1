"""`tune`: learn from the rows, and keep what does better on rows that the learning never saw."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsearch.answers.prediction_models import label_keys, source_of, usual_model
from wsearch.common import limits
from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import as_list
from wsearch.engines.options import USUAL
from wsearch.engines.rules import BLANK, Keys, Rules, numbered_groups
from wsearch.predict.examples import Examples
from wsearch.predict.learned.adjuster import Adjuster, BoundAdjuster
from wsearch.predict.learned.model import AdjustedModel
from wsearch.predict.settings import Settings
from wsearch.predict.voters import LocalVoters
from wsearch.query.row_filter import EVERYTHING
from wsearch.rows.local import LocalRows
from wsearch.rows.voting import validated
from wsearch.schema.options import Validating
from wsearch.space.weights import feature_place
from wsearch.table.table import Table
from wsearch.validate import learning
from wsearch.validate.splits import Split, Ties, splits

Progress = Callable[[int, int], None]  # Steps done, and steps in all

_FEWEST_ROWS = 20
_MOST_ROWS = 10_000  # To learn from. All rows still vote.
_MOST_VOTERS = 50_000  # In the held-out check
_ENOUGH_HELD_OUT = 400  # Small tables use more folds, to get this many.
_MOST_HELD_OUT = 5000
_REAL_ADVANTAGE = 0.8  # The rest is a closer fit to the same rows. See `benchmark accuracy`.
_DOUBT = 1.0  # The gain must exceed this many of its standard errors.
_DOUBT_OF_SIGNAL = 2.0  # And so must the gain over a constant, or the weights are only noise.


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. The errors are on rows that it did not learn from."""

    weights: dict[str, float]  # Those now in force: the old ones unless `improved`
    settings: Settings | None
    metric: str  # "RMSE" or "log loss"
    before: float
    after: float
    n_held_out: int
    improved: bool
    tested_on: str = "random rows"  # Or such as "new person", with `groups`


class _Learned(NamedTuple):
    adjuster: Adjuster
    weights: tuple[float, ...]
    errors: Floats  # For each stored row, when left out while learning, or NaN

    def as_changes(self, *, adjusted: bool) -> dict[str, Any]:
        adjuster = self.adjuster.to_json() if adjusted else None
        settings = Settings(adjusted=adjusted)
        return {"weights": self.weights, "settings": settings, "adjuster": adjuster}


class _Learner:
    """Learns from any part of some rows. It starts afresh, as earlier tuning has seen them all."""

    def __init__(self, rows: LocalRows, free: Bools, seed: int) -> None:
        schema, self.rows, self._free, self._seed = rows.schema, rows, free, seed
        space, target, groups = schema.space, schema.target, schema.definition.validation.groups
        voters = rows.voters(EVERYTHING, schema.weights[space.owners] > 0)
        self.usable = ~np.isnan(rows.targets)
        if (blank := rows.encoded.blank) is not None:
            self.usable &= ~blank[:, schema.weights > 0].all(axis=1)
        if voters is None or self.usable.sum() < _FEWEST_ROWS:
            raise InputError(f"Tuning needs at least {_FEWEST_ROWS} rows with a target.")
        self.ties, self._stored = Ties.of(rows), voters.stored
        self._order = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(self.usable))
        if (copies := self.ties.copies) is not None:
            self._order = self._order[~pd.Index(copies[self._order]).duplicated()]
        places = np.flatnonzero(schema.weights > 0).tolist()
        # No new group has a stored group's name, so there is nothing to learn from that.
        places = [place for place in places if space.names[place] != groups] or places
        sources, labels = [source_of(schema, place) for place in places], label_keys(schema)
        nothing = Adjuster([], [], [], labels)
        self._blank = BoundAdjuster(nothing, sources, labels, target.origin, target.unit)

    @property
    def n_steps(self) -> int:
        return 2 * len(learning.labels_to_learn(self._blank.labels, self.rows.targets[self.usable]))

    def learn(self, among: Ints, effort: learning.Effort, on_step: Callable[[], None]) -> _Learned:
        positions = self._order[np.isin(self._order, among)][:_MOST_ROWS]
        errors, lesson = np.full(len(self.rows), np.nan), self._lesson(positions)
        adjuster, own_parts, errors[positions] = learning.learn(
            lesson, self._blank, effort, self._seed, on_step
        )
        weights, parts = self.rows.schema.weights.copy(), np.zeros(len(self._free))
        parts[adjuster.places] = own_parts
        if self._free.any():
            weights[self._free] = learning.plain_weights(parts[self._free])
        return _Learned(adjuster, tuple(weights.tolist()), errors)

    def examples(self, positions: Ints) -> Examples:
        return self._stored.at_positions(positions)

    def _lesson(self, positions: Ints) -> learning.Lesson:
        groups, times, _ = self.ties
        rows = self.examples(positions)
        if groups is None and times is None:
            return learning.Lesson(rows, None, None)
        rules, keys, numbers = Rules.allowing_all(len(positions), 0), [], None
        if groups is not None:
            numbers = np.unique(numbered_groups(groups[positions]), return_inverse=True)[1]
            rules, keys = rules.with_key(excluded=numbers), [numbers]
        if times is not None:
            rules = rules.with_key(high=np.maximum(times[positions], BLANK + 1) - 1)
            keys.append(times[positions])
        return learning.Lesson(rows._replace(rules=rules), Keys.of(np.column_stack(keys)), numbers)


def retuned(
    rows: LocalRows,
    keep: Sequence[str] | str,
    options: Validating,
    seed: int,
    progress: Progress | None,
) -> tuple[LocalRows, Tuning]:
    """The rows under the better of the old and the learned settings, and the report."""
    rows = validated(rows, options)
    schema = rows.schema
    space, target, old = schema.space, schema.target, schema.weights
    # A weight of 0 says to ignore the column, which is as much a decision as pinning it.
    free = (old > 0) & np.array([any(feature.inverse_scales) for feature in space.features])
    pinned = [feature_place(space, name, "keep") for name in as_list(keep)]
    free[pinned] = False
    limits.check(
        "Features to tune", int((old > 0).sum()), limits.TUNED_FEATURES, "Give the others weight 0."
    )
    # One wild target would decide every comparison. It will still vote.
    is_wild = np.abs(rows.targets) > target.outcomes.tame
    tame = _taken(rows, np.flatnonzero(~is_wild)) if is_wild.any() else rows
    learner = _Learner(tame, free, seed)
    folds = splits(learner.ties, learner.usable, _ENOUGH_HELD_OUT, _MOST_HELD_OUT, seed)
    steps, n_steps = itertools.count(1), (len(folds) + 1) * learner.n_steps + 1
    report = progress or (lambda done, total: None)

    def on_step() -> None:
        report(next(steps), n_steps)

    held_out = np.concatenate([fold.held_out for fold in folds])
    checks = [learner.learn(fold.training, learning.QUICK, on_step) for fold in folds]
    constant = np.concatenate([_constant_losses(learner, fold) for fold in folds])
    losses = np.hstack(
        [_held_out_losses(learner, *each) for each in zip(folds, checks, strict=True)]
    )

    def beats(own: Floats, other: Floats, doubt: float = _DOUBT) -> bool:
        """A few large errors can hide a steady gain, which their square roots then show."""
        gains = (other**power - own**power for power in (1, 0.5))
        is_clear = any(_is_clear_gain(each, learner.ties, held_out, doubt) for each in gains)
        return is_clear and bool(own.mean() < other.mean())

    is_adjusted = (
        len(losses) == 3 and beats(losses[2], losses[0]) and not beats(losses[1], losses[2])
    )
    before, after = losses[0], losses[1 + is_adjusted]
    is_better = (is_adjusted or beats(after, before)) and beats(after, constant, _DOUBT_OF_SIGNAL)
    if not is_better:
        after = min(losses[1:], key=np.mean)
    if is_better:
        learned = learner.learn(np.arange(len(tame)), learning.FULL, on_step)
        if is_adjusted and not target.labels:
            seen = tame.redefined(**learned.as_changes(adjusted=True))
            optimism = _optimism(seen, held_out, after) * _advantage(learned, checks)
            learned.adjuster.optimism = round(max(optimism, 1.0), 3)
        untuned = np.where(free, schema.definition.before_tuning or old, old)
        rows = rows.redefined(
            **learned.as_changes(adjusted=is_adjusted),
            before_tuning=tuple(untuned.tolist()),
            pinned=tuple(space.names[place] for place in pinned),
        )
        if not is_adjusted:
            rows = rows.redefined(settings=usual_model(rows).settings)
    report(n_steps, n_steps)
    errors = [float(each.mean()) for each in (before, after)]
    errors = errors if target.labels else [math.sqrt(each) * target.unit for each in errors]
    return rows, Tuning(
        rows.schema.named_weights,
        rows.schema.definition.settings,
        "log loss" if target.labels else "RMSE",
        errors[0],
        errors[1],
        len(held_out),
        is_better,
        schema.definition.validation.tested_on,
    )


def _taken(rows: LocalRows, positions: Ints) -> LocalRows:
    """Some of the rows, on the scales of all."""
    return LocalRows(rows.schema, Table(rows.table.frame.iloc[positions].reset_index(drop=True)))


def _held_out_losses(learner: _Learner, fold: Split, learned: _Learned) -> Floats:
    """A row each for the old settings, the learned weights alone, and any whole adjuster."""
    rows, voters = learner.rows, fold.training[:: len(fold.training) // _MOST_VOTERS + 1]
    old, training = rows.schema.definition.settings, _taken(rows, voters)
    # An earlier adjuster has seen the held-out rows, so only its weights can be judged on them.
    before = training.redefined(settings=old.reopened() if old and old.adjusted else old)
    ways = [before, training.redefined(**learned.as_changes(adjusted=False))]
    if len(rows.schema.target.labels) <= learning.MOST_LABELS:
        ways.append(training.redefined(**learned.as_changes(adjusted=True)))
    tested, outcomes = learner.examples(fold.held_out), rows.schema.target.outcomes
    losses = []
    for way in ways:
        batch = tested.batch(way.schema.weights[way.schema.space.owners])
        predicted = usual_model(way).predict(batch, USUAL).fit.predicted
        losses.append(outcomes.losses(predicted, tested.targets))
    return np.array(losses)


def _constant_losses(learner: _Learner, fold: Split) -> Floats:
    """Of predicting the mean target, or the labels' shares, whatever the query."""
    targets, outcomes = learner.rows.targets, learner.rows.schema.target.outcomes
    known = targets[fold.training[learner.usable[fold.training]]]
    mean = np.array([known.mean()])
    if outcomes.n_labels:
        mean = np.bincount(known.astype(np.int64), minlength=outcomes.n_labels) / len(known)
    return outcomes.losses(np.tile(mean, (len(fold.held_out), 1)), targets[fold.held_out])


def _optimism(tuned: LocalRows, held_out: Ints, sq_errors: Floats) -> float:
    """Intervals are calibrated on rows that the adjuster has seen. Measure what that is worth."""
    model = usual_model(tuned)
    assert isinstance(model, AdjustedModel)
    voters = model.plain.calibration.voters
    assert isinstance(voters, LocalVoters)
    rows = voters.stored.at_positions(held_out).refusing_copies()
    seen = np.abs(model.left_out(rows).predicted[:, 0] - rows.targets)
    unseen = np.sqrt(sq_errors)[~np.isnan(seen)].sum()
    return float(unseen / (np.nansum(seen) + 1e-12))


def _advantage(final: _Learned, checks: list[_Learned]) -> float:
    """The final errors over those of the quicker fits, on the rows that both left out."""
    own, others = np.tile(final.errors, len(checks)), np.concatenate([c.errors for c in checks])
    both = ~np.isnan(own + others)
    ratio = (own[both].sum() + 1e-12) / (others[both].sum() + 1e-12)
    return float(min(ratio, 1.0) ** _REAL_ADVANTAGE)


def _is_clear_gain(gains: Floats, ties: Ties, held_out: Ints, doubt: float) -> bool:
    """The rows of one group rise and fall together, so they count as one."""
    units = ties.copies if ties.groups is None else ties.groups
    if units is not None:
        numbers = np.unique(numbered_groups(units[held_out]), return_inverse=True)[1]
        gains = np.asarray(np.bincount(numbers, gains), np.float64)
    return bool(gains.mean() > doubt * gains.std() / math.sqrt(len(gains)) + 1e-12)
