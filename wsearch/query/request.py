"""A caller's queries, weights and filters, checked and encoded."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import Names, as_list, closest, listing, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.points import Batch
from wsearch.query.conditions import group_rows
from wsearch.query.row_filter import RowFilter
from wsearch.schema.schema import Schema
from wsearch.space.weights import Weights, resolve_weights
from wsearch.table.cells import Table
from wsearch.table.missing import without_missing
from wsearch.table.options import ReadOptions
from wsearch.table.read import has_names, is_path, read_table
from wsearch.table.record import Record

logger = notice_logger(__name__)

Queries = Any  # A mapping for one query; a DataFrame, array, list of dicts or path for a batch
Same = Sequence[str] | str | None


class Request(NamedTuple):
    batch: Batch  # With weight 0 on the axes that a query leaves blank
    weights: Floats  # For each feature, as the caller gave them
    groups: list[tuple[Ints | slice, RowFilter]]  # Queries that search the same rows
    n_idle: int = 0  # Queries with nothing to compare, which are in no group


def read_request(
    schema: Schema,
    queries: Queries,
    weights: Weights,
    row_filter: RowFilter,
    same: Same,
    reading: ReadOptions,
) -> Request:
    space = schema.space
    same = () if same is None else as_list(same)
    same_columns = tuple(schema.empty.names.find(name, "same") for name in same)
    cells = None
    if (values := None if same or reading.missing else _as_matrix(schema, queries)) is None:
        cells = query_cells(schema, queries, same_columns, reading)
    n_queries = len(values if cells is None else cells)  # type: ignore[arg-type]
    given = in_force = resolve_weights(space, weights, schema.weights, n_queries)
    if cells is not None:
        wanted = given.max(axis=0, initial=0) > 0
        check_complete(schema, cells, wanted)
        values, blank = space.encode(cells, wanted)
        if blank is not None:
            blank = blank[:1] if (blank == blank[0]).all() else blank
            in_force = np.multiply(given, ~blank, order="C")
            if n_queries == 1 and weights is not None:
                _report_idle_weights(schema, given[0], blank[0])
    assert values is not None
    idle = None
    if np.count_nonzero(in_force) < in_force.size and not (compared := in_force.any(axis=1)).all():
        is_lone = n_queries == 1 and not (isinstance(queries, Table) or is_path(queries))
        if is_lone or not given.any():
            raise InputError(
                f"Nothing is left to compare: each of {listing(space.names)} "
                "is blank or has weight 0."
            )
        logger.warning("Some queries have nothing to compare, so they get no answer.")
        idle = np.broadcast_to(~compared, n_queries)
    batch = Batch(values, in_force if space.is_plain else in_force.take(space.owners, axis=1))
    groups: list[tuple[Ints | slice, RowFilter]] = [(slice(None), row_filter)]
    if cells is not None and same_columns:
        groups = _groups(schema, cells, row_filter, same_columns)
    if idle is None:
        return Request(batch, given, groups)
    places = [np.arange(n_queries)[which] for which, _ in groups]
    groups = [
        (some[~idle[some]], own)
        for some, (_, own) in zip(places, groups, strict=True)
        if not idle[some].all()
    ]
    return Request(batch, given, groups, int(idle.sum()))


def _report_idle_weights(schema: Schema, given: Floats, blank: Bools) -> None:
    for place in np.flatnonzero(blank & (given > 0) & (given != schema.weights)):
        name = quoted(schema.space.names[place])
        logger.warning("The query has no value for %s, so its weight does nothing.", name)


def _as_matrix(schema: Schema, queries: Queries) -> Floats | None:
    """An array of queries that is already encoded: the quick way for a table of plain numbers."""
    if not (
        schema.space.is_plain and isinstance(queries, np.ndarray) and queries.dtype.kind in "fiu"
    ):
        return None
    values = np.array(queries, np.float64, copy=None, order="C", ndmin=2)
    if values.ndim != 2 or values.shape[1] != len(schema.space.names):
        return None
    flat = values.ravel()
    size = math.hypot(*flat.tolist()) if len(values) == 1 else np.einsum("i,i", flat, flat)
    return values if size < limits.MAGNITUDE else None  # False for NaN too


def query_cells(
    schema: Schema, queries: Queries, extra: Sequence[str], reading: ReadOptions
) -> Table | Record:
    """The queries, with their columns spelled as the index spells them."""
    if isinstance(queries, Record):
        return queries
    if isinstance(queries, dict | Mapping | pd.Series):
        # A row of a frame may carry other columns. In a mapping they are more likely mistakes.
        strict = isinstance(queries, Mapping)
        return Record(
            _named_values(schema, dict(queries), extra, strict=strict),
            reading,
            schema.empty.own_zones,
        )
    columns = schema.space.columns
    if not has_names(queries):
        array = np.atleast_2d(
            queries if isinstance(queries, np.ndarray) else np.array(queries, object)
        )
        if array.ndim != 2 or array.shape[1] != len(columns):
            raise InputError(
                f"An array of queries needs a column for each of {listing(columns)}, "
                f"but has shape {array.shape}."
            )
        queries = pd.DataFrame(array, columns=columns)
    table = read_table(queries, replace(reading, keeps_places=True))
    spellings = {
        table.names.get(name): name for name in schema.empty.columns if name not in table.columns
    }
    spellings = {
        old: new for old, new in spellings.items() if old and old not in schema.empty.columns
    }
    if spellings or schema.empty.own_zones:
        table = replace(
            table, frame=table.frame.rename(columns=spellings), zones=schema.empty.own_zones
        )
    return without_missing(table, schema.definition.id)


def _named_values(
    schema: Schema, query: dict[Any, Any], extra: Sequence[str], *, strict: bool
) -> dict[str, Any]:
    allowed = [*schema.space.columns, *extra]
    if all(key in allowed for key in query):
        return query
    values: dict[str, Any] = {}
    places = {kind.name: kind.columns for kind in schema.definition.kinds if len(kind.columns) > 1}
    names = Names([*allowed, *places])
    for key, value in query.items():
        if names.get(key) is None and not strict:
            continue
        if names.get(key) is None and (stored := schema.empty.names.get(key)):
            raise InputError(
                f"{quoted(stored)} is not a feature, so it cannot be compared. "
                f"The features are {listing(schema.space.names)}. "
                f"To filter on it, use {option('where')}."
            )
        name = names.find(key, "the query")
        columns: tuple[str, ...] = (name,)
        parts = [value]
        if name in places and name not in allowed:
            columns, parts = (
                places[name],
                value.split(",") if isinstance(value, str) else np.ravel(value).tolist(),
            )
            if len(parts) != len(columns):
                raise InputError(f"{quoted(name)} needs {listing(columns)}, not {quoted(value)}.")
        if any(column in values for column in columns):
            raise InputError(f"The query gives {quoted(name)} twice.")
        values.update(zip(columns, parts, strict=True))
    return values


def check_complete(schema: Schema, table: Table | Record, wanted: Bools) -> None:
    """A batch must have every feature that has a weight. One query may leave some out."""
    if isinstance(table, Record):
        return
    kinds = (kind for kind, needed in zip(schema.definition.kinds, wanted, strict=True) if needed)
    if missing := [
        column for kind in kinds for column in kind.columns if column not in table.columns
    ]:
        guess = closest(missing[0], (c for c in table.columns if c not in schema.empty.columns))
        hint = f" Is {quoted(guess)} meant to be {quoted(missing[0])}?" if guess else ""
        raise InputError(
            f"{table.source or 'The batch'} lacks {listing(missing)}.{hint} "
            "To do without a feature, give it weight 0."
        )


def _groups(
    schema: Schema, cells: Table | Record, row_filter: RowFilter, columns: tuple[str, ...]
) -> list[tuple[Ints | slice, RowFilter]]:
    if missing := [column for column in columns if column not in cells.columns]:
        raise InputError(f"same needs the query's own value for {listing(missing)}.")
    groups = group_rows(cells, {column: schema.empty.type_of(column) for column in columns})
    return [
        (which, replace(row_filter, same_columns=columns, same_keys=keys))
        for keys, which in groups.items()
    ]
