"""The `tree` engine: a bounding-box tree, for tables on which it can skip most rows.

Weights enter the bounds and the leaf scans, not the tree, so each query can bring its own.
"""

import numpy as np

from wsearch.common.arrays import Floats, Ints, Ints32
from wsearch.engines import layout
from wsearch.engines.layout import (
    Bounds,
    Leaves,
    Nodes,
    Unsorted,
    aligned,
    tree_memory,
)
from wsearch.engines.native.loader import WITH_RULES, loop
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.threads import is_one_chunk, run_in_chunks
from wsearch.engines.timing import tree_query_seconds

_PROBES = 16
_CACHED_BYTES = 4_000_000  # On smaller leaves, ordering the queries costs more than it saves.
_KEY_PULL = 8.0  # How much the keys count in shaping a tree. `scripts/benchmark rules` times it.
_FIRST = [np.arange(size) for size in range(_PROBES + 1)]


class Tree:
    def __init__(self, points: Points, weights: Floats) -> None:
        """Right for any batch, and fastest for these weights: of the axes, then of the keys."""
        self.points, self.weights = points, weights
        self.nodes, self.leaves = _build(points, weights)

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        n_queries, n_axes = batch.queries.shape
        found = Neighbours.allocate(n_queries, k)
        if n_queries <= _PROBES and batch.is_plain:  # In a loop of searches, each call counts.
            lists, walks = tree_memory(n_axes, k)
            search = loop("tree_search", "search")
            search(self.nodes, self.leaves, batch, _FIRST[n_queries], lists, walks, found, None)
            return found
        bounds = Bounds.of(self.points, batch)
        if n_queries <= _PROBES:
            self._call("search", batch, bounds, _FIRST[n_queries], k, found)
            return found
        order = self._visiting_order(batch, bounds, k, threads)
        if is_one_chunk(n_queries * self._seconds(len(self.leaves.positions), k), threads):
            self._call("search", batch, bounds, order, k, found)
            return found
        run_in_chunks(
            lambda chunk: self._call("search", batch, bounds, order[chunk], k, found),
            n_queries,
            seconds_each=self.seconds_each(batch, k),
            threads=threads,
        )
        return found

    def probe(self, batch: Batch, k: int) -> float:
        """How many leaves a query of this batch visits, judging by a few."""
        sample = batch.take(np.arange(0, batch.size, max(batch.size // _PROBES, 16))[:_PROBES])
        found, bounds = Neighbours.allocate(sample.size, k), Bounds.of(self.points, sample)
        return self._call("search", sample, bounds, _FIRST[sample.size], k, found) / sample.size

    def seconds_each(self, batch: Batch, k: int) -> float:
        return self._seconds(self.probe(batch, k), k)

    def _seconds(self, n_visited: float, k: int) -> float:
        return tree_query_seconds(n_visited, self.leaves.coordinates.shape, k)

    def _visiting_order(self, batch: Batch, bounds: Bounds | None, k: int, threads: int) -> Ints:
        """Queries sorted by their nearest leaf, so that each finds its rows in the cache."""
        keys = np.arange(batch.size)
        if self.leaves.coordinates.nbytes < _CACHED_BYTES:
            return keys
        run_in_chunks(
            lambda chunk: self._call("prefix_with_leaf", batch, bounds, keys[chunk], k),
            batch.size,
            seconds_each=1e-7,
            threads=threads,
        )
        keys.sort()
        return keys & 0xFFFFFFFF

    def _call(
        self,
        name: str,
        batch: Batch,
        bounds: Bounds | None,
        queries: Ints,
        k: int,
        *found: Neighbours,
    ) -> int:
        lists, walks = tree_memory(batch.queries.shape[1], k)
        module = "tree_search"
        if bounds:
            module, bounds = module + WITH_RULES, bounds.for_thread(lists)
        return loop(module, name)(
            self.nodes, self.leaves, batch, queries, lists, walks, *found, bounds
        )


def key_weights(points: Points, batch: Batch, weights: Floats, k: int) -> Floats:
    """Weights under which a query's window on each key is about as wide as its neighbourhood.

    A tree then cuts on a key for as long as that rules out more rows than a cut on an axis.
    """
    levels = points.ranked_keys.levels
    if not (batch.rules and levels):
        return np.empty(0)
    ranks = points.ranked_keys.bounds(batch.rules.take(slice(None, None, batch.size // 256 + 1)))
    widths = (
        np.sort(ranks[..., 1] - ranks[..., 0] + 1, axis=0)[len(ranks) // 3]
        .clip(min=1)
        .astype(float)
    )
    shares = widths / [len(each) for each in levels]
    n_passing = max(len(points) * shares.prod(), 1)
    sq_reach = weights.sum() * min((k + LEAF_ROWS) / n_passing, 1) ** (2 / len(weights))
    # Cuts go on until a part has one value, if that is all a query allows.
    scaled: Floats = _KEY_PULL * sq_reach / np.where(widths == 1, 0.1, widths) ** 2
    return np.where(shares < 0.9, scaled, scaled * 1e-6)


def _build(points: Points, weights: Floats) -> tuple[Nodes, Leaves]:
    n_rows, n_axes, n_columns = len(points), points.n_axes, len(weights)
    columns = aligned(n_columns + 1, n_rows + LEAF_ROWS)
    for block in points.blocks():
        columns[:n_axes, block] = points.to_float32(points.rows(block))
    if n_columns > n_axes:
        columns[n_axes:-1, :n_rows] = points.ranked_keys.columns
    costs = weights * np.append(points.axes.step_costs, np.ones(n_columns - n_axes))
    positions = columns[-1].view(np.int32)
    positions[:n_rows] = np.arange(n_rows, dtype=np.int32)
    spare = aligned(n_rows + LEAF_ROWS)
    parts = _split(Unsorted(columns, spare, costs, points.axes.n_numbers, n_axes), n_rows)

    sizes = parts[..., 1] - parts[..., 0]
    is_node, is_leaf = sizes > LEAF_ROWS, (sizes > 0) & (sizes <= LEAF_ROWS)
    children = aligned(*sizes.shape).view(np.int32)
    children[is_node] = np.arange(1, len(parts))
    # Leaves are numbered in row order, so that leaves near in space are near in memory.
    starts = parts[is_leaf][:, 0]
    children[is_leaf] = ~np.searchsorted(np.sort(starts), starts)
    nodes = Nodes(children, aligned(len(parts), n_columns, 2, WIDTH))
    coordinates, leaf_positions = layout.allocate_leaves(len(starts), n_columns)
    loop("tree_build", "fill")(nodes, parts, columns, positions, coordinates, leaf_positions)
    return nodes, Leaves.of(points, coordinates, leaf_positions, nodes.boxes[0, :n_axes])


def _split(rows: Unsorted, n_rows: int) -> Ints32:
    """Each node's 16 parts as (start, end), one level of nodes after another."""
    split_nodes = loop("tree_build", "split_nodes")
    levels: list[Ints32] = []
    stretches = np.array([[0, n_rows]], np.int32)
    while len(stretches):
        parts = np.zeros((len(stretches), WIDTH, 2), np.int32)
        parts[:, 0] = stretches
        split_nodes(rows, parts, len(levels) < layout.DEEPEST_MEAN_CUT)
        levels.append(parts)
        stretches = parts[parts[..., 1] - parts[..., 0] > LEAF_ROWS]
    return np.concatenate(levels)
