"""Rows that are no records: empty ones, rules, notes, totals and repeats of the header."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsearch.common.arrays import Bools, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.parsing import dates, numbers, text
from wsearch.table.table import Table

logger = notice_logger(__name__)

_FOOTER_ROWS = 50
_TOTAL = re.compile(
    r"((grand|sub)[- ]?)?totals?|average|mean|sum|summe|gesamt(summe)?|"
    r"totale|totaal|total général|合計|総計|合计",
    re.IGNORECASE,
)
_MEAN = re.compile(r"average|mean", re.IGNORECASE)
_NOTE = re.compile(
    r"[#*©] .*|(data )?(source|note)s?\s?:.*|\(?\d+ rows?\b.*|"
    r"(generated|exported|printed):? (on |at |by |from |today|\d).*",
    re.IGNORECASE | re.DOTALL,
)
_REMARK = re.compile(r"[^:\d]+:\s.*|(generated|exported|printed|source|note)s? .*", _NOTE.flags)
_SUBTOTAL = r"(?i)^\s*sub[- ]?total\W*$"
_DASHES = r"^[\s=_+\x{2013}\x{2014}-]*$"
_RULE = "[=_\u2013\u2014-]{3}"
_SENTENCE = r"(\S+\s+){4}\S"


def filled(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def is_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :*")))


def is_note(cell: str, *, stands_apart: bool) -> bool:
    """Whether a cell that is alone in its row is a note, and not a record with only a name."""
    has_words = sum(word.isalpha() for word in cell.split()) > 2
    may_be = has_words or is_total(cell) or bool(_REMARK.fullmatch(cell))
    return bool(_NOTE.fullmatch(cell)) or (stands_apart and may_be)


def is_never_a_record(cells: list[str]) -> bool:
    """Whether a short line is plainly a rule, a subtotal or a note, even between records."""
    is_rule = not "".join(cells).strip("-=_+ ") and len("".join(cells)) > 2
    is_lone_note = len(cells) == 1 and (_NOTE.fullmatch(cells[0]) or _is_sentence(cells[0]))
    return bool(is_rule or is_lone_note or re.match(_SUBTOTAL, cells[0]))


def _is_sentence(cell: str) -> bool:
    """Five words or more, and not in capitals as a title's are."""
    words = cell.split()
    return len(words) > 4 and 2 * sum(word[0].isupper() for word in words) < len(words)


def without_padding(parts: Iterator[Table], header: list[str]) -> Iterator[Table]:
    """The parts of one table less the rows that are no records, with a notice of each sort."""
    skipped: dict[str, list[int]] = {}
    earlier: list[pd.DataFrame] = []  # To check a last row of totals against
    part = next(parts)
    for following in itertools.chain(parts, [None]):
        sorts = _padding(part, header)
        dropped = np.logical_or.reduce([np.zeros(len(part), bool), *sorts.values()])
        for sort, rows in sorts.items():
            skipped.setdefault(sort, []).extend(part.frame.index[rows])
        if following is None:
            dropped |= _footer(part, dropped, earlier)
        if part.options.keeps_places and dropped.any():
            part = part.with_frame(
                part.frame.mask(np.broadcast_to(dropped[:, None], part.frame.shape))
            )
            dropped = np.logical_and.accumulate(dropped[::-1])[::-1] & (following is None)
        part = part.take(np.flatnonzero(~dropped)) if dropped.any() else part
        if not part.options.keeps_places:  # A file of queries need not fit in memory.
            earlier.append(part.frame)
        yield part
        if following is not None:
            part = following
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
    has_rule, has_plus = np.zeros((2, len(some)), bool)
    for column, name in itertools.zip_longest(table.columns, header, fillvalue=""):
        cells = some.strings(column).fill_null("")
        n_filled += text.matches(cells, r"\S")
        dashes &= text.matches(cells, _DASHES)
        if dashes.any():
            has_rule |= text.matches(cells, _RULE)
            has_plus |= text.matches(cells, r"\+")
        repeats &= np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), name.strip()))
    # Where other rows start with + or -, those signs are values.
    starts_with_sign = text.matches(some.strings(table.columns[0]), r"^\s*[-+]+\s*$")
    has_signs = (starts_with_sign & ~has_rule & (has_plus | ~dashes)).any()
    dashes &= has_rule | ~(has_plus | has_signs)
    lone = (n_filled == 1) & text.matches(some.strings(table.columns[0]), _SENTENCE)
    sorts = {
        "empty row": n_filled == 0,
        "dashed row": dashes & (n_filled > 0) & (len(table.columns) > 1),
        "repeated header": repeats & (len(table.columns) > 1) & (table.options.header is not False),
        "subtotal row": text.matches(some.strings(table.columns[0]), _SUBTOTAL),
        "note": _long_notes(table, np.flatnonzero(suspect)[lone])[suspect],
    }
    masks = {sort: np.zeros(len(table), bool) for sort in sorts}
    for sort, rows in sorts.items():
        masks[sort][suspect] = rows
    return masks


