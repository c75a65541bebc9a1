"""The stored rows, and the subsets of them that searches have asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.cache import LruCache
from wsearch.common.names import option, quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.searcher import Searcher
from wsearch.predict.voters import Examples, LocalVoters, Voters
from wsearch.query.conditions import group_rows, rows_where
from wsearch.query.request import Request
from wsearch.query.row_filter import EVERYTHING, RowFilter
from wsearch.schema.definition import Definition
from wsearch.schema.ids import Ids, can_serve_as_ids
from wsearch.schema.roles import IDENTIFIER
from wsearch.schema.schema import Schema
from wsearch.space.kinds import Ordinal
from wsearch.table.cells import Table
from wsearch.table.record import Record
from wsearch.table.values import cell_text, is_nested

logger = notice_logger(__name__)

_NO_ROWS = np.empty(0, np.int64)


class Rows(Protocol):
    """All that queries and predictions need of the rows, on one machine or on many."""

    @property
    def schema(self) -> Schema: ...

    @property
    def row_labels(self) -> pd.Index:
        """The index of the frame that the rows came from, to check masks against."""

    def __len__(self) -> int: ...

    def nearest(self, request: Request, k: int, options: EngineOptions) -> Neighbours:
        """Slots that a filter leaves empty hold inf and -1."""

    def columns_at(self, positions: Ints, names: Sequence[str]) -> dict[str, Any]:
        """The stored columns at these positions, as arrays."""

    def values_at(self, positions: Ints) -> Floats:
        """The encoded rows at these positions."""

    def voters(self, row_filter: RowFilter, used: Bools) -> Voters | None:
        """None if no row in the row_filter has a target."""


class _Subset(NamedTuple):
    positions: Ints | None  # None for all rows
    searcher: Searcher


class LocalRows:
    """Never changed once made, so threads can share it. Changing an index makes new `LocalRows`."""

    def __init__(self, schema: Schema, table: Table, row_labels: pd.Index | None = None) -> None:
        self.schema, self.table = schema, table
        self.row_labels = table.frame.index if row_labels is None else row_labels
        self._subsets: LruCache[RowFilter, _Subset] = LruCache(6)
        self._groupings: LruCache[RowFilter, dict[tuple[Any, ...], Ints]] = LruCache(2)
        self._filters: LruCache[RowFilter, Bools] = LruCache(4)
        self._voters: LruCache[tuple[RowFilter, bytes], LocalVoters | None] = LruCache(4)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalRows, (self.schema, Table(self.table.frame), self.row_labels)

    def __len__(self) -> int:
        return len(self.table)

    def redefined(self, **changes: Any) -> "LocalRows":
        """The same rows with other weights or settings."""
        return LocalRows(self.schema.redefined(**changes), self.table, self.row_labels)

    @cached_property
    def _encoded(self) -> tuple[Floats, Bools | None]:
        space = self.schema.space
        if space.is_plain:  # If the records came as a float64 array, this shares its memory.
            features = self.table.frame[space.names]
            if (features.dtypes == np.float64).all() and features[:2].to_numpy().flags.c_contiguous:
                return np.ascontiguousarray(features.to_numpy(np.float64)), None
        return space.encode(self.table)

    @cached_property
    def points(self) -> Points:
        return self.schema.points(self._encoded[0])

    @cached_property
    def ids(self) -> Ids:
        definition = self.schema.definition
        labels = None if definition.ids_are_labels else self.row_labels
        return Ids(self.table.frame[definition.id], labels)

    @cached_property
    def targets(self) -> Floats:
        return self.schema.target.encode(self.table)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return arrays_of(self.table.frame)

    def columns_at(self, positions: Ints, names: Sequence[str]) -> dict[str, Any]:
        return {name: self._columns[name].take(positions) for name in names}

    def as_queries(self, positions: Ints) -> Table | Record:
        if len(positions) != 1:
            return self.table.take(positions)
        values = {name: column[positions[0]] for name, column in self._columns.items()}
        values |= {name: cell_text(values[name]) for name in self._nested_columns}
        return Record(values, self.table.options, {})

    @cached_property
    def _nested_columns(self) -> list[str]:
        return [name for name, column in self.table.frame.items() if is_nested(column)]

    def positions_of(self, ids: Any) -> Ints:
        """With a notice, the first time, if the table has ids of its own that were not chosen."""
        positions = self.ids.positions(ids)
        if len(positions) and self._unused_ids:
            column = self._unused_ids.pop()
            logger.warning(
                "Ids are row numbers from 0, so this is the row whose %s is %s. "
                "To go by that column, build with %s.",
                *(column, quoted(self._columns[column][positions[0]]), option("id", column)),
            )
        return positions

    @cached_property
    def _unused_ids(self) -> list[str]:
        if not self.schema.definition.numbers_its_rows:
            return []
        named = (name for name in self.table.columns[1:] if IDENTIFIER.fullmatch(name))
        return [name for name in named if can_serve_as_ids(self.table, name)][:1]

    def values_at(self, positions: Ints) -> Floats:
        return self.points.values.take(positions, axis=0)

    def nearest(self, request: Request, k: int, options: EngineOptions) -> Neighbours:
        batch = request.batch
        if not request.n_idle and request.groups[0][1] is EVERYTHING and k <= len(self.points):
            return self._everything.searcher.search(batch, k, options)
        found = Neighbours(np.full((batch.size, k), np.inf), np.full((batch.size, k), -1))
        for which, row_filter in request.groups:
            found.put(which, self._search(row_filter, batch.take(which), k, options))
        return found

    def _search(
        self, row_filter: RowFilter, batch: Batch, k: int, options: EngineOptions
    ) -> Neighbours:
        positions, searcher = self._subset(row_filter)
        if not len(searcher.points):
            return Neighbours.allocate(batch.size, 0)
        found = searcher.search(batch, min(k, len(searcher.points)), options)
        return found if positions is None else found._replace(positions=positions[found.positions])

    def voters(self, row_filter: RowFilter, used: Bools) -> LocalVoters | None:
        def gather() -> LocalVoters | None:
            positions, searcher = self._subset(replace(row_filter, voting=True))
            if not len(searcher.points):
                return None
            examples = self.examples(positions, searcher.points.values)
            return LocalVoters(searcher, used, examples, self.schema.target.outcomes, positions)

        return self._voters.get((row_filter, used.tobytes()), gather)

    def examples(self, positions: Ints | None, values: Floats) -> Examples:
        rows, blank = slice(None) if positions is None else positions, self._encoded[1]
        filled = (
            np.broadcast_to(True, values.shape)
            if blank is None
            else ~blank[rows][:, self.schema.space.owners]
        )
        return Examples(values, filled, self.targets[rows])

    @cached_property
    def _everything(self) -> _Subset:
        return _Subset(None, self.schema.searcher(self.points))

    def _subset(self, row_filter: RowFilter) -> _Subset:
        """A filtered search is a plain search of a copy of the rows that pass."""

        def select() -> _Subset:
            positions = self._positions(row_filter)
            if len(positions) == len(self):
                return self._everything
            return _Subset(positions, self.schema.searcher(self.points.take(positions)))

        return self._subsets.get(row_filter, select)

    def _positions(self, row_filter: RowFilter) -> Ints:
        unsplit = replace(row_filter, same_columns=(), same_keys=())
        passing = self._filters.get(unsplit, lambda: self._passing(row_filter))
        if not row_filter.same_columns:
            return np.flatnonzero(passing)
        if None in row_filter.same_keys:  # A blank is the same as nothing.
            return _NO_ROWS
        sorts = {column: self.table.type_of(column) for column in row_filter.same_columns}
        groups = self._groupings.get(
            RowFilter(same_columns=row_filter.same_columns), lambda: group_rows(self.table, sorts)
        )
        group = groups.get(row_filter.same_keys, _NO_ROWS)
        return group[passing[group]]

    def _passing(self, row_filter: RowFilter) -> Bools:
        passing = np.ones(len(self), bool) if row_filter.mask is None else row_filter.mask.copy()
        ranks = {
            kind.name: kind.arguments
            for kind in self.schema.definition.kinds
            if isinstance(kind, Ordinal)
        }
        for condition in row_filter.conditions:
            passing &= rows_where(self.table, condition, ranks, row_filter.reading)
        return passing & ~np.isnan(self.targets) if row_filter.voting else passing


def arrays_of(frame: pd.DataFrame) -> dict[str, Any]:
    """The columns in the form that is quickest to take a few rows from."""
    arrays = {}
    for name, column in frame.items():
        arrays[name] = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        if column.dtype == "str" and isinstance(chunks := pa.array(column), pa.ChunkedArray):
            arrays[name] = pd.array(chunks.combine_chunks(), dtype="str")
    return arrays


def fitted_rows(definition: Definition, table: Table) -> LocalRows:
    """Fit on `table`, whose errors name the user's lines, and store its rows renumbered."""
    records = Table(table.frame.reset_index(drop=True))
    schema = Schema.fit(
        definition, Table(records.frame.iloc[:0].copy()), lambda function: [function(table)]
    )
    return LocalRows(schema, records)
