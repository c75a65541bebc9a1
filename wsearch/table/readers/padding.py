"""Rows that are no records: empty ones, rules, notes, totals and repeats of the header."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import counted, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.cells import Table
from wsearch.table.parsing import text

logger = notice_logger(__name__)

_FOOTER_ROWS = 50
_TOTAL = re.compile(
    r"((grand|sub)[- ]?)?totals?|average|mean|sum|summe|gesamt(summe)?|"
    r"totale|totaal|total général|合計|総計|合计",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[#*©] .*|[^:\d]+:\s.*|(generated|exported|printed|source|note)s? .*|\(?\d+ rows?\b.*",
    re.IGNORECASE | re.DOTALL,
)
_SUBTOTAL = r"(?i)^\s*sub[- ]?total\W*$"
_DASHES = r"^[\s=_+\x{2013}\x{2014}-]*$"
_SENTENCE = r"(\S+\s+){4}\S"


def filled(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def is_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :*")))


def is_note(cell: str, *, stands_apart: bool) -> bool:
    """Whether a cell that is alone in its row is a note, and not a record with only a name."""
    is_prose = stands_apart and sum(word.isalpha() for word in cell.split()) > 2
    return bool(_NOTE.fullmatch(cell)) or is_total(cell) or is_prose


def without_padding(parts: Iterator[Table], header: list[str]) -> Iterator[Table]:
    """The parts of one table less the rows that are no records, with a notice of each sort."""
    skipped: dict[str, list[int]] = {}
    part, whole = next(parts), True
    for following in itertools.chain(parts, [None]):
        sorts = _padding(part, header)
        dropped = np.logical_or.reduce([np.zeros(len(part), bool), *sorts.values()])
        for sort, rows in sorts.items():
            skipped.setdefault(sort, []).extend(part.frame.index[rows])
        if following is None:
            dropped |= _footer(part, dropped, whole=whole)
        if part.options.keeps_places and dropped.any():
            part = part.with_frame(
                part.frame.mask(np.broadcast_to(dropped[:, None], part.frame.shape))
            )
            dropped = np.logical_and.accumulate(dropped[::-1])[::-1] & (following is None)
        yield part.take(np.flatnonzero(~dropped)) if dropped.any() else part
        if following is not None:
            part, whole = following, False
    for sort, lines in skipped.items():
        if lines and not (part.options.keeps_places and sort == "empty row"):
            first = "at" if len(lines) == 1 else "the first at"
            what = counted(len(lines), sort)
            logger.warning("%s: skipped %s, %s line %d.", part.source, what, first, lines[0])


def _padding(table: Table, header: list[str]) -> dict[str, Bools]:
    """The rows of each sort. The first two columns show which few rows need a closer look."""
    first = table.strings(table.columns[0])
    suspect = np.asarray(pc.equal(first, header[0]).fill_null(True))
    suspect = suspect | text.matches(first, f"{_DASHES}|{_SUBTOTAL}")
    if len(table.columns) > 1:
        suspect |= np.asarray(pc.utf8_is_space(table.strings(table.columns[1])).fill_null(True))
    if not suspect.any():
        return {}
    some = table.take(np.flatnonzero(suspect))
    n_filled = np.zeros(len(some), np.int64)
    dashes, repeats = np.ones((2, len(some)), bool)
    long_notes = np.zeros(len(some), bool)
    for column, name in itertools.zip_longest(table.columns, header, fillvalue=""):
        cells = some.strings(column).fill_null("")
        n_filled += text.matches(cells, r"\S")
        dashes &= text.matches(cells, _DASHES)
        repeats &= np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), name.strip()))
    lone = (n_filled == 1) & text.matches(some.strings(table.columns[0]), _SENTENCE)
    if lone.any() and len(table.columns) > 1:  # A note is far longer than the records' own cells.
        lengths = np.asarray(pc.utf8_length(first).fill_null(0))
        others = np.delete(lengths, np.flatnonzero(suspect)[lone])
        long_notes = lone & (lengths[suspect] > 2 * others.max(initial=0)) & bool(len(others))
    sorts = {
        "empty row": n_filled == 0,
        "dashed row": dashes & (n_filled > 0) & (len(table.columns) > 1),
        "repeated header": repeats & (len(table.columns) > 1) & (table.options.header is not False),
        "subtotal row": text.matches(some.strings(table.columns[0]), _SUBTOTAL),
        "note": long_notes,
    }
    masks = {sort: np.zeros(len(table), bool) for sort in sorts}
    for sort, rows in sorts.items():
        masks[sort][suspect] = rows
    return masks


def _footer(table: Table, empty: Bools, *, whole: bool) -> Bools:
    footer = np.zeros(len(table), bool)
    for row in np.flatnonzero(~empty)[:0:-1][:_FOOTER_ROWS]:
        cells = table.frame.iloc[row].fillna("").tolist()
        label, *others = filled(cells)
        if is_total(label) and others and _adds_up(table, row, cells, whole=whole):
            what = "a totals row"
        elif (
            not others
            and len(cells) > 1
            and cells[0]
            and is_note(label, stands_apart=empty[row - 1])
        ):
            what = f"the note {quoted(label)}"
        else:
            break
        footer[row] = True
        logger.warning("%s: skipped %s.", table.place(row), what)
    return footer


def _adds_up(table: Table, row: int, cells: list[str], *, whole: bool) -> bool:
    """Whether a last row called Total is one, and not, say, the oil company."""
    if any(cell.isalpha() for cell in filled(cells)[1:]):
        return False
    if len(filled(cells)) < len(cells) or not whole:
        return True
    for column in table.columns:
        try:
            values = table.take(slice(row + 1)).numbers(column)
        except InputError:
            continue
        above = values[:-1][~np.isnan(values[:-1])]
        if len(above) and np.isclose([above.sum(), above.mean()], values[-1], rtol=5e-3).any():
            return True
    return False
