"""A column's cells as whole-number keys, in the same way for stored rows and for queries."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import xxhash

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.names import fold
from wsearch.engines.rules import BLANK, HIGHEST, LOWEST
from wsearch.space.kinds import Ordinal
from wsearch.space.protocols import Cells
from wsearch.table.table import Table

_LARGEST_WHOLE = 2.0**63 - 1024


class Key(NamedTuple):
    """How one stored column is keyed. All forms but `label` keep the cells' order."""

    column: str
    form: Literal["label", "whole", "float32", "float", "date", "rank"]
    levels: tuple[str, ...] = ()  # For ranks

    def of_rows(self, table: Table) -> Ints:
        if self.form == "whole":
            stored: Ints = (
                table.frame[self.column].astype("Int64").to_numpy(np.int64, na_value=BLANK)
            )
            return stored
        if self.form == "label":
            return label_keys(table, self.column)
        return float_keys(self._values(table, self.column))

    def span(
        self, cells: Cells, column: str, offset: float = 0.0, is_percentage: bool = False
    ) -> tuple[Ints, Ints, Bools]:
        """The first and the last key that equal each query's value plus the offset, and the blanks.

        If no key can equal it, the first is the next one above and the last the next one below.
        """
        if self.form == "label":
            keys = label_keys(cells, column)
            return keys, keys, keys == BLANK
        values = self._values(cells, column)
        blank, values = np.isnan(values), np.nan_to_num(values)
        shift = np.abs(values) * offset / 100 if is_percentage else offset
        # 0.8 - 0.1 is meant to be 0.7, so what only rounding sets apart counts as equal.
        doubt = 4 * np.finfo(np.float64).eps * (np.abs(values) + np.abs(shift)) * (offset != 0)
        if self.form == "float32":
            doubt = (
                np.finfo(np.float32).eps * (np.abs(values) + np.abs(shift)) / (1 + (offset == 0))
            )
        if self.form != "whole":
            return float_keys(values + shift - doubt), float_keys(values + shift + doubt), blank
        base = _whole_parts(cells, column, values)
        rest, doubt = values % 1 + shift, np.minimum(doubt, 1e-6)
        return _sum(base, np.ceil(rest - doubt)), _sum(base, np.floor(rest + doubt)), blank

    def _values(self, cells: Cells, column: str) -> Floats:
        if self.form == "rank":
            return Ordinal(column, self.levels).coordinates(cells)[0]
        return cells.seconds(column) if self.form == "date" else cells.numbers(column)


def label_keys(cells: Cells, column: str) -> Ints:
    """64-bit hashes, on which the shards of a table agree without having to compare levels."""
    codes, labels = cells.labels(column)
    folded = (fold(label).encode() for label in labels)
    hashes = [xxhash.xxh3_64_intdigest(label) % HIGHEST if label else BLANK for label in folded]
    return np.array([*hashes, BLANK], np.int64)[codes]


def float_keys(values: Floats) -> Ints:
    """A float's bits rise with its size, so they need only its sign to keep the floats' order."""
    bits = np.abs(values).view(np.int64)
    return np.where(np.isnan(values), BLANK, np.where(values < 0, -bits, bits))


def _whole_parts(cells: Cells, column: str, values: Floats) -> Ints:
    """Exact even past 2^53, where the floats are not."""
    whole = np.floor(values).clip(-_LARGEST_WHOLE, _LARGEST_WHOLE).astype(np.int64)
    if (long := np.abs(values) >= 2**53).any():
        codes, labels = cells.labels(column)
        written = pd.Series(labels, dtype="str").str.strip()[codes[long]]
        whole[long] = [
            min(max(int(text), LOWEST + 1), HIGHEST - 1)
            if text.lstrip("-").isdecimal()
            else rounded
            for text, rounded in zip(written, whole[long], strict=True)
        ]
    return whole


def _sum(base: Ints, rest: Floats) -> Ints:
    """Stops at the ends of the keys, and does not wrap around."""
    total = base + rest
    exact = base + rest.clip(-_LARGEST_WHOLE, _LARGEST_WHOLE).astype(np.int64)
    is_beyond = (np.abs(total) >= 2.0**63) & (rest != 0)
    return np.where(is_beyond, np.where(total > 0, HIGHEST - 1, LOWEST + 1), exact)
