"""A table's cells, read on demand as numbers, dates or labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import Names, quoted
from wsearch.common.tags import TagLists
from wsearch.table import centuries, values
from wsearch.table.options import CellError, ReadOptions
from wsearch.table.parsing import dates, lists, numbers, text
from wsearch.table.parsing.numbers import Notation
from wsearch.table.parsing.tags import read_tags

ColumnType = Literal["number", "date", "text"]


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose columns are as they came, and where it came from.

    A text file's columns are all text until someone asks for them as something else.
    """

    frame: pd.DataFrame  # For a text file or a sheet, the index holds line numbers.
    source: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None  # None unless the index holds line numbers
    zones: Mapping[str, Any] = field(default_factory=dict)  # For times that name no zone
    label_column: str | None = None  # The column that was a DataFrame's index
    arrow_types: Mapping[str, str] = field(default_factory=dict)  # Those that pandas lacks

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
        zones = {
            name: getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
            for name, dtype in self.frame.dtypes.items()
        }
        return {name: zone for name, zone in zones.items() if zone}

    def with_frame(self, frame: pd.DataFrame) -> Table:
        return replace(self, frame=frame)

    def take(self, rows: Ints | slice) -> Table:
        return self.with_frame(self.frame.iloc[rows])

    def type_of(self, column: str) -> ColumnType:
        """What the column holds now, with no attempt to read text as anything else."""
        series = self.frame[column]
        kind = (
            series if isinstance(series.dtype, np.dtype) else values.plain(series[:0])
        ).dtype.kind
        return "number" if kind in "iufm" else "date" if kind == "M" else "text"

    def ranked_levels(self, column: str) -> list[str]:
        """The levels of an ordered Categorical, from the least. Other columns have none."""
        dtype = self.frame[column].dtype
        return (
            list(map(values.label_of, dtype.categories)) if getattr(dtype, "ordered", False) else []
        )

    def place(self, row: int) -> str:
        if self.separator is not None:
            return f"{self.source}, line {self.frame.index[row]}"
        return f"{self.source or 'The table'}, row {self.frame.index[row]}"

    def refuse(
        self, column: str, row: int, problem: str, error: type[InputError] = InputError
    ) -> NoReturn:
        place = f"{self.place(row)}: " if self.source or len(self) > 1 else ""
        value = quoted(self.frame[column].iloc[row])
        raise error(f"{place}{value} in column {quoted(column)} {problem}")

    # Typed columns, as an index stores them

    def typed(self, column: str, wanted: ColumnType) -> pd.Series:
        """The column as numbers, as dates, or as text kept exactly. One that is so stays."""
        series = self.frame[column]
        if wanted == "text":
            integers = (
                numbers.plain_integers(self.strings(column)) if series.dtype == "str" else None
            )
            return series if integers is None else self.series(integers)
        if wanted == "number" and values.plain(series[:0]).dtype.kind == "b":
            return series.astype("Int64" if series.hasnans else "int64")
        if self.type_of(column) != wanted:
            series = (
                self._parse_numbers(column) if wanted == "number" else self._parse_dates(column)
            )
        if wanted == "date" and (zone := self.zones.get(column)):
            series = values.plain(series)
            if series.dt.tz is None:
                return series.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        return series

    # Arrays, as column kinds and conditions read them

    def numbers(self, column: str) -> Floats:
        """NaN where blank."""
        series = values.plain(self.typed(column, "number"))
        is_numpy = isinstance(series.dtype, np.dtype)
        cells: Floats = series.to_numpy(np.float64, **({} if is_numpy else {"na_value": np.nan}))
        cells = np.ascontiguousarray(cells)  # A column of a 2-D array is slow to pass over.
        if len(cells) and max(np.fmax.reduce(cells), -np.fmin.reduce(cells)) > limits.MAGNITUDE:
            row = int((np.abs(cells) > limits.MAGNITUDE).argmax())
            too_large = f"is beyond {limits.MAGNITUDE:g}."
            self.refuse(
                column, row, too_large if np.isfinite(cells[row]) else "is not a finite number."
            )
        return cells

    def decimals(self, column: str) -> pd.Series:
        """A column of text as exact `Decimal` objects."""
        notation = self.notation(column)
        digits, places = self.parse_distinct(column, lambda some: numbers.digits(some, notation))
        cells = [cell and Decimal(cell) for cell in digits.take(places).to_pylist()]
        return pd.Series(cells, self.frame.index, object)

    def seconds(self, column: str) -> Floats:
        """Since 1970, and NaN where blank."""
        series = values.plain(self.typed(column, "date"))
        return since_1970(
            (series if series.dt.tz is None else series.dt.tz_convert(None)).to_numpy()
        )

    def clock_times(self, column: str) -> NDArray[np.datetime64]:
        """As a clock in their own zone shows them."""
        return np.asarray(values.plain(self.typed(column, "date")).dt.tz_localize(None))

    def has_times(self, column: str) -> bool:
        """Whether any date has a time of day."""
        times = self.clock_times(column)
        return bool((times > times.astype("M8[D]")).any())

    def labels(self, column: str) -> tuple[Ints, list[str]]:
        """The distinct values as text, and each row's place among them, or -1 where blank."""
        return values.distinct_labels(self.frame[column])

    def vectors(self, column: str) -> tuple[Ints, Floats]:
        """How many numbers each cell lists, and those of all the cells, end to end."""
        if lists.holds_numbers(values.arrow_type(self.frame[column])):
            cells = pa.chunked_array(pa.array(self.frame[column]))
            cells = cells.cast(getattr(cells.type, "storage_type", cells.type))
        else:
            cells = lists.split_numbers(self.strings(column))
        return lists.lengths(cells), lists.numbers_in(cells)

    def tags(self, column: str, mark: str) -> TagLists:
        """Read once, since fitting, encoding and conditions all need them."""
        if (column, mark) not in self._tag_lists:
            self._tag_lists[column, mark] = read_tags(self.frame[column], mark)
        return self._tag_lists[column, mark]

    @cached_property
    def _tag_lists(self) -> dict[tuple[str, str], TagLists]:
        return {}

    # Reading text

    def strings(self, column: str) -> text.Strings:
        return pa.array(values.plain(self.frame[column]).astype("str"))

    def series(self, cells: text.Strings) -> pd.Series:
        nullable = {pa.int64(): pd.Int64Dtype()} if cells.null_count else {}
        return cells.to_pandas(types_mapper=nullable.get).set_axis(self.frame.index)

    @cached_property
    def samples(self) -> dict[str, text.Strings]:
        """Some filled cells of each text column."""
        is_text = (column for column in self.columns if self.frame[column].dtype == "str")
        return {column: text.sample(self.strings(column)) for column in is_text}

    @cached_property
    def numeric_samples(self) -> dict[str, text.Strings]:
        return {
            c: cells for c, cells in self.samples.items() if numbers.share_of_numbers(cells) > 0.5
        }

    @cached_property
    def likely_decimal(self) -> str | None:
        evident = numbers.decimal_mark(list(self.numeric_samples.values()))
        return self.options.decimal or evident or self.options.usual_decimal

    @cached_property
    def _knows_no_comma(self) -> bool:
        """Whether nothing hints at a decimal comma, which is quicker to see than `notation`."""
        told = self.options.decimal, self.options.usual_decimal
        if "," in told or self.separator == ";":
            return False
        return not any(
            text.matches(cells, r"[,\x{ff0c}]|\..*\.").any() for cells in self.samples.values()
        )

    def notation(self, column: str) -> Notation:
        likely, units = self.likely_decimal, self.options.units
        dot_is_safe = likely == "." or (likely is None and self.separator != ";")
        unit = None if units is None else dict(units).get(column, "")
        return Notation(self.options.decimal, likely, dot_is_safe, unit)

    def _parse_numbers(self, column: str) -> pd.Series:
        strings = self.strings(column)
        cells = numbers.plain_integers(strings)
        if cells is None and (self._knows_no_comma or self.notation(column).dot_is_safe):
            cells = numbers.plain_floats(strings)
        if cells is None:
            notation = self.notation(column)
            parsed, places = self.parse_distinct(column, lambda some: numbers.parse(some, notation))
            cells = parsed.take(places)
        return self.series(cells)

    def _parse_dates(self, column: str) -> pd.Series:
        lead = dict(self.options.day_leads).get(column, 0)
        unit = dict(self.options.units or ()).get(column, "")

        def parse(cells: text.Strings) -> pd.Series:
            times = dates.parse(cells, self.options.date_format, lead)
            return centuries.moved(times, cells, unit)

        parsed, places = self.parse_distinct(column, parse)
        return parsed.take(np.asarray(places)).set_axis(self.frame.index)

    def parse_distinct(self, column: str, parse: Callable[[text.Strings], Any]) -> tuple[Any, Any]:
        """Each distinct cell parsed once, and each row's place among them."""
        strings = self.strings(column)
        distinct = strings.unique()
        try:
            return parse(distinct), pc.index_in(strings, distinct)
        except CellError as error:
            self.refuse(column, pc.index(strings, error.text).as_py(), error.problem, error.error)


def since_1970(times: Any) -> Floats:
    seconds: Floats = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return seconds
