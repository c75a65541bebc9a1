"""DataFrames and arrays to tables."""

import contextlib
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wsearch import limits
from wsearch.errors import InputError
from wsearch.names import listing
from wsearch.table.cells import Table, label_of
from wsearch.table.options import ReadOptions

_OBJECT_TYPES = {  # Without blanks, and with
    "integer": ("int64", "Int64"),
    "boolean": ("bool", "boolean"),
    "decimal": ("float64", "float64"),
    "floating": ("float64", "float64"),
    "mixed-integer-float": ("float64", "float64"),
}


def column_names(header: list[str], source: str) -> list[str]:
    """Trimmed names, with pandas' name for a column that has none."""
    limits.check(f"Columns in {source}", len(header), limits.COLUMNS)
    names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column in {source} is called {listing(repeated)}.")
    return names


def from_frame(frame: pd.DataFrame, options: ReadOptions, source: str = "") -> Table:
    """A table that shares the frame's memory until either changes. A named index is a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    names = column_names([str(name) for name in frame.columns], source or "the table")
    frame, categorical = frame.set_axis(names, axis=1), set()
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if isinstance(dtype, pd.CategoricalDtype):
            categorical.add(name)
            levels = (
                frame[name].map(label_of, na_action="ignore")
                if dtype.categories.dtype.kind == "M"
                else frame[name]
            )
            frame[name] = _from_objects(levels.astype(object))
        elif dtype.kind == "m":
            frame[name] = frame[name].dt.total_seconds()
        elif isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].sparse.to_dense()
        elif dtype.kind == "M" and isinstance(dtype, pd.ArrowDtype):
            frame[name] = frame[name].astype(object).astype("str")
        elif (
            isinstance(dtype, np.dtype)
            and dtype.kind in "iuf"
            and not (dtype.isnative and dtype.itemsize <= 8)
        ):
            frame[name] = frame[name].astype(f"{dtype.kind}8")  # Arrow cannot store these.
        elif dtype.kind not in "iufbM" and dtype != "str":
            frame[name] = _from_objects(frame[name])
    return Table(frame, source, options, categorical=frozenset(categorical))


def _from_objects(column: pd.Series) -> pd.Series:
    """Numbers or booleans if all the values are, and otherwise text."""
    held = pd.api.types.infer_dtype(column, skipna=True)
    if dtypes := _OBJECT_TYPES.get(held):
        with contextlib.suppress(OverflowError, TypeError):
            return column.astype(dtypes[column.hasnans])
    return (
        column.map(lambda cell: f"0x{cell.hex()}", na_action="ignore")
        if held == "bytes"
        else column
    ).astype("str")


def from_array(values: Any, options: ReadOptions) -> Table:
    """Columns are named by their place: "0", "1", and so on."""
    if np.ma.is_masked(values):
        values = values.astype(np.float64).filled(np.nan)
    try:
        array = np.array(values, order="C")
    except ValueError:
        raise InputError("The rows of the array differ in length.") from None
    if array.ndim != 2:
        raise InputError(
            "A table is a path, a DataFrame or a 2-D array, "
            f"not a {type(values).__name__} of shape {array.shape}."
        )
    return from_frame(pd.DataFrame(array, copy=False), options)
