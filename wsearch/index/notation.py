"""Values as they are typed for one index, whose table may write 1,5 for one and a half."""

import functools
import math
from collections.abc import Mapping
from typing import Any

from wsearch.common.errors import InputError
from wsearch.index.index import Index
from wsearch.query.read_rules import AskedRules
from wsearch.query.request import read_request
from wsearch.query.row_filter import RowFilter
from wsearch.space.kinds import Date
from wsearch.table.record import Record
from wsearch.table.values import cell_text


class Notation:
    """Reads and writes single values as the index does, for a front end that edits them."""

    def __init__(self, index: Index) -> None:
        self._rows = index._rows
        self._reading = self._rows.schema.reading({})
        self._types = {c: kind.reads for kind in index.kinds for c in kind.columns}
        # Parsing one value takes as long as a search, and a drag sends the same ones again.
        self._parsed = functools.lru_cache(4096)(self._number)

    def type_of(self, column: str) -> str:
        return self._types.get(column) or self._rows.schema.empty.type_of(column)

    def typed(self, cell: Any) -> str:
        """Text that reads back as this cell."""
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self._reading.usual_decimal or ".")
        return str(cell) if isinstance(cell, bool) else cell_text(cell) or ""

    def read(self, column: str, text: str) -> float | str:
        """A feature's number, or else the text, which the library will read or refuse."""
        number = self._parsed(column, text) if self._types.get(column) == "number" else None
        if number is None:
            return text
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def shown(self, column: str, text: str) -> float | str:
        """As a stored cell of that value is sent, if it is one value."""
        if self.type_of(column) != "date" or (seconds := self._parsed(column, text)) is None:
            return self.read(column, text)
        return Date(column).cell_at(seconds)

    def check(self, values: Mapping[str, Any], feature: str) -> None:
        """Raise what a search would about these values, without searching."""
        read_request(self._rows.schema, self._rows.row_labels, values, {"weights": {feature: 1}})

    def needed_by(self, rules: Any) -> list[str]:
        """The columns for which these options need the query's own value."""
        schema, labels = self._rows.schema, self._rows.row_labels
        _, relative = RowFilter.of(rules.get("where"), schema.empty.names, labels, self._reading)
        return AskedRules(schema, relative, rules, self._reading).columns

    def _number(self, column: str, text: str) -> float | None:
        """What the text stands for, if it is one number. A date is in seconds since 1970."""
        try:
            record = Record({column: text}, self._reading, {})
            parse = record.seconds if self.type_of(column) == "date" else record.numbers
            number = float(parse(column)[0])
        except InputError:
            return None
        return number if math.isfinite(number) else None
