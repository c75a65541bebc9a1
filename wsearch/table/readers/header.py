"""Which of a table's first rows names its columns. A record is never skipped, nor taken for it."""

import itertools
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsearch.common.arrays import Bools, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.declared_blanks import spelled_as, split_marker
from wsearch.table.options import ReadOptions
from wsearch.table.parsing import dates, numbers, text
from wsearch.table.readers.non_data_rows import filled

logger = notice_logger(__name__)

HEAD_ROWS = 50  # The header is looked for in this many rows.
_BLANK, _NUMBER, _DATE, _WORD = range(4)
_TYPE_NAME = re.compile(
    r"(?i)str(ing)?|text|char(acter)?|categor(y|ical)|factor|nominal|discrete|continuous|"
    r"bool(ean)?|u?int(eger)?\d*|float\d*|double|real|num(eric|ber)|decimal|date(time)?|time"
)
_SIGN = r"%|\p{Sc}|\pL\s*$"

Row = list[str]


class Header(NamedTuple):
    names: Row
    n_rows: int  # Those before the first record


def find_header(rows: list[Row], source: str, options: ReadOptions) -> Header:
    """`rows` are the first ones after `options.skip_rows`."""
    start = next((place for place, row in enumerate(rows) if filled(row)), None)
    if start is None:
        skipped = f" after {option('skip_rows', options.skip_rows)}" if options.skip_rows else ""
        raise InputError(f"{source} is empty{skipped}.")
    if options.header is False:
        _check_no_title(rows, start, source, options)
        return Header([str(place) for place in range(len(rows[start]))], start)
    if is_sought := options.skip_rows is None:
        start = _after_titles(rows, source)
    names = rows[start]
    below = [row[: len(names)] for row in rows[start + 1 :] if len(row) >= len(names)]
    types = _types([names, *below])
    if len(below) > 1 and below[0] == rows[start + 1][: len(names)]:
        second, measured = below[0], np.isin(_usual(types[2:]), (_NUMBER, _DATE))
        if _has_only_words(second, types[1], measured, options):
            if is_sought and _are_headings(names, second, measured):
                _report_skipped(source, [names])
                return Header(rows[start + 1], start + 2)
            if what := _description(second, types[1], measured):
                cells = quoted(", ".join(filled(second)))
                logger.warning("%s: skipped a row of %s, %s.", source, what, cells)
                return Header(names, start + 2)
    if is_sought and not options.header and _is_record(names, below, types):
        raise InputError(
            f"The first row of {source} looks like a record, not column names. If it is one, pass "
            f"{option('header', False)}. If it is the header, pass {option('skip_rows', start)}."
        )
    return Header(names, start + 1)


def _check_no_title(rows: list[Row], start: int, source: str, options: ReadOptions) -> None:
    """Without a header the first line sets the width, so it must not be a title."""
    wider = (at for at in range(start, len(rows)) if len(rows[at]) > 1)
    if len(rows[start]) == 1 and (first := next(wider, None)) is not None:
        n_above = (options.skip_rows or 0) + first
        raise InputError(
            f"{source}, line {n_above + 1}: {len(rows[first])} fields, but the lines above have 1. "
            f"If those are titles, pass {option('skip_rows', n_above)}."
        )


def _has_only_words(row: Row, types: Ints, measured: Bools, options: ReadOptions) -> bool:
    """Whether it has words above the numbers and dates, none of which the user calls missing."""
    markers = [split_marker(marker)[1] for marker in options.missing]
    is_word = types == _WORD
    if markers and spelled_as(pa.array(row, pa.string()), markers)[is_word].any():
        return False
    return bool(is_word[measured].any() and (is_word | (types == _BLANK))[measured].all())


def _are_headings(upper: Row, lower: Row, measured: Bools) -> bool:
    """Whether the upper row heads groups of columns, which the lower one tells apart."""
    headings = [cell.strip() for cell in upper]
    for place in range(1, len(headings)):  # A heading covers the blanks to its right.
        headings[place] = headings[place] or headings[place - 1]
    in_group = np.array([headings.count(heading) > 1 for heading in headings])
    return (
        len(filled(lower[1:])) == len(lower) - 1
        and bool((in_group & measured).any())
        and len(set(zip(headings, lower, strict=True))) == len(lower)
    )


def _description(row: Row, types: Ints, measured: Bools) -> str | None:
    """What the row says of the columns, if that is plain. Any other words may be a record's."""
    cells = filled(row)
    if len(cells) > 1 and all(map(_TYPE_NAME.fullmatch, cells)):
        return "types"
    has_name = (types[~measured] != _BLANK).any()
    has_unit = numbers.name_units(pa.array(row, pa.string()))[measured].any()
    return "units" if has_unit and not has_name else None


