"""How the functions in this folder are marked for compiling."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable

from wsearch.engines.axis_costs import axis_cost, code_cost, nearest_in_range, number_cost
from wsearch.engines.ranking import rounding_slack, summing_error, widen
from wsearch.engines.rules import is_inside

signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # A cast in compiled code

# Callers allocate every array, so the loops need no part of Numba's runtime.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
ENTRY_POINTS: list[Callable[..., int]] = []
OUTLINED: list[Callable[..., Any]] = []


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into its callers."""
    # `export` does the inlining. With Numba's own flag, callees would be compiled twice.
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function))


def outline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once, to be called from other compiled code."""
    OUTLINED.append(function)
    return inline(function)


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Export to Python, which gets it from `native.loader.loop`. It returns a count, 0 or more."""
    ENTRY_POINTS.append(function)
    return outline(function)


for formula in (
    is_inside,
    nearest_in_range,
    axis_cost,
    code_cost,
    number_cost,
    rounding_slack,
    summing_error,
    widen,
):
    inline(formula)
