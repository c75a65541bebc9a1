"""Conformal intervals, scaled by how large errors tend to be around each query."""

import math
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.predict.local_fit import Fit

_MOST_BANDS = 5
_MISSES_A_BAND = 15  # A band must expect this many errors outside the interval to set its own.
_MOST_RINGS, _MISSES_A_RING = 8, 30  # `scripts/benchmark coverage` measures all of these.
_CLUMPED = 1.4  # Rows lie in clumps if errors grow so much without the nearest.
_CLUMPED_MISSES = 0.85  # Remote trials keep some of their own clump, so fewer of them may miss.
_NEAR = 0.1  # The share of stored rows whose neighbours are too near to need any widening
_PULL = 4000.0  # Over the number of rows: with few, the scale is simply the local spread.
_BLANK_PULL = 2.0
_N_SIGNS = 3


class Trials(NamedTuple):
    """Stored rows, each predicted without itself."""

    fit: Fit
    blank: Bools  # (n_trials, n_features)
    targets: Floats
    near_spreads: Floats  # With the nearest rows, even if this trial did without them

    @property
    def errors(self) -> Floats:
        errors: Floats = np.abs(self.fit.predicted[:, 0] - self.targets)
        return errors

    @classmethod
    def answered(cls, fit: Fit, blank: Bools, targets: Floats, near: Fit) -> Trials:
        """Without those on which no row could vote."""
        some = ~np.isnan(fit.nearest)
        return cls(fit.take(some), blank[some], targets[some], near.spread[some])

    @classmethod
    def joined(cls, parts: list[Trials]) -> Trials | None:
        if not sum(len(each.targets) for each in parts):
            return None
        fits, *others = zip(*parts, strict=True)
        fit = Fit(*map(np.concatenate, zip(*fits, strict=True)))
        return cls(fit, *map(np.concatenate, others))


