"""Conformal intervals, scaled by how large errors tend to be around each query."""

import math

import numpy as np

from wsearch.arrays import Floats
from wsearch.predict.local import Fit

_ROWS_FOR_FULL_TRUST = 200  # With fewer, the fitted scale leans on the local spread alone.


class Intervals:
    """Calibrated on leave-one-out errors.

    The scale of an error is a small log-linear model of the neighbours' spread, their distance,
    and where the prediction ranks. An interval is that scale times a quantile of error / scale.
    """

    def __init__(self, fit: Fit, targets: Floats) -> None:
        errors = np.abs(fit.predicted[:, 0] - targets)
        self._deciles = np.quantile(fit.predicted[:, 0], np.linspace(0, 1, 11))
        self._deciles = self._deciles.round(9) + np.arange(11) * 1e-4  # Strictly rising
        self._floors = 0.1 * fit.spread.mean() + 1e-4, 0.1 * fit.radius.mean() + 1e-6
        signs = self._signs(fit)
        self._centre, self._range = signs.mean(axis=0), (signs.min(axis=0), signs.max(axis=0) + 1)
        self._slopes = _fit_log_scale(signs - self._centre, errors + 0.05 * errors.mean() + 1e-9)
        self._scores = np.sort(errors / self._scales(fit))

    def half_widths(self, fit: Fit, level: float) -> Floats:
        """Infinite if there are too few rows to vouch for this level."""
        rank = math.ceil(level * (len(self._scores) + 1) - 1e-9)
        quantile = self._scores[max(rank - 1, 0)] if rank <= len(self._scores) else math.inf
        return self._scales(fit) * quantile

    def _signs(self, fit: Fit) -> Floats:
        rank = np.interp(fit.predicted[:, 0], self._deciles, np.linspace(-1, 1, 11))
        logs = np.log(fit.spread + self._floors[0]), np.log(fit.radius + self._floors[1])
        return np.column_stack([*logs, rank, rank * rank])

    def _scales(self, fit: Fit) -> Floats:
        scales: Floats = np.exp((self._signs(fit).clip(*self._range) - self._centre) @ self._slopes)
        return scales


def _fit_log_scale(signs: Floats, errors: Floats) -> Floats:
    """Gamma regression with a log link, pulled toward "in proportion to the spread"."""
    prior = np.array([1.0, 0, 0, 0])
    pull = _ROWS_FOR_FULL_TRUST**2 / 10 / len(errors) * np.eye(len(prior))
    slopes = prior
    for _ in range(20):
        ratios = errors / np.exp(signs @ slopes)
        ratios /= ratios.mean()
        curvature = (signs.T * np.maximum(ratios, 1)) @ signs + pull
        slopes = slopes + np.linalg.solve(
            curvature, signs.T @ (ratios - 1) - pull @ (slopes - prior)
        )
    return slopes
