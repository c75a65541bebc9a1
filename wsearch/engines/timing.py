"""Rough running times in seconds, for choosing an engine and sizing chunks of work.

Only their ratios matter, and answers never depend on them. To check them on another machine,
run `scripts/benchmark planner`, which times every engine beside the planner's choice.
"""

import math

import numpy as np

from wsearch.engines.points import Batch, Points

FLAT_CALL = 1.5e-4  # The NumPy work around any FAISS search
_CACHED_CELLS = 600_000  # Float32 cells that stay in the nearer caches


def flat_build_seconds(points: Points) -> float:
    return 1e-4 + len(points) * _flat_width(points) * 3.7e-9


def flat_query_seconds(points: Points, k: int) -> float:
    ranking = (k + 6) * (7e-7 + points.n_axes * 2e-8)
    return len(points) * (4.7e-9 + _flat_width(points) * 9e-11) + ranking


def masked_query_seconds(points: Points) -> float:
    return 1e-4 + len(points) * (1e-8 + points.n_axes * 5e-9)


def _flat_width(points: Points) -> int:
    """FAISS needs several one-hot axes for each code axis."""
    return points.axes.n_numbers + 5 * (points.n_axes - points.axes.n_numbers)


def scan_build_seconds(points: Points) -> float:
    return 1e-4 + points.n_cells * 4.6e-9


def scan_query_seconds(points: Points, batch: Batch, k: int) -> float:
    n_screened = points.axes.n_numbers
    if len(batch.weights) > 1:  # Only the axes of one feature keep their proportions.
        n_screened = int((np.diff(batch.weights[:2, :n_screened]) == 0).all(axis=0).sum())
    n_direct = points.n_axes - n_screened
    arithmetic = 1.9e-10 + n_screened * 7.2e-12 + n_direct * 5.2e-11
    fetching = (n_screened * 4e-11 + n_direct * 1e-10) / batch.size
    return len(points) * (arithmetic + fetching) + _ranking_seconds(points.n_axes, k) * 2


def tree_build_seconds(points: Points) -> float:
    return 2.5e-4 + len(points) * (1e-8 + points.n_axes * 1.2e-8)


def tree_query_seconds(n_visited: float, leaves_shape: tuple[int, ...], k: int) -> float:
    _, n_axes, leaf_rows = leaves_shape
    waiting = min(max(math.prod(leaves_shape) / _CACHED_CELLS, 1) ** 0.5, 3.5)  # For memory
    per_row = (5e-10 + n_axes * 7.5e-11) * waiting
    return n_visited * leaf_rows * per_row + _ranking_seconds(n_axes, k)


def _ranking_seconds(n_axes: int, k: int) -> float:
    return 1e-7 + k * (2.5e-8 + n_axes * 1e-9)
