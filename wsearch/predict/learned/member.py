"""One member of the learned model: a smooth surface, a distance, and a vote.

The distance is a plain weighted one, on each number's line, each feature's curve, and last the
surface's height. A neighbour's target is moved by the difference in height between the query and
itself, and counts in proportion to exp(-D^2).
"""

from dataclasses import dataclass

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.predict.learned.terms import Design

NEIGHBOURS = 64  # 48 and 100 score the same.


def sigmoid(logits: Floats) -> Floats:
    odds: Floats = np.exp(np.clip(logits, -30, 30))
    return odds / (1 + odds)


@dataclass(eq=False)
class Surface:
    """A constant, a curve for each feature, and a term for each of a few pairs of features."""

    coefficients: Floats  # For the columns of a design's `basis`
    pairs: list[list[int]]
    pair_coefficients: list[Floats]

    def parts(self, design: Design) -> tuple[Floats, Floats]:
        """Each term's own curve, and that plus half of each of its pairs: (n_rows, n_terms)."""
        curves = np.add.reduceat(design.basis * self.coefficients, design.starts, axis=1)
        shares = curves.copy()
        for (a, b), coefficients in zip(self.pairs, self.pair_coefficients, strict=True):
            first, second = design.for_pairs[a], design.for_pairs[b]
            half = np.vecdot(first @ coefficients.reshape(first.shape[1], -1), second) / 2
            shares[:, a] += half
            shares[:, b] += half
        return curves, shares

    def axes(self, design: Design) -> Floats:
        curves, shares = self.parts(design)
        return np.column_stack([design.lines, curves, self.coefficients[0] + shares.sum(axis=1)])


@dataclass(eq=False)
class Member:
    scale: str  # What the surface was fitted to: the "plain" target, its "log", or a "logit"
    label: str | None  # For a logit: this label against the rest
    surface: Surface
    weights: Floats  # For each axis of the distance
    trust: float  # How far a difference in height moves a target, on its scale
    prior: float = 0.0  # For a logit: the mass that holds it to the surface
    gain: float = 0.0  # ...and how much of the neighbours' correction it takes

    def votes(self, targets: Floats, heights: Floats) -> Floats:
        """Two numbers for each row that can be summed over neighbours. A label's target is 0 or 1.

        For a number they are the target moved to height 0, and its square. NaN casts no vote.
        """
        if self.scale == "logit":
            expected = sigmoid(self.trust * heights)
            votes = np.column_stack([targets - expected, expected * (1 - expected)])
            return np.where(np.isnan(targets)[:, None], 0.0, votes)
        levelled = self.moved(targets, -heights)
        return np.column_stack([levelled, np.square(levelled)])

    def moved(self, targets: Floats, rises: Floats) -> Floats:
        if self.scale == "log":
            return targets * np.exp(self.trust * rises)
        return targets + self.trust * rises

    def probabilities(self, sums: Floats, heights: Floats) -> Floats:
        """One Newton step from the surface, on the neighbours' summed votes."""
        return sigmoid(self.trust * heights + self.gain * sums[:, 0] / (sums[:, 1] + self.prior))

    def adjustments(self, targets: Floats, rises: Floats) -> Floats:
        """What `moved` adds to each target, split by term. `rises` is (n_rows, n_terms)."""
        moves = self.trust * rises
        if self.scale == "log":  # A factor, shared out in proportion, so that the sum is exact
            total = moves.sum(axis=1)
            growth = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
            moves *= (targets * growth)[:, None]
        return moves