class Intervals:
    """Calibrated on leave-one-out errors.

    An error's scale is a product of powers of the neighbours' spread and their distances, and of a
    factor for each feature that the query lacks. An interval is that scale times a quantile of
    error / scale. The quantile is taken in bands of the predicted value, so that high and low
    predictions are covered equally well.

    Leave-one-out lets a person's other rows vouch for each of them, and a new person has none. So
    `remote` holds trials that also did without their nearest rows, and an interval is widened to
    cover the trials whose nearest row was about as far as the query's (after Mila and others,
    2022).
    """

    def __init__(self, trials: Trials, remote: Trials | None = None) -> None:
        fit, errors = trials.fit, trials.errors
        self.is_clumped = bool(remote and _typical(remote.errors) > _CLUMPED * _typical(errors))
        if remote and self.is_clumped:
            # Rows around a hole are a more mixed lot than the one clump that a new query finds.
            spreads = np.minimum(remote.fit.spread, remote.near_spreads)
            remote = remote._replace(fit=remote.fit._replace(spread=spreads))
        self._trials, self._remote = trials, remote
        radius = _typical(fit.radius)
        self._floors = 0.1 * _typical(fit.spread) + 1e-4, 0.1 * radius + 1e-6, 0.3 * radius + 1e-6
        self._lacked = np.flatnonzero(trials.blank.any(axis=0))
        signs = self._signs(fit)
        self._centre, self._range = signs.mean(axis=0), (signs.min(axis=0), signs.max(axis=0) + 1)
        lacks = trials.blank[:, self._lacked]
        powers = _fit_powers(
            np.column_stack([signs - self._centre, lacks - lacks.mean(axis=0)]),
            errors + 0.05 * _typical(errors) + 1e-9,
        )
        # A query may lack a value for another reason than stored rows do, so no blank narrows it.
        self._powers, self._blank_logs = powers[:_N_SIGNS], powers[_N_SIGNS:].clip(min=0)
        self._most_for_blanks = (lacks @ self._blank_logs).max()
        # Rounding noise must not reorder ties.
        order = np.argsort(fit.predicted[:, 0].round(9), kind="stable")
        self._predicted = fit.predicted[order, 0]
        self._scores = (errors / self._scales(fit, trials.blank))[order]

    def half_widths(self, fit: Fit, blank: Bools, level: float) -> Floats:
        """Infinite if there are too few rows to vouch for this level."""
        return self._usual(fit, blank, level) * self._widenings(fit.nearest, level)

    def strain(self, trials: Trials, level: float) -> float:
        """The typical error of these trials, as a share of their intervals' half-widths."""
        return _typical(trials.errors / self.half_widths(trials.fit, trials.blank, level))

    def _usual(self, fit: Fit, blank: Bools, level: float) -> Floats:
        n_bands = int(np.clip(len(self._scores) * (1 - level) / _MISSES_A_BAND, 1, _MOST_BANDS))
        quantiles = [_quantile(band, level) for band in np.array_split(self._scores, n_bands)]
        if math.inf in quantiles:
            return np.full(len(blank), np.inf)
        own = np.interp(fit.predicted[:, 0], _middles(self._predicted, n_bands), quantiles)
        return np.maximum(self._scales(fit, blank) * own, 1e-9)

    def _widenings(self, nearest: Floats, level: float) -> Floats:
        """How much wider intervals must be to cover the remote trials at these distances."""
        if (remote := self._remote) is None:
            return np.ones(len(nearest))
        covered = 1 - (1 - level) * (_CLUMPED_MISSES if self.is_clumped else 1)
        distances, needed = self._rings(remote, level, covered)
        # A ring counts from its inner edge, as a new entity can be nearer than most remote trials.
        edges = [ring[len(ring) // 50] for ring in np.array_split(distances, len(needed))]
        rings = edges + 1e-6 * np.arange(len(needed))
        # Nearer than any remote trial, leave-one-out is the only guide.
        start = min(float(np.quantile(self._trials.fit.nearest, _NEAR)), rings[0] - 1e-6)
        widenings: Floats = np.interp(nearest, [start, *rings], [1.0, *needed])
        if self.is_clumped:  # There an exact match is often a stranger, and a near one is not.
            distances, needed = self._rings(self._trials, level, level)
            widenings *= np.interp(nearest, _middles(distances, len(needed)), needed)
        return widenings

    def _rings(self, trials: Trials, level: float, covered: float) -> tuple[Floats, Floats]:
        """The trials' nearest distances in order, and the widening that each ring of them needs."""
        distances = trials.fit.nearest.round(9)
        order = np.argsort(distances, kind="stable")
        ratios = (trials.errors / self._usual(trials.fit, trials.blank, level))[order]
        n_rings = int(np.clip(len(order) * (1 - level) / _MISSES_A_RING, 1, _MOST_RINGS))
        needed = [np.quantile(ring, covered) for ring in np.array_split(ratios, n_rings)]
        return distances[order], np.maximum(needed, 1.0)

    def _signs(self, fit: Fit) -> Floats:
        signs: Floats = np.log(np.column_stack(fit[1:]) + self._floors)
        return signs

    def _scales(self, fit: Fit, blank: Bools) -> Floats:
        signs = self._signs(fit)
        logs = (signs.clip(*self._range) - self._centre) @ self._powers
        logs += (signs[:, 0] - self._range[1][0]).clip(min=0)  # As beside a wild target
        logs += np.minimum(blank[:, self._lacked] @ self._blank_logs, self._most_for_blanks)
        scales: Floats = np.exp(logs)
        return scales


def _typical(values: Floats) -> float:
    """A mean that a few wild values cannot move."""
    ordered = np.sort(values)
    return float(np.minimum(ordered, 10 * ordered[len(ordered) * 3 // 4] or np.inf).mean())


def _middles(ordered: Floats, n_parts: int) -> Floats:
    """The median of each equal part, made to rise strictly."""
    places = (2 * np.arange(n_parts) + 1) * len(ordered) // (2 * n_parts)
    middles: Floats = ordered[places].round(9) + 1e-6 * np.arange(n_parts)
    return middles


def _quantile(scores: Floats, level: float) -> float:
    """What a new score stays within at least `level` of the time."""
    rank = max(math.ceil(level * (len(scores) + 1) - 1e-9), 1)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else math.inf


def _fit_powers(signs: Floats, errors: Floats) -> Floats:
    """Gamma regression with a log link, pulled toward "in proportion to the spread"."""
    prior: Floats = np.eye(signs.shape[1])[0]
    powers = prior
    pull = np.diag(np.where(np.arange(len(prior)) < _N_SIGNS, _PULL / len(errors), _BLANK_PULL))
    for _ in range(12):
        ratios = errors / np.exp(signs @ powers)
        ratios = np.minimum(ratios / _typical(ratios), 20)
        ratios /= ratios.mean()
        curvature = (signs.T * np.maximum(ratios, 1)) @ signs + pull
        powers = powers + np.linalg.solve(
            curvature, signs.T @ (ratios - 1) - pull @ (powers - prior)
        )
    return powers
