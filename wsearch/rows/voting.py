"""The stored rows that may vote on a prediction."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Ints
from wsearch.engines.rules import Rules
from wsearch.predict.examples import StoredRows
from wsearch.predict.voters import LocalVoters
from wsearch.query.row_filter import EVERYTHING, RowFilter
from wsearch.schema.options import Validating
from wsearch.table.table import Table

if TYPE_CHECKING:
    from wsearch.query.rules import Rule
    from wsearch.rows.interface import Rows
    from wsearch.rows.local import LocalRows

_BYTES_A_ROW = 64  # Targets, hashes and votes
_ROWS_TO_READ = 1000  # To tell whether a column of text holds numbers or dates


def local_voters(rows: "LocalRows", row_filter: RowFilter, used: Bools) -> LocalVoters | None:
    """None if no row that passes the filter has a target."""

    def gather() -> LocalVoters | None:
        positions, searcher = rows.subset(replace(row_filter, voting=True))
        if not len(searcher.points):
            return None

        def rules_at(places: Ints) -> Rules:
            assert row_filter.rules is not None
            own = places if positions is None else positions[places]
            table = replace(rows.table.take(own), options=replace(row_filter.reading, units=None))
            return row_filter.rules.bounds(table)

        def store() -> StoredRows:
            some, blank = slice(None) if positions is None else positions, rows.encoded[1]
            points, owners = searcher.points, rows.schema.space.owners
            filled = np.broadcast_to(True, points.values.shape)
            filled = filled if blank is None else ~blank[some][:, owners]
            own_rules = rules_at if row_filter.rules else None
            return StoredRows(points, filled, rows.targets[some], positions, own_rules)

        n_bytes = _BYTES_A_ROW * len(searcher.points)
        if row_filter != EVERYTHING:  # The one copy of all voters is counted as a subset.
            n_bytes += searcher.n_bytes if positions is not None or row_filter.rules else 0
        stored = rows.cache.get(("stored", row_filter), store, lambda _: n_bytes)
        return LocalVoters(stored, searcher, used, rows.schema.target.outcomes, n_bytes)

    key = "voters", row_filter, used.tobytes()
    return rows.cache.get(key, gather, lambda voters: voters.n_bytes if voters else 0)


def validation_rules(rows: "Rows") -> tuple["Rule", ...]:
    """The index's groups and time, as rules that each stored row brings."""
    schema = rows.schema
    groups, time = schema.definition.validation
    signs = ((groups, "!="), (time, "<"))
    if not (conditions := [f"`{name}`{sign}query.`{name}`" for name, sign in signs if name]):
        return ()

    def read() -> tuple["Rule", ...]:
        from wsearch.query.read_rules import AskedRules

        reading = schema.reading({})
        asked = AskedRules(schema, conditions, {}, reading)
        some = np.arange(0, len(rows), len(rows) // _ROWS_TO_READ + 1)
        cells = Table(pd.DataFrame(rows.columns_at(some, asked.columns)), options=reading)
        return asked.rule_set(cells, leaves_out=False).rules

    return rows.cache.get("validation rules", read, len)


def validated(rows: "LocalRows", options: Validating) -> "LocalRows":
    """With the groups and time that a caller gives, if any."""
    old = rows.schema.definition.validation
    if (new := old.overridden(options, rows.schema.empty.names)) != old:
        rows = rows.redefined(validation=new)
        validation_rules(rows)  # Refuses a time that has no order
    return rows
