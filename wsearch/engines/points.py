"""The encoded table as engines see it, the queries that they take, and what they give back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints, places_by_label
from wsearch.common.vectors import Vectors as Vectors
from wsearch.engines.axis_costs import Axes
from wsearch.engines.rules import Keys, RankedKeys, Rules

FLOAT32_SAFE = 1e16  # Squares of coordinates up to here can be summed without overflow.
_FLOAT32_END = np.float32(FLOAT32_SAFE)
_INT64 = np.dtype(np.int64)
_WIDE = 12  # Axes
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

    def take(self, which: Ints | slice) -> Batch:
        weights = self.weights if len(self.weights) == 1 else self.weights[which]
        highs = None if self.highs is None else self.highs[which]
        return Batch(
            self.queries[which], weights, highs, self.rules and self.rules.take(which), self.radius
        )

    def project(self, axes: Ints) -> Batch:
        if len(axes) == self.queries.shape[1]:
            return self
        highs = None if self.highs is None else self.highs.take(axes, axis=1)
        queries, weights = self.queries.take(axes, axis=1), self.weights.take(axes, axis=1)
        return Batch(queries, weights, highs, self.rules, self.radius)

    def by_weights(self) -> Iterator[tuple[Ints, Batch]]:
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
    def allocate(cls, n_queries: int, k: int) -> Neighbours:
        shape = n_queries, k
        return tuple.__new__(cls, (np.empty(shape), np.empty(shape, _INT64)))

    @classmethod
    def unfilled(cls, n_queries: int, k: int) -> Neighbours:
        return cls(np.full((n_queries, k), np.inf), np.full((n_queries, k), -1))

    def with_recall(self, recall: float | None) -> Neighbours:
        self.recall = lower_recall(self.recall, recall)
        return self

    def put(self, which: Ints | slice, found: Neighbours) -> None:
        width = found.distances.shape[1]
        self.distances[which, :width], self.positions[which, :width] = found
        self.with_recall(found.recall)

    def reordered(self, order: Ints) -> Neighbours:
        """With `order[i]` choosing among the neighbours of query i."""
        each = np.arange(len(order))[:, None]
        found = Neighbours(self.distances[each, order], self.positions[each, order])
        return found.with_recall(self.recall)


def lower_recall(first: float | None, second: float | None) -> float | None:
    return second if first is None else first if second is None else min(first, second)


@dataclass(eq=False, repr=False)
class Points:
    """Rows as coordinates in their own units, all finite.

    One vector feature may be held apart, in float32. `rows` puts its axes back in their place.
    """

    narrow: Floats  # The other axes, in order: (n_rows, n_axes less the vectors'), C-contiguous
    axes: Axes
    keys: Keys | None = None
    vectors: Vectors | None = None

    def __len__(self) -> int:
        return len(self.narrow)

    @property
    def n_axes(self) -> int:
        return len(self.axes)

    @property
    def n_cells(self) -> int:
        return len(self) * self.n_axes

    def rows(self, which: Ints | slice) -> Floats:
        """These rows on all axes, along a new last dimension. A slice may give a view."""
        narrow = self.narrow[which] if isinstance(which, slice) else self.narrow.take(which, axis=0)
        if self.vectors is None:
            return narrow
        rows, own = np.empty((*narrow.shape[:-1], self.n_axes)), self.vectors.axes
        rows[..., : own.start], rows[..., own.stop :] = np.split(narrow, [own.start], axis=-1)
        self.vectors.coordinates(which, out=rows[..., own])
        return rows

    @cached_property
    def values(self) -> Floats:
        """All rows on all axes. With `vectors`, this is a large copy that is then kept."""
        if self.vectors is None:
            return self.narrow
        values = np.empty((len(self), self.n_axes))
        for block in self.blocks():
            values[block] = self.rows(block)
        return values

    @cached_property
    def centre(self) -> Floats:
        """Where float32 copies put their origin: a median, which no outlier can drag away."""
        sample = self.rows(slice(None, None, len(self) // 256 + 1))
        return np.where(self.axes.is_number, np.sort(sample, axis=0)[len(sample) // 2], 0.0)

    @cached_property
    def ranked_keys(self) -> RankedKeys:
        return RankedKeys(self.keys or Keys.of(np.empty((len(self), 0), np.int64)))

    def with_keys(self, keys: Keys) -> Points:
        return replace(self, keys=keys)

    def take(self, positions: Ints) -> Points:
        return replace(
            self,
            narrow=self.narrow.take(positions, axis=0),
            keys=self.keys and self.keys.take(positions),
            vectors=self.vectors and self.vectors.take(positions),
        )

    def project(self, axes: Ints) -> Points:
        """Along these axes, which are in rising order."""
        if len(axes) == self.n_axes:
            return self
        held, kept, vectors = self.narrow, axes, self.vectors
        if vectors:
            start, stop = axes.searchsorted([vectors.axes.start, vectors.axes.stop]).tolist()
            if 0 < stop - start < vectors.width:
                held, vectors = self.values, None
            else:
                kept = np.append(axes[:start], axes[stop:] - vectors.width)
                vectors = vectors._replace(first_axis=start) if stop > start else None
        narrow = held.take(kept, axis=1)
        return replace(self, narrow=narrow, axes=self.axes.take(axes), vectors=vectors)

    def blocks(self) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // self.n_axes, 128)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def to_float32(self, values: Floats) -> Floats32:
        """Centred, scaled and unweighted copies of `values`, axis by axis: (n_axes, n_rows).

        NumPy is slow on short inner loops, so wide rows stay rows in memory.
        """
        order: Literal["C", "F"] = "C" if self.n_axes < _WIDE else "F"
        columns = np.subtract(values.T, self.centre[:, None], order=order)
        columns *= np.where(self.axes.is_number, self.axes.inverse_scales, 1.0)[:, None]
        with np.errstate(over="ignore"):
            copies = columns.astype(np.float32)
        return copies.clip(-_FLOAT32_END, _FLOAT32_END, out=copies)

    def costs(self, batch: Batch, positions: Ints) -> Iterator[Floats]:
        """Each axis's part of D^2 from every query to its `positions`, (n_queries, m) an axis."""
        return self.axes.costs(self.rows(positions), batch.queries, batch.weights, batch.highs)

    def gaps(self, queries: Floats, positions: Ints, highs: Floats | None = None) -> Floats:
        """Signed, scaled, unweighted gaps, (n_queries, m, n_axes): D^2 = gaps^2 @ weights."""
        return self.axes.gaps(self.rows(positions), queries, highs)
