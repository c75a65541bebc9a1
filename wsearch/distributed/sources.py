"""A source to tables on the workers, which Dask can read again only while it stays the same."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import fsspec
import pandas as pd
import pyarrow as pa
import xxhash
from distributed import Client

from wsearch.common.errors import InputError, StorageError
from wsearch.distributed.cluster import Shards
from wsearch.table import values
from wsearch.table.options import ReadOptions
from wsearch.table.read import is_path, read_table
from wsearch.table.readers import parquet
from wsearch.table.readers.arrow import from_arrow
from wsearch.table.readers.frames import from_frame
from wsearch.table.table import Table

_SHARD_BYTES = 256 << 20  # Of Parquet data. A larger file is split between its row groups.
_CHANGED = (
    "A worker was lost, and the source has changed since the index was built, so its rows cannot "
    "be read again. Build the index again."
)


def read_partitions(client: Client, source: Any, options: ReadOptions) -> Shards:
    if isinstance(source, dd.DataFrame):
        frames = Shards(client, client.compute(source.to_delayed()))
        parts = frames.map(lambda frame: from_frame(_plainly_typed(frame), options))
    elif not is_path(source):
        raise InputError("A sharded index is built from a Dask frame or a Parquet path.")
    elif "://" in str(source) or parquet.is_parquet(Path(source).expanduser()):
        pieces = _parquet_pieces(str(source), options)
        parts = Shards(client, [client.submit(piece, pure=False) for piece in pieces])
    else:  # Only one reader can take such a file in order, so it becomes one shard.
        path = Path(source).expanduser().resolve()
        parts = Shards(client, [client.submit(read_table, path, options, pure=False)])
    return parts.map(_unchanged, parts.ask(_digest))


def _parquet_pieces(source: str, options: ReadOptions) -> list[Callable[[], Table]]:
    filesystem, path = fsspec.url_to_fs(source)
    try:
        dataset = parquet.open_dataset(path, filesystem if "://" in source else None)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {source}: {error}") from None
    schema = dataset.schema

    def reader(fragment: Any, groups: list[int], first_row: int) -> Callable[[], Table]:
        def read() -> Table:
            try:
                arrow = fragment.subset(row_group_ids=groups).to_table(schema=schema)
            except (OSError, IndexError, pa.ArrowException) as error:
                raise StorageError(
                    f"Cannot read {source}, which may have changed: {error}"
                ) from None
            return from_arrow(arrow, options, source, first_row)

        return read

    pieces, n_rows = [], 0
    for fragment in dataset.get_fragments():
        groups = fragment.row_groups
        step = len(groups) * _SHARD_BYTES // (sum(g.total_byte_size for g in groups) + 1) + 1
        for some in (groups[start : start + step] for start in range(0, len(groups), step)):
            pieces.append(reader(fragment, [group.id for group in some], n_rows))
            n_rows += sum(group.num_rows for group in some)
    return pieces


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


def _digest(table: Table) -> str:
    digest = xxhash.xxh3_128(repr(table.columns).encode())
    for _, column in table.frame.items():
        cells = values.as_text(column) if isinstance(column.dtype, pd.ArrowDtype) else column
        digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy())
    return digest.hexdigest()


def _unchanged(table: Table, digest: str) -> Table:
    if _digest(table) != digest:
        raise StorageError(_CHANGED)
    return table
