"""The mean difference between matched cases and their controls, and its standard error.

The variance is that of Abadie and Imbens (2006): the spread of the cases' differences, plus a term
for each control that serves several cases. Without replacement that leaves the paired t-test.
"""

import math
import numbers
from typing import NamedTuple

import numpy as np
from scipy import special

from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, quoted
from wsearch.common.notices import notice_logger
from wsearch.jobs.match.design import Design
from wsearch.jobs.match.pairs import Pairs

logger = notice_logger(__name__)

_NEIGHBOURS = 4  # From which a control's own variance is judged


class Effect(NamedTuple):
    """The cases' mean less their controls', with the ends of its confidence interval."""

    outcome: str
    estimate: float
    standard_error: float
    lower: float
    upper: float
    level: float
    n_cases: int

    def __str__(self) -> str:
        size = max(self.standard_error, abs(self.estimate) * 1e-6) or 1
        digits = max(2 - math.floor(math.log10(size)), 0)
        estimate, error, lower, upper = (f"{each:,.{digits}f}" for each in self[1:5])
        return (
            f"Effect on {quoted(self.outcome)}: {estimate} (standard error {error}, "
            f"{100 * self.level:g}% interval {lower} to {upper}, {counted(self.n_cases, 'case')})."
        )


def estimate(design: Design, pairs: Pairs, name: str, outcomes: Floats, level: float) -> Effect:
    """`pairs` holds positions, and `outcomes` has a value for each stored row."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, like 0.95, not {level!r}.")
    gaps = outcomes[pairs.cases] - outcomes[pairs.controls]
    if not (is_known := ~np.isnan(gaps)).all():
        n_lost = counted(np.count_nonzero(~is_known), "pair")
        logger.warning("Left out of the effect: %s with a blank in %s.", n_lost, quoted(name))
    cases = np.unique(pairs.cases[is_known], return_inverse=True)[1]
    shares = pairs.shares[is_known] / np.bincount(cases, pairs.shares[is_known])[cases]
    differences = np.bincount(cases, shares * gaps[is_known])
    if (n_cases := len(differences)) < 2:
        raise InputError(f"An effect needs at least two matched cases that have {quoted(name)}.")
    controls = pairs.controls[is_known]
    reuse = np.bincount(controls, shares) ** 2 - np.bincount(controls, shares**2)
    reused = np.flatnonzero(np.bincount(controls) > 1)
    of_reuse = reuse[reused] @ _variances(design, reused, outcomes) if len(reused) else 0.0
    error = math.sqrt(differences.var(ddof=1) / n_cases + of_reuse / n_cases**2)
    mean, margin = (
        float(differences.mean()),
        error * float(special.stdtrit(n_cases - 1, (1 + level) / 2)),
    )
    return Effect(name, mean, error, mean - margin, mean + margin, level, n_cases)


def _variances(design: Design, some: Ints, outcomes: Floats) -> Floats:
    """Of these controls' outcomes, from the gap between each and its nearest other controls."""
    comparison = design.comparison
    known = np.sort(design.controls[~np.isnan(outcomes[design.controls])])
    if len(known) < 2:
        raise InputError("A standard error needs at least two controls that have the outcome.")
    view = comparison.view(comparison.points(known))
    found = comparison.others(view, comparison.queries(some), known.searchsorted(some), _NEIGHBOURS)
    around = np.c_[outcomes[some], outcomes[known[found.positions]]]
    n_others = around.shape[1] - 1
    gaps = around[:, 0] - around[:, 1:].mean(axis=1)
    variances: Floats = gaps**2 * n_others / (n_others + 1)
    return variances
