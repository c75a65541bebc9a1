"""The types of axis, and what a gap costs on each. NumPy and the compiled loops share these.

An axis is a number or a code. Both follow one formula: the gap is scaled, capped and squared.
Two codes that differ are at least 1 apart, so a cap of one step makes every mismatch cost alike.

A set of tags takes several axes of a third type. Its gap is the root of the number of tags that
only one side has, and counts on its first axis. Only NumPy reads those: see `set_search.py`.
"""

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.packed_sets import Packing

_FLOAT64_SAFE = 1e150
ONE_HOT_LENGTH = math.sqrt(0.5)  # Two one-hot vectors of this length are one step apart.


class AxisType(enum.IntEnum):
    """Axes are sorted in this order."""

    NUMBER = 0
    SET = 1
    CODE = 2


class SetAxes(NamedTuple):
    first: int
    packing: Packing

    @property
    def axes(self) -> slice:
        return slice(self.first, self.first + self.packing.width)

    def gaps(self, rows: Floats, queries: Floats) -> Floats:
        """Unscaled, for rows and queries that have all the axes."""
        return np.sqrt(self.packing.differences(rows[..., self.axes], queries[:, self.axes]))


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
    sets: tuple[SetAxes, ...] = ()

    def __len__(self) -> int:
        return len(self.types)

    def take(self, which: Ints) -> Axes:
        """`which` are in rising order. A set is kept with its first axis."""
        kept = (own for own in self.sets if own.first in which)
        sets = tuple(own._replace(first=int(which.searchsorted(own.first))) for own in kept)
        return Axes(self.types[which], self.inverse_scales[which], sets)

    def without_sets(self) -> tuple[Ints, Axes]:
        """The other axes and the first of each set, as a number: their places, and themselves."""
        is_set = self.types == AxisType.SET
        places = np.union1d(np.flatnonzero(~is_set), [own.first for own in self.sets])
        types = np.where(is_set, AxisType.NUMBER, self.types)
        return places, Axes(types[places], self.inverse_scales[places])

    def after_number(self) -> Axes:
        """With one more axis in front, of unscaled numbers."""
        sets = tuple(own._replace(first=own.first + 1) for own in self.sets)
        return Axes(np.r_[AxisType.NUMBER, self.types], np.r_[1.0, self.inverse_scales], sets)

    @cached_property
    def is_number(self) -> Bools:
        return np.equal(self.types, AxisType.NUMBER)

    @cached_property
    def n_numbers(self) -> int:
        return int(self.is_number.sum())

    @cached_property
    def caps(self) -> Floats:
        """The largest scaled gap on each axis."""
        return np.where(self.types == AxisType.CODE, self.inverse_scales, _FLOAT64_SAFE)

    @cached_property
    def step_costs(self) -> Floats:
        """What a gap of 1 costs in the float32 copies."""
        return np.where(self.is_number, 1.0, self.inverse_scales) ** 2

    def costs(
        self, rows: Floats, queries: Floats, weights: Floats, highs: Floats | None
    ) -> Iterator[Floats]:
        """Each axis's part of D^2 to `rows`, which are (n_queries, m, n_axes)."""
        set_gaps = {own.first: own.gaps(rows, queries) for own in self.sets}
        is_set = (self.types == AxisType.SET).tolist()
        for axis, (inverse, cap) in enumerate(zip(self.inverse_scales, self.caps, strict=True)):
            query, weight = queries[:, axis, None], weights[:, axis, None]
            if axis in set_gaps:
                yield axis_cost(0.0, set_gaps[axis], weight, inverse, cap)
                nothing = np.zeros_like(set_gaps[axis])
            elif is_set[axis]:
                yield nothing
            else:
                if highs is not None:
                    query = nearest_in_range(rows[..., axis], query, highs[:, axis, None])
                yield axis_cost(rows[..., axis], query, weight, inverse, cap)

    def gaps(self, rows: Floats, queries: Floats, highs: Floats | None) -> Floats:
        """Turn `rows`, in place, into their signed, scaled, unweighted gaps from the queries."""
        asked, set_gaps = queries[:, None], [own.gaps(rows, queries) for own in self.sets]
        rows -= asked if highs is None else nearest_in_range(rows, asked, highs[:, None])
        codes = rows[..., self.n_numbers :]
        codes[:] = codes != 0  # Codes and sets have no order, so their gaps are never negative.
        for own, gaps in zip(self.sets, set_gaps, strict=True):
            rows[..., own.axes], rows[..., own.first] = 0, gaps
        rows *= self.inverse_scales
        return rows
