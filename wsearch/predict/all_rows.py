"""The textbook Nadaraya-Watson sum, over every row."""

import numpy as np

from wsearch.arrays import Floats
from wsearch.engines.points import Batch, Points
from wsearch.predict.kernels import SMALLEST_EXPONENT, kernel_values

_ROWS, _QUERIES = 2048, 32  # A block of this size stays in the L2 cache.
_LARGEST_EXPONENT = 1e6  # Expanding the square then costs under 1e-9 of each kernel value.


def sum_over_rows(
    points: Points, votes: Floats, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats
) -> Floats:
    """`votes`, one row for each point, summed with each query's kernel values."""
    sums = np.zeros((batch.size, votes.shape[1]))
    stretch = np.sqrt(batch.weights[0] / 2) * points.inverse_scales / bandwidth
    queries = (batch.queries - points.centre) * stretch
    fast = np.square(queries).sum(axis=1) < _LARGEST_EXPONENT
    fast &= kernel == "gaussian" and points.is_number.all()
    if fast.any():
        shifts = sq_nearest[fast, 0] / (2 * bandwidth**2)
        sums[fast] = _gaussian_sums(
            (points.values - points.centre) * stretch, votes, queries[fast], shifts
        )
    slow = np.flatnonzero(~fast)
    for first in range(0, len(slow), _QUERIES):
        some = slow[first : first + _QUERIES]
        for start in range(0, len(points), _ROWS):
            rows = np.arange(start, min(start + _ROWS, len(points)))
            sq_distances = np.asarray(sum(points.costs(batch.take(some), rows[None])))
            sums[some] += (
                kernel_values(kernel, sq_distances, sq_nearest[some], bandwidth**2) @ votes[rows]
            )
    return sums


def _gaussian_sums(rows: Floats, votes: Floats, queries: Floats, shifts: Floats) -> Floats:
    """One matrix product gives every exponent: shift - |x - q|^2 = 2 q.x - |x|^2 + shift - |q|^2."""
    sq_rows, sq_queries = np.square(rows).sum(axis=1), np.square(queries).sum(axis=1)
    left = np.column_stack([2 * queries, np.ones(len(queries)), shifts - sq_queries])
    right = np.vstack([rows.T, -sq_rows, np.ones(len(rows))])
    may_underflow = (np.sqrt(sq_rows.max()) + np.sqrt(sq_queries.max())) ** 2 > -SMALLEST_EXPONENT
    sums = np.zeros((len(queries), votes.shape[1]))
    for start in range(0, len(rows), _ROWS):
        block = slice(start, start + _ROWS)
        columns = np.ascontiguousarray(right[:, block])
        for first in range(0, len(queries), _QUERIES):
            exponents = left[first : first + _QUERIES] @ columns
            if may_underflow:
                exponents.clip(SMALLEST_EXPONENT, None, out=exponents)
            sums[first : first + _QUERIES] += np.exp(exponents, out=exponents) @ votes[block]
    return sums
