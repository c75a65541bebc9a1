"""Dates as people write them: 14/03/2021, 3/14/21 2:30 PM, 14 Mar 2021, 2021年3月14日."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import option
from wsearch.table.options import CellError
from wsearch.table.parsing.text import Strings, extract, first, is_filled, matches, rewrite, tidy

_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"^(?:[12]\d{{3}}-(?:0[1-9]|1[0-2])|\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME})$"
_YEAR_LAST = rf"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d)({_TIME})$"
_VERSION_NUMBER = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"
_DOTTED_TIME = r"^([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_NAMED = (
    rf"(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(({_DAY}[- /]?{_MONTH}|{_MONTH}[- /]{_DAY})[-, /]*(\d{{4}}|\d\d)|{_MONTH}[-, /]+\d{{4}})"
    rf"{_TIME}$"
)
_ZONED = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"


_REWRITES = {
    r"^(\d{4})年 ?(\d\d?)月 ?(\d\d?)日": r"\1-\2-\3",
    r"^(\d{4})(\d\d)(\d\d)T(\d\d):?(\d\d):?(\d\d)": r"\1-\2-\3T\4:\5:\6",
    # People mean two hours ahead by UTC+2. dateutil, like POSIX, would take it for behind.
    r" ?\(?(?:UTC|GMT) ?([+-])(\d)(:\d\d)?\)?$": r"\10\2\3",
    r" ?\(?(?:UTC|GMT) ?([+-])(\d\d:?\d\d|\d\d)\)?( \(.*\))?$": r"\1\2",
}


def _spellings(strings: Strings) -> Strings:
    strings = tidy(strings)
    if matches(strings, r"年|^\d{8}T|UTC|GMT").any():
        for pattern, replacement in _REWRITES.items():
            strings = rewrite(strings, pattern, replacement)
    return strings


def _to_utc(strings: Strings, date_format: str, unit: str = "us") -> Any:
    """A datetime64 array, with NaT where the format does not fit."""
    try:
        times = pd.to_datetime(strings.to_pandas(), format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"Cannot read dates as {date_format!r}: {error}") from None
    if "%y" in date_format:  # pandas reads it as up to 2068.
        times = times.mask(times.dt.year >= 2050, times - pd.DateOffset(years=100))
    return times.dt.tz_localize(None).dt.as_unit(unit).to_numpy(copy=True)


def _unambiguous(strings: Strings) -> Any:
    """The cells that start with the year or name the month."""
    year_first = matches(strings, _YEAR_FIRST)
    unit: Any = "ns" if matches(strings, r":\d\d\.\d{6}\d*[1-9]").any() else "us"
    times = np.full(len(strings), np.datetime64("NaT", unit))
    times[year_first] = _to_utc(strings.filter(year_first), "ISO8601", unit)
    # The slow reader would take 2021-14-03 for March, so it gets year-first cells only for a time.
    day_is_valid = matches(strings, r"^\d{4}.(0?[1-9]|1[0-2])\D")
    rest = np.isnat(times) & (year_first & day_is_valid | matches(strings, _NAMED))
    times[rest] = _to_utc(_with_century(strings.filter(rest)), "mixed", unit)
    return times


def _with_century(strings: Strings) -> Strings:
    """14-Mar-55 as 14-Mar-1955. dateutil would choose the century by today's date."""
    for year, century in ((r"[5-9]\d", "19"), (r"[0-4]\d", "20")):
        strings = rewrite(strings, rf"^(\D*\d\d?\D+)({year})({_TIME})$", rf"\1{century}\2\3")
    return strings


def short_years(strings: Strings) -> Strings:
    """The year of each date that ends in one of two digits, and null for any other cell."""
    spelled = _spellings(strings)
    dated = spelled.filter(matches(spelled, f"{_YEAR_LAST}|{_NAMED}"))
    years = extract(dated, rf"^\D*\d\d?\D+(?:\d\d?\D+)?(?P<it>\d\d){_TIME}$")
    return years.cast(pa.int64()).take(pc.index_in(spelled, dated))


def _reordered(strings: Strings, replacement: str) -> Strings:
    strings = rewrite(strings, _YEAR_LAST, replacement)
    return rewrite(rewrite(strings, r"^([5-9]\d-\d)", r"19\1"), r"^(\d\d-\d)", r"20\1")


def are_dates(strings: Strings) -> Bools:
    """Which cells are written as dates are."""
    strings = _spellings(strings)
    dated = matches(strings, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}")
    return dated & ~matches(strings, _VERSION_NUMBER)


def periods(strings: Strings) -> NDArray[np.str_]:
    """What each cell spans as it is written: NumPy's unit "Y", "M" or "D", or else "exact"."""
    strings = pc.utf8_trim_whitespace(strings)
    forms = {"exact": r":|^\d{8}T", "Y": r"^\d{4}$", "M": r"^\d{4}-\d\d$"}
    return np.select([matches(strings, form) for form in forms.values()], list(forms), "D")


