"""A caller's queries, weights and filters, checked and encoded."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import as_list, listing, quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.query.cells import Queries, check_complete, query_cells
from wsearch.query.conditions import group_rows
from wsearch.query.options import Matching
from wsearch.query.row_filter import RowFilter
from wsearch.schema.schema import Schema
from wsearch.space.weights import resolve_weights
from wsearch.table.cells import Table
from wsearch.table.read import is_path
from wsearch.table.record import Record

logger = notice_logger(__name__)


class Request(NamedTuple):
    batch: Batch  # With weight 0 on the axes that a query leaves blank
    engine: EngineOptions
    groups: list[tuple[Ints | slice, RowFilter]]  # Queries that search the same rows
    n_idle: int = 0  # Queries with nothing to compare, which are in no group


def read_request(
    schema: Schema, row_labels: pd.Index, queries: Queries, options: Matching
) -> Request:
    space, reading, weights = schema.space, schema.reading(options), options.get("weights")
    engine = EngineOptions.checked(
        options.get("engine"), options.get("threads"), options.get("recall")
    )
    row_filter = RowFilter.of(options.get("where"), row_labels, reading)
    same = as_list(options["same"]) if "same" in options else ()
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
        return Request(batch, engine, groups)
    places = [np.arange(n_queries)[which] for which, _ in groups]
    groups = [
        (some[~idle[some]], own)
        for some, (_, own) in zip(places, groups, strict=True)
        if not idle[some].all()
    ]
    return Request(batch, engine, groups, int(idle.sum()))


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
