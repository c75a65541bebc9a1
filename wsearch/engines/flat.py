"""The `faiss` engine: `IndexFlatL2` over the scaled vectors. There is nothing to compile."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import faiss
import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.engines import embedding
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.ranking import expansion_error, rank, rounding_slack, widen
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import flat_query_seconds

_MOST_LEVELS = 32  # One-hot axes for one code axis. A batch with more is searched in pieces.
_MOST_CANDIDATES = 1 << 22
_RANKED_CELLS = 1 << 17  # At once, so that they stay in the cache
_LONGEST_BLAS_SECONDS = 5  # Ctrl-C waits for a call to FAISS.
# A selector makes FAISS subtract first, which is slower than its product but rounds far less.
_EVERY_ROW = faiss.IDSelectorAll()
_DIRECT = faiss.SearchParameters(sel=_EVERY_ROW)


@contextmanager
def one_openmp_thread() -> Iterator[None]:
    """Keep FAISS off OpenMP's pool, which hangs after a fork, and restore the caller's setting."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        if before != 1:  # With MSVC the setting is the process's, and 1 may be another search's.
            faiss.omp_set_num_threads(before)


class _Built(NamedTuple):
    weights: Floats
    embedding: embedding.Embedding
    index: Any
    extent: float


class Flat:
    """Weights are baked into the vectors, so each new weight vector costs one pass to rescale."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self._last: _Built | None = None

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found = Neighbours.allocate(batch.size, k)
        for which, part in batch.by_weights():
            for piece in self._pieces(part):
                found.put(which[piece], self._search_shared(part.take(piece), k, threads))
        return found

    def is_ready_for(self, batch: Batch) -> bool:
        return self._last is not None and bool((batch.weights == self._last.weights).all())

    def _levels(self, batch: Batch) -> list[Floats]:
        return [np.unique(codes) for codes in batch.queries.T[self.points.axes.n_numbers :]]

    def _pieces(self, batch: Batch) -> list[slice]:
        few = all(len(codes) <= _MOST_LEVELS for codes in self._levels(batch))
        step = batch.size if few else _MOST_LEVELS
        return [slice(start, start + step) for start in range(0, batch.size, step)]

    def _build(self, batch: Batch) -> _Built:
        weights, levels, last = batch.weights[0], self._levels(batch), self._last
        if last and np.array_equal(weights, last.weights):
            pairs = zip(levels, last.embedding.levels, strict=True)
            if all(np.isin(needed, held).all() for needed, held in pairs):
                return last
        scaled = embedding.for_search(self.points, weights, levels)
        index, extent = flat_index(scaled)
        self._last = built = _Built(weights.copy(), scaled, index, extent)
        return built

    def _search_shared(self, batch: Batch, k: int, threads: int) -> Neighbours:
        built, found = self._build(batch), Neighbours.allocate(batch.size, k)

        each = flat_query_seconds(self.points, k)
        # FAISS multiplies matrices, which is much faster, only for enough queries at once.
        enough = faiss.cvar.distance_compute_blas_threshold // built.embedding.width + 1
        is_worth_it = enough <= batch.size and enough * each < _LONGEST_BLAS_SECONDS
        n_pieces = batch.size // enough if is_worth_it else batch.size

        def work(pieces: slice) -> None:
            which = np.arange(
                *(end * batch.size // n_pieces for end in (pieces.start, pieces.stop))
            )
            with one_openmp_thread():
                self._settle(built, batch, which, k + 3, found, is_direct=False)

        run_in_chunks(work, n_pieces, seconds_each=each * batch.size / n_pieces, threads=threads)
        return found

    def _settle(
        self,
        built: _Built,
        batch: Batch,
        which: Ints,
        n_candidates: int,
        found: Neighbours,
        *,
        is_direct: bool,
    ) -> None:
        """Rank FAISS's candidates, and ask for more wherever a row left out could still win."""
        k, n_candidates = found.distances.shape[1], min(n_candidates, len(self.points))
        width, form = built.embedding.width, _DIRECT if is_direct else None
        for some in np.array_split(which, len(which) * n_candidates // _MOST_CANDIDATES + 1):
            vectors = built.embedding.float32(batch.queries[some])
            sq_distances, candidates = built.index.search(vectors, n_candidates, params=form)
            kth, last = sq_distances[:, [k - 1, -1]].T.astype(np.float64)
            sq_norms = np.einsum("qa,qa->q", vectors, vectors, dtype=np.float64)
            slack = rounding_slack(sq_norms, np.maximum(np.sqrt(sq_norms), built.extent))
            error = 0 if is_direct else expansion_error(sq_norms, last, width)
            done = (last - error > widen(kth + error, slack, width)) | (
                n_candidates == len(self.points)
            )
            settled, step = np.flatnonzero(done), _RANKED_CELLS // (n_candidates * width) + 1
            for rows in (settled[at : at + step] for at in range(0, len(settled), step)):
                found.put(
                    some[rows], rank(self.points, batch.take(some[rows]), candidates[rows], k)
                )
            if not done.all():
                self._settle(built, batch, some[~done], 4 * n_candidates, found, is_direct=True)


def flat_index(scaled: embedding.Embedding) -> tuple[Any, float]:
    """A FAISS index over all the points, and its largest absolute coordinate."""
    vectors = scaled.rows()
    index = faiss.IndexFlatL2(scaled.width)
    index.add(vectors)
    return index, float(max(vectors.max(), -vectors.min()))
