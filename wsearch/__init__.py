"""Exact nearest-neighbour search for tables, with priorities that change per query.

index = wsearch.build("people.csv", target="systolic_bp")
index.query({"age": 35, "height": 172}, weights={"height": 3})
"""

import importlib
from types import ModuleType

from wsearch.common.errors import InputError, MissingExtraError, StorageError, WsearchError

# Lazily, so that `wsearch --help` loads neither pandas nor FAISS.
lazy from wsearch.index.compiling import compile
lazy from wsearch.index.index import Index, build, edit, load
lazy from wsearch.table.example import example

__version__ = "0.1.0"
__all__ = [
    "Index",
    "InputError",
    "MissingExtraError",
    "StorageError",
    "WsearchError",
    "build",
    "compile",
    "edit",
    "example",
    "load",
]


def __getattr__(name: str) -> ModuleType:
    """These two need extras. As lazy imports, they would make `help(wsearch)` need them too."""
    if name not in ("distributed", "estimators"):
        raise AttributeError(f"module 'wsearch' has no attribute {name!r}")
    return importlib.import_module(f"wsearch.{name}")
