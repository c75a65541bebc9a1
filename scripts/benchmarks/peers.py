"""The exact peers. Each is built on z-scored rows and maps queries to distances."""

import functools
import pickle
import platform
import subprocess
import sys
import uuid
import weakref

import faiss
import napf
import numpy as np
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import wsearch

from . import older
from .harness import Timed, agree, race

# Queries in each trial, and how many times slower than the fastest a peer may be to go on
_TRIALS = ((32, 20), (512, 2.5))
_ONEDAL_SEARCHES = weakref.WeakValueDictionary()  # Those still in use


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


@functools.cache
def _onedal_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(older.command("onedal_search"), **pipes)


def _ask_onedal(*call):
    process = _onedal_process()
    pickle.dump(call, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def onedal(rows, *, algorithm, dtype):
    def search(queries, k):
        return Timed(*_ask_onedal("search", key, queries, k))

    _ONEDAL_SEARCHES[key := uuid.uuid4().hex] = search
    search.build_seconds = _ask_onedal("fit", key, rows, algorithm, dtype, set(_ONEDAL_SEARCHES))
    return search


def onedal_peers(label, algorithm):
    """None where oneDAL does not install."""
    return {
        f"oneDAL ({label}, {dtype})": functools.partial(onedal, algorithm=algorithm, dtype=dtype)
        for dtype in ("float32", "float64")
        if (sys.platform, platform.machine()) == ("linux", "x86_64")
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
