"""DataFrames and arrays to tables."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wsearch import limits
from wsearch.errors import InputError
from wsearch.names import listing
from wsearch.table.cells import Table
from wsearch.table.options import ReadOptions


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
            frame[name] = frame[name].astype(
                "Int64" if dtype.categories.dtype.kind in "iu" else "str"
            )
        elif dtype.kind == "m":
            frame[name] = frame[name].dt.total_seconds()
        elif isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].sparse.to_dense()
        elif (dtype.kind == "M" and isinstance(dtype, pd.ArrowDtype)) or (
            dtype.kind not in "iufbM" and dtype != "str"
        ):
            frame[name] = frame[name].astype("str")
    return Table(frame, source, options, categorical=frozenset(categorical))


def from_array(values: Any, options: ReadOptions) -> Table:
    """Columns are named by their place: "0", "1", and so on."""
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
