"""Frames to files, a part at a time."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet

from wsearch.common.errors import InputError
from wsearch.common.files import replacing, reporting
from wsearch.table import values, write_excel_html
from wsearch.table.parsing import text
from wsearch.table.readers.csv_blocks import FORMULA_START
from wsearch.table.written_format import Spelling

Writer = Callable[[Iterable[pd.DataFrame], IO[bytes]], None]

_FEWEST_THREAD_ROWS, _THREAD_ROWS = 4096, 32_768
_HARMLESS = r'^(-\d+\.?\d*|\w[^",;\t\r\n]*)$'  # Most text: one pass shows that it needs nothing.
_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as plain values that JSON can hold. Blanks and infinities are None."""
    columns = [values.json_cells(series) for _, series in frame.items()]
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def write_json(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    separator = "[\n"
    for part in parts:
        if len(part):
            lines = (json.dumps(record, ensure_ascii=False) for record in to_records(part))
            file.write((separator + ",\n".join(lines)).encode())
            separator = ",\n"
    file.write(b"[]\n" if separator == "[\n" else b"\n]\n")


def write_json_lines(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for part in parts:
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in to_records(part))
        file.write("".join(lines).encode())


def write_csv(parts: Iterable[pd.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    for number, part in enumerate(parts):
        if number == 0:
            names = _csv_text(pa.array(part.columns, pa.large_string()))
            file.write((separator.join(names.to_pylist()) + "\n").encode())
        n_pieces = pa.cpu_count() * (len(part) // (pa.cpu_count() * _THREAD_ROWS) + 1)
        pieces = list(in_parts(part, max(-(-len(part) // n_pieces), _FEWEST_THREAD_ROWS)))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Printing numbers is the slow step.
            file.writelines(pool.map(_csv_lines, pieces, itertools.repeat(separator)))


def _csv_lines(frame: pd.DataFrame, separator: str) -> pa.Buffer:
    cells = []
    for _, series in frame.items():
        column = pa.array(values.printable(series))
        column = column.cast(pa.float64()) if pa.types.is_floating(column.type) else column
        strings = column.cast(pa.large_string())
        cells.append(strings if series.dtype.kind in "iufbmM" else _csv_text(strings))
    cells[-1] = _join([cells[-1], pa.scalar("\n", pa.large_string())], "")
    lines = pa.chunked_array(_join(cells, separator)).combine_chunks()
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _join(columns: list[Any], separator: str) -> text.Strings:
    glue = pa.scalar(separator, pa.large_string())
    return pc.binary_join_element_wise(*columns, glue, null_handling="replace")


def _csv_text(strings: text.Strings) -> text.Strings:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    distinct = cells = strings.unique()
    if text.matches(cells, _HARMLESS).sum() + cells.null_count == len(cells):
        return strings
    runs = text.matches(cells, f"^'*{FORMULA_START}") & ~text.matches(cells, _NEGATIVE_NUMBER)
    cells = pc.if_else(runs, text.rewrite(cells, r"(?s)^(.+)$", r"'\1"), cells)
    if (needs_quotes := text.matches(cells, '[",;\t\r\n]')).any():
        quoted = text.rewrite(text.rewrite(cells, '"', '""'), r"(?s)^(.+)$", r'"\1"')
        cells = pc.if_else(needs_quotes, quoted, cells)
    return cells.take(pc.index_in(strings, distinct))


def write_parquet(
    parts: Iterable[pd.DataFrame], file: IO[bytes], spellings: Mapping[str, Spelling] | None = None
) -> None:
    def as_arrow(part: pd.DataFrame) -> pa.Table:
        columns = {name: pa.array(series) for name, series in part.items()}
        for name, spelling in (spellings or {}).items():
            columns[name] = spelling.as_arrow(columns[name])
        # pandas cannot read back its own note of a nested type, so it is left out for those.
        noted = part[[name for name in part if not isinstance(part[name].dtype, pd.ArrowDtype)]]
        return pa.table(
            columns, metadata=pa.Schema.from_pandas(noted, preserve_index=False).metadata
        )

    tables = map(as_arrow, parts)
    first = next(tables)
    try:
        writer = pyarrow.parquet.ParquetWriter(file, first.schema)
    except pa.ArrowNotImplementedError as error:  # Such as a record with no fields
        raise InputError(
            f"Parquet cannot hold one of the columns, so write .json or .jsonl. {error}"
        ) from None
    with writer:
        writer.write_table(first)
        for table in tables:
            try:
                writer.write_table(table.cast(first.schema))
            except pa.ArrowInvalid as error:
                raise InputError(
                    f"A Parquet column has one type, so write CSV or .jsonl. {error}"
                ) from None


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".tsv": lambda parts, file: write_csv(parts, file, "\t"),
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".parquet": write_parquet,
    ".xlsx": write_excel_html.write_xlsx,
    ".html": write_excel_html.write_html,
}


def write_file(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """In the format of its extension. The file appears whole or not at all."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            f"Cannot tell the format of {path}. End its name in {', '.join(_WRITERS)}."
        )
    with reporting(f"write {path}"), replacing(path) as file:
        _WRITERS[path.suffix.lower()](parts, file)


def _as_written(frame: pd.DataFrame, spellings: Mapping[str, Spelling]) -> pd.DataFrame:
    """With stored numbers as the text that they came as, for a text file."""
    return frame.assign(**{name: each.as_text(frame[name]) for name, each in spellings.items()})


def export(
    records: pd.DataFrame, spellings: Mapping[str, Spelling], to: str | Path | IO[bytes]
) -> None:
    """Write stored records with each column as it came, as far as the format allows."""
    if not isinstance(to, str | os.PathLike):
        write_csv(in_parts(_as_written(records, spellings)), to)
    elif (path := Path(to).expanduser()).suffix.lower() == ".parquet":
        with reporting(f"write {path}"), replacing(path) as file:
            write_parquet([records], file, spellings)
    else:
        is_text = path.suffix.lower() in (".csv", ".tsv")
        write_file(in_parts(_as_written(records, spellings) if is_text else records), path)


def in_parts(frame: pd.DataFrame, size: int = 200_000) -> Iterator[pd.DataFrame]:
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))
