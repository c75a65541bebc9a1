"""Learn the weights by gradient descent on the leave-one-out error of a local linear fit.

Each step draws a few rows and searches their neighbours under the current weights. The bandwidth
and the ridge are learned alongside, so with a large ridge this is Nadaraya-Watson.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.predict.local_fit import Plane, closeness, sq_radii
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.selection import LeaveOneOut
from wsearch.predict.settings import Settings
from wsearch.predict.voters import LocalVoters

N_STEPS = 60
_NEIGHBOURS = 96
_ROWS_A_STEP = 256
_FIRST_STEP = 0.3
_PULL = 1.0


@dataclass(frozen=True)
class Problem:
    weights: Floats  # For each feature: where to start, and what to keep where not `free`
    free: Bools
    owners: Ints  # Each axis's feature


def learn_weights(
    voters: LocalVoters, problem: Problem, rng: np.random.Generator, on_step: Callable[[], None]
) -> Floats:
    """The logarithms of the factors by which to multiply `problem.weights`."""
    owners, options = problem.owners, EngineOptions()
    used = problem.weights[owners] > 0
    examples = voters.examples.usable(problem.weights[owners])
    n_rows, n_features = len(examples.targets), len(problem.weights)
    size = min(n_rows, max(_ROWS_A_STEP, min(n_rows // 20, 4 * _ROWS_A_STEP)))
    k = min(_NEIGHBOURS, max(n_rows // 2, 2))
    logs = np.zeros(n_features + 2)  # The weights' factors, the span, and the ridge
    logs[-2] = np.log(0.6)
    momentum, scale, average = np.zeros_like(logs), np.zeros_like(logs), np.zeros(n_features)
    typical_loss = 0.0
    for step in range(N_STEPS):
        weights = (problem.weights * np.exp(logs[:-2]))[owners]
        rows = examples.take(rng.choice(n_rows, size, replace=False))
        trial = LeaveOneOut(voters, rows, weights, k, options, degree=1)
        if step == 0:
            logs[-1] = np.log(0.1 * trial.typical_sq_radius())
        span, ridge = np.exp(logs[-2:])
        loss, by_axis = 0.0, np.zeros(used.sum() + 2)
        for hood, row_weights, targets in trial.pieces:
            wanted = voters.outcomes.vectors(targets)[:, voters.outcomes.predicted]
            part, slopes = loss_and_gradient(hood, row_weights, span, ridge, wanted)
            loss, by_axis = loss + part / size, by_axis + slopes / size
        typical_loss = 0.7 * typical_loss + 0.3 * loss if step else loss
        gradient: Floats = np.append(
            np.bincount(owners[used], by_axis[:-2], n_features), by_axis[-2:]
        )
        gradient /= typical_loss + 1e-12
        gradient[:-2] += _PULL / n_rows * logs[:-2]
        gradient[:-2] *= problem.free

        # Adam, with steps that shrink to nothing
        momentum, scale = 0.7 * momentum + 0.3 * gradient, 0.9 * scale + 0.1 * gradient**2
        rms = np.sqrt(scale / (1 - 0.9 ** (step + 1)))
        logs -= (
            _FIRST_STEP * (1 - step / N_STEPS) * momentum / (rms + 0.3 * rms[:-2].mean() + 1e-12)
        )
        logs[-2] = np.clip(logs[-2], np.log(0.15), np.log(1.0))
        average = 0.8 * average + 0.2 * logs[:-2]
        on_step()
    return average


def loss_and_gradient(
    hood: Neighbourhood, weights: Floats, span: float, ridge: float, wanted: Floats
) -> tuple[float, Floats]:
    """The summed squared error, and its slopes by the logs of the weights, span and ridge."""
    values = closeness(hood, Settings(span=span))
    masses = values * hood.counts
    total = masses.sum(axis=1, keepdims=True)
    gaps = hood.gaps * np.sqrt(weights)[:, None]
    plane = Plane.through(gaps, masses, ridge)
    votes = hood.sums[..., : wanted.shape[1]] * values[..., None]
    means = votes.sum(axis=1) / total
    right = np.concatenate([plane.centre, plane.centred.swapaxes(1, 2) @ votes], axis=2)
    solved = np.linalg.solve(plane.normal_matrix, right)
    lever, slopes = solved[..., :1], solved[..., 1:]
    errors = means - (plane.centre * slopes).sum(axis=1) - wanted

    # Everything below is linear in the outputs, so fold them into one by their errors.
    pull = 2 * errors[..., None]
    slope = slopes @ pull
    fitted = means[:, None] @ pull + plane.centred @ slope
    residuals = (votes @ pull)[..., 0] - masses * fitted[..., 0]
    by_log_value = (1 / total - (plane.centred @ lever)[..., 0]) * residuals
    by_log_ridge = ridge * (lever * slope)[..., 0]  # A weight acts as that axis's inverse ridge.

    # log value = -(D^2 - nearest^2) / (2 span^2 radius^2), and weights move all three distances.
    sq_radius = np.maximum(sq_radii(hood), 1e-12)
    rate = 1 / (2 * span**2 * sq_radius)
    sq_nearest = hood.sq_nearest
    stretch = np.vecdot(by_log_value, hood.sq_distances - sq_nearest)[:, None] * rate
    by_sq_distance = stretch / sq_radius * hood.counts / hood.counts.sum(axis=1, keepdims=True)
    by_sq_distance -= rate * by_log_value
    nearest = (hood.counts > 0).argmax(axis=1)
    by_sq_distance[np.arange(len(nearest)), nearest] += rate[:, 0] * by_log_value.sum(axis=1)
    by_log_weight = by_sq_distance.ravel() @ np.square(gaps).reshape(-1, gaps.shape[2])
    gradient = np.append(
        by_log_weight - by_log_ridge.sum(axis=0), [2 * stretch.sum(), by_log_ridge.sum()]
    )
    return float(np.square(errors).sum()), gradient
