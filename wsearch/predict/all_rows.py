"""The textbook Nadaraya-Watson sum, over every row."""

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.planner import PATIENCE_SECONDS, is_loaded
from wsearch.engines.points import Batch, Points
from wsearch.predict.kernels import kernel_values

_ROWS, _QUERIES = 2048, 16  # A block of this size stays in the L2 cache.
_SECONDS_A_CELL = 2e-9
_LOADING_SECONDS = 0.005


def sum_over_rows(
    points: Points,
    votes: Floats,
    batch: Batch,
    kernel: str,
    bandwidth: float,
    sq_nearest: Floats,
    threads: int,
) -> Floats:
    """`votes`, one row for each point, summed with each query's kernel values."""
    seconds = batch.size * points.values.size * _SECONDS_A_CELL
    is_worth_loading = kernel == "gaussian" and seconds > _LOADING_SECONDS
    if is_worth_loading and is_loaded("gaussian", may_compile=seconds > PATIENCE_SECONDS / 4):
        from wsearch.engines.gaussian import gaussian_sums

        return gaussian_sums(points, votes, batch, sq_nearest.ravel(), bandwidth, threads)
    sums = np.zeros((batch.size, votes.shape[1]))
    for first in range(0, batch.size, _QUERIES):
        some = slice(first, first + _QUERIES)
        for start in range(0, len(points), _ROWS):
            rows = np.arange(start, min(start + _ROWS, len(points)))
            sq_distances = np.asarray(sum(points.costs(batch.take(some), rows[None])))
            sums[some] += (
                kernel_values(kernel, sq_distances, sq_nearest[some], bandwidth**2) @ votes[rows]
            )
    return sums