def _after_titles(rows: list[Row], source: str) -> int:
    """The place of the first row that is mostly filled. Those above it must be titles."""
    widths = sorted(len(filled(row)) for row in rows if filled(row))
    typical = widths[len(widths) * 3 // 4]

    def is_comment(row: Row) -> bool:
        return row[0].lower().startswith(("# ", "sep=")) and (len(row) != typical or "=" in row[0])

    def is_full(row: Row) -> bool:
        n_filled = len(filled(row))
        if n_filled and not row[0].strip() and n_filled == len(row) - 1:
            n_filled += 1  # A saved pandas index has no name.
        return 2 * n_filled > typical and not is_comment(row)

    start = next((place for place, row in enumerate(rows) if is_full(row)), None)
    if start is None:
        raise InputError(f"Found no header in {source}. Point to it with {option('skip_rows')}.")
    titles = [row for row in rows[:start] if filled(row)]
    # "Year:,2024" is a title. Other rows of several cells may be records, if they hold a number
    # or come several in a row.
    doubtful = [
        cells
        for cells in map(filled, itertools.filterfalse(is_comment, titles))
        if len(cells) > 1 and not cells[0].endswith(":")
    ]
    has_number = any(_NUMBER in _types([cells]) for cells in doubtful)
    if has_number or len(doubtful) > 2 or (len(doubtful) > 1 and filled(rows[start - 1])):
        raise InputError(
            f"{source}, line {start + 1}: {len(filled(rows[start]))} fields, but the lines above "
            f"have {len(doubtful[-1])}. If those are titles, pass {option('skip_rows', start)}."
        )
    _report_skipped(source, titles)
    return start


def _report_skipped(source: str, titles: list[Row]) -> None:
    if titles:
        logger.warning(
            "%s: skipped %s above the header, starting with %s. %s overrides this.",
            source,
            counted(len(titles), "title row"),
            quoted(filled(titles[0])[0]),
            option("skip_rows"),
        )


def _types(rows: list[Row]) -> Ints:
    """What each cell of these equally long rows looks like."""
    cells = pa.array(itertools.chain(*rows), pa.string())
    looks = [~text.is_filled(text.tidy(cells)), numbers.are_numbers(cells), dates.are_dates(cells)]
    return np.select(looks, [_BLANK, _NUMBER, _DATE], _WORD).reshape(len(rows), -1)


def _usual(types: Ints) -> Ints:
    """The commonest type of each column's filled cells."""
    counts = (types[..., None] == np.arange(_WORD + 1)).sum(axis=0)
    counts[:, _BLANK] = 0
    usual: Ints = counts.argmax(axis=1)
    return usual


def _is_record(row: Row, below: list[Row], types: Ints) -> bool:
    """Whether more of its cells fit in with those below than stand out from them."""
    own, usual = types[0].copy(), _usual(types[1:] if below else types)
    columns = list(zip(*(each for each in below if each != row), strict=True))
    if columns and (own == _NUMBER).any():  # 25% above plain numbers is a name.
        signed = text.matches(pa.array(itertools.chain(row, *below), pa.string()), _SIGN)
        signed = signed.reshape(types.shape) & (types == _NUMBER)
        own[signed[0] & ~signed[1:].any(axis=0) & (usual == _NUMBER)] = _WORD
    alike = (own == usual) & np.isin(own, (_NUMBER, _DATE))
    unlike = (own != usual) & (own != _BLANK) & (usual != _BLANK)
    words = np.flatnonzero((own == _WORD) & bool(columns))
    n_recurring = sum(row[at] in columns[at] for at in words)
    numeric = np.flatnonzero(own == _NUMBER)
    names = [cell.strip() for cell in row[not row[0].strip() :]]  # A saved index has no name.
    is_from_pandas = names == [str(place) for place in range(len(names))]
    if not n_recurring and _are_numbered_names(
        [row[at] for at in numeric],
        [columns[at] for at in numeric if columns],
        is_set_off=is_from_pandas or bool(unlike.any()),
    ):
        alike[numeric] = False
    if alike.any() or unlike.any():
        return bool(alike.sum() > unlike.sum())
    return len(words) > 1 and 2 * n_recurring > len(words)


def _are_numbered_names(cells: Row, columns: list[tuple[str, ...]], *, is_set_off: bool) -> bool:
    """Numbers name columns if they count up, as positions, years and wavelengths do.

    A few may count up by chance, so something else must set them off from the records.
    """
    try:
        names = np.array([cell.replace(",", ".") for cell in cells], float)
    except ValueError:
        return False
    steps = np.diff(names)

    def is_year(cell: str) -> bool:
        return cell.strip().isdecimal() and 1800 <= int(cell) <= 2100

    if all(map(is_year, cells)) and ((steps > 0).all() or (steps < 0).all()):
        return not any(all(map(is_year, column)) for column in columns)
    is_even = all(cell.strip().isdecimal() for cell in cells) and len(set(steps)) == 1
    has_fractions = all(any(re.search(r"[.,]\d", cell) for cell in column) for column in columns)
    counts = is_even and (len(names) > 2 or names[0] == 0) and (is_set_off or has_fractions)
    return bool((steps > 0).all() and (len(names) > 8 or counts))
