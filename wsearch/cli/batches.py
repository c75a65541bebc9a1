"""Answer a file of queries a part at a time, so that its size does not matter."""

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from wsearch.cli.options import Batching, Reading
from wsearch.cli.stderr import progress_bar
from wsearch.table.cells import Table
from wsearch.table.date_order import in_one_order
from wsearch.table.read import read_parts

Answer = Callable[[Any, Table], pd.DataFrame]  # From an index and some queries

_CELLS_AT_ONCE = 3_000_000


def answers(
    index: Any, answer: Answer, batching: Batching, reading: Reading, *, rows_each: int, client: Any
) -> Iterator[pd.DataFrame]:
    source = str(batching.input)
    size = max(_CELLS_AT_ONCE // (min(max(rows_each, 1), len(index)) * (len(index.columns) + 3)), 1)
    schema = index._predictor.rows.schema
    options = replace(schema.reading(reading.arguments(), answers), keeps_places=True)
    parts = in_one_order(read_parts(source, options), schema.date_columns)
    pieces = _pieces(parts, size)
    work = functools.partial(_answer_piece, answer)
    if client:
        from wsearch.distributed.lazy import map_in_order

        results = map_in_order(client, work, index, pieces)
    else:
        results = (work(index, piece) for piece in pieces)
    shown = sys.stderr.isatty() and (batching.output is not None or not sys.stdout.isatty())
    total = _count_lines(Path(source)) if shown else None
    with progress_bar("Queries", shown=shown) as update:
        for n_done, frame in results:
            yield frame
            update(n_done, total)


def _pieces(parts: Iterator[Table], size: int) -> Iterator[tuple[int, Table]]:
    """Queries, and how many came before them."""
    n_before = 0
    for part in parts:
        for start in range(0, max(len(part), 1), size):
            yield n_before + start, part.take(slice(start, start + size))
        n_before += len(part)


def _answer_piece(answer: Answer, index: Any, piece: tuple[int, Table]) -> tuple[int, pd.DataFrame]:
    """Predictions come after the queries' own columns, and neighbours with their query's id."""
    n_before, queries = piece
    frame = answer(index, queries)
    if "_query" in frame:
        if own_id := queries.names.get(index.id):
            frame.insert(
                1, "_query_id", queries.frame[own_id].array.take(frame["_query"].to_numpy())
            )
        frame["_query"] += n_before
    else:
        given = queries.frame.drop(columns=frame.columns, errors="ignore").reset_index(drop=True)
        frame = pd.concat([given, frame], axis=1)
    return n_before + len(queries), frame


def _count_lines(path: Path) -> int | None:
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return None
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b"")) - 1
