"""Targets as vectors that can be summed, so that twins and shards vote in one piece."""

import math
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats


class Outcomes(NamedTuple):
    """A number, z-scored, is (y, y^2). A label is one-hot."""

    n_labels: int = 0  # 0 for a number
    low: float = 0.0  # The range of a number
    high: float = 1.0
    tame: float = math.inf  # A number of greater size is wild.

    @property
    def width(self) -> int:
        return self.n_labels or 2

    @property
    def predicted(self) -> slice:
        """The part of the vector that is predicted. y^2 is there only for the spread."""
        return slice(self.n_labels or 1)

    def vectors(self, targets: Floats) -> Floats:
        if self.n_labels:
            return np.equal(targets[..., None], np.arange(self.n_labels)).astype(np.float64)
        return np.moveaxis(np.stack([targets, targets * targets]), 0, -1)  # Each part contiguous

    def losses(self, predicted: Floats, targets: Floats) -> Floats:
        """Squared error for a number, log loss for a label."""
        if not self.n_labels:
            return np.square(predicted[:, 0] - targets)
        right = predicted[np.arange(len(targets)), targets.astype(np.int64)]
        return -np.log(np.clip(right, 1e-15, 1))
