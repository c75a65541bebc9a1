"""Each query's k nearest rows, among those that it has been offered."""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints, ranks_within
from wsearch.engines.points import Neighbours


class BestSoFar:
    """Threads may share it, if each has queries of its own."""

    def __init__(self, n_queries: int, k: int, radius: float, groups: Ints) -> None:
        """`groups` has a number below 2^32 for each row. Only the nearest row of each counts."""
        self.found = Neighbours.unfilled(n_queries, k)
        self._radius, self._groups = radius, groups

    def sq_reach(self, queries: Ints) -> Floats:
        """A row whose D^2 is surely beyond this cannot enter. The margin is for rounding."""
        reach: Floats = np.minimum(self.found.distances[queries, -1], self._radius)
        return np.square(reach) * (1 + 1e-11)

    def offer(self, queries: Ints, positions: Ints, distances: Floats) -> None:
        """A row may be offered again, and then keeps its least distance."""
        held_distances, held = self.found
        kth, last = held_distances[queries, -1], held[queries, -1]
        enters = (distances < kth) | ((distances == kth) & ((positions < last) | (last < 0)))
        if not len(new := np.flatnonzero(enters & (positions >= 0))):
            return
        changed = pd.unique(queries[new])
        places, ranks = np.nonzero(held[changed] >= 0)
        old = changed[places], ranks
        queries = np.append(old[0], queries[new])
        positions = np.append(held[old], positions[new])
        distances = np.append(held_distances[old], distances[new])
        order = np.lexsort((positions, distances, queries))
        pairs = (queries << 32 | self._groups[positions])[order]
        order = order[np.sort(np.unique(pairs, return_index=True)[1])]
        ranks = ranks_within(queries[order] - queries[order[0]])
        order, ranks = order[ranks < held.shape[1]], ranks[ranks < held.shape[1]]
        held[queries[order], ranks] = positions[order]
        held_distances[queries[order], ranks] = distances[order]
