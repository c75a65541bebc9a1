"""How a column was written, so that an export can write it in the same way."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.table.parsing import numbers, text


@dataclass(frozen=True)
class Spelling:
    decimals: int = 0  # The fewest that a number has in a text file: 2 for prices such as 19.90
    blank: str = ""  # What stands there for a blank number, such as NA
    arrow_type: str | None = None  # Where pandas holds it in another, as with string and date32

    def write(self, values: text.Strings) -> text.Strings:
        """Numbers as text."""
        cells = values.cast(pa.large_string())
        if pa.types.is_floating(values.type):
            sizes = np.abs(values.to_numpy(zero_copy_only=False))
            # Arrow turns to exponents at other sizes than Python and R do.
            if (extreme := (sizes > 0) & ((sizes < 1e-4) | (sizes >= 1e9))).any():
                own = [repr(each).removesuffix(".0") for each in values.filter(extreme).to_pylist()]
                whole = pa.chunked_array(cells).combine_chunks()
                cells = pc.replace_with_mask(whole, extreme, pa.array(own, cells.type))
            if self.decimals:
                cells = text.rewrite(cells, r"^(-?\d+)$", r"\1.0")
            for n_held in range(1, self.decimals):
                cells = text.rewrite(cells, rf"(\.\d{{{n_held}}})$", r"\10")
        return cells.fill_null(self.blank) if self.blank else cells

    def read(self, strings: text.Strings) -> text.Strings | None:
        """Text as numbers, if `write` gives the same text back."""
        digits = pc.if_else(pc.equal(strings, self.blank), None, strings)
        is_blank = digits.null_count == len(digits)
        values = digits.cast(pa.float64()) if is_blank else numbers.plain_floats(digits)
        if values is None:
            return None
        if not self.decimals:
            values = numbers.plain_integers(digits) or values
        written = pa.chunked_array(self.write(values))
        return values if written.equals(pa.chunked_array(strings)) else None

    def as_text(self, series: pd.Series) -> pd.Series:
        if series.dtype.kind not in "iuf" or self.arrow_type:
            return series
        return self.write(pa.array(series)).to_pandas().set_axis(series.index)

    def as_arrow(self, values: text.Strings) -> text.Strings:
        """In the type that it came in, unless rows added since do not fit that."""
        with contextlib.suppress(pa.ArrowException):
            cast = values.cast(self.arrow_type or values.type)
            return cast if cast.cast(values.type).equals(values) else values
        return values


def spelled_numbers(strings: text.Strings) -> tuple[text.Strings, Spelling] | None:
    """The cells as numbers, if some spelling writes those back exactly as the cells are."""
    if (values := numbers.plain_integers(strings)) is not None:
        return values, Spelling()
    sample = text.sample(strings)
    if not text.matches(sample, r"^-?\d").any():
        return None
    digits, blank = strings, ""
    if (values := numbers.plain_floats(strings)) is None:
        words = strings.filter(~text.matches(strings, r"^-?\d")).drop_null().unique()
        if len(words) != 1 or not text.tidy(words).null_count:
            return None
        blank = words[0].as_py()
        digits = pc.if_else(pc.equal(strings, blank), None, strings)
        values = numbers.plain_integers(digits) or numbers.plain_floats(digits)
    if values is None:
        return None
    decimals = text.extract(text.sample(digits), r"^-?\d+\.?(?P<it>\d*)$")
    spelling = Spelling(pc.min(pc.binary_length(decimals)).as_py() or 0, blank)
    written = pa.chunked_array(spelling.write(values))
    return (values, spelling) if written.equals(pa.chunked_array(strings)) else None
