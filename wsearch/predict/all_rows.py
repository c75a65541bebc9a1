"""The textbook Nadaraya-Watson sum, over every row."""

from collections.abc import Callable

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
    seconds = batch.size * points.n_cells * _SECONDS_A_CELL
    has_loop = kernel == "gaussian" and batch.is_plain and not points.axes.sets
    is_worth_loading = has_loop and seconds > _LOADING_SECONDS
    if is_worth_loading and is_loaded("gaussian", may_compile=seconds > PATIENCE_SECONDS / 4):
        from wsearch.engines.gaussian import gaussian_sums

        return gaussian_sums(points, votes, batch, sq_nearest.ravel(), bandwidth, threads)
    return _sum(
        points, votes, batch, lambda sq, at: kernel_values(kernel, sq, sq_nearest[at], bandwidth**2)
    )


def sum_within(points: Points, votes: Floats, batch: Batch, sq_radii: Floats) -> Floats:
    """`votes` summed over the points within each query's radius."""
    return _sum(points, votes, batch, lambda sq, at: np.where(sq <= sq_radii[at], 1.0, 0.0))


def _sum(
    points: Points, votes: Floats, batch: Batch, weigh: Callable[[Floats, slice], Floats]
) -> Floats:
    sums = np.zeros((batch.size, votes.shape[1]))
    for start in range(0, len(points), _ROWS):
        rows = np.arange(start, min(start + _ROWS, len(points)))
        keys = points.keys and points.keys.take(rows)
        for first in range(0, batch.size, _QUERIES):
            some = batch.take(at := slice(first, first + _QUERIES))
            values = weigh(np.asarray(sum(points.costs(some, rows[None]))), at)
            if some.rules and keys:
                values *= [
                    some.rules.take(slice(n, n + 1)).passed_by(keys) for n in range(some.size)
                ]
            sums[at] += values @ votes[rows]
    return sums
