"""The one place that chooses an engine, and imports and builds it when it is first needed.

Building is rent-or-buy: a slower engine serves until the time spent on it would have paid for a
faster one. The choice depends only on these rows, this batch and what was asked of these rows.
"""

import logging
import math
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines import timing
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points

if TYPE_CHECKING:
    from wsearch.engines.flat import Flat
    from wsearch.engines.ivf import Ivf
    from wsearch.engines.tree import Tree

logger = logging.getLogger(__name__)

SMALL_BATCH = 64  # Below this, planning with care costs more than it saves.
_TRIFLE_SECONDS = 0.005  # Small batches stay with FAISS until they have taken this long...
PATIENCE_SECONDS = 2.0  # ...or this long, if the loops would have to be compiled first.
_ALWAYS_PRUNES = 8  # Axes. A wider tree prunes only if the columns are correlated.
_NEVER_PRUNES = 64  # Numbers in a vector
_SIMILAR_WEIGHTS = 8  # A tree suits weights whose ratios to its own span less than this.


class Engine(Protocol):
    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        """The exact k nearest points to each query. k is at most the number of points."""


def is_loaded(engine: str, batch: Batch | None = None, *, may_compile: bool) -> bool:
    """Load an engine's compiled loops for such a batch, if that can be done."""
    from wsearch.engines.native import loader

    variant = "" if batch is None or batch.is_plain else loader.WITH_RULES
    return loader.load(*loader.MODULES[engine + variant], may_compile=may_compile)


