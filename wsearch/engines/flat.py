"""The `faiss` engine: `IndexFlatL2` over the scaled vectors. There is nothing to compile."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import faiss
import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints
from wsearch.engines import embedding
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.ranking import expansion_error, rank, rounding_slack, widen
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import flat_build_seconds, flat_query_seconds

_MOST_LEVELS = 32  # One-hot axes for one code axis. A batch with more is searched in pieces.
_MOST_CANDIDATES = 1 << 22
_RANKED_CELLS = 1 << 17  # At once, so that they stay in the cache
_LONGEST_BLAS_SECONDS = 5  # Ctrl-C waits for a call to FAISS.
_MOST_PASSING = 8  # Queries that are answered in passing, with no index kept
_SPARE_PASSING = 32  # Candidates beyond k for those, as a tie would cost another pass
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


class _Proposed(NamedTuple):
    """Each query's candidates, in rising order of their float32 D^2."""

    sq_distances: Floats32
    positions: Ints
    extent: float  # The largest absolute coordinate of any row


class _Whole:
    """One index over all the rows."""

    def __init__(self, scaled: embedding.Embedding) -> None:
        self.embedding = scaled
        self._index, self._extent = flat_index(scaled)

    def propose(self, vectors: Floats32, n_candidates: int, form: Any) -> _Proposed:
        sq_distances, positions = self._index.search(vectors, n_candidates, params=form)
        return _Proposed(sq_distances, positions, self._extent)


class _InPassing(NamedTuple):
    """Scales and searches a block of rows at a time, in the cache, and keeps nothing."""

    embedding: embedding.Embedding
    threads: int

    def propose(self, vectors: Floats32, n_candidates: int, form: Any) -> _Proposed:
        points = self.embedding.points
        blocks, parts = list(points.blocks()), []

        def work(some: slice) -> None:
            index = faiss.IndexFlatL2(self.embedding.width)
            with one_openmp_thread():
                for block in blocks[some]:
                    rows = self.embedding.float32(points.rows(block))
                    index.reset()  # It keeps its memory.
                    index.add(rows)
                    sq, places = index.search(vectors, min(n_candidates, len(rows)), params=form)
                    parts.append(_Proposed(sq, places + block.start, _extent(rows)))

        each = flat_build_seconds(points) / len(blocks)
        run_in_chunks(work, len(blocks), seconds_each=each, threads=self.threads)
        sq_distances = np.hstack([part.sq_distances for part in parts])
        best = np.argsort(sq_distances, axis=1)[:, :n_candidates]
        return _Proposed(
            np.take_along_axis(sq_distances, best, axis=1),
            np.take_along_axis(np.hstack([part.positions for part in parts]), best, axis=1),
            max(part.extent for part in parts),
        )


class Flat:
    """Weights are baked into the vectors, so each new weight vector costs one pass to rescale.

    A few queries with new weights are answered during that pass. If the same weights come again,
    the scaled vectors are kept.
    """

    def __init__(self, points: Points) -> None:
        self.points = points
        self._last_weights = np.full(points.n_axes, np.nan)
        self._kept: tuple[Floats, _Whole] | None = None  # With its weights

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found = Neighbours.allocate(batch.size, k)
        for which, part in batch.by_weights():
            for piece in self._pieces(part):
                found.put(which[piece], self._search_shared(part.take(piece), k, threads))
        return found

    def is_ready_for(self, batch: Batch) -> bool:
        return self._kept is not None and bool((batch.weights == self._kept[0]).all())

    def _levels(self, batch: Batch) -> list[Floats]:
        return [np.unique(codes) for codes in batch.queries.T[self.points.axes.n_numbers :]]

    def _pieces(self, batch: Batch) -> list[slice]:
        few = all(len(codes) <= _MOST_LEVELS for codes in self._levels(batch))
        step = batch.size if few else _MOST_LEVELS
        return [slice(start, start + step) for start in range(0, batch.size, step)]

    def _scaled_for(self, batch: Batch, threads: int) -> _Whole | _InPassing:
        weights, levels, kept = batch.weights[0], self._levels(batch), self._kept
        if kept and np.array_equal(weights, kept[0]):
            pairs = zip(levels, kept[1].embedding.levels, strict=True)
            if all(np.isin(needed, held).all() for needed, held in pairs):
                return kept[1]
        scaled = embedding.for_search(self.points, weights, levels)
        are_new, self._last_weights = (weights != self._last_weights).any(), weights.copy()
        if are_new and batch.size <= _MOST_PASSING and len(list(self.points.blocks())) > 1:
            return _InPassing(scaled, threads)
        self._kept = kept = weights.copy(), _Whole(scaled)
        return kept[1]

    def _search_shared(self, batch: Batch, k: int, threads: int) -> Neighbours:
        scaled, found = self._scaled_for(batch, threads), Neighbours.allocate(batch.size, k)
        if isinstance(scaled, _InPassing):
            everyone = np.arange(batch.size)
            self._settle(scaled, batch, everyone, k + _SPARE_PASSING, found, is_direct=True)
            return found

        each = flat_query_seconds(self.points, k)
        # FAISS multiplies matrices, which is much faster, only for enough queries at once.
        enough = faiss.cvar.distance_compute_blas_threshold // scaled.embedding.width + 1
        is_worth_it = enough <= batch.size and enough * each < _LONGEST_BLAS_SECONDS
        n_pieces = batch.size // enough if is_worth_it else batch.size

        def work(pieces: slice) -> None:
            which = np.arange(
                *(end * batch.size // n_pieces for end in (pieces.start, pieces.stop))
            )
            with one_openmp_thread():
                self._settle(scaled, batch, which, k + 3, found, is_direct=False)

        run_in_chunks(work, n_pieces, seconds_each=each * batch.size / n_pieces, threads=threads)
        return found

    def _settle(
        self,
        scaled: _Whole | _InPassing,
        batch: Batch,
        which: Ints,
        n_candidates: int,
        found: Neighbours,
        *,
        is_direct: bool,
    ) -> None:
        """Rank FAISS's candidates, and ask for more wherever a row left out could still win."""
        k, n_candidates = found.distances.shape[1], min(n_candidates, len(self.points))
        width, form = scaled.embedding.width, _DIRECT if is_direct else None
        for some in np.array_split(which, len(which) * n_candidates // _MOST_CANDIDATES + 1):
            vectors = scaled.embedding.float32(batch.queries[some])
            sq_distances, candidates, extent = scaled.propose(vectors, n_candidates, form)
            kth, last = sq_distances[:, [k - 1, -1]].T.astype(np.float64)
            sq_norms = np.einsum("qa,qa->q", vectors, vectors, dtype=np.float64)
            slack = rounding_slack(sq_norms, np.maximum(np.sqrt(sq_norms), extent))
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
                self._settle(scaled, batch, some[~done], 4 * n_candidates, found, is_direct=True)


def flat_index(scaled: embedding.Embedding) -> tuple[Any, float]:
    """A FAISS index over all the points, and its largest absolute coordinate."""
    vectors = scaled.rows()
    index = faiss.IndexFlatL2(scaled.width)
    index.add(vectors)
    return index, _extent(vectors)


def _extent(vectors: Floats32) -> float:
    return float(max(vectors.max(), -vectors.min()))
