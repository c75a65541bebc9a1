"""DataFrames, arrays and lists of records to tables."""

import contextlib
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import distinct_name, listing, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.options import ReadOptions
from wsearch.table.readers.arrow_columns import from_arrow_column
from wsearch.table.table import Table
from wsearch.table.values import cell_text, is_categorical

logger = notice_logger(__name__)

_OBJECT_TYPES = {  # Without blanks, and with
    "integer": ("int64", "Int64"),
    "boolean": ("bool", "boolean"),
    "floating": ("float64", "float64"),
    "mixed-integer-float": ("float64", "float64"),
}


def column_names(header: Sequence[str], source: str) -> list[str]:
    """Trimmed and distinct names, as pandas gives them to columns that have none or share one."""
    limits.check(f"Columns in {source}", len(header), limits.COLUMNS)
    names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(header)]
    if len(taken := set(names)) < len(names):
        repeats = np.flatnonzero(pd.Index(names).duplicated())
        for place in repeats:
            names[place] = distinct_name(names[place], taken)
            taken.add(names[place])
        renamed = listing(names[place] for place in repeats)
        logger.warning("Column names repeat in %s, so the later ones are now %s.", source, renamed)
    return names


def from_frame(frame: pd.DataFrame, options: ReadOptions, source: str = "") -> Table:
    """A table that shares the frame's memory until either changes. A named index is a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    label_column = str(named[0]).strip() if len(named) == frame.index.nlevels == 1 else None
    if frame.index.name in frame.columns:  # As after set_index(name, drop=False)
        label_column = str(frame.index.name).strip()
    if named:
        frame = frame.reset_index(named)
    names = column_names([str(name) for name in frame.columns], source or "the table")
    frame = frame.set_axis(names, axis=1)
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if not _is_storable(dtype):
            try:
                frame[name] = storable(frame[name])
            except UnicodeError:
                raise InputError(f"Column {quoted(name)} holds text that is not Unicode.") from None
    return Table(frame, source, options, label_column=label_column)


def _is_storable(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iufbmM" and dtype.isnative and dtype.itemsize <= 8
    if isinstance(dtype, pd.CategoricalDtype):
        return _is_storable(dtype.categories.dtype)
    if isinstance(dtype, pd.ArrowDtype):
        return bool(dtype.kind != "U")
    return not isinstance(dtype, pd.SparseDtype) and (dtype.kind in "iufbM" or dtype == "str")


def storable(column: pd.Series) -> pd.Series:
    """A column of Python objects, or of a type that only pandas has, in one that Arrow has too."""
    if is_categorical(column):
        return column.cat.rename_categories(column.cat.categories.astype("str"))
    if isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        return column.astype("str")
    column = column.astype(object)
    held = pd.api.types.infer_dtype(column, skipna=True)
    with contextlib.suppress(OverflowError, TypeError, pa.ArrowException):
        if held == "mixed-integer-float" and any(map(_would_round, column)):
            exact = [None if pd.isna(cell) else Decimal(str(cell)) for cell in column]
            return from_arrow_column(pa.array(exact), column.name).set_axis(column.index)
        if dtypes := _OBJECT_TYPES.get(held):
            return column.astype(dtypes[column.hasnans])
        if held in ("decimal", "bytes", "time", "timedelta", "mixed"):
            return from_arrow_column(pa.array(column), column.name).set_axis(column.index)
    cells = column.map(cell_text, na_action="ignore") if held.startswith("mixed") else column
    return cells.astype("str")


def _would_round(cell: object) -> bool:
    return isinstance(cell, int | np.integer) and abs(int(cell)) > 2**53


def detached(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy that no array of the caller's lies behind. One block of numbers stays one, by rows."""
    if (frame.dtypes.iloc[1:] == np.float64).all() and frame.shape[1] > 1:
        rest = np.array(frame.iloc[:, 1:], order="C")
        numbers = pd.DataFrame(rest, frame.index, frame.columns[1:], copy=False)
        return pd.concat([detached(frame.iloc[:, :1]), numbers], axis=1)
    frame = frame.copy()
    for name, column in frame.items():
        if isinstance(column.dtype, pd.ArrowDtype) and len(column):  # pandas would share it.
            chunks = pa.chunked_array(pa.array(column)).chunks
            frame[name] = pd.arrays.ArrowExtensionArray(pa.concat_arrays(chunks))
    return frame


def from_records(records: Sequence[Mapping[str, Any]], options: ReadOptions, source: str) -> Table:
    limits.check(f"Columns in {source or 'the table'}", len(set().union(*records)), limits.COLUMNS)
    return from_frame(pd.DataFrame(records, dtype=object), options, source)


def from_array(values: Any, options: ReadOptions) -> Table:
    """Columns are named by their place: "0", "1", and so on."""
    if isinstance(values, Mapping):
        raise InputError("A dict is not a table. Put one record in a list, or use a DataFrame.")
    if np.ma.is_masked(values):
        values = values.astype(np.float64).filled(np.nan)
    try:
        array = np.array(values, order="C", copy=None)
    except ValueError:
        raise InputError("The rows of the array differ in length.") from None
    if array.ndim != 2:
        raise InputError(
            "A table is a path, a DataFrame, an Arrow stream or a 2-D array, "
            f"not a {type(values).__name__} of shape {array.shape}."
        )
    return from_frame(pd.DataFrame(array, copy=False), options)
