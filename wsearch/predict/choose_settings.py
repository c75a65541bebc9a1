"""Choose the open settings by leave-one-out error on a sample of the rows."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wsearch.predict.examples import Examples
from wsearch.predict.local_fit import fit_locally, sq_radii
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.outcomes import Outcomes
from wsearch.predict.settings import Settings

KS = (1, 2, 3, 5, 8, 12, 20, 32, 50, 80, 128)
SPANS = (0.12, 0.17, 0.24, 0.33, 0.45, 0.6, 0.85, 1.3, 2.5)
_COMPACT_SPANS = (0.7, 0.85, 1.0, 1.15, 1.3, 1.5, 2.0, 3.0)
_RIDGES = tuple(3.0**power for power in range(-12, 5))  # Times the typical squared radius
_BANDWIDTHS = tuple(2.0 ** (power / 2) for power in range(-11, 2))  # Times the typical radius
_SMOOTHINGS = (0.001, 0.003, 0.01, 0.03, 0.1)

_Ladder = tuple[Sequence[Any], int]  # Values in order, and the place of the first to try


class LeaveOneOut:
    """Stored rows, each predicted from all the others. One search serves every setting."""

    def __init__(
        self, pieces: Iterable[tuple[Examples, Neighbourhood]], outcomes: Outcomes
    ) -> None:
        self.outcomes = outcomes
        self._pieces = [
            (rows.targets * 0, _own_and_others(hood, rows))
            if outcomes.n_labels
            else (rows.targets, hood)
            for rows, hood in pieces
        ]
        self._k: int | None = None  # The last that was tried, and the neighbourhoods cut to it
        self._hoods = [hood for _, hood in self._pieces]

    def __len__(self) -> int:
        return sum(len(targets) for targets, _ in self._pieces)

    def loss(self, settings: Settings) -> float:
        if settings.k != self._k:
            self._k = k = settings.k
            self._hoods = [hood.nearest(k) if k else hood for _, hood in self._pieces]
        total = 0.0
        for (targets, _), hood in zip(self._pieces, self._hoods, strict=True):
            predicted = fit_locally(hood, settings, self.outcomes).fit.predicted
            total += float(self.outcomes.losses(predicted, targets).sum())
        return total / len(self)

    def typical_sq_radius(self) -> float:
        return float(np.median(np.concatenate([sq_radii(hood) for _, hood in self._pieces]))) or 1.0


def _own_and_others(hood: Neighbourhood, rows: Examples) -> Neighbourhood:
    """Log loss needs only the votes for each row's own label, however many labels there are."""
    own = hood.sums[np.arange(rows.size), :, rows.targets.astype(np.int64)]
    return hood._replace(sums=np.moveaxis(np.stack([own, hood.counts - own]), 0, -1))


def is_open(asked: Settings, n_labels: int) -> bool:
    """Whether anything is left to choose."""
    return bool(_ladders(asked, n_labels, 1.0)[0])


def choose(trial: LeaveOneOut, asked: Settings) -> Settings:
    """The settings with the least loss."""
    families = _ladders(asked, trial.outcomes.n_labels, trial.typical_sq_radius())
    best = _climb(trial, asked, families[0])
    for ladders in families[1:]:
        other = _climb(trial, asked, ladders)
        best = other if _beats(other[1], best[1]) else best
    return best[0]


def _ladders(asked: Settings, n_labels: int, sq_radius: float) -> list[dict[str, _Ladder]]:
    """The values to try for each open setting: with a bandwidth for each query, then a fixed one.

    The first follows the density of the rows. The second wins where they lie evenly.
    """
    ladders: dict[str, _Ladder] = {}
    if asked.degree and asked.ridge is None:
        ladders["ridge"] = [ridge * sq_radius for ridge in _RIDGES], 10
    if asked.k is None and asked.bandwidth is None:
        ladders["k"] = KS, 9 if asked.degree else 7
    if n_labels and asked.smoothing is None:
        ladders["smoothing"] = _SMOOTHINGS, 2
    if asked.bandwidth is not None or asked.span is not None:
        return [ladders]
    spans = SPANS if asked.kernel == "gaussian" else _COMPACT_SPANS
    families = [{"span": (spans, 5 if asked.degree else 4), **ladders}]
    if asked.kernel == "gaussian" and not asked.degree:
        families.append({"bandwidth": ([h * sq_radius**0.5 for h in _BANDWIDTHS], 6), **ladders})
    return families


def _climb(
    trial: LeaveOneOut, asked: Settings, ladders: dict[str, _Ladder]
) -> tuple[Settings, float]:
    """Move each setting along its ladder in turn, until none moves."""
    rungs = {name: first for name, (_, first) in ladders.items()}
    loss = functools.cache(trial.loss)

    def settings_at(rungs: dict[str, int]) -> Settings:
        return replace(asked, **{name: ladders[name][0][rung] for name, rung in rungs.items()})

    while True:
        before = rungs
        for name, step in itertools.product(ladders, (1, -1)):
            while 0 <= rungs[name] + step < len(ladders[name][0]):
                moved = {**rungs, name: rungs[name] + step}
                if not _beats(loss(settings_at(moved)), loss(settings_at(rungs))):
                    break
                rungs = moved
        if rungs == before:
            return settings_at(rungs), loss(settings_at(rungs))


def _beats(loss: float, other: float) -> bool:
    """With a margin that keeps rounding, which depends on row order, out of the choice."""
    return loss < other * (1 - 1e-4) - 1e-12
