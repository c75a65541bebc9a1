"""The one place that chooses an engine, and builds it when it is first needed.

Building is rent-or-buy: a slower engine that is ready serves until the time spent on it would
have paid for a faster one. So one query never waits for Numba, and a loop soon gets the tree.
"""

import logging
import math
import sys
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines import timing
from wsearch.engines.flat import Flat
from wsearch.engines.ivf import FEWEST_ROWS, Ivf
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points

if TYPE_CHECKING:
    from wsearch.engines.compiled.tree import Tree

logger = logging.getLogger(__name__)

SMALL_BATCH = 64  # Below this, planning with care costs more than it saves.
_PATIENCE = 4  # Small jobs must lose this many Numba starts, as the first start also compiles.
_ALWAYS_PRUNES = 8  # Axes. A wider tree prunes only if the columns are correlated.
_SIMILAR_WEIGHTS = 8  # A tree suits weights whose ratios to its own span less than this.


class Engine(Protocol):
    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        """The exact k nearest points to each query. k is at most the number of points."""


def _start_seconds() -> float:
    return 0.0 if "wsearch.engines.compiled.jit" in sys.modules else timing.NUMBA_START


def repays_numba(seconds: float) -> bool:
    """Whether a job that takes NumPy this long is better done by a compiled loop."""
    return seconds > _start_seconds() + timing.FLAT_CALL


class Planner:
    _rent_without_numba: ClassVar[float] = 0.0  # By the whole process, which imports it only once

    def __init__(self, points: Points, usual_weights: Floats) -> None:
        self.points = points
        self._usual_weights = usual_weights
        self._flat = Flat(points)
        self._trees: list[Tree] = []
        self._ivf: Ivf | None = None
        self._rent = 0.0
        self._small_batch_choice: tuple[str, str] | None = None

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if options.engine == "ivf":
            return self._approximate(batch, k, options)
        name, reason = options.engine, "asked for"
        if name == "auto":
            name, reason = self._choose(batch, k)
        logger.info("Engine: %s (%s).", name, reason)
        engine: Engine = (
            self._tree(batch, k) if name == "tree" else self._scan if name == "scan" else self._flat
        )
        return engine.search(batch, k, options.threads)

    def _choose(self, batch: Batch, k: int) -> tuple[str, str]:
        if batch.size < SMALL_BATCH and self._small_batch_choice:
            return self._small_batch_choice
        points = self.points
        flat = batch.size * timing.flat_query_seconds(points, k) + timing.FLAT_CALL
        if not self._flat.is_ready_for(batch):
            flat += len(batch.weights) * timing.flat_build_seconds(points)
        scan = batch.size * timing.scan_query_seconds(points, batch, k)
        scan += 0 if "_scan" in vars(self) else timing.scan_build_seconds(points)
        tree_build = 0 if self._trees else timing.tree_build_seconds(points)
        start = _start_seconds()
        rent = Planner._rent_without_numba / _PATIENCE if start else self._rent

        one_off = batch.size == 1 and self._rent == 0 and not self._trees
        if one_off or flat + rent < start + min(scan, tree_build):
            self._rent += flat
            Planner._rent_without_numba += flat
            return "faiss", "too small a job to repay setting up a compiled engine"
        if scan + self._rent < tree_build:
            self._rent += scan
            return "scan", "too small a job to repay building a tree"

        choice = "tree", "it skips most rows"
        if points.n_axes > _ALWAYS_PRUNES:
            tree = batch.size * self._estimate_tree(batch, k)
            if tree + max(tree_build - self._rent, 0) > scan:
                self._rent += max(scan - tree, 0)
                choice = "scan", f"a tree skips too few rows on these {points.n_axes} axes"
        if batch.size < SMALL_BATCH or choice[0] == "tree":
            self._small_batch_choice = choice
        return choice

    def _estimate_tree(self, batch: Batch, k: int) -> float:
        """Seconds a query, from the tree if it is built and else from one over a sample."""
        from wsearch.engines.compiled.tree import Tree

        if self._trees or len(self.points) < 20_000:
            return self._seconds_on(self._tree(batch, k), batch, k)
        every = min(16, len(self.points) // 5000)
        sample = self.points.take(np.arange(0, len(self.points), every))
        tree = Tree(sample, self._shape_for(batch))
        n_leaves, *leaf_shape = tree.leaves.coordinates.shape
        # Visits grow as a power of the size: near 0 when pruning works, near 1 when it fails.
        n_visited = tree.probe(batch, min(k, len(sample)))
        n_visited *= every ** (math.log(n_visited) / math.log(n_leaves)) ** 4
        return timing.tree_query_seconds(n_visited, (n_leaves * every, *leaf_shape), k)

    @staticmethod
    def _seconds_on(tree: "Tree", batch: Batch, k: int) -> float:
        return timing.tree_query_seconds(tree.probe(batch, k), tree.leaves.coordinates.shape, k)

    def _shape_for(self, batch: Batch) -> Floats:
        """The weights to build a tree for. A few queries say little about those to come."""
        if batch.size < SMALL_BATCH:
            return self._usual_weights
        typical: Floats = batch.weights[:: len(batch.weights) // 256 + 1].mean(axis=0)
        return typical.clip(min=typical.max() * 1e-9)

    def _tree(self, batch: Batch, k: int) -> "Tree":
        """The first tree, or a second if this batch's weights are unlike its and repay one."""
        trees = self._trees
        if trees and batch.size < SMALL_BATCH:
            return trees[0]
        from wsearch.engines.compiled.tree import Tree

        shape = self._shape_for(batch)
        for tree in trees:
            if np.ptp(np.log(shape) - np.log(tree.weights)) < math.log(_SIMILAR_WEIGHTS):
                return tree
        if trees:
            seconds = batch.size * self._seconds_on(trees[0], batch, k)
            if seconds < 2 * timing.tree_build_seconds(self.points):
                return trees[0]
        tree = Tree(self.points, shape)
        self._trees = [*trees[:1], tree]
        return tree

    @cached_property
    def _scan(self) -> Engine:
        from wsearch.engines.compiled.scan import Scan

        return Scan(self.points)

    def _approximate(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        """IVF for the commonest weights in the batch. Queries with others are answered exactly."""

        def exact(some: Batch, k: int) -> Neighbours:
            return self.search(some, k, EngineOptions(threads=options.threads))

        which, part = max(batch.by_weights(), key=lambda group: group[1].size)
        if len(self.points) < FEWEST_ROWS or 2 * part.size < batch.size:
            return exact(batch, k).with_recall(1.0)
        logger.info("Engine: ivf (asked for).")
        ivf = self._ivf
        if ivf is None or not np.array_equal(ivf.weights, part.weights[0]):
            ivf = self._ivf = Ivf(self.points, part.weights[0])
        found = Neighbours.allocate(batch.size, k)
        approximate, recall = ivf.search(part, k, options.threads, options.recall, exact)
        found.put(which, approximate.with_recall(recall))
        if len(others := np.setdiff1d(np.arange(batch.size), which)):
            found.put(others, exact(batch.take(others), k))
        return found
