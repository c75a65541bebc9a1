"""The exact peers. Each is built on z-scored rows and maps queries to distances."""

import functools
import importlib.util

import faiss
import napf
import numpy as np
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import wsearch

from .harness import agree, race

# Queries in each trial, and how many times slower than the fastest a peer may be to go on
_TRIALS = ((32, 20), (512, 2.5))


def scipy_tree(rows):
    tree = cKDTree(rows)
    return lambda queries, k: tree.query(queries, k)[0].reshape(-1, k)


def pykdtree(rows):
    tree = PyKDTree(rows.astype(np.float32))
    return lambda queries, k: tree.query(queries.astype(np.float32), k)[0].reshape(-1, k)


def nanoflann(rows):
    tree = napf.KDT(rows.astype(np.float32), leaf_size=16)
    return lambda queries, k: np.sqrt(tree.knn_search(queries.astype(np.float32), k, 1)[0])


def scikit_learn(rows):
    model = NearestNeighbors().fit(rows)
    return lambda queries, k: model.kneighbors(queries, k)[0]


def faiss_flat(rows, *, blas=True):
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(rows)

    def search(queries, k):
        faiss.cvar.distance_compute_blas_threshold = 1 if blas else 2**30
        return np.sqrt(index.search(queries, k)[0])

    return search


def onedal(rows, *, algorithm, dtype):
    """Called directly, since the wrapper in `sklearnex` may hand the work to scikit-learn."""
    import daal4py
    from onedal.neighbors import NearestNeighbors

    daal4py.daalinit(1)  # One thread
    model = NearestNeighbors(algorithm=algorithm, metric="euclidean")
    model.effective_metric_, model.effective_metric_params_ = "euclidean", {}
    model.fit(rows.astype(dtype))

    def search(queries, k):
        distances = model.kneighbors(queries.astype(dtype, copy=False), k)[0]
        return (
            np.sort(distances) if algorithm == "kd_tree" else distances
        )  # Its tree does not sort.

    return search


def onedal_peers(label, algorithm):
    """None where oneDAL is not installed."""
    return {
        f"oneDAL ({label}, {dtype})": functools.partial(onedal, algorithm=algorithm, dtype=dtype)
        for dtype in ("float32", "float64")
        if importlib.util.find_spec("onedal")
    }


TREES = {"cKDTree": scipy_tree, "pykdtree": pykdtree, "nanoflann": nanoflann}
TREES |= onedal_peers("tree", "kd_tree")
FLAT = {"FAISS (BLAS)": faiss_flat, "FAISS (direct)": lambda rows: faiss_flat(rows, blas=False)}
FLAT |= onedal_peers("brute", "brute")
ALL = TREES | FLAT | {"scikit-learn": scikit_learn}


def able(rows, peers=ALL):
    """pykdtree takes at most 127 columns."""
    return {
        name: build for name, build in peers.items() if name != "pykdtree" or rows.shape[1] < 128
    }


def race_searches(ours, queries, searches, scaled, k, *, rounds=7):
    """Seconds for `ours(queries, k)` and for the best of the peers' `searches` on `scaled`.

    All peers answer trial batches, and are checked. Any that is far slower than the fastest, or
    answers wrongly, sits out the full batch.
    """
    best = list(searches)
    for n_queries, margin in _TRIALS:
        few = scaled[:n_queries]
        trial = {name: functools.partial(searches[name], few, k) for name in best}
        # Warm, or a peer could be dropped for the one slow call that sets it up.
        seconds, results = race(trial, rounds=1)
        truth = ours(queries[:n_queries], k)
        right = {name: seconds[name] for name in trial if agree(results[name], truth)}
        assert "cKDTree" in right or "cKDTree" not in trial, "wsearch and cKDTree disagree"
        best = [name for name in right if right[name] < margin * min(right.values()) + 2e-4]
    contenders = {name: lambda name=name: searches[name](scaled, k) for name in best}
    ours(queries, k)
    seconds, results = race(
        {"wsearch": lambda: ours(queries, k), **contenders}, rounds=rounds, warm=False
    )
    for name in [name for name in best if not agree(results[name], results["wsearch"])]:
        assert name != "cKDTree", "wsearch and cKDTree disagree"
        # This peer is not exact here, so race again without it.
        others = {each: search for each, search in searches.items() if each != name}
        return race_searches(ours, queries, others, scaled, k, rounds=rounds)
    return seconds


def scales(rows):
    """Standard deviations without the wild cells, so that peers answer the same question."""
    every = [str(column) for column in range(rows.shape[1])]
    return wsearch.build(rows, features=every).info().query("role == 'feature'")["scale"].to_numpy()


class Field:
    """Peers built on one table, with its weights baked in. They are not charged for scaling."""

    def __init__(self, rows, weights=1.0, peers=ALL):
        self._mean, self._stretch = rows.mean(axis=0), np.sqrt(weights) / scales(rows)
        scaled = self._scaled(rows)
        self._searches = {name: build(scaled) for name, build in able(rows, peers).items()}

    def _scaled(self, values):
        return np.ascontiguousarray(((values - self._mean) * self._stretch)[:, self._stretch > 0])

    def race(self, ours, queries, k, *, rounds=7):
        return race_searches(ours, queries, self._searches, self._scaled(queries), k, rounds=rounds)


def searcher(index, **options):
    return lambda queries, k: index.search(queries, k, threads=1, **options).distances