def _long_notes(table: Table, lone: Ints) -> Bools:
    """Which of these rows, that hold only some words in their first cell, are notes.

    A note is far longer than the records' own cells. In a column of names it could still be one,
    so there it must be a sentence, and come before or after all the records.
    """
    notes = np.zeros(len(table), bool)
    if not 0 < len(lone) < len(table) or len(table.columns) == 1:
        return notes
    first = table.strings(table.columns[0])
    notes[lone] = True
    others = first.filter(~notes).drop_null()
    sample = text.sample(others)
    is_measured = max(numbers.share_of_numbers(sample), dates.share_of_dates(sample, None)) > 0.5
    has_names = 2 * len(others.unique()) > len(others)
    longest = pc.max(pc.utf8_length(others)).as_py() or 0
    for row, cell in zip(lone, first.take(lone).to_pylist(), strict=True):
        is_outside = row in (0, len(table) - 1)
        is_no_name = is_measured or (_is_sentence(cell) and (is_outside or not has_names))
        notes[row] = is_no_name and len(cell) > 2 * longest
    return notes


def _footer(table: Table, dropped: Bools, earlier: list[pd.DataFrame]) -> Bools:
    """The notes and totals after the last record. `earlier` holds the parts before this one."""
    footer = np.zeros(len(table), bool)
    last: dict[int, list[str]] = {}  # The rows that might be no records, from the end
    for row in np.flatnonzero(~dropped)[: None if earlier else 0 : -1][:_FOOTER_ROWS]:
        cells = table.frame.iloc[row].fillna("").tolist()
        if not (is_total(filled(cells)[0]) or filled(cells) == filled(cells[:1])):
            break
        last[row] = cells
    labelled = [row for row, cells in last.items() if len(filled(cells)) > 1]
    totals = []
    for row in labelled:
        is_record = ~dropped & (np.arange(len(table)) < row)
        is_record[labelled] = False
        above = table.with_frame(pd.concat([*earlier, table.frame[is_record]]))
        if _adds_up(above, table.take(slice(row, row + 1)), filled(last[row])[0]):
            totals.append(row)
    for row, cells in last.items():
        label, *others = filled(cells)
        follows_total = any(total < row for total in totals)
        stands_apart = follows_total or bool(dropped[max(min(last) - 1, 0) : row].any())
        if others and row not in totals:
            kept = "%s: kept %s as a record, as the rows above do not add up to it."
            logger.warning(kept, table.place(row), quoted(label))
            break
        if not others and (len(cells) == 1 or not is_note(label, stands_apart=stands_apart)):
            break
        footer[row] = True
        what = "a totals row" if others else f"the note {quoted(label)}"
        logger.warning("%s: skipped %s.", table.place(row), what)
    return footer


def _adds_up(above: Table, last: Table, label: str) -> bool:
    """Whether a last row called Total is one, and not, say, the oil company.

    One sum that fits shows it. A record is often near the mean, so all the means must fit.
    """
    cells = last.frame.iloc[0].dropna()
    if any(cell.isalpha() for cell in filled(cells.tolist())[1:]):
        return False
    both, sums, means = above.with_frame(pd.concat([above.frame, last.frame])), [], []
    for column, cell in cells.items():
        try:
            values = both.numbers(column)
        except InputError:
            continue
        others, own = values[:-1][~np.isnan(values[:-1])], values[-1]
        if len(others) and not np.isnan(own):
            decimals = re.search(r"[.,](\d+)", cell)
            rounding = 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0
            sums.append(np.isclose(others.sum(), own, rtol=5e-3))
            means.append(np.isclose(others.mean(), own, rtol=5e-3, atol=rounding))
    return bool(means) and all(means) if _MEAN.match(label) else any(sums)
