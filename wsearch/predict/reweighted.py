"""Predictions under new weights, on the calibration of similar ones.

Calibrating takes far longer than predicting, and what it chooses changes in steps. So all weights
in one cell of a coarse grid share the calibration of its centre. The index's own weights are the
centre of the first cell, and a small change to them makes only a small change to a prediction.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.predict.local_fit import Fit
from wsearch.predict.model import Answer, Model, bounds_around
from wsearch.predict.settings import Settings

# A weight is within a factor of 3 of the centre's. `scripts/benchmark coverage` shows the cost.
_STEP = 9.0


def grid_centre(weights: Floats, own: Floats) -> Floats:
    """The centre of the cell that holds these weights. It uses just the features that they use."""
    used = weights > 0
    centre = np.where(own > 0, own, own.mean()) * used
    steps = (np.log(weights[used]) - np.log(centre[used])) / math.log(_STEP)
    # Only the proportions matter. The inner rounding keeps the order of the sums out of a tie.
    centre[used] *= _STEP ** (steps - np.median(steps)).round(9).round()
    return centre


class Reweighted(Model):
    """The voters of `centre` under other weights."""

    def __init__(self, centre: Model, weights: Floats) -> None:
        calibration = centre.calibration.under(weights)
        super().__init__(centre.voters, Settings(), calibration)
        self._centre = centre

    @cached_property
    def _stretch(self) -> float:
        """How many times as far a row's neighbours lie as under the centre's weights."""
        own, theirs = self.probed_radii, self._centre.probed_radii
        if (apart := (own > 0) & (theirs > 0)).any():
            return float(np.exp(np.log(own[apart] / theirs[apart]).mean()))
        return math.sqrt(self.weights.sum() / self._centre.weights.sum())

    @cached_property
    def settings(self) -> Settings:
        chosen = self._centre.settings
        return replace(
            chosen,
            bandwidth=chosen.bandwidth and chosen.bandwidth * self._stretch,
            ridge=chosen.ridge and chosen.ridge * self._stretch**2,
        )

    def usual_gap(self, share: float) -> float:
        return self._centre.usual_gap(share) * self._stretch

    def bounds(
        self, batch: Batch, answer: Answer, blank: Bools, level: float, options: EngineOptions
    ) -> Floats:
        """The centre's, scaled so that the same few rows fill them as fully under these weights."""
        intervals, theirs, factor = self._centre.intervals, self._centre.probed_trials, 1.0
        if intervals and len(theirs.targets) and (usual := intervals.strain(theirs, level)):
            own = self.probed_trials._replace(fit=self._unstretched(self.probed_trials.fit))
            factor = intervals.strain(own, level) / usual or 1.0
        fit = self._unstretched(answer.fit)
        return bounds_around(fit, intervals, blank, level, factor * self.settings.optimism)

    def _unstretched(self, fit: Fit) -> Fit:
        return fit._replace(radius=fit.radius / self._stretch, nearest=fit.nearest / self._stretch)
