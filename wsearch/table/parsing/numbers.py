"""Numbers as people write them: 1234.5, $1,234.50, 1.234,5 €, 1 234, (12), 45%, 12 km, €4M, 5'7."""

from decimal import Context
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Bools, Floats
from wsearch.common.names import option
from wsearch.table.options import CellError, NotANumberError
from wsearch.table.parsing.text import Strings, extract, first, is_filled, matches, rewrite, tidy

_CURRENCY = r"(?:(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|円)"
_GROUPED = r"[1-9]\d{0,2}(G\d{2,3})*G\d{3}"  # Lakhs come in twos
_NUMBER = rf"^[+-]?((\d+|{_GROUPED})(D\d*)?|D\d+)([eE][+-]?\d+)?$"
_WRITTEN_WITH = {
    ".": _NUMBER.replace("D", r"\.").replace("G", "[, ']"),
    ",": _NUMBER.replace("D", ",").replace("G", "[. ']"),
}
_INFINITY = r"(?i)^[+-]?(inf|infinity|∞)$"
# Any word after a space can be a unit. Without the space only these can, as 1Story is a code.
_COMMON_UNIT = (
    r"(?i:[kcm]?m[23]?|[km]?g|[kmgt]b|[kmg]hz|kwh?|m?ah|ml|cc|b?hp|nm|lbs?|oz|ft2?|sq\.? ?(?:ft|m)"
    r"|in|inch(?:es)?|mi|miles?|acres?|mph|km/?h|kmpl|km/kg|mpg|rpm|m?s|secs?|min(?:ute)?s?|hrs?"
    r"|hours?|days?|weeks?|months?|years?|yrs?|°[cf]?)"
)
_UNIT = rf"\s*{_COMMON_UNIT}|\s+[\pL°][\pL\d/.°]{{0,11}}"
_FEET, _FEET_AND_INCHES = "feet and inches", r"""^(\d)' ?(\d\d?)?(?:"|'')?$"""
_MULTIPLIERS = {"k": "e3", "m|mn": "e6", "b|bn": "e9"}
# Stands for the unit of a sheet's column that lies within 1 of 0. A sheet holds 30% as 0.3.
FRACTIONS = "fractions"
# Reading these as numbers would lose something: 007, +4930123456, or a 19-digit account number.
CODE = r"^\s*(-?0\d+(\.\d+)?|\+\d{8,}|-?\d{16,})\s*$"


class _Split(NamedTuple):
    bare: Strings  # The number alone, with a plain minus
    units: Strings  # A word in lower case and in the singular, `_FEET`, or null
    currencies: Strings


