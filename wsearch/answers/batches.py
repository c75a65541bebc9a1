"""Answer a source of queries a part at a time, so that its size does not matter."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wsearch.rows.interface import Rows
from wsearch.table.date_order import in_one_order
from wsearch.table.options import Reading
from wsearch.table.read import Source, is_path, read_parts
from wsearch.table.table import Table

Answer = Callable[[Rows, Table], pd.DataFrame]
Progress = Callable[[int, int | None], None]  # Queries done, and how many there may be

_CELLS_AT_ONCE = 3_000_000


def answer_in_parts(
    rows: Rows,
    answer: Answer,
    source: Source,
    reading: Reading,
    rows_each: int,
    progress: Progress | None,
) -> Iterator[pd.DataFrame]:
    """`rows_each` is about how many rows of the result one query gives."""
    schema = rows.schema
    cells_each = min(max(rows_each, 1), len(rows)) * (len(schema.empty.columns) + 3)
    options = replace(schema.reading(reading), keeps_places=True)
    parts = in_one_order(read_parts(source, options), schema.date_columns)
    pieces = _pieces(parts, max(_CELLS_AT_ONCE // cells_each, 1))
    total = _count_lines(source) if progress else None
    for n_done, frame in rows.map_pieces(functools.partial(_answer_piece, answer), pieces):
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


def _answer_piece(answer: Answer, rows: Rows, piece: tuple[int, Table]) -> tuple[int, pd.DataFrame]:
    """Predictions come after the queries' own columns, and neighbours with their query's id."""
    n_before, queries = piece
    frame = answer(rows, queries)
    if "_query" in frame:
        if own_id := queries.names.get(rows.schema.definition.id):
            own = queries.frame[own_id].array.take(frame["_query"].to_numpy())
            frame.insert(1, "_query_id", own)
        frame["_query"] += n_before
    else:
        given = queries.frame.drop(columns=frame.columns, errors="ignore").reset_index(drop=True)
        frame = pd.concat([given, frame], axis=1)
    return n_before + len(queries), frame


def _count_lines(source: Source) -> int | None:
    path = Path(str(source) if is_path(source) else "")
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return None
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b"")) - 1
