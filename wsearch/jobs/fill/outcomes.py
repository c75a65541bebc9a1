"""A feature as something to predict: coordinates to average, or levels or sets to vote for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.common.packed_sets import Packing

_LEVELS_RELATED = 12  # The commonest levels, which stand for all in `as_numbers`
_AXES_RELATED = 12
_FEWEST_FENCED = 4  # Votes
_FENCE = 3  # In ranges of all the votes but the two most extreme


@dataclass(eq=False, repr=False)
class Coordinates:
    """A prediction is a point, and its loss is the squared gap."""

    known: Floats  # (n_donors, n_axes)

    def vote(self, donors: Ints, influence: Floats) -> Floats:
        votes = self.known[donors]
        if votes.shape[1] >= _FEWEST_FENCED and votes.shape[2] == 1:
            # One mistyped cell must not spread to the rows around it.
            low, high = np.split(np.sort(votes, axis=1)[:, [1, -2]], 2, axis=1)
            votes = votes.clip(low - _FENCE * (high - low), high + _FENCE * (high - low))
        point: Floats = np.einsum("ij,ijk->ik", influence, votes)
        return point.clip(self.known.min(axis=0), self.known.max(axis=0))

    def typical(self) -> Floats:
        mean: Floats = self.known.mean(axis=0, keepdims=True)
        return mean

    def losses(self, predicted: Floats, donors: Ints) -> Floats:
        losses: Floats = np.square(predicted - self.known[donors]).sum(axis=-1)
        return losses

    def as_numbers(self, donors: Ints) -> Floats:
        return self.known[donors, :_AXES_RELATED]


@dataclass(eq=False, repr=False)
class Levels:
    """A prediction is a code, and its loss is 1 if it is wrong."""

    known: Floats  # (n_donors, 1)

    def vote(self, donors: Ints, influence: Floats) -> Floats:
        codes = self.known[donors, 0]
        support = np.einsum("ijk,ik->ij", codes[:, :, None] == codes[:, None, :], influence)
        return np.take_along_axis(codes, support.argmax(axis=1)[:, None], axis=1)

    def typical(self) -> Floats:
        return np.array([[pd.Series(self.known[:, 0]).mode()[0]]])

    def losses(self, predicted: Floats, donors: Ints) -> Floats:
        losses: Floats = (predicted != self.known[donors]).sum(axis=-1, dtype=np.float64)
        return losses

    def as_numbers(self, donors: Ints) -> Floats:
        levels, counts = np.unique(self.known[donors], return_counts=True)
        common = levels[np.argsort(-counts, kind="stable")[:_LEVELS_RELATED]]
        return np.asarray(self.known[donors] == common, np.float64)


@dataclass(eq=False, repr=False)
class Sets:
    """A prediction is one donor's packed tags, and its loss is how many tags are wrong."""

    known: Floats  # (n_donors, width)
    packing: Packing

    def vote(self, donors: Ints, influence: Floats) -> Floats:
        """The set that differs least from the others, which is the nearest to their mean."""
        votes = self.known[donors]
        losses = [self.packing.differences(votes, each) for each in votes.swapaxes(0, 1)]
        best: Ints = np.vecdot(losses, influence).argmin(axis=0)
        return votes[np.arange(len(votes)), best]

    def typical(self) -> Floats:
        from_mean = self.packing.differences(self.known[None], np.array([self.packing.blank]))
        return self.known[[int(from_mean.argmin())]]

    def losses(self, predicted: Floats, donors: Ints) -> Floats:
        predicted = predicted.reshape(-1, self.packing.width)
        rows = self.known[donors.reshape(len(predicted), -1)]
        return self.packing.differences(rows, predicted).reshape(donors.shape)

    def as_numbers(self, donors: Ints) -> Floats:
        return self.packing.expanded(self.known[donors], _LEVELS_RELATED)


Outcome = Coordinates | Levels | Sets
