"""The encoded table as engines see it, and the float64 distance that judges them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Floats32, Ints, places_by_label

FLOAT32_SAFE = 1e16  # Squares of coordinates up to here can be summed without overflow.
_FLOAT64_SAFE = 1e150
_BLOCK_CELLS = 1 << 16  # Temporaries of this size stay in the L2 cache.


def axis_cost(value: Any, query: Any, weight: Any, inverse_scale: Any, cap: Any) -> Any:
    """One axis's part of D^2, for NumPy arrays and for compiled scalars alike.

    Subtracting before scaling puts an identical row at exactly 0, and makes rows that lie
    equally far to either side of the query tie exactly.
    """
    gap = np.minimum(abs(value - query) * inverse_scale, cap)
    return gap * gap * weight


class Batch(NamedTuple):
    """Encoded queries with their weights. Both arrays are C-contiguous."""

    queries: Floats  # (n_queries, n_axes)
    weights: Floats  # (n_queries, n_axes), or (1, n_axes) when all queries share them

    @property
    def size(self) -> int:
        return len(self.queries)

    def take(self, which: Ints | slice) -> "Batch":
        shared = len(self.weights) == 1
        return Batch(self.queries[which], self.weights if shared else self.weights[which])

    def project(self, axes: Ints) -> "Batch":
        if len(axes) == self.queries.shape[1]:
            return self
        return Batch(self.queries.take(axes, axis=1), self.weights.take(axes, axis=1))

    def by_weights(self) -> Iterator[tuple[Ints, "Batch"]]:
        """The places of the queries that share each weight vector, and those queries."""
        if (self.weights == self.weights[0]).all():
            yield np.arange(self.size), Batch(self.queries, self.weights[:1])
            return
        whole_rows = self.weights.view(f"V{self.weights[0].nbytes}").ravel()
        for which in places_by_label(np.unique(whole_rows, return_inverse=True)[1]):
            yield which, Batch(self.queries[which], self.weights[which[:1]])


class Neighbours(NamedTuple):
    """Each query's nearest rows, ordered by distance and then by position."""

    distances: Floats  # (n_queries, k)
    positions: Ints  # (n_queries, k)

    @classmethod
    def allocate(cls, n_queries: int, k: int) -> "Neighbours":
        return cls(np.empty((n_queries, k)), np.empty((n_queries, k), np.int64))

    def put(self, which: Ints | slice, found: "Neighbours") -> None:
        width = found.distances.shape[1]
        self.distances[which, :width], self.positions[which, :width] = found


@dataclass(frozen=True)
class Points:
    """Rows as coordinates in their own units. An axis is a number or a code:

    values  | number axes: gap = (x - q) / scale | code axes: gap = (x != q) / scale |
            0                                n_numbers                            n_axes
    """

    values: Floats  # (n_rows, n_axes), C-contiguous and finite
    inverse_scales: Floats  # (n_axes,)
    n_numbers: int

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_axes(self) -> int:
        return len(self.inverse_scales)

    @cached_property
    def is_number(self) -> Bools:
        return np.arange(self.n_axes) < self.n_numbers

    @cached_property
    def caps(self) -> Floats:
        """The largest scaled gap on each axis. Codes differ by 1 or more, so they all reach it."""
        return np.where(self.is_number, _FLOAT64_SAFE, self.inverse_scales)

    @cached_property
    def step_costs(self) -> Floats:
        """What a gap of 1 costs in the float32 copies, where numbers are scaled and codes not."""
        return np.where(self.is_number, 1.0, self.inverse_scales) ** 2

    @cached_property
    def centre(self) -> Floats:
        """Where float32 copies put their origin: a median, which no outlier can drag away."""
        sample = self.values[:: len(self) // 256 + 1]
        return np.where(self.is_number, np.sort(sample, axis=0)[len(sample) // 2], 0.0)

    def take(self, positions: Ints) -> "Points":
        return Points(self.values.take(positions, axis=0), self.inverse_scales, self.n_numbers)

    def project(self, axes: Ints) -> "Points":
        if len(axes) == self.n_axes:
            return self
        n_numbers = int(self.is_number[axes].sum())
        return Points(self.values.take(axes, axis=1), self.inverse_scales[axes], n_numbers)

    def blocks(self) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // self.n_axes, 1024)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def to_float32(self, values: Floats) -> Floats32:
        """Centred, scaled and unweighted copies of `values`, axis by axis: (n_axes, n_rows)."""
        columns = np.subtract(values.T, self.centre[:, None], order="C")
        columns[: self.n_numbers] *= self.inverse_scales[: self.n_numbers, None]
        return columns.clip(-FLOAT32_SAFE, FLOAT32_SAFE, out=columns).astype(np.float32)

    def costs(self, batch: Batch, positions: Ints) -> Iterator[Floats]:
        """Each axis's part of D^2 from every query to its `positions`, (n_queries, m) an axis."""
        rows = self.values.take(positions, axis=0)
        for axis, (inverse, cap) in enumerate(zip(self.inverse_scales, self.caps, strict=True)):
            query, weight = batch.queries[:, axis, None], batch.weights[:, axis, None]
            yield axis_cost(rows[..., axis], query, weight, inverse, cap)

    def gaps(self, queries: Floats, positions: Ints) -> Floats:
        """Signed, scaled, unweighted gaps, (n_queries, m, n_axes): D^2 = gaps^2 @ weights."""
        gaps = self.values.take(positions, axis=0)
        gaps -= queries[:, None]
        gaps[..., self.n_numbers :] = gaps[..., self.n_numbers :] != 0
        gaps *= self.inverse_scales
        return gaps
