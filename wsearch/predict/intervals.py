"""Conformal intervals, scaled by how large errors tend to be around each query."""

import math

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.predict.local_fit import Fit

_MOST_BANDS = 5
_MISSES_A_BAND = 15  # A band must expect this many errors outside the interval to set its own.
_PULL = 4000.0  # Over the number of rows: with few, the scale is simply the local spread.


class Intervals:
    """Calibrated on leave-one-out errors.

    An error's scale is a product of powers of the neighbours' spread and their distance. An
    interval is that scale times a quantile of error / scale. The quantile is taken in bands of
    the predicted value, so that dear and cheap predictions are covered alike.
    """

    def __init__(self, fit: Fit, targets: Floats) -> None:
        predicted = fit.predicted[:, 0]
        errors = np.abs(predicted - targets)
        self._floors = 0.1 * fit.spread.mean() + 1e-4, 0.1 * fit.radius.mean() + 1e-6
        signs = self._signs(fit)
        self._centre, self._range = signs.mean(axis=0), (signs.min(axis=0), signs.max(axis=0) + 1)
        self._powers = _fit_powers(signs - self._centre, errors + 0.05 * errors.mean() + 1e-9)
        # Rounding noise must not reorder ties.
        order = np.argsort(predicted.round(9), kind="stable")
        self._predicted, self._scores = predicted[order], (errors / self._scales(fit))[order]

    def half_widths(self, fit: Fit, level: float) -> Floats:
        """Infinite if there are too few rows to vouch for this level."""
        n_bands = int(np.clip(len(self._scores) * (1 - level) / _MISSES_A_BAND, 1, _MOST_BANDS))
        quantiles = [_quantile(band, level) for band in np.array_split(self._scores, n_bands)]
        middles = [band.mean().round(9) for band in np.array_split(self._predicted, n_bands)]
        rising = middles + 1e-4 * np.arange(n_bands)
        widths: Floats = self._scales(fit) * np.interp(fit.predicted[:, 0], rising, quantiles)
        return widths

    def _signs(self, fit: Fit) -> Floats:
        signs: Floats = np.log(np.column_stack([fit.spread, fit.radius]) + self._floors)
        return signs

    def _scales(self, fit: Fit) -> Floats:
        scales: Floats = np.exp((self._signs(fit).clip(*self._range) - self._centre) @ self._powers)
        return scales


def _quantile(scores: Floats, level: float) -> float:
    """What a new score stays within at least `level` of the time."""
    rank = max(math.ceil(level * (len(scores) + 1) - 1e-9), 1)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else math.inf


def _fit_powers(signs: Floats, errors: Floats) -> Floats:
    """Gamma regression with a log link, pulled toward "in proportion to the spread"."""
    powers = prior = np.array([1.0, 0.0])
    pull = _PULL / len(errors) * np.eye(len(prior))
    for _ in range(20):
        ratios = errors / np.exp(signs @ powers)
        ratios /= ratios.mean()
        curvature = (signs.T * np.maximum(ratios, 1)) @ signs + pull
        powers = powers + np.linalg.solve(
            curvature, signs.T @ (ratios - 1) - pull @ (powers - prior)
        )
    return powers
