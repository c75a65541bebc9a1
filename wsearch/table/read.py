"""Any source to tables: a path, standard input, a frame, an Arrow stream, records or an array."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from wsearch.common.errors import InputError
from wsearch.table.cells import Table
from wsearch.table.options import ReadOptions
from wsearch.table.readers import parquet, sheets
from wsearch.table.readers.arrow import from_arrow, from_stream, is_stream
from wsearch.table.readers.delimited import read_delimited
from wsearch.table.readers.frames import from_array, from_frame, from_records
from wsearch.table.readers.json_text import parse_json


class ArrowStream(Protocol):
    """A table from Polars, pyarrow, DuckDB or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Records = Sequence[Mapping[str, Any]]
# A path of "-" is standard input.
Source: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | ArrowStream | Records | ArrayLike | Table
)

_PARQUET_BATCH_ROWS = 65_536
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
    elif source == "-":
        yield from read_delimited(sys.stdin.buffer, "standard input", options)
    else:
        try:
            yield from _read_file(Path(source).expanduser(), options, whole=whole)
        except FileNotFoundError:
            raise InputError(f"There is no file {source}.") from None
        except IsADirectoryError:
            raise InputError(f"{source} is a folder, not a table file.") from None
        except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {source}: {reason}") from None


def _read_file(path: Path, options: ReadOptions, *, whole: bool) -> Iterator[Table]:
    if parquet.is_parquet(path):
        yield from _read_parquet(path, options, whole=whole)
        return
    with path.open("rb") as file:
        is_packed = path.suffix.lower() == ".gz"
        stream: Any = gzip.GzipFile(fileobj=file) if is_packed else file
        suffix = (path.with_suffix("") if is_packed else path).suffix.lower()
        if suffix in sheets.SUFFIXES:
            yield sheets.read_sheet(path, options)
        elif suffix in (".arrow", ".feather", ".arrows"):
            is_file = stream.peek(6).startswith(b"ARROW1")  # Or else it is in the stream format.
            reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
            yield from_arrow(reader(stream).read_all(), options, str(path))
        elif suffix in (".json", ".jsonl", ".ndjson"):
            yield _read_json(stream, str(path), options, by_line=suffix != ".json")
        else:
            yield from read_delimited(stream, str(path), options)


def _read_parquet(path: Path, options: ReadOptions, *, whole: bool) -> Iterator[Table]:
    dataset, n_read = parquet.open_dataset(path.absolute().as_posix()), 0
    if whole or not dataset.count_rows():
        yield from_arrow(dataset.to_table(), options, str(path))
        return
    ahead = {"batch_readahead": 1, "fragment_readahead": 1}
    for batch in dataset.to_batches(batch_size=_PARQUET_BATCH_ROWS, **ahead):
        yield from_arrow(pa.table(batch), options, str(path), n_read)
        n_read += len(batch)


def _read_json(file: IO[bytes], source: str, options: ReadOptions, *, by_line: bool) -> Table:
    if by_line:
        lines = enumerate(io.BytesIO(file.read()), 1)
        records = [parse_json(line, f"{source}, line {n}") for n, line in lines if line.strip()]
    else:
        records = parse_json(file.read(), source)
    if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
        raise InputError(
            f"{source} must hold {'a record on each line' if by_line else 'an array of records'}."
        )
    return from_records(records, options, source)
