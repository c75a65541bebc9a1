"""A vector feature as the table holds it, which takes half the memory of float64 axes or less."""

from typing import Annotated, NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints


class Vectors(NamedTuple):
    """Point i has float64(numbers[r, j]) / divisors[r] on axis first_axis + j, where r = rows[i].

    So nothing is rounded, and a subset of the points shares `numbers` with the whole.
    """

    first_axis: int
    numbers: Annotated[Floats32, 2]  # (m, width), C-contiguous and finite. m is at least 1.
    rows: Ints  # (n_points,), with -1 for a blank
    divisors: Floats  # (m,): each vector's length for cosine, and otherwise 1. Never 0.
    blank: Floats  # (width,): the coordinates of a blank

    @property
    def width(self) -> int:
        return len(self.blank)

    @property
    def axes(self) -> slice:
        return slice(self.first_axis, self.first_axis + self.width)

    def take(self, positions: Ints | slice) -> Vectors:
        return self._replace(rows=self.rows[positions])

    def coordinates(self, positions: Ints | slice, out: Floats | None = None) -> Floats:
        """Of these points, along a new last dimension."""
        rows = self.rows[positions]
        out = np.empty((*rows.shape, self.width)) if out is None else out
        out[:] = self.numbers.take(rows, axis=0)
        if ((divisors := self.divisors[rows]) != 1).any():
            out /= divisors[..., None]
        out[rows < 0] = self.blank
        return out
