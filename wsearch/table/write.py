"""Frames to CSV, JSON and Parquet, a part at a time."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.errors import InputError
from wsearch.files import replacing, reporting
from wsearch.table import text
from wsearch.table.delimited import FORMULA_START

Writer = Callable[[Iterable[pd.DataFrame], IO[bytes]], None]

_THREAD_ROWS = 32_768
_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def dates_as_text(series: pd.Series) -> pd.Series:
    """ISO 8601, with no time of day if every time is midnight. Other columns are left alone."""
    return series.astype("str") if series.dtype.kind == "M" else series


def to_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as plain values that JSON can hold. Blanks and infinities are None."""
    columns = []
    for _, series in frame.items():
        values = pa.array(dates_as_text(series))
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_finite(values), values, None)
        columns.append(values.to_pylist())
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def write_json(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    separator = "[\n"
    for part in parts:
        if len(part):
            lines = (json.dumps(record, ensure_ascii=False) for record in to_records(part))
            file.write((separator + ",\n".join(lines)).encode())
            separator = ",\n"
    file.write(b"[]\n" if separator == "[\n" else b"\n]\n")


def write_csv(parts: Iterable[pd.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    for number, part in enumerate(parts):
        if number == 0:
            names = _csv_text(pa.array(part.columns, pa.large_string()))
            file.write((separator.join(names.to_pylist()) + "\n").encode())
        pieces = list(in_parts(part, _THREAD_ROWS))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Printing numbers is the slow step.
            file.writelines(pool.map(_csv_lines, pieces, itertools.repeat(separator)))


def _csv_lines(frame: pd.DataFrame, separator: str) -> pa.Buffer:
    cells = []
    for _, series in frame.items():
        values = pa.array(dates_as_text(series))
        values = values.cast(pa.float64()) if pa.types.is_floating(values.type) else values
        strings = values.cast(pa.large_string())
        cells.append(strings if series.dtype.kind in "iufbM" else _csv_text(strings))
    cells[-1] = _join([cells[-1], pa.scalar("\n", pa.large_string())], "")
    lines = pa.chunked_array(_join(cells, separator)).combine_chunks()
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _join(columns: list[Any], separator: str) -> text.Strings:
    glue = pa.scalar(separator, pa.large_string())
    return pc.binary_join_element_wise(*columns, glue, null_handling="replace")


def _csv_text(strings: text.Strings) -> text.Strings:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    distinct = cells = strings.unique()
    runs = text.matches(cells, f"^'*{FORMULA_START}") & ~text.matches(cells, _NEGATIVE_NUMBER)
    cells = pc.if_else(runs, text.rewrite(cells, r"(?s)^(.+)$", r"'\1"), cells)
    quoted = text.rewrite(text.rewrite(cells, '"', '""'), r"(?s)^(.+)$", r'"\1"')
    cells = pc.if_else(np.asarray(text.matches(cells, '[",;\t\r\n]')), quoted, cells)
    return cells.take(pc.index_in(strings, distinct))


def write_parquet(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".tsv": lambda parts, file: write_csv(parts, file, "\t"),
    ".json": write_json,
    ".parquet": write_parquet,
}


def write_file(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """In the format of its extension. The file appears whole or not at all."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            f"Cannot tell the format of {path}. End its name in {', '.join(_WRITERS)}."
        )
    with reporting(f"write {path}"), replacing(path) as file:
        _WRITERS[path.suffix.lower()](parts, file)


def in_parts(frame: pd.DataFrame, size: int = 200_000) -> Iterator[pd.DataFrame]:
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))
