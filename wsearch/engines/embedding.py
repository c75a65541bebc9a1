"""Vectors whose plain L2 distance is the weighted distance: what FAISS searches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Floats, Floats32
from wsearch.engines.axis_costs import ONE_HOT_LENGTH
from wsearch.engines.points import FLOAT32_SAFE, Points


@dataclass(frozen=True)
class Embedding:
    """A number axis is centred, scaled and multiplied by sqrt(w). A code axis is one-hot.

    Only the codes in `levels` get an axis of their own; all others share one more. That is
    exact as long as each query's code is listed, however many codes the rows have.
    """

    points: Points
    weights: Floats
    centre: Floats
    levels: list[Floats]  # Sorted, for each code axis

    @cached_property
    def width(self) -> int:
        return self.points.axes.n_numbers + sum(len(codes) + 1 for codes in self.levels)

    def apply(self, values: Floats) -> Floats:
        """The vectors of `values`, (n_rows, width)."""
        at = self.points.axes.n_numbers
        stretch = np.sqrt(self.weights) * self.points.axes.inverse_scales
        # NumPy is slow on short inner loops, so few axes go one after another, and many by row.
        columns = np.zeros((self.width, len(values)), order="C" if at < 12 else "F")
        np.subtract(values.T[:at], self.centre[:at, None], out=columns[:at])
        columns[:at] *= stretch[:at, None]
        for axis, codes in enumerate(self.levels, start=at):
            place = np.searchsorted(codes, values[:, axis])
            place[codes.take(place, mode="clip") != values[:, axis]] = len(codes)
            columns[at + place, np.arange(len(values))] = stretch[axis] * ONE_HOT_LENGTH
            at += len(codes) + 1
        return columns.T

    def float32(self, values: Floats) -> Floats32:
        vectors = self.apply(values)
        return vectors.clip(-FLOAT32_SAFE, FLOAT32_SAFE, out=vectors).astype(np.float32, order="C")

    def rows(self) -> Floats32:
        """The vectors of all the points."""
        vectors = np.empty((len(self.points), self.width), np.float32)
        for block in self.points.blocks():
            vectors[block] = self.float32(self.points.rows(block))
        return vectors


def for_search(points: Points, weights: Floats, levels: list[Floats]) -> Embedding:
    """An embedding whose heaviest axis has weight 1, as the error bound in `ranking` expects."""
    heaviest = (weights * points.axes.step_costs).max()
    return Embedding(points, weights / max(heaviest, 1e-300), points.centre, levels)
