"""A caliper on the logit of a logistic propensity, as one more key for the engines' rules."""

import numbers

import numpy as np
from scipy import optimize, sparse, special

from wsearch.common.arrays import Bools, Floats
from wsearch.common.errors import InputError
from wsearch.common.names import option
from wsearch.common.packed_sets import SIZE, Packing
from wsearch.engines.axis_costs import AxisType
from wsearch.engines.points import Points
from wsearch.engines.rules import Keys, Rules
from wsearch.query.keys import float_keys

_RIDGE = 1e-4  # Keeps the fit finite if some level has only cases, or only controls
_ROWS_A_TAG = 20  # A rarer tag would soon tell its few rows' sides by chance.


def with_caliper(
    rules: Rules | None, cases: Points, controls: Points, caliper: object
) -> tuple[Rules, Points]:
    if isinstance(caliper, bool) or not (isinstance(caliper, numbers.Real) and float(caliper) > 0):
        raise InputError(f"{option('propensity')} must be above 0, like 0.2, not {caliper!r}.")
    everyone = Points(np.vstack([cases.values, controls.values]), cases.axes)
    scores = logits(everyone, np.arange(len(everyone)) < len(cases))
    own, gap = scores[: len(cases)], float(caliper) * scores.std(ddof=1)
    rules = rules or Rules.allowing_all(len(cases), 0)
    keys = controls.keys or Keys.of(np.empty((len(controls), 0), np.int64))
    return (
        rules.with_key(float_keys(own - gap), float_keys(own + gap)),
        controls.with_keys(
            keys._replace(values=np.c_[keys.values, float_keys(scores[len(own) :])])
        ),
    )


def logits(points: Points, is_case: Bools) -> Floats:
    """From a logistic regression on the number axes, the common tags and each category's levels."""
    n_rows, n_numbers = len(points), points.axes.n_numbers
    amounts = points.values[:, :n_numbers] - points.values[:, :n_numbers].mean(axis=0)
    amounts /= np.where((spreads := amounts.std(axis=0)) > 0, spreads, 1)
    blocks = [sparse.csr_array(np.c_[np.ones(n_rows), amounts])]
    for own in points.axes.sets:
        blocks.append(_common_tags(own.packing, points.values[:, own.axes]))
    for codes in points.values[:, points.axes.types == AxisType.CODE].T:
        levels = np.unique(codes, return_inverse=True)[1]
        blocks.append(sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), levels))))
    design = sparse.hstack(blocks, format="csr")
    design = design @ sparse.diags_array(design.power(2).mean(axis=0).clip(min=1 / n_rows) ** -0.5)

    def loss(slopes: Floats) -> tuple[float, Floats]:
        scores = design @ slopes
        misfit = np.logaddexp(0, scores).sum() - scores[is_case].sum()
        gradient = (special.expit(scores) - is_case) @ design
        return misfit + _RIDGE * slopes @ slopes / 2, gradient + _RIDGE * slopes

    start, limits = np.zeros(design.shape[1]), {"ftol": 1e-13, "maxiter": 500}
    fit = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=limits)
    scores: Floats = design @ fit.x
    return scores


def _common_tags(packing: Packing, sets: Floats) -> sparse.csr_array:
    """A column for each, and one for blanks."""
    owners, codes = packing.unpack(sets)
    held = sparse.csr_array((np.ones(len(codes)), (owners, codes)), (len(sets), packing.n_tags))
    common = np.flatnonzero(np.bincount(codes) >= _ROWS_A_TAG)
    return sparse.hstack([held[:, common], sparse.csr_array(1.0 * (sets[:, [SIZE]] < 0))])