def share_of_dates(strings: Strings, date_format: str | None) -> float:
    strings = tidy(strings).drop_null()
    dated = are_dates(strings)
    if dated.any() and matches(strings, _DOTTED_TIME).all():
        day_first, month_first = _both_orders(strings)
        dated &= not (np.isnat(day_first) & np.isnat(month_first)).any()  # As 18.00.00 is not
    if date_format:
        dated |= ~np.isnat(_to_utc(strings, date_format))
    return float(dated.mean()) if len(strings) else 0.0


def _both_orders(year_last: Strings) -> tuple[Any, Any]:
    """The cells read with the day first, and with the month first."""
    day_first = _unambiguous(_reordered(year_last, r"\3-\2-\1\4"))
    return day_first, _unambiguous(_reordered(year_last, r"\3-\1-\2\4"))


def lead_of_day_first(strings: Strings) -> int | None:
    """How many more cells fit day first than month first, or None if none ends in its year."""
    strings = _spellings(strings)
    if not (year_last := matches(strings, _YEAR_LAST)).any():
        return None
    return _lead(*_both_orders(strings.filter(year_last)))


def leader(lead: int) -> str:
    return "day" if lead > 0 else "month"


def contrary(strings: Strings, lead: int, date_format: str | None) -> Bools:
    """The cells that end in their year, and that would be misread in the order of `lead`."""
    spelled = _spellings(strings)
    wrong = matches(spelled, _YEAR_LAST).copy()
    if wrong.any():
        own, other = _both_orders(spelled.filter(wrong))[:: 1 if lead > 0 else -1]
        meant = _to_utc(spelled.filter(wrong), date_format) if date_format else own
        meant = np.where(np.isnat(meant), np.where(np.isnat(own), other, own), meant)
        wrong[wrong.copy()] = ~np.isnat(meant) & (meant != own)
    return wrong


def _lead(day_first: Any, month_first: Any) -> int:
    return int(np.isnat(month_first).sum() - np.isnat(day_first).sum())


def parse(original: Strings, date_format: str | None, lead: int = 0) -> pd.Series:
    """Datetimes, in UTC if any cell names a time zone. Day and month are never guessed.

    `lead` is `lead_of_day_first` for the whole column, if these cells are only part of it.
    """
    strings = _spellings(original)
    times = _unambiguous(strings)
    if date_format:
        as_told = _to_utc(tidy(original), date_format)
        times = np.where(np.isnat(as_told), times, as_told)
    elif (year_last := matches(strings, _YEAR_LAST)).any():
        cells = strings.filter(year_last)
        day_first, month_first = _both_orders(cells)
        lead = lead or _lead(day_first, month_first)
        own, other = (day_first, month_first) if lead > 0 else (month_first, day_first)
        if lead and (opposed := np.isnat(own) & ~np.isnat(other)).any():
            text = first(original.filter(year_last), opposed)
            problem = f"is not a date with the {leader(lead)} first, as its column has them."
            raise CellError(text, f"{problem} {_advice(text)}")
        differ = (day_first != month_first) & ~np.isnat(day_first) & ~np.isnat(month_first)
        if lead == 0 and differ.any():
            text = first(original.filter(year_last), differ)
            raise CellError(text, f"could be day first or month first. {_advice(text)}")
        short = matches(cells, r"^\d\d-\d\d-\d\d( |T|$)")
        if short.all() and not np.isnat(_unambiguous(_reordered(cells, r"\1-\2-\3\4"))).any():
            advice = option("date_format", "%y-%m-%d")
            problem = f"could start or end with its year. Say which, as with {advice}."
            raise CellError(first(original.filter(year_last), short), problem)
        times[year_last] = own
    if (wrong := is_filled(strings) & np.isnat(times)).any():
        text = first(original, wrong)
        advice = f"{option('date_format')}, or {option('missing', text)} if it means a blank"
        raise CellError(text, f"is not a date as the column writes them. Pass {advice}.")
    series = pd.Series(times)
    return series.dt.tz_localize("UTC") if matches(strings, _ZONED).any() else series


def _advice(text: str) -> str:
    date, _, time = text.strip().partition(" ")
    mark = next(character for character in date if not character.isdigit())
    rest = mark + ("%Y" if date[-4:].isdigit() else "%y")
    if time:
        clock = ":%M:%S" if time.count(":") > 1 else ":%M"
        rest += f" %I{clock} %p" if time[-1] in "mM" else f" %H{clock}"
    return f"Pass {option('date_format', f'%d{mark}%m{rest}')} or '%m{mark}%d{rest}'."
