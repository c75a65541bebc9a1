"""The textbook Nadaraya-Watson sum, over every row."""

import itertools
from collections.abc import Callable

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.axis_costs import AxisType
from wsearch.engines.planner import PATIENCE_SECONDS, is_loaded
from wsearch.engines.points import Batch, Points
from wsearch.predict.kernels import kernel_values
lazy from wsearch.engines.gaussian import gaussian_sums

_BLOCK = 2048, 16  # Rows and queries. A block of this size stays in the L2 cache.
_SET_BLOCK = 1024, 64  # Packed rows are unpacked for each block, so more queries share that.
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
    n_rows, n_queries = _SET_BLOCK if points.axes.sets else _BLOCK
    has_cost = points.axes.types != AxisType.SET  # A set's whole cost is on its first axis.
    has_cost[[own.first for own in points.axes.sets]] = True
    for start in range(0, len(points), n_rows):
        rows = np.arange(start, min(start + n_rows, len(points)))
        keys = points.keys and points.keys.take(rows)
        for first in range(0, batch.size, n_queries):
            some = batch.take(at := slice(first, first + n_queries))
            costs = itertools.compress(points.costs(some, rows[None]), has_cost)
            values = weigh(np.asarray(sum(costs)), at)
            if some.rules and keys:
                values *= [
                    some.rules.take(slice(n, n + 1)).passed_by(keys) for n in range(some.size)
                ]
            sums[at] += values @ votes[rows]
    return sums
