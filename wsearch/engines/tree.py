"""The `tree` engine: a bounding-box tree, for tables on which it can skip most rows.

Weights enter the bounds and the leaf scans, not the tree, so each query can bring its own.
"""

import numpy as np

from wsearch.common.arrays import Floats, Ints, Ints32
from wsearch.engines import layout
from wsearch.engines.layout import Leaves, Nodes, Unsorted, aligned, shortlists
from wsearch.engines.native.loader import loop
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import tree_query_seconds

_PROBES = 16
_FIRST = [np.arange(size) for size in range(_PROBES + 1)]


class Tree:
    def __init__(self, points: Points, weights: Floats) -> None:
        """The tree is right for any weights, and fastest for weights like these."""
        self.weights = weights
        self.nodes, self.leaves = _build(points, weights)
        self._search = loop("tree_search", "search")

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        n_queries = batch.size
        found = Neighbours.allocate(n_queries, k)
        if n_queries <= _PROBES:
            self._run(batch, _FIRST[n_queries], k, found)
            return found
        each = self.seconds_each(batch, k)
        order = self._visiting_order(batch, threads)
        run_in_chunks(
            lambda chunk: self._run(batch, order[chunk], k, found),
            n_queries,
            seconds_each=each,
            threads=threads,
        )
        return found

    def probe(self, batch: Batch, k: int) -> float:
        """How many leaves a query of this batch visits, judging by a few."""
        sample = batch.take(np.arange(0, batch.size, max(batch.size // _PROBES, 16))[:_PROBES])
        found = Neighbours.allocate(sample.size, k)
        return self._run(sample, _FIRST[sample.size], k, found) / sample.size

    def seconds_each(self, batch: Batch, k: int) -> float:
        return tree_query_seconds(self.probe(batch, k), self.leaves.coordinates.shape, k)

    def _run(self, batch: Batch, order: Ints, k: int, found: Neighbours) -> int:
        lists = shortlists(layout.TREE_TILE, batch.queries.shape[1], k)
        return self._search(self.nodes, self.leaves, batch, order, lists, found)

    def _visiting_order(self, batch: Batch, threads: int) -> Ints:
        """Queries sorted by their nearest leaf, so that each finds its rows in the cache."""
        keys, prefix_with_leaf = np.arange(batch.size), loop("tree_search", "prefix_with_leaf")

        def locate(chunk: slice) -> None:
            lists = shortlists(1, batch.queries.shape[1], 1)
            prefix_with_leaf(self.nodes, self.leaves, batch, keys[chunk], lists)

        run_in_chunks(locate, batch.size, seconds_each=1e-7, threads=threads)
        keys.sort()
        return keys & 0xFFFFFFFF


def _build(points: Points, weights: Floats) -> tuple[Nodes, Leaves]:
    n_rows = len(points)
    columns = aligned(points.n_axes + 1, n_rows + LEAF_ROWS)
    for block in points.blocks():
        columns[:-1, block] = points.to_float32(points.values[block])
    positions = columns[-1].view(np.int32)
    positions[:n_rows] = np.arange(n_rows, dtype=np.int32)
    spare = aligned(n_rows + LEAF_ROWS)
    parts = _split(
        Unsorted(columns, spare, weights * points.axes.step_costs, points.axes.n_numbers), n_rows
    )

    sizes = parts[..., 1] - parts[..., 0]
    is_node, is_leaf = sizes > LEAF_ROWS, (sizes > 0) & (sizes <= LEAF_ROWS)
    children = aligned(*sizes.shape).view(np.int32)
    children[is_node] = np.arange(1, len(parts))
    # Leaves are numbered in row order, so that leaves near in space are near in memory.
    starts = parts[is_leaf][:, 0]
    children[is_leaf] = ~np.searchsorted(np.sort(starts), starts)
    nodes = Nodes(children, aligned(len(parts), points.n_axes, 2, WIDTH))
    coordinates, leaf_positions = layout.allocate_leaves(len(starts), points.n_axes)
    loop("tree_build", "fill")(nodes, parts, columns, positions, coordinates, leaf_positions)
    return nodes, Leaves.of(points, coordinates, leaf_positions, nodes.boxes[0])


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
