"""One query given as a mapping. It reads like a one-row `Table`, without the cost of a frame."""

import contextlib
import datetime
import decimal
import re
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.common.tags import TagLists
from wsearch.table.declared_blanks import could_be_marked, split_marker, without_missing
from wsearch.table.options import ReadOptions
from wsearch.table.table import Table, since_1970
from wsearch.table.values import cell_text, label_of

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")
_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")  # The same in every notation
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record:
    def __init__(
        self, values: Mapping[str, Any], options: ReadOptions, zones: Mapping[str, Any]
    ) -> None:
        for column, value in values.items():
            if isinstance(value, pa.MonthDayNano):  # An SQL interval, which a table reads as text
                values = {**values, column: cell_text(value)}
            elif not isinstance(value, int | float | str) and not pd.api.types.is_scalar(value):
                raise InputError(
                    f"{quoted(column)} needs one value, not {quoted(value)}. "
                    "For several queries, pass a DataFrame."
                )
            if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
                raise InputError(f"{quoted(value)} in {quoted(column)} is not Unicode text.")
        self.values, self.columns = values, list(values)
        self.options, self._zones = options, zones
        if options.missing:
            markers = [split_marker(marker) for marker in options.missing]
            suspects = [name for name in values if could_be_marked(name, values[name], markers)]
            tables = {name: without_missing(self.as_table(name), None) for name in suspects}
            blank = {name: None for name in suspects if not tables[name].frame[name].count()}
            self.values = {**values, **blank}

    def __len__(self) -> int:
        return 1

    def with_values(self, values: Mapping[str, Any], options: ReadOptions | None = None) -> Record:
        return Record({**self.values, **values}, options or self.options, self._zones)

    def numbers(self, column: str) -> Floats:
        value = self.values[column]
        if value is None or value is pd.NA or value != value:
            return np.array([np.nan])
        if isinstance(value, datetime.timedelta | np.timedelta64):
            value = pd.Timedelta(value).total_seconds()
        value = float(value) if isinstance(value, np.number | decimal.Decimal) else value
        if isinstance(value, str) and _WHOLE.fullmatch(value):
            value = int(value)
        if isinstance(value, int | float) and abs(value) <= limits.MAGNITUDE:
            return np.array([value], np.float64)
        return self.as_table(column).numbers(column)

    def seconds(self, column: str) -> Floats:
        value = self.values[column]
        if isinstance(value, str) and not self.options.date_format and _ISO_TIME.fullmatch(value):
            with contextlib.suppress(ValueError):
                value = datetime.datetime.fromisoformat(value)
        if isinstance(value, datetime.date | np.datetime64) and not pd.isna(value):
            time = pd.Timestamp(value)
            if time.tz is not None or column not in self._zones:
                return since_1970(np.array([time.asm8]))
        return self.as_table(column).seconds(column)

    def has_times(self, column: str) -> bool:
        return self.as_table(column).has_times(column)

    def labels(self, column: str) -> tuple[Ints, list[str]]:
        value = self.values[column]
        return (np.array([-1]), []) if pd.isna(value) else (np.array([0]), [label_of(value)])

    def vectors(self, column: str) -> tuple[Ints, Floats]:
        return self.as_table(column).vectors(column)

    def tags(self, column: str, mark: str) -> TagLists:
        return TagLists.of_one("".join(self.labels(column)[1]), mark)

    def refuse(self, column: str, row: int, problem: str) -> NoReturn:
        self.as_table(column).refuse(column, row, problem)

    def as_table(self, column: str) -> Table:
        frame = pd.DataFrame({column: [self.values[column]]}, dtype=object).astype("str")
        return Table(frame, options=self.options, zones=self._zones)
