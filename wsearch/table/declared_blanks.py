"""The cells that the user has declared blank, such as -200 anywhere or 0 in one column."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Bools, Floats
from wsearch.common.names import Names, fold
from wsearch.table import values
from wsearch.table.parsing import numbers, text
from wsearch.table.table import Table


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


def could_be_marked(column: str, value: object, markers: list[tuple[str | None, str]]) -> bool:
    """A quick first test of one cell. A marker without digits must be spelled out in it."""
    own = (cell for name, cell in markers if name is None or Names([column]).get(name))
    return any(any(map(str.isdigit, cell)) or fold(cell) in fold(str(value)) for cell in own)


def _marked(table: Table, column: str, markers: list[str]) -> Bools:
    """The cells that are spelled as a marker is or, among numbers, come to the same."""
    series, wanted = table.frame[column], _amounts(markers, table.likely_decimal)
    if table.type_of(column) == "number":
        cells = values.plain(series)
        sought = pd.to_numeric(pd.Series(markers), errors="coerce")
        sought = (sought.fillna(pd.Series(wanted)) if sought.hasnans else sought).dropna()
        sought = sought.astype(cells.dtype) if cells.dtype.kind == "f" else sought
        return np.asarray(cells.isin(sought), bool)
    strings = Table(values.as_text(series).to_frame(column)).strings(column)
    marked = spelled_as(strings, markers)
    if np.isnan(wanted).all():
        return marked
    others = text.sample(strings.filter(~marked))
    if numbers.share_of_numbers(others) <= 0.5:
        return marked
    distinct = strings.unique()
    found = np.isin(numbers.amounts(distinct, table.options.decimal, table.likely_decimal), wanted)
    return np.asarray(marked | np.asarray(pc.is_in(strings, distinct.filter(found))), bool)


def _amounts(markers: list[str], likely_decimal: str | None) -> Floats:
    """A marker is read as a program writes numbers if it can be, and else as the table does."""
    return np.concatenate(
        [
            numbers.amounts(pa.array([marker]), None if "," in marker else ".", likely_decimal)
            for marker in markers
        ]
    )


def spelled_as(strings: text.Strings, markers: list[str]) -> Bools:
    """Letter case, outer spaces and the .0 after a whole number make no difference."""
    patterns = [
        r"\Q" + marker.replace(r"\E", r"\E\\E\Q") + r"\E" + r"(\.0*)?" * marker[-1:].isdecimal()
        for marker in markers
    ]
    return text.matches(strings, rf"(?i)^\s*({'|'.join(patterns)})\s*$")
