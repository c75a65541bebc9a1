"""Whether a column of text holds numbers or dates."""

import pandas as pd
import pyarrow.compute as pc

from wsearch.common.errors import InputError
from wsearch.table.parsing import dates, numbers, text
from wsearch.table.table import Table
from wsearch.table.written_format import Spelling, spelled_numbers

_MOST_TYPOS = 20  # More distinct words than this among numbers, and they are codes, not typos.
# Unlike - or None, these are hardly ever a label.
_PROGRAMS_BLANKS = {"NA", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "\\N", "?"}
_LONGEST_NUMBER = 10**15  # Whole numbers beyond this are account numbers and the like.


def inferred(table: Table, column: str) -> pd.Series:
    """The column as what most of its cells are. A cell that does not fit is an error."""
    if column not in table.samples:
        return table.frame[column]
    sample, date_format = table.samples[column], table.options.date_format
    is_numeric = column in table.numeric_samples
    if date_format and text.matches(sample, r"^\d{6,}$").all():  # Perhaps 20210314
        is_numeric &= dates.share_of_dates(sample, date_format) < 1
    if is_numeric:
        return _numbers_unless_codes(table, column)
    if dates.share_of_dates(sample, date_format) > 0.5:
        return table.typed(column, "date")
    if len(table) == 2 and starts_with_names(table, column):  # One record cannot outvote them.
        if numbers.are_numbers(sample).any():
            return _numbers_unless_codes(table, column)
        if dates.are_dates(sample).any():
            return table.typed(column, "date")
    return table.frame[column]


def starts_with_names(table: Table, column: str) -> bool:
    """Whether a file's first record has a word in this column, and no number where others do."""
    if table.separator is None or len(table) < 2:
        return False
    own = text.tidy(table.strings(column)[:1])
    if own.null_count or dates.are_dates(own).any():
        return False
    measured = table.samples if len(table) == 2 else {column, *table.numeric_samples}
    return not any(numbers.are_numbers(table.strings(each)[:1]).any() for each in measured)


def kept(table: Table, column: str) -> tuple[pd.Series, Spelling | None]:
    """A column that is only stored. It is typed if an export can then write it back as it is."""
    original = table.frame[column]
    if table.separator is None or original.dtype != "str":
        return original, arrow_spelling(table, column)
    strings = table.strings(column)
    if not len(sample := table.samples[column]):
        return original, None
    if spelled := spelled_numbers(strings):
        cells, spelling = spelled
        has_dots = cells.type == "float64" and not table.notation(column).dot_is_safe
        if not (has_dots or _are_long(cells)):
            return table.series(cells), spelling
    elif text.matches(sample, r"^\d{4}-\d\d-\d\d").all():
        times = pd.to_datetime(original, format="ISO8601", errors="coerce", utc=True)
        for typed in (times.dt.tz_localize(None), times):
            if typed.astype("str").equals(original):
                return typed, None
    return original, None


def arrow_spelling(table: Table, column: str) -> Spelling | None:
    arrow_type = table.arrow_types.get(column)
    return Spelling(arrow_type=arrow_type) if arrow_type else None


def markers_among_truths(table: Table, column: str) -> list[str]:
    """Cells such as NA in a column of TRUE and FALSE, where they can only be blanks."""
    truth = r"(?i)^(true|false|yes|no)$"
    if column not in table.samples or not text.matches(table.samples[column], truth).any():
        return []
    distinct = table.strings(column).unique().drop_null()
    tidied = text.tidy(distinct)
    if not text.matches(tidied.drop_null(), truth).all():
        return []
    # "None" may well be a third answer, beside yes and no.
    markers = distinct.filter(
        ~text.is_filled(tidied) & ~text.matches(distinct, r"(?i)^\s*(none)?$")
    )
    return list(markers.to_pylist())


def marker_among_numbers(table: Table) -> str | None:
    """How the program that wrote a file writes a blank, if its numbers show just one way."""
    markers = {
        marker
        for cells in (table.numeric_samples.values() if table.separator is not None else ())
        for marker in cells.filter(~text.is_filled(text.tidy(cells))).unique().to_pylist()
    }
    return markers.pop() if len(markers) == 1 and markers <= _PROGRAMS_BLANKS else None


def holds_marker(table: Table, column: str, marker: str | None) -> bool:
    """Whether a column of words holds the file's marker, and it could not be a code there."""
    if not marker or column not in table.samples or column in table.numeric_samples:
        return False
    words = text.tidy(table.samples[column]).drop_null()
    are_codes = text.matches(words, "^[A-Z]+$").all()
    if not len(words) or (are_codes and marker == "NA"):  # Namibia, or North America
        return False
    is_held = pc.index(table.strings(column), marker).as_py() >= 0
    return is_held and not dates.are_dates(words).any()


def has_unit(table: Table, column: str) -> bool:
    """Whether its numbers are written with a unit, a currency or a percent sign."""
    cells = table.numeric_samples.get(column)
    return cells is not None and bool(numbers.unit_of(cells) or text.matches(cells, "%").any())


def _are_long(cells: text.Strings) -> bool:
    ends = pc.min_max(cells).as_py().values()
    return cells.type == "int64" and any(abs(end or 0) >= _LONGEST_NUMBER for end in ends)


def _numbers_unless_codes(table: Table, column: str) -> pd.Series:
    strings, sample = table.strings(column), table.samples[column]
    if (integers := numbers.plain_integers(strings)) is not None:
        return table.frame[column] if _are_long(integers) else table.series(integers)
    has_fractions = text.matches(sample, "[.,]").any()
    if text.matches(sample if has_fractions else strings, numbers.CODE).any():
        return table.frame[column]
    try:
        return table.typed(column, "number")
    except InputError:
        distinct = text.tidy(strings.unique()).drop_null()
        if (1 - numbers.share_of_numbers(distinct)) * len(distinct) > _MOST_TYPOS and (
            numbers.share_of_numbers(sample) < 0.9
        ):
            return table.frame[column]
        raise
