"""Many queries at once, spread over the workers."""

import copy
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, worker_client

from wsearch.common.errors import InputError
from wsearch.common.notices import collecting_notices, notice_logger
from wsearch.distributed.index import ShardedIndex
from wsearch.index.searchable import Searchable
from wsearch.table import date_order
from wsearch.table.options import ReadOptions
from wsearch.table.readers.frames import from_frame

logger = notice_logger(__name__)


def answer_lazily(
    index: Searchable, method: str, queries: dd.DataFrame, **arguments: Any
) -> dd.DataFrame:
    """`index.query` or `index.predict` on each partition. Dask's threads are the only ones."""
    arguments["threads"] = arguments["threads"] or 1
    weights = arguments.pop("weights")
    is_list = isinstance(weights, list) and any(isinstance(each, dict) for each in weights)
    for_each_query = (is_list or np.ndim(weights) == 2) and len(weights) > 1

    schema = index._predictor.rows.schema

    def leads_of(part: pd.DataFrame) -> dict[str, int]:
        return date_order.day_leads(from_frame(part, ReadOptions()), schema.date_columns)

    def ask(
        index: Searchable, part: pd.DataFrame, start: int, is_last: bool, leads: dict[str, int]
    ) -> pd.DataFrame:
        own, end = weights, start + len(part)
        if for_each_query:
            if end > len(weights) or (is_last and end < len(weights)):
                raise InputError(f"weights has {len(weights):,} rows, not one for each query.")
            own = weights[start:end] if len(part) else None
        frame: pd.DataFrame = getattr(index, method)(
            date_order.with_leads(from_frame(part, ReadOptions()), leads), weights=own, **arguments
        )
        if "_query" in frame:
            frame["_query"] += start
        else:
            frame.index = part.index
        return frame

    meta = ask(index, queries._meta, 0, False, {})
    parts = queries.to_delayed()
    starts: Iterable[Any] = itertools.repeat(0)
    if for_each_query or "_query" in meta:
        starts = itertools.accumulate(map(dask.delayed(len), parts), initial=0)
    leads: Any = {}
    if any(
        queries.dtypes.get(column, np.dtype(float)).kind == "O" for column in schema.date_columns
    ):
        leads = dask.delayed(date_order.summed)([dask.delayed(leads_of)(part) for part in parts])
    shared = dask.delayed(copy.copy(index), traverse=False)  # As it is now; one copy a worker
    call = dask.delayed(lambda index, *piece: _on_worker(ask, index, *piece))
    answers = [
        call(shared, part, start, part is parts[-1], leads)
        for part, start in zip(parts, starts, strict=False)
    ]
    if isinstance(index, ShardedIndex):
        answers = [_keeping(index.rows.shards.futures, answer) for answer in answers]
    divisions = None if "_query" in meta or not queries.known_divisions else queries.divisions
    return dd.from_delayed(answers, meta=meta, divisions=divisions, verify_meta=False)


def _keeping(shards: list[Any], answer: Any) -> Any:
    """The answer, behind tasks that need the shards after it, so that Dask keeps them till then."""
    done = dask.delayed(len)(answer)
    touched = [dask.delayed(lambda *_: None)(shard, done) for shard in shards]
    return dask.delayed(lambda frame, *_: frame)(answer, *touched)


def _on_worker(function: Callable[..., Any], index: Searchable, *arguments: Any) -> Any:
    """A task that waits for the shards gives up its thread, so that they can use it."""
    with worker_client() if isinstance(index, ShardedIndex) else nullcontext():
        return function(index, *arguments)


def map_in_order(
    client: Client, function: Callable[[Any, Any], Any], index: Searchable, pieces: Iterable[Any]
) -> Iterator[Any]:
    """`function(index, piece)` for each piece, with only a few in flight at a time."""
    if isinstance(index, ShardedIndex) and len(index.rows.shards) > 1:
        yield from (function(index, piece) for piece in pieces)  # Each already busies all shards.
        return
    assert isinstance(index, ShardedIndex)
    whole = client.submit(Searchable, index.rows.shards.futures[0])
    client.replicate([whole])

    def call(index: Searchable, piece: list[Any]) -> tuple[Any, list[str]]:
        with collecting_notices() as notices:
            return function(index, piece[0]), notices

    submitted = (client.submit(call, whole, [piece], pure=False) for piece in pieces)
    in_flight = deque(itertools.islice(submitted, 2 * sum(client.nthreads().values()) + 1))
    while in_flight:
        result, notices = in_flight.popleft().result()
        in_flight.extend(itertools.islice(submitted, 1))
        for notice in notices:
            logger.warning("%s", notice)
        yield result