def _split(strings: Strings, *, is_money: bool = False) -> _Split:
    bare = tidy(strings)
    units = currencies = pa.nulls(len(bare), bare.type)
    if not matches(bare, r"[^\d.,-]|.-").any():
        return _Split(bare, units, currencies)
    bare = rewrite(rewrite(bare, r"\x{2212}", "-"), r"\x{2019}", "'")
    if is_money or matches(bare, _CURRENCY).any():
        currencies = extract(bare, f"(?P<it>{_CURRENCY})")
        bare = rewrite(bare, rf"\s*{_CURRENCY}\s*", "")
        for letters, exponent in _MULTIPLIERS.items():
            multiplied = rewrite(bare, rf"(?i)(\d) ?(?:{letters})(\)?)$", rf"\1{exponent}\2")
            bare = pc.if_else(is_filled(currencies) | is_money, multiplied, bare)
    if matches(bare, r"\d\.?\s*[\pL°]").any():
        words = pc.utf8_lower(extract(bare, rf"^[-+\d.,' ]*?\d(?P<it>{_UNIT})$"))
        units = rewrite(rewrite(words, r"^\s+|\.$", ""), r"^(inch)es$|^(\pL{2,})s$", r"\1\2")
        bare = rewrite(bare, rf"^([-+\d.,' ]*?\d)(?:{_UNIT})$", r"\1")
    if (is_height := matches(bare, _FEET_AND_INCHES)).any():
        heights = pc.if_else(is_height, bare, None)
        feet, inches = (
            rewrite(heights, _FEET_AND_INCHES, part).cast(pa.int64()) for part in (r"\1", r"0\2")
        )
        bare = pc.if_else(is_height, pc.add(pc.multiply(feet, 12), inches).cast(bare.type), bare)
        units = pc.if_else(is_height, pa.scalar(_FEET, units.type), units)
    bare = rewrite(rewrite(bare, r"\s*%$", ""), r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")
    return _Split(bare, units, currencies)


def _readings(bare: Strings) -> dict[str, Bools]:
    return {mark: matches(bare, pattern) for mark, pattern in _WRITTEN_WITH.items()}


def _evident_mark(readings: dict[str, Bools]) -> str | None:
    balance = int(readings["."].sum()) - int(readings[","].sum())
    return None if balance == 0 else "." if balance > 0 else ","


def _are_numbers(bare: Strings) -> Bools:
    return matches(bare, "|".join([*_WRITTEN_WITH.values(), _INFINITY]))


def are_numbers(strings: Strings) -> Bools:
    return _are_numbers(_split(strings).bare)


def share_of_numbers(strings: Strings) -> float:
    """Of the filled cells. Those with a unit count only if the column as a whole is measured."""
    bare, units, _ = _split(strings)
    numeric, filled = _are_numbers(bare), is_filled(bare)
    if (has_unit := is_filled(units)).any():
        is_common = matches(units, f"^({_COMMON_UNIT}|{_FEET})$")
        if len(units.drop_null().unique()) > 1:
            are_units = is_common.mean() > 0.5
        else:  # Any one word may be a unit, but not beside other labels: 2 bed, 3 bed, Studio.
            are_units = is_common.any() or _are_numbers(bare.drop_null().unique()).mean() > 0.9
        if not (are_units and numeric.sum() > 0.9 * matches(bare, r"\d").sum()):
            numeric = numeric & ~has_unit  # Such as 10 Downing and 4 Privet, or "10+ years"
    return float(numeric[filled].mean()) if filled.any() else 0.0


def name_units(strings: Strings) -> Bools:
    """Which cells are a unit alone, such as km, EUR, %, m/s, or anything in brackets."""
    scientific = r"(?i:deg(rees?)?[ _]?\w*|[hkm]?pa|m?bar|psi|pp[mb]|m?mol|mmhg|bpm|percent)|[KVW]"
    one = rf"(?:{_COMMON_UNIT}|{_CURRENCY}|{scientific}|%)"
    return matches(strings, rf"^\s*({one}(/\S+)?|\S+/{one}|\[.+\]|\({one}.*\))\s*$")


def unit_of(strings: Strings) -> str:
    """The unit or the currency of a column of numbers, if it has one."""
    _, units, currencies = _split(strings)
    return next((_commonest(each) for each in (units, currencies) if is_filled(each).any()), "")


def _commonest(strings: Strings) -> str:
    return str(strings.to_pandas().value_counts().index[0])


def decimal_mark(columns: list[Strings]) -> str | None:
    """The mark that these columns of numbers can only have been written with, if they agree."""
    marks = {_evident_mark(_readings(_split(column).bare)) for column in columns} - {None}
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


class Notation(NamedTuple):
    """What is known of how a column writes its numbers."""

    decimal: str | None  # As the user gave it
    likely_decimal: str | None  # From the rest of the table
    dot_is_safe: bool  # Whether 1.234, with nothing else to go by, may be read as a fraction
    unit: str | None  # "" if it has none, and None if it may have any one


def digits(strings: Strings, notation: Notation) -> Strings:
    """The cells as a program would write them, such as -1234.5 or 4e6."""
    is_money = bool(matches(pa.array([notation.unit or ""]), f"^{_CURRENCY}$")[0])
    split = _split(strings, is_money=is_money)
    bare, readings = split.bare, _readings(split.bare)
    mark = notation.decimal or _evident_mark(readings) or notation.likely_decimal
    if mark is None:
        mark = "."
        _check_dot_is_clear(strings, bare, readings["."], dot_is_safe=notation.dot_is_safe)
    if (wrong := is_filled(bare) & ~readings[mark]).any():
        text = first(strings, wrong)
        problem = f"is not a number. If it means a blank, pass {option('missing', text)}."
        if (readings["."] | readings[","])[wrong.argmax()]:
            problem = f"is not a number with the decimal mark '{mark}'. Pass {option('decimal')}."
            raise CellError(text, problem)
        if matches(bare, _INFINITY)[wrong.argmax()]:
            problem = problem.replace("a number", "a finite number")
        raise CellError(text, problem, NotANumberError)
    unit = "" if notation.unit == FRACTIONS else notation.unit
    _check_one_unit(strings, split, unit, is_money=is_money)
    if notation.unit == FRACTIONS:
        return _as_fractions(_ungrouped(bare, mark), matches(strings, "%"))
    _check_percent_signs(strings, bare)
    return _ungrouped(bare, mark)


def _as_fractions(plain: Strings, is_percent: Bools) -> Strings:
    """In decimal, so that 12.3% is exactly the cell that holds 0.123."""
    context, percentages = Context(traps=[]), plain.filter(is_percent).to_pylist()
    shifted = [str(context.scaleb(context.create_decimal(each), -2)) for each in percentages]
    return pc.replace_with_mask(plain, pa.array(is_percent), pa.array(shifted, plain.type))


def _ungrouped(bare: Strings, mark: str) -> Strings:
    return rewrite(rewrite(bare, r"[, ']|^\+" if mark == "." else r"[. ']|^\+", ""), ",", ".")


def amounts(strings: Strings, decimal: str | None, likely_decimal: str | None) -> Floats:
    """What each cell comes to, whatever its unit. NaN for words, and for codes such as 007."""
    bare = _split(strings).bare
    readings = _readings(bare)
    mark = decimal or _evident_mark(readings) or likely_decimal or "."
    bare = pc.if_else(readings[mark] & ~matches(strings, CODE), bare, None)
    return np.asarray(_ungrouped(bare, mark).cast(pa.float64()))


def parse(strings: Strings, notation: Notation) -> Strings:
    """Int64 or float64 values."""
    plain = digits(strings, notation)
    whole = matches(plain.drop_null(), r"^-?\d{1,15}$").all()
    return plain.cast(pa.int64() if whole else pa.float64())


def _check_dot_is_clear(strings: Strings, bare: Strings, fit: Bools, *, dot_is_safe: bool) -> None:
    """Refuse cells such as 1,234 unless something shows that the comma groups thousands."""
    # Money has no third decimal, so the sign tells which mark groups the thousands.
    dot_is_safe &= not matches(strings, r"€|EUR|R\$|kr|zł").any()
    unclear = fit & matches(bare, "," if dot_is_safe else "[.,]")
    groups_by_comma = r"(^|[^R])\$|[£¥￥₹円]" + (r"|,000\s*\pL" if dot_is_safe else "")
    if unclear.any() and not matches(strings, groups_by_comma).any():
        advice = f"{option('decimal', '.')} or {option('decimal', ',')}"
        raise CellError(
            first(strings, unclear), f"could be a fraction or have thousands. Pass {advice}."
        )


def _check_one_unit(strings: Strings, split: _Split, unit: str | None, *, is_money: bool) -> None:
    """Dollars beside euros, or km beside miles, cannot be compared."""
    nonzero = matches(split.bare, "[1-9]")
    for found, wanted in (
        (split.currencies, unit if is_money else None),
        (split.units, "" if is_money else unit),
    ):
        if is_filled(found).any():
            wanted = _commonest(found) if wanted is None else wanted
            other = np.asarray(pc.not_equal(found, wanted).fill_null(False))
            if unit is None and found is split.units:
                other = other | nonzero & ~is_filled(found)
            if other.any():
                problem = f"is not in {wanted}, as its column is."
                problem = problem if wanted else "is not a number: its column has no unit."
                raise CellError(first(strings, other), problem, NotANumberError)


def _check_percent_signs(strings: Strings, bare: Strings) -> None:
    """Nor can 45% beside 0.5."""
    percent = matches(strings, "%")
    if percent.any() and (plain := ~percent & matches(bare, "[1-9]")).any():
        raise CellError(first(strings, plain), "has no % sign, as other cells in its column do.")
