"""What makes float32 engines exact: a bound on their error, and a final ranking in float64.

An engine must propose every row whose float32 D^2 is within `widen` of the k-th smallest.
The true k nearest are then among the candidates, and `rank` puts them in order.
The compiled engines call these same formulas on scalars.
"""

from typing import Any

import numpy as np

from wsearch.common.arrays import Ints
from wsearch.engines.points import FLOAT32_SAFE, Batch, Neighbours, Points

_EPSILON = 2.0**-23


def rounding_slack(sq_norm: Any, extent: Any) -> Any:
    """How far rounding coordinates to float32 can move a distance, with weights at most 1.

    A row that competes lies near the query, so its rounding error is about the query's own,
    however large other rows are. `sq_norm` is the query's weighted squared norm and `extent`
    the largest coordinate on either side. The second term covers underflow. The third makes
    every row a candidate once a coordinate has been clipped.
    """
    underflow = 1e-18 * (1.0 + extent)
    return 2 * _EPSILON * np.sqrt(sq_norm) + underflow + (extent > FLOAT32_SAFE / 2) * 1e30


def widen(sq_distance: Any, slack: Any, n_axes: int) -> Any:
    """The largest float32 D^2 of a row that could truly be as near as one at `sq_distance`."""
    reach = np.sqrt(sq_distance) + 2 * slack
    return np.minimum(reach * reach * (1 + summing_error(n_axes)), 3e38)


def expansion_error(sq_norm: Any, sq_distance: Any, n_axes: int) -> Any:
    """How far |x|^2 - 2 q.x + |q|^2 in float32 can be from D^2, for a row up to this far off."""
    return summing_error(n_axes) * np.square(2 * np.sqrt(sq_norm) + np.sqrt(sq_distance))


def summing_error(n_axes: int) -> float:
    """A bound on the relative error between two float32 sums of `n_axes` products."""
    return 2 * (n_axes + 8) * _EPSILON


def rank(points: Points, batch: Batch, candidates: Ints, k: int) -> Neighbours:
    """The k best of each query's candidates, by float64 distance and then by position."""
    candidates = np.sort(candidates, axis=1)
    distances = np.sqrt(sum(points.costs(batch, candidates)))
    best = np.argsort(distances, axis=1, kind="stable")[:, :k]
    each = np.arange(batch.size)[:, None]
    return Neighbours(distances[each, best], candidates[each, best])
