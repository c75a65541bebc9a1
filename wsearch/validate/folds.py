"""Learn weights and settings, and judge them on rows that the learning never saw."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.predict.model import CALIBRATION_ROWS, Model
from wsearch.predict.selection import KS, LeaveOneOut, choose
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Examples, LocalVoters
from wsearch.validate.gradient_descent import N_STEPS, Problem, learn_weights

Progress = Callable[[int, int], None]  # Steps done, and steps in all
VotersOf = Callable[[Examples, Floats], LocalVoters]  # From rows, and weights for each axis

_FOLDS = 5
_ENOUGH_HELD_OUT = 400  # Small tables use more folds, to get this many.
_MOST_HELD_OUT = 5000
_DOUBT = 1.0  # The gain must exceed this many of its standard errors.


class Tuned(NamedTuple):
    weights: Floats
    settings: Settings
    loss_before: float
    loss_after: float
    n_held_out: int
    is_better: bool


def tune(
    examples: Examples,
    voters_of: VotersOf,
    problem: Problem,
    old: tuple[Floats, Settings],
    seed: int,
    progress: Progress,
) -> Tuned:
    """Learn on each fold's training rows, and average what the folds learned."""
    rng, owners = np.random.default_rng(seed), problem.owners
    folds = _held_out_folds(len(examples.targets), rng)
    steps = iter(range(1, len(folds) * N_STEPS + 1))
    learned, before, after = [], [], []
    for held_out in folds:
        training = examples.take(np.isin(np.arange(len(examples.targets)), held_out, invert=True))
        voters = voters_of(training, problem.weights[owners])
        learned.append(
            learn_weights(
                voters, problem, rng, lambda: progress(next(steps), len(folds) * N_STEPS + 1)
            )
        )
        weights = _tidy(problem, learned[-1])[owners]
        before.append(_losses(voters, old[0][owners], old[1], examples.take(held_out)))
        after.append(
            _losses(voters, weights, _best_settings(voters, weights), examples.take(held_out))
        )
    weights = _tidy(problem, np.mean(learned, axis=0))
    voters = voters_of(examples, weights[owners])
    settings = _best_settings(voters, weights[owners])

    def mean_error(rows: Ints, weights: Floats) -> float:
        trial = LeaveOneOut(
            voters,
            examples.take(rows),
            weights[owners],
            settings.k or 1,
            EngineOptions(),
            degree=settings.degree,
        )
        return float(
            np.sqrt(voters.outcomes.losses(trial.fit(settings).predicted, trial.targets)).mean()
        )

    # The final weights have seen the rows that calibrate the intervals. Measure what that is worth.
    unseen = sum(
        mean_error(rows, _tidy(problem, logs)) for rows, logs in zip(folds, learned, strict=True)
    )
    seen = sum(mean_error(rows, weights) for rows in folds)
    settings = replace(settings, optimism=round(max(unseen / (seen + 1e-12), 1.0), 3))
    progress(len(folds) * N_STEPS + 1, len(folds) * N_STEPS + 1)
    gains = np.concatenate(before) - np.concatenate(after)
    is_better = gains.mean() > _DOUBT * gains.std() / math.sqrt(len(gains)) + 1e-12
    losses = (float(np.concatenate(each).mean()) for each in (before, after))
    return Tuned(weights, settings, next(losses), next(losses), len(gains), bool(is_better))


def _held_out_folds(n_rows: int, rng: np.random.Generator) -> list[Ints]:
    folds = np.array_split(rng.permutation(n_rows), _FOLDS)
    return [fold[:_MOST_HELD_OUT] for fold in folds[: math.ceil(_ENOUGH_HELD_OUT / len(folds[0]))]]


def _tidy(problem: Problem, logs: Floats) -> Floats:
    """Weights to three digits. Only their ratios matter, so unless one is pinned they average 1."""
    weights = problem.weights * np.exp(logs)
    if not weights[~problem.free].any():
        weights /= weights[problem.free].mean()
    return np.where(problem.free, [float(f"{weight:.3g}") for weight in weights], problem.weights)


def _best_settings(voters: LocalVoters, weights: Floats) -> Settings:
    trial = LeaveOneOut(
        voters, voters.sample(CALIBRATION_ROWS), weights, KS[-1], EngineOptions(), degree=1
    )
    return min((choose(trial, Settings(degree=degree)) for degree in (0, 1)), key=lambda c: c[1])[0]


def _losses(voters: LocalVoters, weights: Floats, settings: Settings, rows: Examples) -> Floats:
    answer = Model(voters, weights, settings, EngineOptions()).predict(
        rows.batch(weights), EngineOptions()
    )
    return voters.outcomes.losses(answer.fit.predicted, rows.targets)
