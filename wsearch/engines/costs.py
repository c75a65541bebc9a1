"""Rough running times in seconds, for choosing an engine and sizing chunks of work.

Only their ratios matter, and answers never depend on them. To check them on another machine,
run `scripts/benchmark planner`, which times every engine beside the planner's choice.
"""

import math

from wsearch.engines.points import Batch, Points

NUMBA_START = 0.5  # Importing Numba and loading the cached loops
FLAT_CALL = 1.5e-4  # The NumPy work around any FAISS search
_CACHED_CELLS = 4_000_000  # Float32 cells that fit in the last-level cache


def flat_build_seconds(points: Points) -> float:
    return 1e-4 + len(points) * _flat_width(points) * 2.5e-9


def flat_query_seconds(points: Points, k: int) -> float:
    ranking = (k + 6) * (2.5e-7 + points.n_axes * 1e-8)
    return len(points) * (2.3e-9 + _flat_width(points) * 1e-10) + ranking


def _flat_width(points: Points) -> int:
    """FAISS needs several one-hot axes for each code axis."""
    return points.n_numbers + 5 * (points.n_axes - points.n_numbers)


def scan_build_seconds(points: Points) -> float:
    return 1e-4 + points.values.size * 3e-9


def scan_query_seconds(points: Points, batch: Batch, k: int) -> float:
    screened = points.n_numbers if len(batch.weights) == 1 else 0
    per_row = (points.n_axes + 3 - screened / 2) * 2.4e-11 + points.n_axes * 1.5e-10 / batch.size
    return len(points) * per_row + _ranking_seconds(points.n_axes, k) * 4


def tree_build_seconds(points: Points) -> float:
    return 3e-4 + len(points) * (1.2e-8 + points.n_axes * 5e-9)


def tree_query_seconds(n_visited: float, leaves_shape: tuple[int, ...], k: int) -> float:
    n_axes = leaves_shape[1]
    per_axis = 6e-9 if math.prod(leaves_shape) < _CACHED_CELLS else 1.4e-8
    return n_visited * (3e-8 + n_axes * per_axis) + _ranking_seconds(n_axes, k)


def _ranking_seconds(n_axes: int, k: int) -> float:
    return 1e-7 + k * (2.5e-8 + n_axes * 1e-9)
