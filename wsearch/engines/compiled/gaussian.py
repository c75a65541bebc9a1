"""Gaussian-weighted sums over every row, in float64."""

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.axes import axis_cost
from wsearch.engines.compiled.jit import entry_point, inline
from wsearch.engines.compiled.leaves import aligned, frozen
from wsearch.engines.compiled.simd import WIDTH, Vector, full, greater, lesser, load, store, total
from wsearch.engines.points import Batch, Points
from wsearch.engines.threads import run_in_chunks

_BLOCK = 512  # Rows that all queries pass over while they are in the L1 cache


def gaussian_sums(
    points: Points, votes: Floats, batch: Batch, sq_nearest: Floats, bandwidth: float, threads: int
) -> Floats:
    """For each query, the points' `votes` summed with exp(-(D^2 - sq_nearest) / (2 h^2))."""
    columns = _in_blocks(np.column_stack([points.values, votes]))
    sums = np.zeros((batch.size, votes.shape[1]))
    axes, rate = (points.axes.inverse_scales, points.axes.caps), 0.5 / bandwidth**2

    def work(chunk: slice) -> None:
        some, values = frozen(batch.take(chunk)), aligned(2 * _BLOCK).view(np.float64)
        _add_up(columns, *axes, some, sq_nearest[chunk], rate, values, sums[chunk])

    run_in_chunks(work, batch.size, seconds_each=columns.size * 1e-10, threads=threads)
    return sums


def _in_blocks(rows: Floats) -> Floats:
    """(n_blocks, n_columns, _BLOCK). Padding is all zeros, so it casts no vote."""
    padded = np.pad(rows, ((0, -len(rows) % _BLOCK), (0, 0)))
    blocks = aligned(len(padded) // _BLOCK, rows.shape[1], 2 * _BLOCK).view(np.float64)
    blocks[:] = padded.reshape(-1, _BLOCK, rows.shape[1]).swapaxes(1, 2)
    return blocks


@entry_point
def _add_up(
    columns: Floats,
    inverse_scales: Floats,
    caps: Floats,
    batch: Batch,
    sq_nearest: Floats,
    rate: float,
    values: Floats,
    sums: Floats,
) -> None:
    """Each step has its own loop: the processor overlaps short loops best."""
    n_axes = len(caps)
    for block in range(len(columns)):
        for query in range(len(sums)):
            for at in range(0, _BLOCK, WIDTH):
                sq_distances = full(0.0)
                for axis in range(n_axes):
                    rows, weight = load(columns, (block, axis, at)), batch.weights[0, axis]
                    sq_distances = sq_distances + axis_cost(
                        rows, batch.queries[query, axis], weight, inverse_scales[axis], caps[axis]
                    )
                exponents = (sq_distances - sq_nearest[query]) * (-rate / 64)
                store(values, (at,), greater(lesser(exponents, 0), -1))
            for at in range(0, _BLOCK, WIDTH):
                store(values, (at,), _exp_of_64_times(load(values, (at,))))
            for vote in range(sums.shape[1]):
                products = full(0.0)
                for at in range(0, _BLOCK, WIDTH):
                    votes = load(columns, (block, n_axes + vote, at))
                    products = products + load(values, (at,)) * votes
                sums[query, vote] += total(products)


@inline
def _exp_of_64_times(x: Vector) -> Vector:
    """To 1e-10, for x from -1 to 0: a short series for exp(x), squared six times."""
    square = x * x
    high = (x * (1 / 120) + 1 / 24) + square * (1 / 720)
    series = (x + 1.0) + square * (x * (1 / 6) + 1 / 2) + (square * square) * high
    for _ in range(6):
        series = series * series
    return series
