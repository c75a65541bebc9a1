"""Two-digit years run from 1950 to 2049, unless that would cut a column's years in two.

Birthdays from 35 to 69 are all in the 1900s. The index remembers that as the column's unit, so that
queries and added rows are read in the same way.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wsearch.table.parsing import dates, text

if TYPE_CHECKING:
    from wsearch.table.table import Table

_UNIT = "years from "
_NEAR = 5  # Years. A column is cut if it has some this near to the cut on both sides.
_FEWEST_YEARS = 5


def evident_units(table: "Table", columns: Iterable[str]) -> dict[str, str]:
    """The unit of each column that would be cut. They share one, so that they can be compared."""
    firsts = {
        column: first
        for column in columns
        if column in table.samples and (first := _first_year(table, column))
    }
    return {column: f"{_UNIT}{min(firsts.values())}" for column in firsts}


def _first_year(table: "Table", column: str) -> int | None:
    if table.options.date_format or column in table.numeric_samples:
        return None
    if not dates.short_years(table.samples[column][:20]).drop_null():
        return None
    years = np.unique(dates.short_years(table.strings(column).unique()).drop_null())
    near = years[np.abs(years - 49.5) < _NEAR]
    if len(years) < _FEWEST_YEARS or not (near < 50).any() or not (near >= 50).any():
        return None
    first = int(years[np.diff(years, prepend=years[-1] - 100).argmax()])  # After the widest gap
    return 1900 + first if first < 50 else None


def typed(table: "Table", column: str, unit: str) -> pd.Series:
    options = replace(table.options, units=((column, unit),))
    return replace(table, options=options).typed(column, "date")


def moved_back(times: pd.Series, cells: text.Strings, unit: str) -> pd.Series:
    """The times that these cells were read as, in the hundred years that `unit` names, if any."""
    if not unit.startswith(_UNIT):
        return times
    is_late = times.dt.year >= int(unit.removeprefix(_UNIT)) + 100
    is_short = text.is_filled(dates.short_years(cells))
    return times.mask(is_late & is_short, times - pd.DateOffset(years=100))
