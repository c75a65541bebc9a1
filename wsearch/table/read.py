"""Any source to tables: a path, standard input, a DataFrame or an array."""

import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from wsearch.errors import InputError, require_extra
from wsearch.names import quoted
from wsearch.notices import notice_logger
from wsearch.table import layout
from wsearch.table.cells import Table, label_of
from wsearch.table.delimited import read_delimited
from wsearch.table.frames import column_names, from_array, from_frame
from wsearch.table.options import ReadOptions

logger = notice_logger(__name__)

Source = Any  # A path, "-" for standard input, a DataFrame, a list of dicts or a 2-D array

_PARQUET_BATCH_ROWS = 65_536


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def read_table(source: Source, options: ReadOptions) -> Table:
    table, *others = read_parts(source, options)
    if others:
        table = table.with_frame(pd.concat([table.frame, *(part.frame for part in others)]))
    if table.separator is None or not len(table):
        return table
    margins = [c for c in table.columns if c.startswith("Unnamed: ") and not table.frame[c].count()]
    return table.with_frame(table.frame.drop(columns=margins)) if margins else table


def read_parts(source: Source, options: ReadOptions) -> Iterator[Table]:
    """The table in one or more parts. Those of a text or Parquet file are of bounded size."""
    if isinstance(source, Table):
        yield replace(source, options=source.options.over(options))
    elif isinstance(source, pd.DataFrame):
        yield from_frame(source, options)
    elif isinstance(source, list) and source and all(isinstance(row, dict) for row in source):
        yield from_frame(pd.DataFrame(source, dtype=object), options)
    elif not is_path(source):
        yield from_array(source, options)
    elif source == "-":
        yield from read_delimited(sys.stdin.buffer, "standard input", options)
    else:
        try:
            yield from _read_file(Path(source).expanduser(), options)
        except FileNotFoundError:
            raise InputError(f"There is no file {source}.") from None
        except IsADirectoryError:
            raise InputError(f"{source} is a folder, not a table file.") from None
        except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {source}: {reason}") from None


def parquet_files(folder: Path) -> list[Path]:
    """The files of a Parquet data set, with part 2 before part 10."""
    files = folder.rglob("*.parquet") if folder.is_dir() else ()
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _read_file(path: Path, options: ReadOptions) -> Iterator[Table]:
    if files := parquet_files(path):
        for each in files:
            # Folders named like year=2024 stand for columns that the files leave out.
            keys = dict(
                part.split("=", 1) for part in each.parent.relative_to(path).parts if "=" in part
            )
            for part in _read_parquet(each, options):
                yield part.with_frame(part.frame.assign(**keys))
        return
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if suffix in (".parquet", ".pq"):
            yield from _read_parquet(path, options)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            yield from _read_sheet(path, options)
        elif suffix == ".json":
            yield _read_json(file.read(), str(path), options)
        else:
            stream: Any = gzip.GzipFile(fileobj=file) if suffix == ".gz" else file
            yield from read_delimited(stream, str(path), options)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole, and exact, when some are blank."""
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count:
            dtype = "UInt64" if column.type == pa.uint64() else "Int64"
            frame[name] = column.to_pandas(integer_object_nulls=True).astype(dtype)
    return frame


def _read_parquet(path: Path, options: ReadOptions) -> Iterator[Table]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
        n_read = 0
        batches = file.iter_batches(_PARQUET_BATCH_ROWS)
        for batch in batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
            frame = from_arrow(pa.table(batch)).set_axis(pd.RangeIndex(n_read, n_read + len(batch)))
            n_read += len(batch)
            yield from_frame(frame, options, str(path))


def _read_json(content: bytes, source: str, options: ReadOptions) -> Table:
    try:
        records = json.loads(content)
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
        raise InputError(f"{source} must hold an array of records.")
    return from_frame(pd.DataFrame(records, dtype=object), options, source)


def _read_sheet(path: Path, options: ReadOptions) -> Iterator[Table]:
    require_extra("excel", "python_calamine")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = book.sheet_names
            sheet = book.get_sheet_by_index(0, load_merged_cells=False)
            cells = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if len(sheets) > 1:
        logger.warning("%s: read only the first sheet, %s.", path, quoted(sheets[0]))
    rows = [[cell if isinstance(cell, str) else label_of(cell) for cell in row] for row in cells]
    header = options.skip_rows
    if header is None:
        header = layout.find_header(rows[: layout.HEAD_ROWS], str(path))
    if header >= len(rows):
        raise InputError(f"{path} has no header after --skip-rows {header}.")
    names, lines = column_names(rows[header], str(path)), range(header + 2, len(rows) + 1)
    frame = pd.DataFrame(rows[header + 1 :], lines, names, dtype="str").replace("", None)
    (table,) = layout.without_padding(iter([Table(frame, str(path), options, separator="")]))
    for place, name in enumerate(names):  # A sheet's own numbers have no decimal mark to doubt.
        values = [cells[line - 1][place] for line in table.frame.index]
        if {type(value) for value in values if value != ""} in ({float}, {int}, {int, float}):
            table.frame[name] = Table(table.frame[[name]], options=ReadOptions(decimal=".")).typed(
                name, "number"
            )
    yield table
