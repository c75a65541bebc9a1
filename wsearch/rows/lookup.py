"""Finding one stored row by some of its values."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.query.conditions import Condition, rows_where
from wsearch.table.values import as_text, label_of
lazy from wsearch.rows.local import LocalRows

_MOST_LISTED, _MOST_COLUMNS = 8, 3


def position_by_values(rows: LocalRows, wanted: Mapping[Any, Any]) -> int:
    if not wanted:
        raise InputError("like needs an id, or values that pick a row.")
    table, reading, passing = rows.table, rows.schema.reading({}), np.ones(len(rows), bool)
    for name, value in wanted.items():
        column = table.names.find(name, "like")
        passing &= rows_where(table, Condition(column, "=", [_literal(column, value)]), (), reading)
    positions = np.flatnonzero(passing)
    asked = " and ".join(f"{name} {quoted(value)}" for name, value in wanted.items())
    if not len(positions):
        raise InputError(f"No row has {asked}.")
    if len(positions) > 1:
        candidates = _described(
            table.frame.iloc[positions[:_MOST_LISTED]], rows.schema.definition.id
        )
        more = "; and so on" * (len(positions) > _MOST_LISTED)
        raise InputError(
            f"{len(positions):,} rows have {asked}: {candidates}{more}. Add a value, or use an id."
        )
    return int(positions[0])


def _literal(column: str, value: Any) -> str:
    if not pd.api.types.is_scalar(value):
        raise InputError(
            f"{quoted(column)} needs one value, not {quoted(value)}. "
            "For several rows, pass a list of mappings."
        )
    if pd.isna(value):
        return ""
    is_duration = isinstance(value, datetime.timedelta | np.timedelta64)
    return label_of(pd.Timedelta(value).total_seconds() if is_duration else value)


def _described(candidates: pd.DataFrame, id_column: str) -> str:
    """Each by its id and the first columns that tell them apart."""
    texts = {name: as_text(column).fillna("") for name, column in candidates.items()}
    telling = [name for name, cells in texts.items() if name != id_column and cells.nunique() > 1]
    shown = [id_column, *telling[:_MOST_COLUMNS]]
    lines = zip(*([f"{name}={cell[:40]}" for cell in texts[name]] for name in shown), strict=True)
    return "; ".join(map(", ".join, lines))
