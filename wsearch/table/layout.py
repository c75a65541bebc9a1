"""What people put around a table: titles above it, empty rows in it, totals and notes below."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.errors import InputError
from wsearch.names import counted, quoted
from wsearch.notices import notice_logger
from wsearch.table import text
from wsearch.table.cells import Table

logger = notice_logger(__name__)

HEAD_ROWS = 50  # The header is looked for in this many rows, and the footer in as many.
_TOTAL = re.compile(
    r"((grand|sub)[- ]?)?totals?|average|mean|sum|summe|gesamt(summe)?|"
    r"totale|totaal|total général|合計|総計|合计",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[#*©] .*|[^:\d]+:\s.*|(generated|exported|printed|source|note)s? .*", re.I | re.S
)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def filled(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def is_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :*")))


def find_header(rows: list[list[str]], source: str) -> int:
    """The place of the first row that is as wide as the table and mostly filled."""
    if not (used := [row for row in rows if filled(row)]):
        raise InputError(f"{source} is empty.")
    typical = sorted(len(filled(row)) for row in used)[len(used) * 3 // 4]
    for place, row in enumerate(rows):
        n_filled = len(filled(row))
        if n_filled and not row[0].strip() and all(cell.strip() for cell in row[1:]):
            n_filled += 1  # A saved pandas index has no name.
        if 2 * n_filled > typical and not (
            typical > 1 and row[0].lower().startswith(("# ", "sep="))
        ):
            if titles := [row for row in rows[:place] if filled(row)]:
                logger.warning(
                    "%s: skipped %s above the header, starting with %s. "
                    "--skip-rows overrides this.",
                    source,
                    counted(len(titles), "title row"),
                    quoted(filled(titles[0])[0]),
                )
            _check_is_header(filled(row), source)
            return place
    raise InputError(
        f"Found no header in {source}. Say how many lines precede it with --skip-rows."
    )


def _check_is_header(cells: list[str], source: str) -> None:
    """Numbers name columns only if they count up, as positions and years do."""
    numeric = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    whole = all(cell.isdigit() for cell in numeric)
    counts_up = whole and len({int(b) - int(a) for a, b in itertools.pairwise(numeric)}) <= 1
    rises = numeric == sorted(set(numeric), key=lambda cell: float(cell.replace(",", ".")))
    if 2 * len(numeric) > len(cells) and not (rises and (counts_up or len(numeric) > 8)):
        raise InputError(
            f"The first row of {source} looks like data, not column names. Add a header, "
            "or point to it with --skip-rows (0 if this row is the header)."
        )


def without_padding(parts: Iterator[Table]) -> Iterator[Table]:
    """The parts of one table less its empty rows and its footer, with a notice of each."""
    n_empty, part, whole = 0, next(parts), True
    for following in itertools.chain(parts, [None]):
        empty = _empty_rows(part.frame)
        n_empty += int(empty.sum())
        subtotals = text.matches(pa.array(part.frame.iloc[:, 0]), r"(?i)^sub[- ]?total\W*$")
        if subtotals.any():
            logger.warning(
                "%s: skipped a subtotal row, as any others.", part.place(int(subtotals.argmax()))
            )
            part, empty = part.take(np.flatnonzero(~subtotals)), empty[~subtotals]
        if following is None:
            empty |= _footer(part, empty, whole=whole)
        yield part.take(np.flatnonzero(~empty)) if empty.any() else part
        if following is not None:
            part, whole = following, False
    if n_empty:
        logger.warning("%s: skipped %s.", part.source, counted(n_empty, "empty row"))


def _empty_rows(frame: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(frame), bool)
    for _, column in frame.items():
        empty &= np.asarray(pc.utf8_is_space(pa.array(column)).fill_null(True))
        if not empty.any():
            break
    return empty


def _footer(table: Table, empty: np.ndarray, *, whole: bool) -> np.ndarray:
    footer = np.zeros(len(table), bool)
    for row in np.flatnonzero(~empty)[:0:-1][:HEAD_ROWS]:
        cells = table.frame.iloc[row].fillna("").tolist()
        label, *others = filled(cells)
        if is_total(label) and others and _adds_up(table, row, cells, whole=whole):
            what = "a totals row"
        elif not others and len(cells) > 1 and cells[0] and _is_note(label, empty[row - 1]):
            what = f"the note {quoted(label)}"
        else:
            break
        footer[row] = True
        logger.warning("%s: skipped %s.", table.place(row), what)
    return footer


def _is_note(cell: str, after_gap: bool) -> bool:
    return bool(_NOTE.fullmatch(cell)) or is_total(cell) or (after_gap and " " in cell)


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
