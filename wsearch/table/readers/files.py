"""A path or standard input, to the reader that its form needs."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from wsearch.common.errors import InputError
from wsearch.table.options import ReadOptions
from wsearch.table.readers import parquet, sheets
from wsearch.table.readers.arrow import from_arrow
from wsearch.table.readers.delimited import read_delimited
from wsearch.table.readers.frames import from_records
from wsearch.table.readers.json_text import parse_json
from wsearch.table.table import Table

_PARQUET_BATCH_ROWS = 65_536


def read_path(
    source: str | os.PathLike[str], options: ReadOptions, *, whole: bool
) -> Iterator[Table]:
    if source == "-":
        yield from read_delimited(sys.stdin.buffer, "standard input", options)
        return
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
