"""The types of axis, and what a gap costs on each. NumPy and the compiled loops share these.

An axis is a number or a code. Both follow one formula: the gap is scaled, capped and squared.
Two codes that differ are at least 1 apart, so a cap of one step makes every mismatch cost alike.
"""

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints

_FLOAT64_SAFE = 1e150
ONE_HOT_LENGTH = math.sqrt(0.5)  # Two one-hot vectors of this length are one step apart.


class AxisType(enum.IntEnum):
    """Axes are sorted in this order."""

    NUMBER = 0
    CODE = 1


def axis_cost(value: Any, query: Any, weight: Any, inverse_scale: Any, cap: Any) -> Any:
    """One axis's part of D^2 in float64: the definition of distance, which judges every engine.

    Subtracting before scaling puts an identical row at exactly 0, and makes rows that lie
    equally far to either side of the query tie exactly.
    """
    gap = np.minimum(abs(value - query) * inverse_scale, cap)
    return gap * gap * weight


def nearest_in_range(value: Any, low: Any, high: Any) -> Any:
    """What a value is measured from, if the query is a range."""
    return np.minimum(np.maximum(value, low), high)


def number_cost(gap: Any, weight: Any) -> Any:
    """`axis_cost` on the float32 copies, in which numbers are already scaled."""
    return gap * weight * gap


def code_cost(gap: Any, weight: Any) -> Any:
    """`axis_cost` on the float32 copies, in which a code's scale is part of its weight."""
    return np.minimum(gap * gap, 1) * weight


@dataclass(eq=False, repr=False)
class Axes:
    types: Ints  # Of `AxisType`, in rising order
    inverse_scales: Floats

    def __len__(self) -> int:
        return len(self.types)

    def take(self, which: Ints) -> "Axes":
        return Axes(self.types[which], self.inverse_scales[which])

    @cached_property
    def is_number(self) -> Bools:
        return np.equal(self.types, AxisType.NUMBER)

    @cached_property
    def n_numbers(self) -> int:
        return int(self.is_number.sum())

    @cached_property
    def caps(self) -> Floats:
        """The largest scaled gap on each axis."""
        return np.where(self.is_number, _FLOAT64_SAFE, self.inverse_scales)

    @cached_property
    def step_costs(self) -> Floats:
        """What a gap of 1 costs in the float32 copies."""
        return np.where(self.is_number, 1.0, self.inverse_scales) ** 2

    def costs(
        self, rows: Floats, queries: Floats, weights: Floats, highs: Floats | None
    ) -> Iterator[Floats]:
        """Each axis's part of D^2 to `rows`, which are (n_queries, m, n_axes)."""
        for axis, (inverse, cap) in enumerate(zip(self.inverse_scales, self.caps, strict=True)):
            query, weight = queries[:, axis, None], weights[:, axis, None]
            if highs is not None:
                query = nearest_in_range(rows[..., axis], query, highs[:, axis, None])
            yield axis_cost(rows[..., axis], query, weight, inverse, cap)

    def gaps(self, rows: Floats, queries: Floats, highs: Floats | None) -> Floats:
        """Turn `rows`, in place, into their signed, scaled, unweighted gaps from the queries."""
        asked = queries[:, None]
        rows -= asked if highs is None else nearest_in_range(rows, asked, highs[:, None])
        return self.signed_gaps(rows)

    def signed_gaps(self, differences: Floats) -> Floats:
        """What `axis_cost` squares, in place. Codes have no order, so theirs are never negative."""
        codes = differences[..., self.n_numbers :]
        codes[:] = codes != 0
        differences *= self.inverse_scales
        return differences
