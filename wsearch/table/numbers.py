"""Numbers as people write them: 1234.5, $1,234.50, 1.234,5 €, 1 234, (12), 45%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.arrays import Bools
from wsearch.table.options import CellError
from wsearch.table.text import Strings, first, is_filled, matches, rewrite, tidy

_CURRENCY = r"(?:(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|円)"
_GROUPED = r"[1-9]\d{0,2}(G\d{2,3})*G\d{3}"  # Lakhs come in twos
_NUMBER = rf"^[+-]?((\d+|{_GROUPED})(D\d*)?|D\d+)([eE][+-]?\d+)?$"
_WRITTEN_WITH = {
    ".": _NUMBER.replace("D", r"\.").replace("G", "[, ']"),
    ",": _NUMBER.replace("D", ",").replace("G", "[. ']"),
}
_INFINITY = r"(?i)^[+-]?(inf|infinity|∞)$"
# Reading these as numbers would lose something: 007, +4930123456, or a 19-digit account number.
CODE = r"^\s*(-?0\d+(\.\d+)?|\+\d{8,}|-?\d{16,})\s*$"


def _bare(strings: Strings) -> Strings:
    """Without currency and percent signs, and with a plain minus."""
    strings = rewrite(rewrite(tidy(strings), r"\x{2212}", "-"), r"\x{2019}", "'")
    strings = rewrite(strings, rf"\s*{_CURRENCY}\s*|\s*%$", "")
    return rewrite(strings, r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")


def _readings(bare: Strings) -> dict[str, Bools]:
    return {mark: matches(bare, pattern) for mark, pattern in _WRITTEN_WITH.items()}


def _evident_mark(readings: dict[str, Bools]) -> str | None:
    balance = int(readings["."].sum()) - int(readings[","].sum())
    return None if balance == 0 else "." if balance > 0 else ","


def share_of_numbers(strings: Strings) -> float:
    bare = _bare(strings).drop_null()
    readings = _readings(bare)
    numeric = readings["."] | readings[","] | matches(bare, _INFINITY)
    return float(numeric.mean()) if len(bare) else 0.0


def decimal_mark(columns: list[Strings]) -> str | None:
    """The mark that these columns of numbers can only have been written with, if they agree."""
    marks = {_evident_mark(_readings(_bare(column))) for column in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def plain_integers(strings: Strings) -> Strings | None:
    """The cells as int64, if printing those gives back the very same text."""
    if not matches(strings[:100].drop_null(), r"^-?\d+$").all():
        return None
    try:
        integers = strings.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return integers if integers.cast(strings.type).equals(strings) else None


def plain_floats(strings: Strings) -> Strings | None:
    """The cells as float64, if all are written as programs write them."""
    try:
        strings[:100].cast(pa.float64())  # A cast that fails is slow, so fail on a few.
        floats = strings.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return floats if pc.all(pc.is_finite(floats)).as_py() else None


def parse(
    strings: Strings, *, decimal: str | None, likely: str | None, dot_is_safe: bool
) -> Strings:
    """Int64 or float64 values, with the decimal mark given, evident, or `likely` from the table.

    `dot_is_safe` says that 1.234, with nothing else to go by, may be read as a fraction.
    """
    bare = _bare(strings)
    readings = _readings(bare)
    mark = decimal or _evident_mark(readings) or likely
    if mark is None:
        mark = "."
        # Money has no third decimal, so the sign tells which mark groups the thousands.
        dot_is_safe &= not matches(strings, r"€|EUR|R\$|kr|zł").any()
        unclear = readings["."] & matches(bare, "," if dot_is_safe else "[.,]")
        if unclear.any() and not matches(strings, r"(^|[^R])\$|[£¥￥₹円]").any():
            problem = "could be a fraction or have thousands. Pass --decimal . or --decimal ,"
            raise CellError(first(strings, unclear), problem)
    if (wrong := is_filled(bare) & ~readings[mark]).any():
        other_mark = (readings["."] | readings[","])[wrong.argmax()]
        problem = f"is not a number with the decimal mark '{mark}'. Correct it, or pass --decimal."
        if not other_mark:
            infinite = matches(bare, _INFINITY)[wrong.argmax()]
            problem = "is not a finite number." if infinite else "is not a number."
        raise CellError(first(strings, wrong), problem)
    _check_one_unit(strings, is_filled(bare))
    digits = rewrite(rewrite(bare, r"[, ']|^\+" if mark == "." else r"[. ']|^\+", ""), ",", ".")
    whole = matches(digits.drop_null(), r"^-?\d{1,15}$").all()
    return digits.cast(pa.int64() if whole else pa.float64())


def _check_one_unit(strings: Strings, filled: Bools) -> None:
    """Dollars beside euros, or 45% beside 0.5, cannot be compared."""
    signs = pc.struct_field(pc.extract_regex(strings, f"(?P<sign>{_CURRENCY})"), "sign")
    if len(distinct := signs.drop_null().unique()) > 1:
        other = np.asarray(pc.equal(signs, distinct[1]).fill_null(False))
        raise CellError(first(strings, other), f"is not in {distinct[0]}, as the cells above are.")
    percent = matches(strings, "%")
    if percent.any() and (plain := filled & ~percent & matches(strings, "[1-9]")).any():
        raise CellError(first(strings, plain), "has no % sign, as other cells in its column do.")
