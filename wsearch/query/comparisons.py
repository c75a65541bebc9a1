"""A column of numbers or dates against typed values, each value at its own precision."""

import operator
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.table import values
from wsearch.table.inference import inferred
from wsearch.table.options import ReadOptions
from wsearch.table.parsing import dates, numbers
from wsearch.table.table import Table

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def compare(
    table: Table, column: str, symbol: str, literals: list[str], options: ReadOptions
) -> Bools | None:
    """The cells that stand in this order to the literal, or else that equal one. None for text."""
    stored = Table(table.frame[[column]], options=replace(options, units=None))
    cells = inferred(stored, column)
    kind = values.plain(cells[:0]).dtype.kind
    if kind == "M":
        return _compare_dates(values.plain(cells), column, symbol, literals, options)
    if kind not in "iuf":
        return None
    if column in stored.samples:  # It is kept as text, so only its cells know its unit.
        options = replace(options, units=((column, numbers.unit_of(stored.samples[column])),))
    wanted = Table(pd.DataFrame({column: literals}, dtype="str"), options=options).decimals(column)
    _check_filled(int(wanted.isna().sum()), column)
    return _compare_numbers(cells, symbol, wanted.tolist())


def _check_filled(n_blank: int, column: str) -> None:
    if n_blank:
        raise InputError(f"To find blanks in {quoted(column)}, write '{column}='.")


def _met(cells: np.ndarray, symbol: str, wanted: np.ndarray) -> Bools:
    if symbol in ORDERINGS:
        return np.asarray(ORDERINGS[symbol](cells, wanted[0]), bool)
    return np.asarray(pd.Series(cells, copy=False).isin(wanted), bool)


def _compare_numbers(cells: pd.Series, symbol: str, wanted: list[Decimal]) -> Bools:
    """In floats, and then exactly for the whole numbers and decimals that floats make equal."""
    plain = values.plain(cells)
    dtype = plain.dtype if plain.dtype in (np.float16, np.float32) else np.float64
    rounded = plain.to_numpy(dtype, na_value=np.nan)
    with np.errstate(over="ignore"):
        bounds = np.array(wanted, np.float64).astype(dtype)
    met = _met(rounded, symbol, bounds).copy()
    if values.is_decimal(cells) or (plain.dtype.kind in "iu" and np.abs(bounds).max() >= 2**53):
        close = _met(rounded, "=", bounds)
        exact = np.array([Decimal(cell) for cell in cells[close].tolist()], object)
        met[close] = _met(exact, symbol, np.array(wanted, object))
    return met


def _compare_dates(
    cells: pd.Series, column: str, symbol: str, literals: list[str], options: ReadOptions
) -> Bools:
    """A year, a month, or a date with no time stands for all its moments."""
    periods = dates.periods(pa.array(literals, pa.string())).tolist()
    starts = [
        f"{each.strip()}-01-01"[:10] if period in "YM" else each
        for each, period in zip(literals, periods, strict=True)
    ]
    frame = pd.DataFrame({column: starts}, dtype="str")
    wanted = Table(frame, options=options, zones={column: cells.dt.tz}).typed(column, "date")
    _check_filled(int(wanted.isna().sum()), column)
    met = np.zeros(len(cells), bool)
    for period in set(periods):
        sides = [cells, wanted[np.equal(periods, period)]]
        if period == "exact":  # pandas compares moments exactly, whatever their units.
            mine, theirs = (s.dt.tz_convert(None) if s.dt.tz else s for s in sides)
            if symbol in ORDERINGS:
                return np.asarray(ORDERINGS[symbol](mine, theirs.iloc[0]), bool)
            held = theirs.dt.as_unit(mine.dt.unit)
            met |= mine.isin(held[held == theirs]).to_numpy()
        else:
            mine, theirs = (
                s.dt.tz_localize(None).to_numpy().astype(f"M8[{period}]") for s in sides
            )
            met |= _met(mine, symbol, theirs)
    return met
