"""Queries with rules or ranges, one at a time in NumPy. FAISS can state neither."""

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.rules import firsts_of_groups

_ROWS_AT_ONCE = 16_384


class Masked:
    def __init__(self, points: Points) -> None:
        self.points = points

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found = Neighbours.unfilled(batch.size, k)
        for query in range(batch.size):
            one = batch.take(slice(query, query + 1))
            positions = passing(self.points, one)
            distances = np.sqrt(sq_distances(self.points, one, positions))
            best = nearest(self.points, positions, distances, k)
            found.put(
                slice(query, query + 1), Neighbours(distances[None, best], positions[None, best])
            )
        return found


def passing(points: Points, batch: Batch) -> Ints:
    """The rows that pass the rules of every query."""
    passed = np.ones(len(points), bool)
    if batch.rules and points.keys:
        for query in range(batch.size):
            passed &= batch.rules.take(slice(query, query + 1)).passed_by(points.keys)
    return np.flatnonzero(passed)


def sq_distances(points: Points, batch: Batch, positions: Ints) -> Floats:
    """D^2 to each of these rows, as a mean over the queries."""
    means, step = np.empty(len(positions)), max(_ROWS_AT_ONCE // batch.size, 64)
    for start in range(0, len(positions), step):
        some = slice(start, start + step)
        means[some] = np.mean(sum(points.costs(batch, positions[None, some])), axis=0)
    return means


def nearest(points: Points, positions: Ints, distances: Floats, k: int) -> Ints:
    """The places of the best k of these rows, which are in table order."""
    groups, n_sorted = points.keys.groups if points.keys else None, k
    while True:
        n_sorted = min(n_sorted, len(distances))
        reach = np.partition(distances, n_sorted - 1)[n_sorted - 1] if n_sorted else 0
        near = np.flatnonzero(distances <= reach)
        best = near[np.argsort(distances[near], kind="stable")]
        if groups is not None:
            best = best[firsts_of_groups(groups[positions[best]])]
        if len(best) >= k or len(near) == len(distances):
            return best[:k]
        n_sorted *= 8
