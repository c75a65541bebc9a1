"""A table's cells, read on demand as numbers, dates or labels."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch import limits
from wsearch.arrays import Floats, Ints
from wsearch.errors import InputError
from wsearch.names import Names, quoted
from wsearch.table import dates, numbers, text
from wsearch.table.options import CellError, ReadOptions

Sort = Literal["number", "date", "text"]

_MOST_TYPOS = 20  # More distinct words than this among numbers, and they are codes, not typos.


@dataclass(frozen=True, eq=False)
class Table:
    """A frame of number, date, boolean and text columns, and where it came from.

    A text file's columns are all text until someone asks for them as something else.
    """

    frame: pd.DataFrame  # For a text file or a sheet, the index holds line numbers.
    source: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None  # None unless the index holds line numbers
    categorical: frozenset[str] = frozenset()  # Columns that pandas declared as such
    zones: Mapping[str, Any] = field(default_factory=dict)  # For times that name no zone

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def names(self) -> Names:
        return Names(self.columns)

    @cached_property
    def own_zones(self) -> dict[str, Any]:
        """The time zone of each date column that has one."""
        return {name: dtype.tz for name, dtype in self.frame.dtypes.items() if hasattr(dtype, "tz")}

    def with_frame(self, frame: pd.DataFrame) -> "Table":
        return replace(self, frame=frame)

    def take(self, rows: Ints | slice) -> "Table":
        return self.with_frame(self.frame.iloc[rows])

    def sort_of(self, column: str) -> Sort:
        """What the column holds now, with no attempt to read text as anything else."""
        kind = self.frame[column].dtype.kind
        return "number" if kind in "iuf" else "date" if kind == "M" else "text"

    def place(self, row: int) -> str:
        if self.separator is not None:
            return f"{self.source}, line {self.frame.index[row]}"
        return f"{self.source or 'The table'}, row {self.frame.index[row]}"

    def refuse(self, column: str, row: int, problem: str) -> NoReturn:
        place = f"{self.place(row)}: " if self.source or len(self) > 1 else ""
        value = quoted(self.frame[column].iloc[row])
        raise InputError(f"{place}{value} in column {quoted(column)} {problem}")

    # Typed columns, as an index stores them

    def typed(self, column: str, sort: Sort) -> pd.Series:
        """The column as numbers, as dates, or as text kept exactly."""
        series = self.frame[column]
        if sort == "text":
            return self._labels(column)
        if sort == "number" and series.dtype.kind == "b":
            return series.astype("Int64" if series.hasnans else "int64")
        if self.sort_of(column) != sort:
            series = self._parse_numbers(column) if sort == "number" else self._parse_dates(column)
        if sort == "date" and (zone := self.zones.get(column)) and series.dt.tz is None:
            return series.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        return series

    def inferred(self, column: str) -> pd.Series:
        """The column as what most of its cells are. A cell that does not fit is an error."""
        if column not in self._samples or column in self.categorical:
            return self.frame[column]
        sample, date_format = self._samples[column], self.options.date_format
        is_numeric = column in self._numeric_samples
        if date_format and text.matches(sample, r"^\d{6,}$").all():  # Perhaps 20210314
            is_numeric &= dates.share_of_dates(sample, date_format) < 1
        if is_numeric:
            return self._numbers_unless_codes(column)
        if dates.share_of_dates(sample, date_format) > 0.5:
            return self.typed(column, "date")
        return self.frame[column]

    def kept(self, column: str) -> pd.Series:
        """A column that is only stored: typed if it is from a text file and that loses nothing."""
        original = self.frame[column]
        try:
            typed = original if self.separator is None else self.inferred(column)
        except InputError:
            return original
        merges = (
            original.dtype == "str"
            and typed.dtype.kind == "f"
            and typed.nunique()
            < len(text.tidy(self._strings(column).unique()).drop_null().unique())
        )
        return original if merges else typed  # As versions 1.1 and 1.10 would

    def _numbers_unless_codes(self, column: str) -> pd.Series:
        strings = self._strings(column)
        if (integers := numbers.plain_integers(strings)) is not None:
            small = all(abs(end or 0) < 10**15 for end in pc.min_max(integers).as_py().values())
            return self._series(integers) if small else self.frame[column]
        has_fractions = text.matches(self._samples[column], "[.,]").any()
        if text.matches(self._samples[column] if has_fractions else strings, numbers.CODE).any():
            return self.frame[column]
        try:
            return self._parse_numbers(column)
        except InputError:
            distinct = text.tidy(strings.unique()).drop_null()
            if (1 - numbers.share_of_numbers(distinct)) * len(distinct) > _MOST_TYPOS and (
                numbers.share_of_numbers(self._samples[column]) < 0.9
            ):
                return self.frame[column]
            raise

    def _labels(self, column: str) -> pd.Series:
        if column not in self._samples:
            return self.frame[column]
        integers = numbers.plain_integers(self._strings(column))
        return self.frame[column] if integers is None else self._series(integers)

    # Arrays, as column kinds and conditions read them

    def numbers(self, column: str) -> Floats:
        """NaN where blank."""
        series = self.typed(column, "number")
        plain = isinstance(series.dtype, np.dtype)
        values: Floats = series.to_numpy(np.float64, **({} if plain else {"na_value": np.nan}))
        values = np.ascontiguousarray(values)  # A column of a 2-D array is slow to pass over.
        if len(values) and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > limits.MAGNITUDE:
            row = int((np.abs(values) > limits.MAGNITUDE).argmax())
            too_large = f"is beyond {limits.MAGNITUDE:g}."
            self.refuse(
                column, row, too_large if np.isfinite(values[row]) else "is not a finite number."
            )
        return values

    def seconds(self, column: str) -> Floats:
        """Since 1970, and NaN where blank."""
        series = self.typed(column, "date")
        return since_1970(
            (series if series.dt.tz is None else series.dt.tz_convert(None)).to_numpy()
        )

    def labels(self, column: str) -> tuple[Ints, list[str]]:
        """The distinct values as text, and each row's place among them, or -1 where blank."""
        codes, distinct = pd.factorize(self.frame[column])
        return codes, [
            label_of(value)
            for value in distinct.to_numpy("f4" if distinct.dtype == "f4" else object)
        ]

    # Reading text

    def _strings(self, column: str) -> text.Strings:
        return pa.array(self.frame[column].astype("str"))

    def _series(self, values: text.Strings) -> pd.Series:
        nullable = {pa.int64(): pd.Int64Dtype()} if values.null_count else {}
        return values.to_pandas(types_mapper=nullable.get).set_axis(self.frame.index)

    @cached_property
    def _samples(self) -> dict[str, text.Strings]:
        is_text = (column for column in self.columns if self.frame[column].dtype == "str")
        return {column: text.sample(self._strings(column)) for column in is_text}

    @cached_property
    def _numeric_samples(self) -> dict[str, text.Strings]:
        return {
            c: cells for c, cells in self._samples.items() if numbers.share_of_numbers(cells) > 0.5
        }

    @cached_property
    def likely_decimal(self) -> str | None:
        evident = numbers.decimal_mark(list(self._numeric_samples.values()))
        return self.options.decimal or evident or self.options.usual_decimal

    def _parse_numbers(self, column: str) -> pd.Series:
        strings, likely = self._strings(column), self.likely_decimal
        dot_is_safe = likely == "." or (likely is None and self.separator != ";")
        values = numbers.plain_integers(strings)
        if values is None and dot_is_safe:
            values = numbers.plain_floats(strings)
        if values is None:
            decimal = self.options.decimal
            parsed, places = self._parse_distinct(
                column,
                lambda cells: numbers.parse(
                    cells, decimal=decimal, likely=likely, dot_is_safe=dot_is_safe
                ),
            )
            values = parsed.take(places)
        return self._series(values)

    def _parse_dates(self, column: str) -> pd.Series:
        parsed, places = self._parse_distinct(
            column, lambda cells: dates.parse(cells, self.options.date_format)
        )
        return parsed.take(np.asarray(places)).set_axis(self.frame.index)

    def _parse_distinct(self, column: str, parse: Callable[[text.Strings], Any]) -> tuple[Any, Any]:
        """Each distinct cell parsed once, and each row's place among them."""
        strings = self._strings(column)
        distinct = strings.unique()
        try:
            return parse(distinct), pc.index_in(strings, distinct)
        except CellError as error:
            self.refuse(column, pc.index(strings, error.text).as_py(), error.problem)


def since_1970(times: Any) -> Floats:
    seconds: Floats = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return seconds


def label_of(value: object) -> str:
    """A value as a category level, so that 3, 3.0, "3" and "3.0" are one level."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, str):
        return value[:-2] if value.endswith(".0") and value[:-2].lstrip("-").isdecimal() else value
    if isinstance(value, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value)
