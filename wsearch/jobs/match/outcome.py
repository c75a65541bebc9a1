"""An outcome as the user names it, a column or a condition, to a number for each row."""

from dataclasses import replace

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.jobs.comparison import plain_filter, rows_meeting
from wsearch.query.conditions import parse_condition, rows_where
from wsearch.rows.local import LocalRows
from wsearch.table.inference import inferred
from wsearch.table.table import Table


def _is_condition(rows: LocalRows, text: str) -> bool:
    return rows.table.names.get(text) is None and any(s in str(text) for s in (*"<>=", " "))


def column_of(rows: LocalRows, text: str) -> str:
    """The column that a name or a condition is about."""
    if _is_condition(rows, text):
        return parse_condition(text, rows.table.names).column
    return rows.table.names.find(text, "effect")


def is_filled(rows: LocalRows, column: str) -> Bools:
    condition = parse_condition(f"`{column}`!=", rows.table.names)
    return rows_where(rows.table, condition, (), rows.schema.reading({}))


def outcome_values(rows: LocalRows, text: str) -> Floats:
    """NaN where blank. A condition gives 1 or 0, and a date its days."""
    column = column_of(rows, text)
    if _is_condition(rows, text):
        values = np.zeros(len(rows))
        values[rows_meeting(rows, plain_filter(rows, text, {}))] = 1
        return np.where(is_filled(rows, column), values, np.nan)
    stored = Table(rows.table.frame[[column]], options=replace(rows.schema.reading({}), units=None))
    table = Table(inferred(stored, column).to_frame(column))
    if table.type_of(column) == "date":
        return table.seconds(column) / 86_400
    if table.type_of(column) == "text" and table.frame[column].dtype.kind != "b":
        example = f"{column}={next(iter(table.labels(column)[1]), 'yes')}"
        raise InputError(
            f"{quoted(column)} holds text, which has no mean. "
            f"For the share of one level, write it like {quoted(example)}."
        )
    return table.numbers(column)
