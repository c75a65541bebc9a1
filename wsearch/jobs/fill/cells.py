"""Predictions to cells of a column's own type, and those cells into the column."""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.table import values
from wsearch.table.table import Table

_MOST_DECIMALS = 8
_DAY = 86_400


class Quantity:
    """A column of numbers or dates, whose predictions can lie between its known cells."""

    def __init__(self, table: Table, column: str, positions: Ints, coordinates: Floats) -> None:
        self.is_date = table.type_of(column) == "date"
        self.known = (table.seconds if self.is_date else table.numbers)(column)[positions]
        self._coordinates, firsts = np.unique(coordinates, return_index=True)
        self._amounts, self._cells = self.known[firsts], table.frame[column].iloc[positions[firsts]]

    def amounts(self, coordinates: Floats) -> Floats:
        """In the column's units, or in seconds, and no finer than the known cells are."""
        amounts: Floats = np.interp(coordinates, self._coordinates, self._amounts)
        width = np.float32 if str(self._cells.dtype).lower() == "float32" else np.float64
        for decimals in range(_MOST_DECIMALS + 1):
            if (self._amounts.round(decimals).astype(width) == self._amounts).all():
                return amounts.round(decimals)
        return amounts

    def cells(self, coordinates: Floats) -> pd.Series:
        amounts, dtype = self.amounts(coordinates), self._cells.dtype
        if dtype.kind == "f" or (dtype.kind in "iu" and np.abs(self._amounts).max() < 2**53):
            return pd.Series(amounts).astype(dtype)
        nearest = np.searchsorted((self._amounts[1:] + self._amounts[:-1]) / 2, amounts)
        cells = self._cells.iloc[nearest]
        if not self.is_date or values.is_categorical(cells):
            return cells  # Only a known cell is sure to fit a decimal, a duration or a Categorical.
        clock = values.plain(self._cells).dt.tz_localize(None)
        step = _DAY if (clock == clock.dt.normalize()).all() else 1
        shift = np.rint((amounts - self._amounts[nearest]) / step).astype(np.int64) * step
        moments = values.plain(cells)
        zone = moments.dt.tz if step == _DAY else None  # Midnight stays so as the clocks change.
        moments = (moments.dt.tz_localize(None) if zone else moments) + shift.astype("m8[s]")
        if zone:
            moments = moments.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        return moments.astype(dtype)


def with_cells(column: pd.Series, places: Ints, cells: pd.Series) -> pd.Series:
    """The column's type is kept if it can hold the cells."""
    kept = np.delete(np.arange(len(column)), places)
    if values.is_categorical(column):
        new = pd.Index(cells.astype(object).unique()).difference(column.cat.categories)
        column = column.cat.add_categories(new) if len(new) else column
        cells = cells.astype(object).astype(column.dtype)
    elif values.is_categorical(cells):
        cells = cells.astype(cells.cat.categories.dtype)
    parts = [column.iloc[kept], cells] if len(kept) else [cells]
    merged = pd.concat(parts, ignore_index=True)
    return merged.iloc[np.argsort(np.r_[kept, places], kind="stable")].set_axis(column.index)
