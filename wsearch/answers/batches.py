"""Answer a source of queries a part at a time, so that its size does not matter."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wsearch.common.errors import InputError
from wsearch.rows.interface import Rows
from wsearch.schema.schema import Schema
from wsearch.table.date_order import in_one_order
from wsearch.table.declared_blanks import without_missing
from wsearch.table.options import Reading
from wsearch.table.read import Source, is_path, read_parts
from wsearch.table.table import Table

Answer = Callable[[Rows, Table], pd.DataFrame]
Progress = Callable[[int, int | None], None]  # Queries done, and how many there may be

_CELLS_AT_ONCE = 3_000_000
_EXACT = 2**53 - 1  # A float holds every whole number up to here.


def answer_in_parts(
    rows: Rows,
    answer: Answer,
    source: Source,
    reading: Reading,
    rows_each: int,
    progress: Progress | None,
    *,
    typed: bool = False,
) -> Iterator[pd.DataFrame]:
    """`rows_each` is about how many rows of the result one query gives."""
    schema = rows.schema
    cells_each = min(max(rows_each, 1), len(rows)) * (len(schema.empty.columns) + 3)
    options = replace(schema.reading(reading), keeps_places=True)
    parts = in_one_order(read_parts(source, options), schema.date_columns)
    pieces = _pieces(parts, max(_CELLS_AT_ONCE // cells_each, 1))
    total = _count_lines(source) if progress else None
    for n_done, frame in rows.map_pieces(functools.partial(_answer_piece, answer, typed), pieces):
        yield frame
        if progress:
            progress(n_done, total)


def _pieces(parts: Iterator[Table], size: int) -> Iterator[tuple[int, Table]]:
    """Queries, and how many came before them."""
    n_before = 0
    for part in parts:
        for start in range(0, max(len(part), 1), size):
            yield n_before + start, part.take(slice(start, start + size))
        n_before += len(part)


def _answer_piece(
    answer: Answer, typed: bool, rows: Rows, piece: tuple[int, Table]
) -> tuple[int, pd.DataFrame]:
    """Predictions come after the queries' own columns, and neighbours with their query's id."""
    n_before, queries = piece
    frame = answer(rows, queries)
    if "_query" in frame:
        if own_id := queries.names.get(rows.schema.definition.id):
            own = queries.frame[own_id].array.take(frame["_query"].to_numpy())
            frame.insert(1, "_query_id", own)
        frame["_query"] += n_before
    else:
        given = _typed(queries, rows.schema) if typed else queries.frame
        given = given.drop(columns=frame.columns, errors="ignore").reset_index(drop=True)
        frame = pd.concat([given, frame], axis=1)
    return n_before + len(queries), frame


def _typed(queries: Table, schema: Schema) -> pd.DataFrame:
    """The numbers and dates among the features and the target, unless a cell is neither.

    Numbers are floats, so that a column has one type in every part.
    """
    frame, cells = queries.frame.copy(deep=False), without_missing(queries, schema.definition.id)
    for kind in filter(None, (*schema.definition.kinds, schema.definition.target)):
        for name in filter(None, map(queries.names.get, kind.columns)):
            if frame[name].dtype == "str" and kind.reads != "text":
                with contextlib.suppress(InputError):
                    if kind.reads == "date":
                        frame[name] = cells.typed(name, "date")
                    elif not (abs(found := cells.numbers(name)) > _EXACT).any():
                        frame[name] = found
    return frame


def _count_lines(source: Source) -> int | None:
    path = Path(str(source) if is_path(source) else "")
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return None
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b"")) - 1
