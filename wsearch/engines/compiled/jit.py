"""How the loops in this folder are compiled and cached."""

import contextlib
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash
from numba.core import event
from numba.extending import register_jitable

from wsearch.engines.axes import axis_cost, code_cost, number_cost
from wsearch.engines.ranking import rounding_slack, summing_error, widen

Function = TypeVar("Function", bound=Callable[..., Any])

signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # A cast in compiled code

# Callers allocate every array, so reference counting, which is atomic and slow, can be left out.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba notices an edit only in an entry point's own file. Naming the cache after all the
# sources makes it notice edits to the functions that the entry point calls, too.
_SOURCES = sorted(Path(__file__).parent.parent.rglob("*.py"))
_VERSION = xxhash.xxh32_hexdigest(b"".join(path.read_bytes() for path in _SOURCES))


def inline(function: Function) -> Function:
    """Compile into its callers."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def outline(function: Function) -> Function:
    """Compile once, to be called from other compiled code."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile to be called from Python, without the GIL, and cache the result on disk."""
    function.__qualname__ += f"_{_VERSION}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@functools.cache
def _announce() -> None:
    logging.getLogger(__name__).warning(
        "Compiling the search loops for this processor. It takes a few seconds, once."
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce()

    def on_end(self, compilation: Any) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())
for formula in (axis_cost, code_cost, number_cost, rounding_slack, summing_error, widen):
    inline(formula)
