"""Queries in any form, to cells under the names that the index uses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import Names, closest, listing, option, quoted
from wsearch.schema.schema import Schema
from wsearch.table.declared_blanks import without_missing
from wsearch.table.options import ReadOptions
from wsearch.table.read import Source, has_names, read_table
from wsearch.table.record import Record
from wsearch.table.table import Table
from wsearch.table.values import cell_text

type Queries = Mapping[Any, Any] | pd.Series | Record | Source  # One query, or a batch


def is_lazy(queries: object) -> bool:
    return hasattr(type(queries), "__dask_graph__")


def query_cells(
    schema: Schema, queries: Queries, extra: Sequence[str], reading: ReadOptions
) -> Table | Record:
    """The queries, with their columns spelled as the index spells them."""
    if isinstance(queries, Record):
        return queries
    if isinstance(queries, dict | Mapping | pd.Series):
        # A row of a frame may carry other columns. In a mapping they are more likely mistakes.
        strict = isinstance(queries, Mapping)
        values = _named_values(schema, dict(queries), extra, strict=strict)
        lists = {name: _list_text(values[name]) for name in schema.list_columns if name in values}
        return Record(values | lists, reading, schema.empty.own_zones)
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


def column_values(value: Any) -> list[Any]:
    """The parts of a value for a feature of several columns, such as "42.06,-93.64"."""
    return value.split(",") if isinstance(value, str) else np.ravel(value).tolist()


def _list_text(value: Any) -> Any:
    return value if pd.api.types.is_scalar(value) or value is None else cell_text(list(value))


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
            columns, parts = places[name], column_values(value)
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
