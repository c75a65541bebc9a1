"""The `ivf` engine: FAISS's inverted file, the only approximate one. It measures its recall."""

import math
from collections.abc import Callable

import faiss
import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines import embedding
from wsearch.engines.flat import one_openmp_thread
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.ranking import rank
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import flat_query_seconds

ExactSearch = Callable[[Batch, int], Neighbours]

FEWEST_ROWS = 1000  # Too few rows to cluster, below this.
_CALIBRATION_ROWS = 500
_MOST_LEVELS = 32  # Rarer levels share an axis. The float64 ranking tells them apart.


class Ivf:
    """Built for one set of rows and one weight vector, so its recall is theirs."""

    def __init__(self, points: Points, weights: Floats) -> None:
        self.points, self.weights = points, weights.copy()
        n_codes = points.n_axes - points.axes.n_numbers
        codes = points.narrow[:, points.narrow.shape[1] - n_codes :]
        levels = [_commonest(each) for each in codes.T]
        self._embedding = embedding.for_search(points, weights, levels)
        vectors = self._embedding.rows()
        self._n_lists = min(math.isqrt(len(points)), len(points) // 40)
        self._index = faiss.index_factory(self._embedding.width, f"IVF{self._n_lists},Flat")
        self._index.cp.niter, self._index.cp.max_points_per_centroid = 8, 64
        with one_openmp_thread():
            self._index.train(vectors)
            self._index.add(vectors)
        self._calibrated: dict[tuple[int, float], tuple[int, float] | None] = {}

    def search(
        self, batch: Batch, k: int, threads: int, target: float, exact: ExactSearch
    ) -> tuple[Neighbours, float]:
        """The neighbours and the measured recall, which is 1 if only exact search would do."""
        if (k, target) not in self._calibrated:
            self._calibrated[k, target] = self._calibrate(k, threads, target, exact)
        if (setting := self._calibrated[k, target]) is None:
            return exact(batch, k), 1.0
        n_probes, recall = setting
        return self._probe(batch, k, n_probes, threads, exact), recall

    def _calibrate(
        self, k: int, threads: int, target: float, exact: ExactSearch
    ) -> tuple[int, float] | None:
        """The fewest lists to probe that reach the target on sampled rows, with a margin."""
        if 2 * k >= len(self.points):
            return None
        rows = np.random.default_rng(0).choice(len(self.points), _CALIBRATION_ROWS, replace=False)
        sample = Batch(self.points.rows(rows), self.weights[None])
        # Each row finds itself first, which says nothing about recall: ask for one more.
        kth = exact(sample, k + 1).distances[:, -1:]
        n_probes = 1
        while n_probes <= self._n_lists // 2:
            distances = self._probe(sample, k + 1, n_probes, threads, exact).distances
            recalls = (distances[:, 1:] <= kth).mean(axis=1)
            if recalls.mean() - 2 * recalls.std() / math.sqrt(len(rows)) >= target:
                return n_probes, float(recalls.mean())
            n_probes = math.ceil(n_probes * 1.4)
        return None

    def _probe(
        self, batch: Batch, k: int, n_probes: int, threads: int, exact: ExactSearch
    ) -> Neighbours:
        found = Neighbours.allocate(batch.size, k)
        short = np.zeros(batch.size, bool)
        n_candidates = k + 4 if self.points.axes.is_number.all() else 2 * k + 4

        def work(chunk: slice) -> None:
            vectors = self._embedding.float32(batch.queries[chunk])
            options = faiss.SearchParametersIVF(nprobe=n_probes)
            with one_openmp_thread():
                _, candidates = self._index.search(vectors, n_candidates, params=options)
            short[chunk] = candidates[:, -1] < 0
            found.put(chunk, rank(self.points, batch.take(chunk), candidates.clip(min=0), k))

        each = flat_query_seconds(self.points, k) * n_probes / self._n_lists
        run_in_chunks(work, batch.size, seconds_each=each, threads=threads)
        if short.any():  # The probed lists held too few rows.
            which = np.flatnonzero(short)
            found.put(which, exact(batch.take(which), k))
        return found


def _commonest(codes: Floats) -> Floats:
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
