"""Gaussian-weighted sums over every row, in float64, by a compiled loop."""

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.layout import GAUSSIAN_BLOCK, aligned
from wsearch.engines.native.loader import loop
from wsearch.engines.points import Batch, Points
from wsearch.engines.threads import run_in_chunks


def gaussian_sums(
    points: Points, votes: Floats, batch: Batch, sq_nearest: Floats, bandwidth: float, threads: int
) -> Floats:
    """For each query, the points' `votes` summed with exp(-(D^2 - sq_nearest) / (2 h^2))."""
    columns, add_up = (
        _in_blocks(np.column_stack([points.values, votes])),
        loop("gaussian_sums", "add_up"),
    )
    sums = np.zeros((batch.size, votes.shape[1]))
    axes, rate = (points.axes.inverse_scales, points.axes.caps), 0.5 / bandwidth**2

    def work(chunk: slice) -> None:
        values = aligned(2 * GAUSSIAN_BLOCK).view(np.float64)
        add_up(columns, *axes, batch.take(chunk), sq_nearest[chunk], rate, values, sums[chunk])

    run_in_chunks(work, batch.size, seconds_each=columns.size * 1e-10, threads=threads)
    return sums


def _in_blocks(rows: Floats) -> Floats:
    """(n_blocks, n_columns, GAUSSIAN_BLOCK). Padding is all zeros, so it casts no vote."""
    padded = np.pad(rows, ((0, -len(rows) % GAUSSIAN_BLOCK), (0, 0)))
    blocks = aligned(len(padded) // GAUSSIAN_BLOCK, rows.shape[1], 2 * GAUSSIAN_BLOCK).view(
        np.float64
    )
    blocks[:] = padded.reshape(-1, GAUSSIAN_BLOCK, rows.shape[1]).swapaxes(1, 2)
    return blocks
