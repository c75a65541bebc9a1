"""A source's partitions to typed tables on the workers."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from wsearch.distributed.cluster import Shards
from wsearch.errors import InputError
from wsearch.index.changes import conform
from wsearch.index.definition import Definition
from wsearch.index.ids import check_unique, numbered
from wsearch.index.roles import SAMPLED_ROWS, Wishes, assign_roles
from wsearch.names import quoted
from wsearch.table.cells import Table
from wsearch.table.frames import from_frame
from wsearch.table.options import ReadOptions
from wsearch.table.read import is_path, parquet_files, read_table


def read_partitions(client: Client, source: Any, options: ReadOptions) -> Shards:
    if is_path(source):
        is_remote, path = "://" in str(source), Path(source).expanduser().resolve()
        if not (is_remote or path.suffix in (".parquet", ".pq") or parquet_files(path)):
            # Only one reader can take such a file in order, so it becomes one shard.
            return Shards(client, [client.submit(read_table, path, options, pure=False)])
        where = str(source if is_remote else path)
        try:
            source = dd.read_parquet(where, dtype_backend="numpy_nullable")
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {source}: {error}") from None
    if not isinstance(source, dd.DataFrame):
        raise InputError("A sharded index is built from a Dask frame or a Parquet path.")
    frames = Shards(client, client.compute(source.to_delayed()))
    return frames.map(lambda frame: from_frame(_plainly_typed(frame), options))


def _plainly_typed(frame: pd.DataFrame) -> pd.DataFrame:
    nullable = {name: getattr(column.dtype, "numpy_dtype", None) for name, column in frame.items()}
    return frame.astype(
        {
            name: dtype
            for name, dtype in nullable.items()
            if dtype is not None
            and (dtype.kind == "f" or (dtype.kind in "iub" and not frame[name].hasnans))
        }
    )


def typed_partitions(parts: Shards, wishes: Wishes) -> tuple[Definition, Table, Shards, list[int]]:
    """The definition, the columns' types, and the partitions that have rows, with their sizes.

    Roles are chosen on a worker, from the same evenly spread rows that one machine would judge by.
    """
    client, sizes = parts.client, parts.ask(len)
    if not sum(sizes):
        raise InputError("The table has no rows.")
    parts = Shards(client, [part for part, size in zip(parts.futures, sizes, strict=True) if size])
    sizes = [size for size in sizes if size]
    starts, step = np.cumsum([0, *sizes[:-1]]).tolist(), sum(sizes) // SAMPLED_ROWS + 1
    samples = parts.map(lambda part, start: part.take(slice(-start % step, None, step)), starts)
    definition, empty, reading = client.submit(
        _choose, samples.futures, [wishes], pure=False
    ).result()
    if definition.next_id is not None:
        definition = replace(definition, next_id=sum(sizes))
    typed = parts.map(functools.partial(_typed, definition, empty, reading), starts)
    if definition.next_id is None:
        _check_unique_across(typed, definition.id, empty)
    return definition, empty, typed, sizes


def _choose(samples: list[Table], wishes: list[Wishes]) -> tuple[Definition, Table, ReadOptions]:
    sample = samples[0].with_frame(pd.concat([each.frame for each in samples]))
    definition, records = assign_roles(sample, wishes[0])
    reading = replace(sample.options, usual_decimal=sample.likely_decimal)
    return definition, Table(records.iloc[:0].reset_index(drop=True).copy()), reading


def _typed(
    definition: Definition, empty: Table, reading: ReadOptions, part: Table, start: int
) -> Table:
    typed = conform(definition, empty, replace(part, options=reading))
    if definition.next_id is None:
        check_unique(typed, definition.id)
    frame = typed.frame if definition.next_id is None else numbered(typed.frame, start)
    return Table(frame.reset_index(drop=True))


def _check_unique_across(typed: Shards, column: str, empty: Table) -> None:
    ids = typed.map(lambda part: part.frame[column].dropna())
    series = dd.from_delayed(ids.futures, meta=empty.frame[column], verify_meta=False)
    commonest = typed.client.compute(series.value_counts(split_out=len(typed)).nlargest(1)).result()
    if (commonest > 1).any():
        raise InputError(
            f"The id {quoted(commonest.index[0])} is on more than one row. "
            f"Make {quoted(column)} unique, rename it, or choose another column with --id."
        )
