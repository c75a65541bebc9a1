"""Gaussian-weighted sums over every row, in float64."""

from typing import Annotated

from wsearch.common.arrays import Floats
from wsearch.engines.axis_costs import axis_cost
from wsearch.engines.compiled.jit import entry_point, inline
from wsearch.engines.compiled.simd import Vector, full, greater, lesser, load, store, total
from wsearch.engines.layout import GAUSSIAN_BLOCK, Queries
from wsearch.engines.native.target import WIDTH


@entry_point
def add_up(
    columns: Annotated[Floats, 3],
    inverse_scales: Floats,
    caps: Floats,
    batch: Queries,
    sq_nearest: Floats,
    rate: float,
    values: Floats,
    sums: Annotated[Floats, 2],
) -> int:
    """Each step has its own loop: the processor overlaps short loops best."""
    n_axes = len(caps)
    for block in range(len(columns)):
        for query in range(len(sums)):
            for at in range(0, GAUSSIAN_BLOCK, WIDTH):
                sq_distances = full(0.0)
                for axis in range(n_axes):
                    rows, weight = load(columns, (block, axis, at)), batch.weights[0, axis]
                    sq_distances = sq_distances + axis_cost(
                        rows, batch.queries[query, axis], weight, inverse_scales[axis], caps[axis]
                    )
                exponents = (sq_distances - sq_nearest[query]) * (-rate / 64)
                store(values, (at,), greater(lesser(exponents, 0), -1))
            for at in range(0, GAUSSIAN_BLOCK, WIDTH):
                store(values, (at,), _exp_of_64_times(load(values, (at,))))
            for vote in range(sums.shape[1]):
                products = full(0.0)
                for at in range(0, GAUSSIAN_BLOCK, WIDTH):
                    votes = load(columns, (block, n_axes + vote, at))
                    products = products + load(values, (at,)) * votes
                sums[query, vote] += total(products)
    return 0


@inline
def _exp_of_64_times(x: Vector) -> Vector:
    """To 1e-10, for x from -1 to 0: a short series for exp(x), squared six times."""
    square = x * x
    high = (x * (1 / 120) + 1 / 24) + square * (1 / 720)
    series = (x + 1.0) + square * (x * (1 / 6) + 1 / 2) + (square * square) * high
    for _ in range(6):
        series = series * series
    return series
