"""Gaussian-weighted sums over every row, in float64."""

import numpy as np

from wsearch.arrays import Floats
from wsearch.engines.compiled.jit import entry_point, inline
from wsearch.engines.compiled.leaves import aligned, frozen
from wsearch.engines.compiled.simd import (
    LEAF_ROWS,
    Vector,
    full_leaf,
    greater,
    load_leaf,
    store,
    total,
)
from wsearch.engines.points import Batch, Points, axis_cost
from wsearch.engines.threads import run_in_chunks

_BLOCK = 8 * LEAF_ROWS  # Rows that all queries pass over while they are in the L1 cache


def gaussian_sums(
    points: Points, votes: Floats, batch: Batch, sq_nearest: Floats, bandwidth: float, threads: int
) -> Floats:
    """For each query, the points' `votes` summed with exp(-(D^2 - sq_nearest) / (2 h^2))."""
    columns, sums = (
        _in_blocks(np.column_stack([points.values, votes])),
        np.zeros((batch.size, votes.shape[1])),
    )
    axes, rate = (points.inverse_scales, points.caps), 0.5 / bandwidth**2

    def work(chunk: slice) -> None:
        _add_up(
            columns,
            *axes,
            frozen(batch.take(chunk)),
            sq_nearest[chunk],
            rate,
            np.empty(_BLOCK),
            sums[chunk],
        )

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
    n_axes = len(caps)
    for block in range(len(columns)):
        for query in range(len(sums)):
            for at in range(0, _BLOCK, LEAF_ROWS):
                sq_distances = full_leaf(0.0)
                for axis in range(n_axes):
                    rows, weight = load_leaf(columns, (block, axis, at)), batch.weights[0, axis]
                    sq_distances = sq_distances + axis_cost(
                        rows, batch.queries[query, axis], weight, inverse_scales[axis], caps[axis]
                    )
                store(values, (at,), _exp_minus(greater(sq_distances - sq_nearest[query], 0), rate))
            for vote in range(sums.shape[1]):
                products = full_leaf(0.0)
                for at in range(0, _BLOCK, LEAF_ROWS):
                    products = products + load_leaf(values, (at,)) * load_leaf(
                        columns, (block, n_axes + vote, at)
                    )
                sums[query, vote] += total(products)


@inline
def _exp_minus(amounts: Vector, rate: float) -> Vector:
    """exp(-rate * amounts) to 1e-10: a short series for a 64th of it, squared six times."""
    x = greater(amounts * (-rate / 64), -1)
    series = x * (1 / 720) + 1 / 120
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * x + coefficient
    for _ in range(6):
        series = series * series
    return series
