"""Which of a table's first rows names its columns. A record is never skipped, nor taken for it."""

import itertools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsearch.common.arrays import Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.options import ReadOptions
from wsearch.table.parsing import dates, numbers, text
from wsearch.table.readers.padding import filled

logger = notice_logger(__name__)

HEAD_ROWS = 50  # The header is looked for in this many rows.
_BLANK, _NUMBER, _DATE, _WORD = range(4)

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
        return Header([str(place) for place in range(len(rows[start]))], start)
    if is_sought := options.skip_rows is None:
        start = _after_titles(rows, source)
    names = rows[start]
    below = [row[: len(names)] for row in rows[start + 1 :] if len(row) >= len(names)]
    types = _types([names, *below])
    if len(below) > 1 and below[0] == rows[start + 1][: len(names)]:
        measured = np.isin(_usual(types[2:]), (_NUMBER, _DATE))
        has_words = types[1] == _WORD
        if has_words[measured].any() and np.isin(types[1], (_BLANK, _WORD)).all():
            if is_sought and has_words[1:].all() and len({*filled(names[1:])}) < len(names) - 1:
                _report_skipped(source, [names])  # Headings over groups of columns
                return Header(rows[start + 1], start + 2)
            if not has_words[~measured].any() and (~measured).any() + has_words.sum() > 1:
                units = ", ".join(filled(below[0]))
                logger.warning("%s: skipped a row of units, %s.", source, quoted(units))
                return Header(names, start + 2)
    if is_sought and not options.header and _is_record(names, below, types):
        raise InputError(
            f"The first row of {source} looks like a record, not column names. If it is one, pass "
            f"{option('header', False)}. If it is the header, pass {option('skip_rows', start)}."
        )
    return Header(names, start + 1)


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
    own, usual = types[0], _usual(types[1:] if below else types)
    columns = list(zip(*(each for each in below if each != row), strict=True))
    alike = (own == usual) & np.isin(own, (_NUMBER, _DATE))
    numeric = np.flatnonzero(own == _NUMBER)
    if _are_numbered_names([row[at] for at in numeric], [columns[at] for at in numeric if columns]):
        alike[numeric] = False
    unlike = (own != usual) & (own != _BLANK) & (usual != _BLANK)
    if alike.any() or unlike.any():
        return bool(alike.sum() > unlike.sum())
    words = np.flatnonzero((own == _WORD) & bool(columns))
    return len(words) > 1 and 2 * sum(row[at] in columns[at] for at in words) > len(words)


def _are_numbered_names(cells: Row, columns: list[tuple[str, ...]]) -> bool:
    """Numbers name columns if they count up, as positions, years and wavelengths do."""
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
    return bool(
        (steps > 0).all() and (len(names) > 8 or (is_even and (len(names) > 2 or names[0] == 0)))
    )
