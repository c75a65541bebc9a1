"""Learn a member's distance by gradient descent on each row's error when it is left out.

The row is left out of the vote and, by the ridge's own formula, out of the surface too.
`scripts/benchmark accuracy` measures what a change to any constant here costs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wsearch.common.arrays import Floats, Ints
from wsearch.predict.learned.member import sigmoid
from wsearch.predict.learned.terms import Design
from wsearch.validate.regression import Ridge

Reals = NDArray[np.floating[Any]]
# From the rows' axes, some rows' own axes and their places, and weights: their voters, or -1
Search = Callable[[Floats, Floats, Ints, Floats], Ints]

_STEPS_A_SEARCH, _ROWS_A_SEARCH, _ROWS_A_STEP = 20, 1500, 400
_FIRST_STEP = 0.25
_FIRST_DIALS = (0.65, -1.0, 0.0)  # Trust, and for a logit the logs of 4 x prior and of gain
_DIAL_RATES = (0.25, 1.0, 0.4)
_MOST_TRUST = 1.3
_PULL = 3.0  # Over the number of rows: keeps the weights of a small table near their start.
_NO_VOTE = 1e4  # The squared distance of an unfilled slot


class Problem(NamedTuple):
    scale: str
    unit: float  # The surface was fitted to the scaled target over this.
    targets: Floats  # Of a size near 1, for float32
    groups: Ints | None
    search: Search


def learn_distance(
    problem: Problem,
    design: Design,
    axes: Floats,
    ridge: Ridge,
    n_searches: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """A weight for each of `axes`, the dials, and the first rows' errors. The rest are NaN."""
    n_rows, targets = len(axes), problem.targets.astype(np.float32)
    shared, spreads, first = _start(design, axes)
    roots, pulls = ridge.leaving_out(problem.groups)
    fitted = ridge.fitted.astype(np.float32)
    own = fitted - np.vecdot(roots, pulls)
    stored, asked = axes / spreads, np.column_stack([axes[:, :-1], own]) / spreads
    logs, dials = first.copy(), np.array(_FIRST_DIALS)
    momentum, power = np.zeros(len(logs) + 3), np.zeros(len(logs) + 3)
    last_errors = np.full(n_rows, np.nan)
    for search in range(n_searches):
        order = rng.permutation(n_rows) if search + 1 < n_searches else np.arange(n_rows)
        rows = order[:_ROWS_A_SEARCH]
        found = problem.search(stored, asked[rows], rows, np.exp(logs[shared]))
        rows, found = rows[found[:, 0] >= 0], found[found[:, 0] >= 0]
        if not len(rows):
            break
        sq_gaps = stored.astype(np.float32)[found]
        sq_gaps -= asked[rows, None].astype(np.float32)
        sq_gaps *= sq_gaps
        heights = fitted[found] - _falls(roots, pulls[rows], found)
        unfilled, theirs = np.float32(_NO_VOTE) * (found < 0), targets[found]
        n_batches = -(-len(rows) // _ROWS_A_STEP)
        for step in range(search * _STEPS_A_SEARCH, (search + 1) * _STEPS_A_SEARCH):
            some = slice(*((step % n_batches + end) * len(rows) // n_batches for end in (0, 1)))
            weights = np.exp(logs[shared], dtype=np.float32)
            gaps = sq_gaps[some].reshape(-1, len(weights))
            sq_distances = (gaps @ weights).reshape(-1, found.shape[1]) + unfilled[some]
            predicted, by_sq, by_dials = vote_with_slopes(
                problem, dials, sq_distances, theirs[some], heights[some], own[rows[some]]
            )
            last_errors[rows[some]] = errors = predicted - targets[rows[some]]
            errors /= len(errors) if problem.scale == "logit" else errors @ errors + 1e-20
            by_logs = np.bincount(shared, weights * ((errors[:, None] * by_sq).ravel() @ gaps))
            drift = logs - first
            gradient = np.append(
                by_logs + _PULL / n_rows * (drift - drift.mean()), errors @ by_dials
            )
            # Adam, with steps that shrink
            momentum, power = 0.7 * momentum + 0.3 * gradient, 0.9 * power + 0.1 * gradient**2
            rms = np.sqrt(power / (1 - 0.9 ** (step + 1)))
            rate = _FIRST_STEP * (1 - 0.9 * (step + 1) / (n_searches * _STEPS_A_SEARCH))
            move = rate * momentum / (rms + 0.3 * rms[:-3].mean() + 1e-12)
            logs -= move[:-3]
            dials -= move[-3:] * _DIAL_RATES
            dials[0] = min(max(dials[0], 0), _MOST_TRUST)
    return np.exp(logs[shared]) / spreads**2, dials, last_errors


def _start(design: Design, axes: Floats) -> tuple[Ints, Floats, Floats]:
    """Which weight each axis has, the spread that scales it, and the logs of the first weights.

    The lines of one feature share a weight and a spread.
    """
    lined, shared = np.unique(design.line_terms, return_inverse=True)
    shared = np.append(shared, len(lined) + np.arange(len(design.starts) + 1))
    spreads = np.sqrt(np.bincount(shared, axes.var(axis=0)))
    sizes = spreads[len(lined) : -1] + 1e-9
    shares = 0.7 * sizes / sizes.sum() + 0.3 / len(sizes)
    first = np.log(3 * np.concatenate([shares[lined], shares, [0.5]]))
    return shared, np.where(spreads > 1e-9, spreads, np.inf)[shared], first


def _falls(roots: Reals, pulls: Reals, found: Ints) -> Reals:
    """How far the surface falls at each row's voters when that row is left out."""
    if len(roots) < 16 * found.shape[1]:  # One whole product is quicker than picking rows.
        return np.take_along_axis(pulls @ roots.T, found, axis=1)
    return np.array([roots[near] @ pull for near, pull in zip(found, pulls, strict=True)])


def vote_with_slopes(
    problem: Problem, dials: Floats, sq_distances: Reals, targets: Reals, heights: Reals, own: Reals
) -> tuple[Reals, Reals, Reals]:
    """A member's predictions, and their slopes (a logit's, for a label) by D^2 and by the dials."""
    trust = float(dials[0])
    if problem.scale == "logit":
        prior, gain = float(np.exp(dials[1])) / 4, float(np.exp(dials[2]))
        closeness = np.exp(-np.minimum(sq_distances, 40))
        expected: Reals = sigmoid(trust * heights)  # type: ignore[arg-type]
        masses, errors = closeness * expected * (1 - expected), closeness * (targets - expected)
        total = masses.sum(axis=1) + prior
        step, rate = errors.sum(axis=1) / total, gain / total
        bends = 1 + step[:, None] * (1 - 2 * expected)
        by_trust = own - rate * (masses * heights * bends).sum(axis=1)
        by_dials = np.column_stack([by_trust, -rate * step * prior, gain * step])
        by_sq = rate[:, None] * (step[:, None] * masses - errors)
        return sigmoid(trust * own + gain * step), by_sq, by_dials
    # The floor keeps float32 from its slow, tiny numbers.
    influences = np.exp(np.maximum(sq_distances.min(axis=1, keepdims=True) - sq_distances, -40))
    influences /= influences.sum(axis=1, keepdims=True)
    rises = problem.unit * (own[:, None] - heights)
    if problem.scale == "log":
        adjusted = targets * np.exp(np.minimum(trust * rises, 20))
        rises *= adjusted
    else:
        adjusted = targets + trust * rises
    predicted = np.vecdot(influences, adjusted)
    by_dials = np.zeros((len(own), 3))
    by_dials[:, 0] = np.vecdot(influences, rises)
    return predicted, influences * (predicted[:, None] - adjusted), by_dials
