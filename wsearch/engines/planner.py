"""The one place that chooses an engine, and imports and builds it when it is first needed.

Building is rent-or-buy: a slower engine serves until the time spent on it would have paid for a
faster one. The choice depends only on these rows, this batch and what was asked of these rows.
"""

import logging
import math
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines import timing
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points
lazy from wsearch.engines.flat import Flat
lazy from wsearch.engines.ivf import FEWEST_ROWS, Ivf
lazy from wsearch.engines.masked import Masked
lazy from wsearch.engines.native import loader
lazy from wsearch.engines.scan import Scan
lazy from wsearch.engines.tree import Tree, key_weights

logger = logging.getLogger(__name__)

SMALL_BATCH = 64  # Below this, planning with care costs more than it saves.
_TRIFLE_SECONDS = 0.005  # Small batches stay with FAISS until they have taken this long...
PATIENCE_SECONDS = 2.0  # ...or this long, if the loops would have to be compiled first.
_ALWAYS_PRUNES = 8  # Axes. A wider tree prunes only if the columns are correlated.
_NEVER_PRUNES = 64  # Numbers in a vector
_MOST_SORTS = 32  # Of batch, for which a choice is remembered
_SIMILAR_WEIGHTS = 8  # A tree suits weights whose ratios to its own span less than this.


class Engine(Protocol):
    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        """The exact k nearest points to each query. k is at most the number of points."""


class _Choice(NamedTuple):
    name: str
    reason: str
    is_final: bool = False  # Whether it holds for the next such batch too


def is_loaded(*engines: str, batch: Batch | None = None, may_compile: bool) -> bool:
    """Load the engines' compiled loops for such a batch, if that can be done."""
    variant = "" if batch is None or batch.is_plain else loader.WITH_RULES
    modules = (module for engine in engines for module in loader.MODULES[engine + variant])
    return loader.load(*modules, may_compile=may_compile)


def _sort_of(batch: Batch, k: int) -> object:
    """Batches of one sort suit the same engine. One that is a sort of its own gives None."""
    if len(batch.queries) < SMALL_BATCH:
        return batch.is_plain
    if batch.is_plain and len(batch.weights) == 1:
        return k, batch.size.bit_length(), batch.weights.tobytes()
    return None


class Planner:
    def __init__(self, points: Points, usual_weights: Floats) -> None:
        self.points = points
        self._usual_weights = usual_weights
        self._trees: list[Tree] = []
        self._ivf: Ivf | None = None
        self._rent = 0.0  # Seconds spent on an engine that a better one would have saved
        self._settled: dict[object, tuple[Engine, _Choice]] = {}  # By the sort of batch

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if options.engine == "ivf":
            return self._approximate(batch, k, options)
        sort = _sort_of(batch, k) if options.engine == "auto" else None
        if settled := self._settled.get(sort):
            engine, choice = settled
        else:
            choice = self._choose(batch, k, options)
            engine = self._engine(choice.name, batch, k)
            if choice.is_final and sort is not None:
                kept = self._settled if len(self._settled) < _MOST_SORTS else {}
                self._settled = kept | {sort: (engine, choice)}
        logger.info("Engine: %s (%s).", choice.name, choice.reason)
        return engine.search(batch, k, options.threads)

    def _engine(self, name: str, batch: Batch, k: int) -> Engine:
        if name != "faiss":
            return self._tree(batch, k) if name == "tree" else self._scan
        if batch.highs is None and batch.rules is None:
            return self._faiss
        return Masked(self.points)

    def _choose(self, batch: Batch, k: int, options: EngineOptions) -> _Choice:
        """An engine whose loops are loaded."""
        if (asked := options.engine) != "auto":
            if asked == "faiss" or is_loaded(asked, batch=batch, may_compile=True):
                return _Choice(asked, "asked for")
            return _Choice("faiss", "the loops cannot be loaded")
        flat = batch.size * timing.flat_query_seconds(self.points, k) + timing.FLAT_CALL
        if not batch.is_plain:
            flat = batch.size * timing.masked_query_seconds(self.points)
        elif not ("_faiss" in vars(self) and self._faiss.is_ready_for(batch)):
            flat += len(batch.weights) * timing.flat_build_seconds(self.points)
        is_small, is_set_up = batch.size < SMALL_BATCH, self._trees or "_scan" in vars(self)
        is_trifle = (batch.size == 1 and not self._rent) or flat + self._rent < _TRIFLE_SECONDS
        reason = "too small a job to repay setting up a compiled engine"
        if is_set_up or not (is_small and is_trifle):
            may_compile = (
                not (is_small or options.is_one_off) or flat + self._rent > PATIENCE_SECONDS
            )
            if choice := self._choose_compiled(batch, k, may_compile=may_compile):
                return choice
            reason = "the loops are not compiled"
        self._rent += flat
        return _Choice("faiss", reason)

    def _choose_compiled(self, batch: Batch, k: int, *, may_compile: bool) -> _Choice | None:
        points, loads = self.points, partial(is_loaded, batch=batch, may_compile=may_compile)
        if points.vectors and points.vectors.width >= _NEVER_PRUNES:
            reason = "it is the quickest over embeddings, and needs the least memory"
            return _Choice("scan", reason, is_final=True) if loads("scan") else None
        scan = batch.size * timing.scan_query_seconds(points, batch, k)
        scan += 0 if "_scan" in vars(self) else timing.scan_build_seconds(points)
        tree_build = 0 if self._trees else timing.tree_build_seconds(points)
        if scan + self._rent < tree_build:
            self._rent += scan
            reason = "too small a job to repay building a tree"
            return _Choice("scan", reason) if loads("scan") else None
        if points.n_axes > _ALWAYS_PRUNES and loads("tree", "scan"):
            tree = batch.size * self._estimate_tree(batch, k)
            if tree + max(tree_build - self._rent, 0) > scan:
                self._rent += max(scan - tree, 0)
                reason = f"a tree skips too few rows on these {points.n_axes} axes"
                return _Choice("scan", reason, is_final=tree > scan)
        return _Choice("tree", "it skips most rows", is_final=True) if loads("tree") else None

    def _estimate_tree(self, batch: Batch, k: int) -> float:
        """Seconds a query, from the tree if it is built and else from one over a sample."""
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
        weights = self._usual_weights
        if batch.size >= SMALL_BATCH:
            weights = batch.weights[:: len(batch.weights) // 256 + 1].mean(axis=0)
            weights = weights.clip(min=weights.max() * 1e-9)
        return np.append(weights, key_weights(self.points, batch, weights, k))

    def _tree(self, batch: Batch, k: int) -> Tree:
        """The first tree, or a second if this batch's weights are unlike its and repay one."""
        trees = self._trees
        if trees and batch.size < SMALL_BATCH:
            return trees[0]
        shape = self._shape_for(batch, k)
        for tree in trees:
            if np.ptp(np.log(shape) - np.log(tree.weights)) < math.log(_SIMILAR_WEIGHTS):
                return tree
        build = timing.tree_build_seconds(self.points)
        if trees and batch.size * trees[0].seconds_each(batch, k) < build:
            return trees[0]
        tree = Tree(self.points, shape)
        self._trees = [*trees[:1], tree]
        if len(trees) > 1:
            self._settled = {}  # Or it would keep the tree that has been dropped.
        return tree

    @cached_property
    def _scan(self) -> Engine:
        return Scan(self.points)

    @cached_property
    def _faiss(self) -> Flat:
        return Flat(self.points)

    def _approximate(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        """IVF for the commonest weights in the batch. Queries with others are answered exactly."""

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
