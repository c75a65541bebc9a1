"""DataFrames and arrays to tables."""

import contextlib
from collections import Counter
from collections.abc import Mapping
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
    frame, dtypes = frame.set_axis(names, axis=1), dict(zip(names, frame.dtypes, strict=True))
    for name, dtype in dtypes.items():
        if not _is_storable(dtype):
            frame[name] = _storable(frame[name])
    categorical = (name for name in names if isinstance(dtypes[name], pd.CategoricalDtype))
    return Table(frame, source, options, categorical=frozenset(categorical))


def _is_storable(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iufbM" and dtype.isnative and dtype.itemsize <= 8
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.kind in "iufb"
    return not isinstance(dtype, pd.SparseDtype) and (dtype.kind in "iufbM" or dtype == "str")


def _storable(column: pd.Series) -> pd.Series:
    """A column of any other type as numbers, booleans or text. Durations become seconds."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str")
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "M":
        column = column.map(label_of, na_action="ignore")
    return _from_objects(column.astype(object))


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
    if isinstance(values, Mapping):
        raise InputError("A dict is not a table. Put one record in a list, or use a DataFrame.")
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
