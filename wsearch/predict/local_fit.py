"""One local fit for each query: a kernel-weighted mean, or a kernel-weighted plane.

Either way a prediction is a weighted mean of the neighbours' targets. A plane first adjusts each
by its slopes times the gaps from that neighbour to the query.
"""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.predict.kernels import kernel_values
from wsearch.predict.neighbourhood import TIE, Neighbourhood
from wsearch.predict.outcomes import Outcomes
from wsearch.predict.settings import Settings

_FURTHEST_TILT = 3.0  # A plane may move the mean by this many of the neighbours' deviations.


class Fit(NamedTuple):
    predicted: Floats  # (n_queries, 1) for a number, (n_queries, n_labels) for probabilities
    # The rest is worked out only for intervals.
    spread: Floats  # (n_queries,): the standard deviation of the neighbours' targets
    radius: Floats  # (n_queries,): their root-mean-square distance
    nearest: Floats  # (n_queries,): the distance of the nearest

    @classmethod
    def unanswered(cls, n_queries: int, width: int) -> Fit:
        return cls(np.full((n_queries, width), np.nan), *np.full((3, n_queries), np.nan))

    def take(self, which: Ints | Bools) -> Fit:
        return Fit._make(field[which] for field in self)

    def put(self, which: Ints, other: Fit) -> None:
        for field, values in zip(self, other, strict=True):
            field[which] = values


class Local(NamedTuple):
    fit: Fit
    influences: Floats  # (n_queries, m): of each row at each point
    slopes: Floats | None  # (n_queries, n_axes), for a plane through numbers


class Plane(NamedTuple):
    """The pieces of a ridge regression on the gaps, centred on their weighted mean."""

    centred: Floats  # (n_queries, m, n_axes)
    centre: Floats  # (n_queries, n_axes, 1)
    normal_matrix: Floats  # (n_queries, n_axes, n_axes)

    @classmethod
    def through(cls, gaps: Floats, masses: Floats, ridge: float) -> Plane:
        centre = (masses / masses.sum(axis=1, keepdims=True))[:, None] @ gaps
        centred = gaps - centre
        matrix = (centred * masses[..., None]).swapaxes(1, 2) @ centred
        diagonal = np.einsum("qaa->qa", matrix)
        # The extra terms keep collinear columns, and neighbours that all coincide, solvable.
        diagonal += (
            ridge
            + 1e-11 * diagonal.sum(axis=1, keepdims=True)
            + 1e-12 * np.square(centre).sum(axis=2)
            + 1e-100
        )
        return cls(centred, centre.swapaxes(1, 2), matrix)


def sq_radii(hood: Neighbourhood) -> Floats:
    radii: Floats = np.vecdot(hood.counts, hood.sq_distances) / np.einsum("qm->q", hood.counts)
    return radii[:, None]


def closeness(hood: Neighbourhood, settings: Settings) -> Floats:
    """The kernel's value for each row at each point. If none is in reach, the nearest count."""
    if settings.span == np.inf:
        return np.sign(hood.counts)
    sq_bandwidths = (
        settings.bandwidth**2 if settings.bandwidth else (settings.span or 0) ** 2 * sq_radii(hood)
    )
    sq_nearest = hood.sq_nearest
    values = kernel_values(settings.kernel, hood.sq_distances, sq_nearest, sq_bandwidths)
    values *= hood.counts > 0
    if settings.kernel != "gaussian" and (unreached := ~values.any(axis=1)).any():
        values[unreached] = ((hood.sq_distances <= TIE * sq_nearest) & (hood.counts > 0))[unreached]
    return values


def fit_locally(
    hood: Neighbourhood, settings: Settings, outcomes: Outcomes, *, for_intervals: bool = False
) -> Local:
    """Each query must have a voter, and for a plane the gaps must be weighted."""
    values = closeness(hood, settings)
    influences = values / np.vecdot(values, hood.counts)[:, None]
    predicted = _weighted(influences, hood.sums[..., outcomes.predicted])
    spread = radius = np.zeros(len(predicted))
    if not outcomes.n_labels and (for_intervals or settings.degree):
        # Half from the weighted neighbours and half from all, in case one neighbour dominates.
        plain = _weighted(np.ones_like(values), hood.sums) / hood.counts.sum(axis=1, keepdims=True)
        spread = np.sqrt((variances(_weighted(influences, hood.sums)) + variances(plain)) / 2)
        radius = np.sqrt(sq_radii(hood)[:, 0])
    slopes = None
    if settings.degree:
        plane = Plane.through(hood.gaps, values * hood.counts, settings.ridge or 0.0)
        votes = hood.sums[..., outcomes.predicted] * values[..., None]
        all_slopes = np.linalg.solve(plane.normal_matrix, plane.centred.swapaxes(1, 2) @ votes)
        shift = -(plane.centre * all_slopes).sum(axis=1)
        share = _safe_share(predicted, shift, spread, outcomes)
        predicted = predicted + share * shift
        slopes = None if outcomes.n_labels else share * all_slopes[..., 0]
    nearest = np.sqrt(hood.sq_nearest[:, 0])
    fit = Fit(smoothed(predicted, settings, outcomes), spread, radius, nearest)
    return Local(fit, influences, slopes)


def variances(means: Floats) -> Floats:
    """From the means of (y, y^2)."""
    return np.maximum(means[:, 1] - means[:, 0] ** 2, 0)


def smoothed(predicted: Floats, settings: Settings, outcomes: Outcomes) -> Floats:
    if not outcomes.n_labels:
        return predicted
    share = settings.smoothing or 0.0
    probabilities: Floats = (1 - share) * predicted.clip(0, 1) + share / outcomes.n_labels
    return probabilities


def _weighted(influences: Floats, sums: Floats) -> Floats:
    weighted: Floats = np.vecdot(influences[:, None], sums.swapaxes(1, 2))
    return weighted


def _safe_share(means: Floats, shift: Floats, spread: Floats, outcomes: Outcomes) -> Floats:
    """How much of the plane's shift to take, so that it never runs wild.

    A number stays near its neighbours' targets and within the stored range. A probability keeps
    at least a fifth of what the neighbours gave it.
    """
    if outcomes.n_labels:
        room = np.where(shift < -1e-12, 0.8 * means, np.inf)
    else:
        room = np.where(shift < 0, means - outcomes.low, outcomes.high - means)
        room = np.minimum(room, _FURTHEST_TILT * spread[:, None])
    size = np.abs(shift) + 1e-300
    share: Floats = (room.clip(0, size) / size).min(axis=1, keepdims=True)
    return share
