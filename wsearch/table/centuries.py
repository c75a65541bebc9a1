"""Two-digit years run from 1950 to 2049, unless that would cut a column's years in two.

Birthdays from 35 to 85 are all in the 1900s. The index remembers the first of the hundred years as
the column's unit, so that queries and added rows are read in the same way.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import option, quoted
from wsearch.table.parsing import dates, text
lazy from wsearch.table.table import Table

_UNIT = "years from "
_NEAR = 5  # Years. A column is cut if it has some this near to the cut on both sides.
_FEWEST_YEARS = 5
_SURELY_PAST = 70  # Due dates and leases seldom reach 2070.


def units(table: Table, declared: Mapping[str, int | None]) -> dict[str, str]:
    """For those of these date columns that have a first year, declared or evident."""
    firsts = {
        column: first or _evident_first_year(table, column)
        for column, first in declared.items()
        if column in table.samples
    }
    return {column: f"{_UNIT}{first}" for column, first in firsts.items() if first}


def _evident_first_year(table: Table, column: str) -> int | None:
    """None if the column is not cut. If it is, and could be read in two ways, that is an error."""
    if column in table.numeric_samples:
        return None
    if not dates.short_years(table.samples[column][:20]).drop_null():
        return None
    years = np.unique(dates.short_years(table.strings(column).unique()).drop_null())
    near = years[np.abs(years - 49.5) < _NEAR]
    if len(years) < _FEWEST_YEARS or not (near < 50).any() or not (near >= 50).any():
        return None
    gaps = np.diff(years, prepend=years[-1] - 100)
    second, widest = np.sort(gaps)[-2:]
    if widest < max(2 * second, _NEAR) or years[-1] < _SURELY_PAST:
        raise InputError(
            f"The two-digit years in {quoted(column)} do not show their centuries. "
            f"Name the earliest year that they can mean, as in "
            f"{option('kinds', {column: 'date:1925'})}."
        )
    return 1900 + int(years[gaps.argmax()])


def typed(table: Table, column: str, unit: str) -> pd.Series:
    options = replace(table.options, units=((column, unit),))
    return replace(table, options=options).typed(column, "date")


def moved(times: pd.Series, cells: text.Strings, unit: str) -> pd.Series:
    """The times that these cells were read as, in the hundred years that `unit` names, if any."""
    if not unit.startswith(_UNIT):
        return times
    years = (times.dt.year - int(unit.removeprefix(_UNIT))).where(
        text.is_filled(dates.short_years(cells))
    )
    century = pd.DateOffset(years=100)
    return times.mask(years >= 100, times - century).mask(years < 0, times + century)
