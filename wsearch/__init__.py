"""Exact nearest-neighbour search for tables, with priorities that change per query.

index = wsearch.build("people.csv", target="systolic_bp")
index.query({"age": 35, "height": 172}, weights={"height": 3})
"""

import importlib
from typing import TYPE_CHECKING, Any

from wsearch.common.errors import InputError, MissingExtraError, StorageError, WsearchError

if TYPE_CHECKING:
    from wsearch.index.compiling import compile
    from wsearch.index.index import Index, build, edit, load
    from wsearch.table.example import example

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
_HOMES = {"example": "wsearch.table.example", "compile": "wsearch.index.compiling"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `wsearch --help` loads neither pandas nor FAISS."""
    if name in ("distributed", "estimators"):
        return importlib.import_module(f"wsearch.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'wsearch' has no attribute {name!r}")
    module = importlib.import_module(_HOMES.get(name, "wsearch.index.index"))
    globals()[name] = getattr(module, name)
    return globals()[name]
