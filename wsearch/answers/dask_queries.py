"""A Dask frame of queries to a lazy frame of answers."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed

from wsearch.common.errors import InputError
from wsearch.rows.interface import Rows
from wsearch.table import date_order
from wsearch.table.options import ReadOptions
from wsearch.table.readers.frames import from_frame
from wsearch.table.table import Table

Answer = Callable[[Rows, Table, Any], pd.DataFrame]  # From rows, queries and options


def answer_lazily(rows: Rows, answer: Answer, queries: Any, options: Mapping[str, Any]) -> Any:
    """`answer` on each partition. Dask's threads are the only ones."""
    weights = options.get("weights")
    is_list = isinstance(weights, list) and any(isinstance(each, dict) for each in weights)
    for_each_query = weights is not None and (is_list or np.ndim(weights) == 2) and len(weights) > 1

    def ask(rows: Rows, part: pd.DataFrame, start: int, is_last: bool, leads: Any) -> pd.DataFrame:
        own, end = {**options, "threads": options.get("threads") or 1}, start + len(part)
        if weights is not None and for_each_query:
            if end > len(weights) or (is_last and end < len(weights)):
                raise InputError(f"weights has {len(weights):,} rows, not one for each query.")
            own["weights"] = weights[start:end] if len(part) else None
        frame = answer(rows, date_order.with_leads(from_frame(part, ReadOptions()), leads), own)
        if "_query" in frame:
            frame["_query"] += start
            return frame
        return frame.set_axis(part.index)

    def task(rows: Rows, *piece: Any) -> pd.DataFrame:
        with rows.inside_task():
            return ask(rows, *piece)

    meta, parts = ask(rows, queries._meta, 0, False, {}), queries.to_delayed()
    starts: Iterable[Any] = itertools.repeat(0)
    if for_each_query or "_query" in meta:
        starts = itertools.accumulate(map(delayed(len), parts), initial=0)
    shared = delayed(rows, traverse=False)  # One copy for each worker
    leads = _day_leads(queries, parts, rows.schema.date_columns)
    answers = [
        _keeping(rows.held_futures(), delayed(task)(shared, part, start, part is parts[-1], leads))
        for part, start in zip(parts, starts, strict=False)
    ]
    divisions = None if "_query" in meta or not queries.known_divisions else queries.divisions
    return dd.from_delayed(answers, meta=meta, divisions=divisions, verify_meta=False)


def _day_leads(queries: Any, parts: list[Any], columns: list[str]) -> Any:
    """The order of day and month in all the partitions together, if any dates are text."""
    if not any(from_frame(queries._meta, ReadOptions()).samples.keys() & set(columns)):
        return {}
    of_part = delayed(lambda part: date_order.day_leads(from_frame(part, ReadOptions()), columns))
    return delayed(date_order.summed)([of_part(part) for part in parts])


def _keeping(futures: list[Any], answer: Any) -> Any:
    """The answer, behind tasks that need the futures after it, so Dask keeps them till then."""
    done = delayed(len)(answer)
    touched = [delayed(lambda *_: None)(future, done) for future in futures]
    return delayed(lambda frame, *_: frame)(answer, *touched) if touched else answer
