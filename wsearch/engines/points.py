"""The encoded table as engines see it, the queries that they take, and what they give back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints, places_by_label
from wsearch.engines.axis_costs import Axes
from wsearch.engines.rules import Keys, RankedKeys, Rules

FLOAT32_SAFE = 1e16  # Squares of coordinates up to here can be summed without overflow.
_BLOCK_CELLS = 1 << 16  # Temporaries of this size stay in the L2 cache.


class Batch(NamedTuple):
    """Encoded queries with their weights. Both arrays are C-contiguous."""

    queries: Floats  # (n_queries, n_axes)
    weights: Floats  # The same, or (1, n_axes) when all queries share them
    highs: Floats | None = None  # If there are ranges: their upper ends. `queries` has the lower.
    rules: Rules | None = None  # For points that have keys
    radius: float = math.inf  # Engines may leave out the rows beyond this.

    @property
    def size(self) -> int:
        return len(self.queries)

    @property
    def is_plain(self) -> bool:
        return self.highs is None and self.rules is None and self.radius == math.inf

    def take(self, which: Ints | slice) -> "Batch":
        weights = self.weights if len(self.weights) == 1 else self.weights[which]
        highs = None if self.highs is None else self.highs[which]
        return Batch(
            self.queries[which], weights, highs, self.rules and self.rules.take(which), self.radius
        )

    def project(self, axes: Ints) -> "Batch":
        if len(axes) == self.queries.shape[1]:
            return self
        highs = None if self.highs is None else self.highs.take(axes, axis=1)
        queries, weights = self.queries.take(axes, axis=1), self.weights.take(axes, axis=1)
        return Batch(queries, weights, highs, self.rules, self.radius)

    def by_weights(self) -> Iterator[tuple[Ints, "Batch"]]:
        """The places of the queries that share each weight vector, and those queries."""
        if (self.weights == self.weights[0]).all():
            yield np.arange(self.size), self._replace(weights=self.weights[:1])
            return
        whole_rows = self.weights.view(f"V{self.weights[0].nbytes}").ravel()
        for which in places_by_label(np.unique(whole_rows, return_inverse=True)[1]):
            yield which, self.take(which)._replace(weights=self.weights[which[:1]])


class _Arrays(NamedTuple):
    distances: Annotated[Floats, 2]  # (n_queries, k)
    positions: Annotated[Ints, 2]  # (n_queries, k)


class Neighbours(_Arrays):
    """Each query's nearest rows, ordered by distance and then by position.

    Slots that no row fills, as when too few pass the rules, hold inf and -1.
    """

    recall: float | None = None  # As measured, if an approximate engine was asked for

    @classmethod
    def allocate(cls, n_queries: int, k: int) -> "Neighbours":
        return cls(np.empty((n_queries, k)), np.empty((n_queries, k), np.int64))

    @classmethod
    def unfilled(cls, n_queries: int, k: int) -> "Neighbours":
        return cls(np.full((n_queries, k), np.inf), np.full((n_queries, k), -1))

    def with_recall(self, recall: float | None) -> "Neighbours":
        self.recall = lower_recall(self.recall, recall)
        return self

    def put(self, which: Ints | slice, found: "Neighbours") -> None:
        width = found.distances.shape[1]
        self.distances[which, :width], self.positions[which, :width] = found
        self.with_recall(found.recall)

    def reordered(self, order: Ints) -> "Neighbours":
        """With `order[i]` choosing among the neighbours of query i."""
        each = np.arange(len(order))[:, None]
        found = Neighbours(self.distances[each, order], self.positions[each, order])
        return found.with_recall(self.recall)


def lower_recall(first: float | None, second: float | None) -> float | None:
    return second if first is None else first if second is None else min(first, second)


@dataclass(eq=False, repr=False)
class Points:
    """Rows as coordinates in their own units."""

    values: Floats  # (n_rows, n_axes), C-contiguous and finite
    axes: Axes
    keys: Keys | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_axes(self) -> int:
        return len(self.axes)

    @cached_property
    def centre(self) -> Floats:
        """Where float32 copies put their origin: a median, which no outlier can drag away."""
        sample = self.values[:: len(self) // 256 + 1]
        return np.where(self.axes.is_number, np.sort(sample, axis=0)[len(sample) // 2], 0.0)

    @cached_property
    def ranked_keys(self) -> RankedKeys:
        return RankedKeys(self.keys or Keys.of(np.empty((len(self), 0), np.int64)))

    def with_keys(self, keys: Keys) -> "Points":
        return Points(self.values, self.axes, keys)

    def take(self, positions: Ints) -> "Points":
        return Points(
            self.values.take(positions, axis=0), self.axes, self.keys and self.keys.take(positions)
        )

    def project(self, axes: Ints) -> "Points":
        if len(axes) == self.n_axes:
            return self
        return Points(self.values.take(axes, axis=1), self.axes.take(axes), self.keys)

    def blocks(self) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // self.n_axes, 1024)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def to_float32(self, values: Floats) -> Floats32:
        """Centred, scaled and unweighted copies of `values`, axis by axis: (n_axes, n_rows)."""
        columns = np.subtract(values.T, self.centre[:, None], order="C")
        columns[: self.axes.n_numbers] *= self.axes.inverse_scales[: self.axes.n_numbers, None]
        return columns.clip(-FLOAT32_SAFE, FLOAT32_SAFE, out=columns).astype(np.float32)

    def costs(self, batch: Batch, positions: Ints) -> Iterator[Floats]:
        """Each axis's part of D^2 from every query to its `positions`, (n_queries, m) an axis."""
        rows = self.values.take(positions, axis=0)
        return self.axes.costs(rows, batch.queries, batch.weights, batch.highs)

    def gaps(self, queries: Floats, positions: Ints, highs: Floats | None = None) -> Floats:
        """Signed, scaled, unweighted gaps, (n_queries, m, n_axes): D^2 = gaps^2 @ weights."""
        return self.axes.gaps(self.values.take(positions, axis=0), queries, highs)
