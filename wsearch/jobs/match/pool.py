"""The controls that each case may have, nearest first.

Identical cases are searched once, as a *type*. Cases and controls are numbered in order of id,
so the engines' order for ties is the order of ids.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.searcher import View

_SLOTS_AT_ONCE = 1 << 20


class Edges(NamedTuple):
    """Pairs of a type of case and a control."""

    types: Ints
    controls: Ints
    distances: Floats

    @classmethod
    def joined(cls, parts: Sequence[Edges]) -> Edges:
        none = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    @classmethod
    def among(cls, types: Ints, found: Neighbours, kept: Bools) -> Edges:
        return cls(np.repeat(types, kept.sum(axis=1)), found.positions[kept], found.distances[kept])

    def take(self, which: Ints | Bools) -> Edges:
        return Edges(self.types[which], self.controls[which], self.distances[which])

    def by_type(self) -> Edges:
        """Each type's edges keep their order."""
        return self.take(np.argsort(self.types, kind="stable"))


class Pool:
    def __init__(
        self,
        cases: Batch,
        controls: Points,
        engine: EngineOptions,
        numbers: Ints | None = None,
    ) -> None:
        """`cases` has one query for each type. `numbers` are the controls', if they are a part."""
        self.cases, self.controls, self._engine = cases, controls, engine
        self.radius = cases.radius
        self.numbers = np.arange(len(controls)) if numbers is None else numbers
        self._view: View | None = None

    def __len__(self) -> int:
        return len(self.controls)

    def among(self, some: Ints) -> Pool:
        return Pool(self.cases, self.controls.take(some), self._engine, some)

    def nearest(self, types: Ints, k: int) -> Neighbours:
        """At most k controls for each type, by their places here. Empty slots hold inf and -1."""
        if self._view is None:
            usual = self.cases.weights.max(axis=0).clip(min=1e-300)
            self._view = View(self.controls, usual > 0, usual)
        found = self._view.search(self.cases.take(types), min(k, len(self)), self._engine)
        beyond = found.distances > self.radius
        found.distances[beyond], found.positions[beyond] = np.inf, -1
        return found

    def in_blocks(self, types: Ints, widths: Ints) -> Iterator[tuple[Ints, Neighbours]]:
        """Some places in `types` at a time, each with at least its `widths` of nearest controls."""
        widths = widths.clip(max=len(self))
        classes = np.frexp(widths)[1]
        for each in np.unique(classes):
            places = np.flatnonzero(classes == each)
            k = int(widths[places].max())
            for start in range(0, len(places), step := _SLOTS_AT_ONCE // k + 1):
                some = places[start : start + step]
                yield some, self.nearest(types[some], k)

    def lists(self, types: Ints, widths: Ints) -> tuple[Edges, Floats]:
        """Each type's nearest controls, and its *reach*: the least distance to any other."""
        parts, reach = [], np.empty(len(types))
        for some, found in self.in_blocks(types, widths):
            k = found.positions.shape[1]
            kept = (found.positions >= 0) & (np.arange(k) < widths[some, None])
            parts.append(Edges.among(types[some], found, kept))
            last = found.distances[np.arange(len(some)), widths[some].clip(max=k) - 1]
            reach[some] = np.where(widths[some] >= len(self), np.inf, last)
        return Edges.joined(parts).by_type(), reach

    def distances(self, types: Ints, controls: Ints) -> Floats:
        """From each type to a row of controls, exactly as `nearest` measures them."""
        return np.sqrt(sum(self.controls.costs(self.cases.take(types), controls)))

    def lifted(self, some: Ints, heights: Floats, types: Ints, weights: Floats) -> Pool:
        """Those types and controls, with `weights[type] * heights[control] ** 2` added to D^2."""
        cases, controls = self.cases.take(types), self.controls.take(some)
        own = np.broadcast_to(cases.weights, cases.queries.shape)
        return Pool(
            Batch(
                np.c_[np.zeros(len(types)), cases.queries], np.c_[weights, own], rules=cases.rules
            ),
            Points(np.c_[heights, controls.values], controls.axes.after_number(), controls.keys),
            self._engine,
            some,
        )
