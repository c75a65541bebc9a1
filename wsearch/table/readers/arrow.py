"""Arrow tables, from a file or from another library, to tables."""

import dataclasses
from typing import Any

import pandas as pd
import pyarrow as pa

from wsearch.common.errors import InputError
from wsearch.table.options import ReadOptions
from wsearch.table.readers.arrow_columns import from_arrow_column
from wsearch.table.readers.frames import column_names, from_frame
from wsearch.table.readers.parquet import with_saved_ranges
from wsearch.table.table import Table

_REMEMBERED_TYPES = (pa.string(), pa.string_view(), pa.date32(), pa.date64())


def is_stream(source: object) -> bool:
    """Whether it is a table from Polars, pyarrow, DuckDB or the like."""
    is_column = hasattr(type(source), "dtype") or isinstance(source, pa.ChunkedArray)
    return hasattr(type(source), "__arrow_c_stream__") and not (
        is_column or isinstance(source, pd.DataFrame)
    )


def from_stream(source: Any, options: ReadOptions) -> Table:
    try:
        arrow = pa.RecordBatchReader.from_stream(source).read_all()
    except pa.ArrowException as error:
        raise InputError(
            f"Cannot read the table through Arrow: {error}. If a column has a type that Arrow "
            "lacks, such as Polars' Int128, cast it to a decimal or to text."
        ) from None
    return from_arrow(arrow, options)


def from_arrow(
    arrow: pa.Table, options: ReadOptions, source: str = "", first_row: int = 0
) -> Table:
    """The index of a frame that pandas saved comes back as its labels."""
    arrow = with_saved_ranges(arrow, first_row)
    names = column_names(arrow.column_names, source or "the table")
    columns = dict(zip(names, arrow.columns, strict=True))
    frame = pd.DataFrame(
        {name: from_arrow_column(column, name) for name, column in columns.items()}, copy=False
    ).set_axis(pd.RangeIndex(first_row, first_row + len(arrow)) if names else [])
    saved = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    label_column = None
    if len(saved) == 1 and isinstance(saved[0], dict):
        labels = pd.RangeIndex(*map(saved[0].get, ("start", "stop", "step")), name=saved[0]["name"])
        if len(labels := labels[first_row : first_row + len(frame)]) == len(frame):
            frame.index = labels
    elif len(saved) == 1 and saved[0] in columns:
        if saved[0].startswith("__") and "id" not in map(str.lower, names):  # It had no name.
            frame = frame.set_index(saved[0]).rename_axis(None)
        else:
            label_column = saved[0]
    table = from_frame(frame, options, source)
    types = {n: str(c.type) for n, c in columns.items() if c.type in _REMEMBERED_TYPES}
    return dataclasses.replace(
        table, arrow_types=types, label_column=table.label_column or label_column
    )
