"""Rows in leaves of 32 (64 with AVX-512), the layout that the tree and the scan both search.

    coordinates[leaf]   axis 0 | row 0  row 1  ...  row 31 |     float32, centred and scaled
                        axis 1 | row 0  row 1  ...  row 31 |
    positions[leaf]            | row 0  row 1  ...  row 31 |     -1 pads a leaf that is not full

Weights are not baked in, so the same leaves serve any weights.
"""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints32
from wsearch.engines.axes import code_cost, number_cost
from wsearch.engines.compiled.jit import inline
from wsearch.engines.compiled.simd import (
    LEAF_ROWS,
    WIDTH,
    Vector,
    full_leaf,
    load_leaf,
    prefetch,
)
from wsearch.engines.points import Batch, Points

_CACHE_LINE = 64


class Leaves(NamedTuple):
    """The leaves, and the fields of `Points` that compiled code needs."""

    coordinates: Floats32
    positions: Ints32
    extent: float  # The largest absolute coordinate
    values: Floats
    inverse_scales: Floats
    caps: Floats
    centre: Floats
    n_numbers: int

    @classmethod
    def of(cls, points: Points, coordinates: Floats32, positions: Ints32) -> "Leaves":
        extent = float(max(coordinates.max(), -coordinates.min()))
        exact = (
            _read_only(points.values),
            points.axes.inverse_scales,
            points.axes.caps,
            points.centre,
        )
        return cls(coordinates, positions, extent, *exact, points.axes.n_numbers)


def _read_only(array: Floats) -> Floats:
    """Numba compiles read-only and writable arrays apart, so callers' arrays all become one."""
    view = array.view()
    view.setflags(write=False)
    return view


def frozen(batch: Batch) -> Batch:
    return Batch(_read_only(batch.queries), _read_only(batch.weights))


def aligned(*shape: int) -> Floats32:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


def allocate_leaves(n_leaves: int, n_axes: int) -> tuple[Floats32, Ints32]:
    return aligned(n_leaves, n_axes, LEAF_ROWS), aligned(n_leaves, LEAF_ROWS).view(np.int32)


@inline
def leaf_sq_distances(
    leaves: Leaves, leaf: int, queries: Floats32, weights: Floats32, slot: int
) -> Vector:
    """Float32 D^2 from the query in `slot` to each row of a leaf."""
    sq_distances = leaf_mismatches(leaves, leaf, queries, weights, slot)
    for axis in range(leaves.n_numbers):
        gap = load_leaf(leaves.coordinates, (leaf, axis, 0)) - queries[slot, axis]
        sq_distances = sq_distances + number_cost(gap, weights[slot, axis])
    return sq_distances


@inline
def leaf_mismatches(
    leaves: Leaves, leaf: int, queries: Floats32, weights: Floats32, slot: int
) -> Vector:
    """The part of D^2 that comes from the code axes."""
    costs = full_leaf(np.float32(0))
    for axis in range(max(leaves.n_numbers, 0), queries.shape[1]):
        gap = load_leaf(leaves.coordinates, (leaf, axis, 0)) - queries[slot, axis]
        costs = costs + code_cost(gap, weights[slot, axis])
    return costs


@inline
def prefetch_axes(leaves: Leaves, leaf: int, first: int, end: int) -> None:
    for axis in range(first, end):
        for at in range(0, LEAF_ROWS, WIDTH):
            prefetch(leaves.coordinates, (leaf, axis, at))
