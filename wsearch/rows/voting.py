"""The stored rows that may vote on a prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Ints
from wsearch.engines.rules import Rules
from wsearch.predict.examples import StoredRows
from wsearch.predict.learned.adjuster import count_axes
from wsearch.predict.voters import LocalVoters
from wsearch.query.row_filter import RowFilter
from wsearch.schema.options import Validating
from wsearch.table.table import Table
lazy from wsearch.query.read_rules import AskedRules
lazy from wsearch.query.rules import Rule
lazy from wsearch.rows.interface import Rows
lazy from wsearch.rows.local import LocalRows

_BYTES_A_ROW = 32  # For its target and hashes, and again for its votes
_BYTES_A_CELL = 8
_SETS_AT_ONCE = 3  # One prediction may need its voters with its rules, the index's, and none.
_ROWS_TO_READ = 1000  # To tell whether a column of text holds numbers or dates


def local_voters(rows: LocalRows, row_filter: RowFilter, used: Bools) -> LocalVoters | None:
    """None if no row that passes the filter has a target."""
    # Bytes for each row. Its learned axes are held once, and twice more by their engines.
    learned = _BYTES_A_CELL * count_axes(rows.schema.definition.adjuster)
    stored_bytes, seen_bytes = _BYTES_A_ROW + learned, _BYTES_A_ROW + 2 * learned
    if not used.all():
        seen_bytes += 3 * _BYTES_A_CELL * int(used.sum())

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
            some, blank = slice(None) if positions is None else positions, rows.encoded.blank
            points, owners = searcher.points, rows.schema.space.owners
            filled = np.broadcast_to(True, (len(points), points.n_axes))
            filled = filled if blank is None else ~blank[some][:, owners]
            own_rules = rules_at if row_filter.rules else None
            return StoredRows(points, filled, rows.targets[some], positions, own_rules)

        n_rows = len(searcher.points)
        rows.cache.allow(_SETS_AT_ONCE * (searcher.n_bytes + n_rows * (stored_bytes + seen_bytes)))
        stored = rows.cache.get(("stored", row_filter), store, lambda _: n_rows * stored_bytes)
        return LocalVoters(stored, searcher, used, rows.schema.target.outcomes)

    key = "voters", row_filter, used.tobytes()
    return rows.cache.get(key, gather, lambda voters: len(voters or ()) * seen_bytes)


def validation_rules(rows: Rows) -> tuple[Rule, ...]:
    """The index's groups and time, as rules that each stored row brings."""
    schema = rows.schema
    groups, time = schema.definition.validation
    signs = ((groups, "!="), (time, "<"))
    if not (conditions := [f"`{name}`{sign}query.`{name}`" for name, sign in signs if name]):
        return ()

    def read() -> tuple[Rule, ...]:
        reading = schema.reading({})
        asked = AskedRules(schema, conditions, {}, reading)
        some = np.arange(0, len(rows), len(rows) // _ROWS_TO_READ + 1)
        cells = Table(pd.DataFrame(rows.columns_at(some, asked.columns)), options=reading)
        return asked.rule_set(cells, leaves_out=False).rules

    return rows.cache.get("validation rules", read, len)


def validated(rows: LocalRows, options: Validating) -> LocalRows:
    """With the groups and time that a caller gives, if any."""
    old = rows.schema.definition.validation
    if (new := old.overridden(options, rows.schema.empty.names)) != old:
        rows = rows.redefined(validation=new)
        validation_rules(rows)  # Refuses a time that has no order
    return rows
