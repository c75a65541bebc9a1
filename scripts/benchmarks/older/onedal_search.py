"""oneDAL's k-NN on one thread. Reads pickled calls from standard input, and writes the answers.

It is called directly, since the wrapper in `sklearnex` may hand the work to scikit-learn.
"""

import pickle
import sys
import time

import daal4py
import numpy as np
from onedal.neighbors import NearestNeighbors

MODELS = {}


def fit(key, rows, algorithm, dtype, wanted):
    """Returns its seconds. Models whose keys are no longer `wanted` are dropped."""
    for old in MODELS.keys() - wanted:
        del MODELS[old]
    start = time.perf_counter()
    model = NearestNeighbors(algorithm=algorithm, metric="euclidean")
    model.effective_metric_, model.effective_metric_params_ = "euclidean", {}
    model.fit(rows.astype(dtype))
    MODELS[key] = model, algorithm, dtype
    return time.perf_counter() - start


def search(key, queries, k):
    """The distances, and the seconds that they took here."""
    model, algorithm, dtype = MODELS[key]
    start = time.perf_counter()
    distances = model.kneighbors(queries.astype(dtype, copy=False), k)[0]
    if algorithm == "kd_tree":
        distances = np.sort(distances)  # Its tree does not sort.
    return distances, time.perf_counter() - start


if __name__ == "__main__":
    daal4py.daalinit(1)
    while sys.stdin.buffer.peek(1):
        name, *arguments = pickle.load(sys.stdin.buffer)
        sys.stdout.buffer.write(pickle.dumps({"fit": fit, "search": search}[name](*arguments)))
        sys.stdout.buffer.flush()
