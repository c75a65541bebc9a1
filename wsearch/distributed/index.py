"""`ShardedIndex`, and building, saving and loading one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from distributed import Client

from wsearch.common.errors import StorageError
from wsearch.common.keywords import takes_keywords
from wsearch.distributed.cluster import Shards, default_client
from wsearch.distributed.partitions import typed_partitions
from wsearch.distributed.rows import ShardedRows
from wsearch.distributed.sources import read_partitions
from wsearch.index.searchable import Searchable
from wsearch.schema.definition import Definition
from wsearch.schema.options import BuildOptions
from wsearch.schema.schema import Schema
from wsearch.schema.summary import report_choices
from wsearch.space.protocols import EachPart
from wsearch.storage.folder import Folder
from wsearch.table.options import ReadOptions
from wsearch.table.table import Table
lazy from wsearch.answers.prediction_target import with_target


class ShardedIndex(Searchable[ShardedRows]):
    """An index whose rows stay on a cluster's workers. It answers as an `Index` would."""

    def _with_target(self, rows: ShardedRows, name: str) -> ShardedRows:
        tables = rows.shards.map(lambda shard: shard.table)
        return ShardedRows(with_target(rows.schema, name, _each_part(tables)), tables, rows.sizes)


@takes_keywords
def build(
    table: Any, *, client: Client | None = None, **options: Unpack[BuildOptions]
) -> ShardedIndex:
    """Make an index with a shard for each partition of a table.

    Args:
        table: A Dask frame, or the path of a Parquet file or folder.
        client: By default, the current Dask client.

    Returns:
        The index, which works for as long as the client is open.

    Example:
        >>> import dask.dataframe as dd
        >>> with Client(n_workers=1, host="127.0.0.1", dashboard_address=None):
        ...     len(build(dd.from_pandas(people, npartitions=2), features="age"))
        5000
    """
    parts = read_partitions(default_client(client), table, ReadOptions.given(options))
    definition, empty, tables, sizes = typed_partitions(parts, options)
    schema = Schema.fit(definition, empty, _each_part(tables)).weighted(options.get("weights"))
    schema = schema.redefined(validation=definition.validation.overridden(options, empty.names))
    report_choices(schema, options)
    return ShardedIndex(ShardedRows(schema, tables, sizes))


def load(path: str | Path, *, client: Client | None = None) -> ShardedIndex:
    """Open any saved index on a cluster. Each of its record files becomes a shard.

    Args:
        path: The index's folder, which every machine must see at this path.
        client: By default, the current Dask client.

    Returns:
        The index.

    Example:
        >>> index.save("ix")
        >>> with Client(n_workers=1, host="127.0.0.1", dashboard_address=None):
        ...     load("ix").query({"age": 35, "height": 172, "weight": 68}, k=1)["id"].item()
        880
    """
    client, folder = default_client(client), Folder(path).absolute()
    state = folder.manifest()

    def read(number: int) -> Table:
        try:
            return Table(folder.read_segments([state.segments[number]])[0])
        except StorageError:
            if folder.manifest().revision == state.revision:
                raise
            raise StorageError(
                f"{folder.path} has changed since it was loaded. Load it again."
            ) from None

    tables = Shards(client, client.map(read, range(len(state.segments)), pure=False))
    empty = tables.ask(lambda table: Table(table.frame.iloc[:0].copy()))[0]
    definition = Definition.from_json(state.definition)
    schema = Schema.fit(definition, empty, _each_part(tables), state.definition)
    sizes = [segment.rows for segment in state.segments]
    return ShardedIndex(ShardedRows(schema, tables, sizes), folder.saved(state))


def _each_part(tables: Shards) -> EachPart:
    def each_part(function: Callable[..., Any], /) -> list[Any]:
        return tables.ask(function)

    return each_part
