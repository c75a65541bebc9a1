"""The cells that the user has declared blank, such as -200 anywhere or 0 in one column."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools
from wsearch.table import values
from wsearch.table.cells import Table
from wsearch.table.parsing import text

_NUMBER = re.compile(r"(-?\d+)(?:\.(\d*?)0*)?")


def split_marker(marker: str) -> tuple[str | None, str]:
    """The column, if it names one, and the cell."""
    column, _, cell = marker.rpartition("=")
    return (column.strip(), cell.strip()) if column and cell else (None, marker.strip())


def without_missing(table: Table, id_column: str | None) -> Table:
    """A marker for all columns spares the ids, among which 0 or 999 is an id like any other."""
    if not table.options.missing:
        return table
    markers = [split_marker(marker) for marker in table.options.missing]
    frame = table.frame.copy(deep=False)
    for name, series in table.frame.items():
        own = [
            cell
            for column, cell in markers
            if (name != id_column if column is None else table.names.get(column) == name)
        ]
        if own and not values.is_nested(series) and (marked := _marked(table, name, own)).any():
            frame[name] = values.nullable(series).mask(marked)
    return table.with_frame(frame)


def _marked(table: Table, column: str, markers: Iterable[str]) -> Bools:
    series = table.frame[column]
    if table.type_of(column) == "number":
        wanted = pd.to_numeric(pd.Series(markers), errors="coerce").dropna()
        cells = values.plain(series)
        wanted = wanted.astype(cells.dtype) if cells.dtype.kind == "f" else wanted
        return np.asarray(cells.isin(wanted), bool)
    mark = re.escape(table.likely_decimal or ".")
    patterns = [
        f"{number[1]}({mark}{number[2] or ''}0*){'' if number[2] else '?'}"
        if (number := _NUMBER.fullmatch(marker))
        else r"\Q" + marker.replace(r"\E", r"\E\\E\Q") + r"\E"
        for marker in markers
    ]
    strings = Table(values.as_text(series).to_frame(column)).strings(column)
    return text.matches(strings, rf"(?i)^\s*({'|'.join(patterns)})\s*$")
