"""A caller's queries, weights, filters and rules, checked and encoded."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import listing, quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.options import USUAL, EngineOptions
from wsearch.engines.points import Batch
from wsearch.query.options import Matching
from wsearch.query.read_queries import Queries, check_complete, query_cells
from wsearch.query.row_filter import EVERYTHING, RowFilter
from wsearch.schema.schema import Schema
from wsearch.space.weights import resolve_weights
from wsearch.table.read import is_path
from wsearch.table.record import Record
from wsearch.table.table import Table
lazy from wsearch.query.ranges import encode_wishes
lazy from wsearch.query.read_rules import AskedRules

logger = notice_logger(__name__)

_ENGINE_OPTIONS = frozenset(["engine", "threads", "recall"])
_PLAIN_OPTIONS = _ENGINE_OPTIONS | {"weights"}


class Request(NamedTuple):
    batch: Batch  # With weight 0 on the axes that a query leaves blank
    engine: EngineOptions
    row_filter: RowFilter = EVERYTHING
    cells: Table | Record | None = None  # The queries as given, unless they came encoded
    idle: Bools | None = None  # The queries that have nothing to compare, if there are any

    @property
    def n_idle(self) -> int:
        return 0 if self.idle is None else int(self.idle.sum())

    def take(self, which: Ints) -> Request:
        idle = None if self.idle is None else self.idle[which]
        return Request(self.batch.take(which), self.engine, self.row_filter, None, idle)


def read_request(
    schema: Schema,
    row_labels: pd.Index,
    queries: Queries,
    options: Matching,
    own_positions: Ints | None = None,
) -> Request:
    """`own_positions` are given if the queries are stored rows."""
    engine = USUAL
    if not _ENGINE_OPTIONS.isdisjoint(options):
        engine = EngineOptions.checked(
            options.get("engine"), options.get("threads"), options.get("recall")
        )
    if _PLAIN_OPTIONS.issuperset(options) and (values := _as_matrix(schema, queries)) is not None:
        weights = resolve_weights(schema.space, options.get("weights"), schema.weights, len(values))
        # On one row, Python is quicker than the call to NumPy.
        if any(weights.tolist()[0]) if len(weights) == 1 else weights.all():
            return Request(Batch(values, weights), engine)
        return Request(
            Batch(values, weights),
            engine,
            idle=_idle(schema, queries, weights, weights, len(values)),
        )

    reading, asked_rules = schema.reading(options), None
    row_filter, relative = RowFilter.of(
        options.get("where"), schema.empty.names, row_labels, reading
    )
    if relative or any(options.get(name) is not None for name in ("same", "within", "distinct")):
        asked_rules = AskedRules(schema, relative, options, reading)
    cells = query_cells(schema, queries, asked_rules.columns if asked_rules else (), reading)
    given = resolve_weights(schema.space, options.get("weights"), schema.weights, len(cells))
    batch, in_force = _encoded(
        schema, cells, given, has_own_weights=options.get("weights") is not None
    )
    if asked_rules:
        rule_cells = _for_rules(schema, cells)
        rule_set = asked_rules.rule_set(rule_cells, leaves_out=own_positions is not None)
        if any(rule_set):
            row_filter = replace(row_filter, reading=reading, rules=rule_set)
            batch = batch._replace(rules=rule_set.bounds(rule_cells, own_positions))
    idle = _idle(schema, queries, given, in_force, len(cells))
    return Request(batch, engine, row_filter, cells, idle)


def _for_rules(schema: Schema, cells: Table | Record) -> Table | Record:
    """A column that is stored as text may have any unit, since the index has not read it."""
    if not any(column in cells.columns for column in schema.empty.samples):
        return cells
    reading = replace(cells.options, units=None)
    return (
        replace(cells, options=reading)
        if isinstance(cells, Table)
        else cells.with_values({}, reading)
    )


def _encoded(
    schema: Schema, cells: Table | Record, given: Floats, *, has_own_weights: bool
) -> tuple[Batch, Floats]:
    """The batch, and each feature's weight in force."""
    space, wanted, in_force = schema.space, given.max(axis=0, initial=0) > 0, given
    check_complete(schema, cells, wanted)
    values, highs, blank = encode_wishes(space, cells, wanted)
    if blank is not None:
        blank = blank[:1] if (blank == blank[0]).all() else blank
        in_force = np.multiply(given, ~blank, order="C")
        if len(cells) == 1:
            _report_partly_given(schema, cells, blank[0] & wanted)
        if len(cells) == 1 and has_own_weights:
            for place in np.flatnonzero(blank[0] & (given[0] > 0) & (given[0] != schema.weights)):
                name = quoted(space.names[place])
                logger.warning("The query has no value for %s, so its weight does nothing.", name)
    return Batch(
        values, in_force if space.is_plain else in_force.take(space.owners, axis=1), highs
    ), in_force


def _report_partly_given(schema: Schema, query: Table | Record, is_blank: Bools) -> None:
    for kind in itertools.compress(schema.definition.kinds, is_blank):
        if kind.names_columns and kind.columns[0] in query.columns:
            lacking = [column for column in kind.columns if np.isnan(query.numbers(column)[0])]
            if len(lacking) < len(kind.columns):
                logger.warning(
                    "The query has no value for %s, so all of %s is ignored.",
                    *(listing(lacking), quoted(kind.name)),
                )


def _idle(
    schema: Schema, queries: Queries, given: Floats, in_force: Floats, n_queries: int
) -> Bools | None:
    if (compared := in_force.any(axis=1)).all():
        return None
    is_lone = n_queries == 1 and not (isinstance(queries, Table) or is_path(queries))
    if is_lone or not given.any():
        raise InputError(
            f"Nothing is left to compare: each of {listing(schema.space.names)} "
            "is blank or has weight 0."
        )
    logger.warning("Some queries have nothing to compare, so they get no answer.")
    return np.broadcast_to(~compared, n_queries)


def _as_matrix(schema: Schema, queries: Queries) -> Floats | None:
    """An array of queries that is already encoded: the quick way for a table of plain numbers."""
    if not (
        isinstance(queries, np.ndarray) and schema.takes_matrices and queries.dtype.kind in "fiu"
    ):
        return None
    values = np.array(queries, np.float64, copy=None, order="C", ndmin=2)
    if values.ndim != 2 or values.shape[1] != len(schema.space.names):
        return None
    if len(values) == 1:
        size = math.hypot(*values.tolist()[0])
    else:  # BLAS starts sooner, but on a long array it would wake its threads.
        is_short = values.size < 8192
        size = float(np.vdot(values, values) if is_short else np.einsum("ij,ij", values, values))
    return values if size < limits.MAGNITUDE else None  # False for NaN too