class Planner:
    def __init__(self, points: Points, usual_weights: Floats) -> None:
        self.points = points
        self._usual_weights = usual_weights
        self._trees: list[Tree] = []
        self._ivf: Ivf | None = None
        self._estimated: tuple[object, float] = None, 0.0
        self._rent = 0.0  # Seconds spent on an engine that a better one would have saved
        self._for_small_batches: dict[bool, tuple[Engine, str]] = {}  # By whether they are plain

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if options.engine == "ivf":
            return self._approximate(batch, k, options)
        settled = self._for_small_batches.get(batch.is_plain)
        if settled and options.engine == "auto" and batch.size < SMALL_BATCH:
            engine, choice = settled
        else:
            name, reason = self._choose(batch, k, options)
            engine = self._engine(name, batch, k)
            choice = f"{name} ({reason})"
        logger.info("Engine: %s.", choice)
        return engine.search(batch, k, options.threads)

    def _engine(self, name: str, batch: Batch, k: int) -> Engine:
        if name != "faiss":
            return self._tree(batch, k) if name == "tree" else self._scan
        if batch.highs is None and batch.rules is None:
            return self._faiss
        from wsearch.engines.masked import Masked

        return Masked(self.points)

    def _choose(self, batch: Batch, k: int, options: EngineOptions) -> tuple[str, str]:
        """The name of an engine whose loops are loaded, and the reason for it."""
        if (asked := options.engine) != "auto":
            is_ready = asked == "faiss" or is_loaded(asked, batch, may_compile=True)
            return (asked, "asked for") if is_ready else ("faiss", "the loops cannot be loaded")
        flat = batch.size * timing.flat_query_seconds(self.points, k) + timing.FLAT_CALL
        if not batch.is_plain:
            flat = batch.size * timing.masked_query_seconds(self.points)
        elif not ("_faiss" in vars(self) and self._faiss.is_ready_for(batch)):
            flat += len(batch.weights) * timing.flat_build_seconds(self.points)
        is_small, is_first = batch.size < SMALL_BATCH, not (self._rent or self._trees)
        reason = "too small a job to repay setting up a compiled engine"
        if not (
            is_small and ((is_first and batch.size == 1) or flat + self._rent < _TRIFLE_SECONDS)
        ):
            may_compile = (
                not (is_small or options.is_one_off) or flat + self._rent > PATIENCE_SECONDS
            )
            if choice := self._choose_compiled(batch, k, may_compile=may_compile):
                return choice
            reason = "the loops are not compiled"
        self._rent += flat
        return "faiss", reason

    def _choose_compiled(
        self, batch: Batch, k: int, *, may_compile: bool
    ) -> tuple[str, str] | None:
        points = self.points
        scan = batch.size * timing.scan_query_seconds(points, batch, k)
        scan += 0 if "_scan" in vars(self) else timing.scan_build_seconds(points)
        tree_build = 0 if self._trees else timing.tree_build_seconds(points)
        if points.vectors and points.vectors.width >= _NEVER_PRUNES:
            choice = "scan", "it is the quickest over embeddings, and needs the least memory"
            return choice if is_loaded("scan", batch, may_compile=may_compile) else None
        if scan + self._rent < tree_build:
            self._rent += scan
            choice = "scan", "too small a job to repay building a tree"
            return choice if is_loaded("scan", batch, may_compile=may_compile) else None
        if not is_loaded("tree", batch, may_compile=may_compile):
            return None
        if points.n_axes > _ALWAYS_PRUNES:
            tree = batch.size * self._tree_seconds(batch, k)
            if tree + max(tree_build - self._rent, 0) > scan and is_loaded(
                "scan", batch, may_compile=may_compile
            ):
                self._rent += max(scan - tree, 0)
                reason = f"a tree skips too few rows on these {points.n_axes} axes"
                if batch.size < SMALL_BATCH:
                    self._for_small_batches[batch.is_plain] = self._scan, f"scan ({reason})"
                return "scan", reason
        reason = "it skips most rows"
        self._tree(batch, k)
        self._for_small_batches[batch.is_plain] = self._trees[0], f"tree ({reason})"
        return "tree", reason

    def _tree_seconds(self, batch: Batch, k: int) -> float:
        """A query. Probing a wide tree is slow, so the estimate for like batches is kept."""
        if len(batch.weights) > 1 or not batch.is_plain:
            return self._estimate_tree(batch, k)
        key, (known, seconds) = (k, batch.weights.tobytes(), len(self._trees)), self._estimated
        if key != known:
            self._estimated = key, (seconds := self._estimate_tree(batch, k))
        return seconds

    def _estimate_tree(self, batch: Batch, k: int) -> float:
        """Seconds a query, from the tree if it is built and else from one over a sample."""
        from wsearch.engines.tree import Tree

        if self._trees or len(self.points) < 20_000:
            return self._tree(batch, k).seconds_each(batch, k)
        every = min(16, len(self.points) // 5000)
        sample = self.points.take(np.arange(0, len(self.points), every))
        tree = Tree(sample, self._shape_for(batch, k))
        n_leaves, *leaf_shape = tree.leaves.coordinates.shape
        # Visits grow as a power of the size: near 0 when pruning works, near 1 when it fails.
        n_visited = max(tree.probe(batch, min(k, len(sample))), 1)
        n_visited *= every ** (math.log(n_visited) / math.log(n_leaves)) ** 4
        return timing.tree_query_seconds(n_visited, (n_leaves * every, *leaf_shape), k)

    def _shape_for(self, batch: Batch, k: int) -> Floats:
        """The weights to build a tree for. A few queries say little about the weights to come."""
        from wsearch.engines.tree import key_weights

        weights = self._usual_weights
        if batch.size >= SMALL_BATCH:
            weights = batch.weights[:: len(batch.weights) // 256 + 1].mean(axis=0)
            weights = weights.clip(min=weights.max() * 1e-9)
        return np.append(weights, key_weights(self.points, batch, weights, k))

    def _tree(self, batch: Batch, k: int) -> "Tree":
        """The first tree, or a second if this batch's weights are unlike its and repay one."""
        from wsearch.engines.tree import Tree

        trees = self._trees
        if trees and batch.size < SMALL_BATCH:
            return trees[0]
        shape = self._shape_for(batch, k)
        for tree in trees:
            if np.ptp(np.log(shape) - np.log(tree.weights)) < math.log(_SIMILAR_WEIGHTS):
                return tree
        build = timing.tree_build_seconds(self.points)
        if trees and batch.size * trees[0].seconds_each(batch, k) < 2 * build:
            return trees[0]
        tree = Tree(self.points, shape)
        self._trees = [*trees[:1], tree]
        return tree

    @cached_property
    def _scan(self) -> Engine:
        from wsearch.engines.scan import Scan

        return Scan(self.points)

    @cached_property
    def _faiss(self) -> "Flat":
        from wsearch.engines.flat import Flat

        return Flat(self.points)

    def _approximate(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        """IVF for the commonest weights in the batch. Queries with others are answered exactly."""
        from wsearch.engines.ivf import FEWEST_ROWS, Ivf

        def exact(some: Batch, k: int) -> Neighbours:
            return self.search(some, k, EngineOptions(threads=options.threads))

        which, part = max(batch.by_weights(), key=lambda group: group[1].size)
        if not batch.is_plain or len(self.points) < FEWEST_ROWS or 2 * part.size < batch.size:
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
