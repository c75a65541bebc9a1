"""Any source to tables: a path, standard input, a frame, an Arrow stream, records or an array."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wsearch.common.errors import InputError
from wsearch.table.options import ReadOptions
from wsearch.table.readers.arrow import from_stream, is_stream
from wsearch.table.readers.frames import from_array, from_frame, from_records
from wsearch.table.table import Table
lazy from wsearch.table.readers.files import read_path


class ArrowStream(Protocol):
    """A table from Polars, pyarrow, DuckDB or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Records = Sequence[Mapping[str, Any]]
# A path of "-" is standard input.
type Source = str | os.PathLike[str] | pd.DataFrame | ArrowStream | Records | ArrayLike | Table

_SIGNS_OF_NAMES = ("columns", "column_names", "colnames", "schema", "__dataframe__", "_asdict")


def is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def _is_record(row: object) -> bool:
    is_labelled = isinstance(row, pd.Series) and not isinstance(row.index, pd.RangeIndex)
    return is_labelled or isinstance(row, Mapping) or hasattr(type(row), "_asdict")


def _is_records(source: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(source, list | tuple) and bool(source) and _is_record(source[0])


def _as_records(rows: Sequence[Any]) -> Records:
    if not all(map(_is_record, rows)):
        raise InputError("Some rows of the table name their columns, and some do not.")
    return [row._asdict() if hasattr(type(row), "_asdict") else dict(row) for row in rows]


def _is_structured(source: object) -> bool:
    return isinstance(source, np.ndarray | np.void) and source.dtype.names is not None


def has_names(source: object) -> bool:
    """Whether its columns go by name, and not by position as an array's do."""
    is_frame = any(hasattr(type(source), sign) for sign in _SIGNS_OF_NAMES) or is_stream(source)
    return is_frame or is_path(source) or _is_records(source) or _is_structured(source)


def _unread_frame_error(source: object) -> InputError:
    if hasattr(source, "__dask_graph__"):
        return InputError(
            "This is a Dask frame. Build from it with wsearch.distributed.build, "
            "or bring it into memory with .compute()."
        )
    return InputError(
        f"A {type(source).__name__} has named columns, but wsearch cannot read it. "
        "Turn it into a pandas, Polars or pyarrow table first."
    )


def read_table(source: Source, options: ReadOptions) -> Table:
    table, *others = read_parts(source, options, whole=True)
    if others:
        table = table.with_frame(pd.concat([table.frame, *(part.frame for part in others)]))
    if table.separator is None or not len(table):
        return table
    margins = [c for c in table.columns if c.startswith("Unnamed: ") and not table.frame[c].count()]
    return table.with_frame(table.frame.drop(columns=margins)) if margins else table


def read_parts(source: Source, options: ReadOptions, *, whole: bool = False) -> Iterator[Table]:
    """The table in one or more parts. Those of a text or Parquet file are of bounded size."""
    if isinstance(source, Table):
        yield replace(source, options=source.options.over(options))
    elif isinstance(source, pd.DataFrame):
        yield from_frame(source, options)
    elif is_stream(source):
        yield from_stream(source, options)
    elif _is_records(source):
        yield from_records(_as_records(source), options, "")
    elif hasattr(type(source), "_asdict"):  # One named tuple
        yield from_records(_as_records([source]), options, "")
    elif _is_structured(source):
        yield from_frame(pd.DataFrame(np.ravel(np.asanyarray(source))), options)
    elif not is_path(source):
        if has_names(source):
            raise _unread_frame_error(source)
        yield from_array(source, options)
    else:
        yield from read_path(source, options, whole=whole)
