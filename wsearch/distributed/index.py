"""`ShardedIndex`, and building, saving and loading one."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from distributed import Client

from wsearch.common.errors import StorageError
from wsearch.distributed.cluster import Shards, default_client
from wsearch.distributed.partitions import typed_partitions
from wsearch.distributed.rows import ShardedRows
from wsearch.distributed.sources import read_partitions
from wsearch.index.searchable import Searchable
from wsearch.rows.local import LocalRows
from wsearch.schema.definition import Definition
from wsearch.schema.roles import Wishes
from wsearch.schema.schema import Schema
from wsearch.schema.summary import report_choices
from wsearch.space.weights import Weights
from wsearch.storage.folder import Folder, Saved
from wsearch.storage.manifest import Segment
from wsearch.table.cells import Table
from wsearch.table.options import Reading, ReadOptions


class ShardedIndex(Searchable):
    """Has the `search`, `query`, `predict` and `info` of `Index`, and gives the same answers."""

    def __init__(self, schema: Schema, tables: Shards, sizes: list[int]) -> None:
        self.rows = ShardedRows(schema, tables.map(lambda table: LocalRows(schema, table)), sizes)
        super().__init__(self.rows)
        self._origin: Saved | None = None
        self._segments: tuple[Segment, ...] = ()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Each worker writes its shards into a folder that all machines see at this path."""
        folder = Folder(path).absolute()

        def write_segments(holds_origin: bool) -> Sequence[Segment]:
            if holds_origin:
                return self._segments
            return self.rows.shards.ask(lambda rows: folder.write_segment(rows.table.frame))

        definition = self.rows.schema.definition.to_json()
        state = folder.write(definition, write_segments, self._origin, overwrite=overwrite)
        self._origin, self._segments = folder.saved(state), state.segments


def build(
    table: Any,
    *,
    client: Client | None = None,
    features: Sequence[str | int] | str | None = None,
    target: str | int | None = None,
    id: str | int | None = None,
    weights: Weights = None,
    kinds: Mapping[Any, str] | None = None,
    scales: Mapping[Any, float] | None = None,
    **reading: Unpack[Reading],
) -> ShardedIndex:
    """As `wsearch.build`, from a Dask frame or a Parquet path. The rows stay on the workers."""
    parts = read_partitions(default_client(client), table, ReadOptions.given(reading, build))
    wishes = Wishes(features, target, id, kinds, scales)
    definition, empty, tables, sizes = typed_partitions(parts, wishes)
    schema = _fit(definition, empty, tables).weighted(weights)
    report_choices(schema, wishes)
    return ShardedIndex(schema, tables, sizes)


def load(path: str | Path, *, client: Client | None = None) -> ShardedIndex:
    """Open any saved index on a cluster. Each of its record files becomes a shard."""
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
    schema = _fit(Definition.from_json(state.definition), empty, tables)
    index = ShardedIndex(schema, tables, [segment.rows for segment in state.segments])
    index._origin, index._segments = folder.saved(state), state.segments
    return index


def _fit(definition: Definition, empty: Table, tables: Shards) -> Schema:
    def each_part(function: Callable[..., Any], /) -> list[Any]:
        return tables.ask(function)

    return Schema.fit(definition, empty, each_part)
