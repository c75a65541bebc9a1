"""How a search is to be run."""

import numbers
import os
from typing import NamedTuple

from wsearch.common.errors import InputError

ENGINES = ("auto", "faiss", "tree", "scan", "ivf")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class EngineOptions(NamedTuple):
    engine: str = "auto"
    threads: int = _CORES
    recall: float = 0.99
    is_one_off: bool = (
        False  # Whether these searches serve one query, which must not wait to compile
    )

    @classmethod
    def checked(
        cls, engine: str | None, threads: int | None, recall: float | None
    ) -> EngineOptions:
        engine, recall = engine or USUAL.engine, USUAL.recall if recall is None else recall
        if engine not in ENGINES:
            raise InputError(f"Unknown engine {engine!r}. Choose from {', '.join(ENGINES)}.")
        if not (isinstance(recall, float | numbers.Real) and 0 < recall <= 1):
            raise InputError(f"recall must be above 0 and at most 1, not {recall!r}.")
        return cls(engine, _CORES if threads is None else whole_number("threads", threads), recall)


USUAL = EngineOptions()


def whole_number(name: str, value: object, *, most: int | None = None) -> int:
    """`value` as an int of 1 or more."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number, at least 1, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {value:,}, but can be at most {most:,}.")
    return int(value)
