"""One sheet of a workbook to a table. Needs the `excel` extra."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from wsearch.common.errors import InputError, require_extra
from wsearch.common.names import Names, listing, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.options import ReadOptions
from wsearch.table.readers.delimited import web_page_error
from wsearch.table.readers.frames import column_names
from wsearch.table.readers.header import HEAD_ROWS, Header, find_header
from wsearch.table.readers.non_data_rows import filled, without_padding
from wsearch.table.readers.ods_merges import CellRange, merged_ranges
from wsearch.table.table import Table
from wsearch.table.values import label_of

logger = notice_logger(__name__)

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(path: Path, options: ReadOptions) -> Table:
    cells, merged = _cells(path, options.sheet)
    n_skipped = options.skip_rows or 0
    header = None if options.header is False else _stacked_header(cells, merged, n_skipped)
    # Across the header's rows a merged cell is a title or a heading, which must not be repeated.
    _fill(cells, [(first, (last[0], first[1])) for first, last in merged if first[1] == last[1]])
    head = _as_text(cells[n_skipped : n_skipped + HEAD_ROWS])
    header = header or find_header(head, str(path), options)
    start = n_skipped + header.n_rows
    width = len(header.names)
    _fill(cells, [(a, b) for a, b in merged if a[0] >= start and 2 * (b[1] - a[1]) < width])
    names, lines = column_names(header.names, str(path)), range(start + 1, len(cells) + 1)
    frame = pd.DataFrame(_as_text(cells[start:]), lines, names, dtype="str").replace("", None)
    (table,) = without_padding(iter([Table(frame, str(path), options, separator="")]), header.names)
    frame = table.frame.copy(deep=False)
    for place, name in enumerate(names):  # A sheet's own numbers have no decimal mark to doubt.
        types = {type(cells[line - 1][place]) for line in frame[name].dropna().index}
        if types and types <= {int, float}:
            frame[name] = Table(frame[[name]], options=ReadOptions(decimal=".")).typed(
                name, "number"
            )
    return table.with_frame(frame)


def _stacked_header(
    cells: list[list[Any]], merged: list[CellRange], n_skipped: int
) -> Header | None:
    """A header of several rows, as its merged cells show it. Sales above 2020 is "Sales 2020"."""
    head = _as_text(cells[: n_skipped + HEAD_ROWS])
    top = next((at for at in range(n_skipped, len(head)) if len(filled(head[at])) > 1), len(head))
    own = [(first, last) for first, last in merged if first[0] == top]
    grouped = {at for a, b in own if a[1] < b[1] for at in range(a[1], b[1] + 1)}
    bottom = max([top + 1, *(last[0] for _, last in own)])
    if not grouped or bottom + 1 >= len(head):
        return None
    # Each heading has names below it, and each other name has the header's rows to itself.
    alone = [at for at, cell in enumerate(head[top]) if cell.strip() and at not in grouped]
    named = {at for at, cell in enumerate(head[bottom]) if cell.strip()}
    has_cells = all(any(row[at] for row in head[bottom + 1 :]) for at in alone)
    if not (alone and has_cells and grouped <= named and named.isdisjoint(alone)):
        return None
    _fill(head, [(first, last) for first, last in merged if top <= first[0] <= bottom])
    columns = zip(*head[top : bottom + 1], strict=True)
    names = [" ".join(dict.fromkeys(filled(list(column)))) for column in columns]
    return Header(names, bottom + 1 - n_skipped)


def _cells(path: Path, wanted: str | int | None) -> tuple[list[list[Any]], list[CellRange]]:
    require_extra("excel", "python_calamine")
    try:
        with CalamineWorkbook.from_path(path) as book:
            visible = [
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            name = _chosen(wanted, book.sheet_names, visible or book.sheet_names, path)
            is_ods = path.suffix.lower() == ".ods"
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            merged = merged_ranges(path, name) if is_ods else sheet.merged_cell_ranges
            return sheet.to_python(skip_empty_area=False), merged or []
    except (CalamineError, ParseError) as error:
        with path.open("rb") as file:
            if b"<table" in file.read(1 << 16).lower():
                raise web_page_error(str(path)) from None
        raise InputError(f"Cannot read {path}: {error}") from None


def _chosen(wanted: str | int | None, names: list[str], visible: list[str], path: Path) -> str:
    """Numbers count the visible sheets from 1, as their tabs stand."""
    if wanted is not None and (not str(wanted).isdecimal() or str(wanted) in names):
        return Names(names).find(wanted, str(path), noun="sheet")
    if not 1 <= (number := 1 if wanted is None else int(wanted)) <= len(visible):
        raise InputError(f"{path} has no sheet {number}. From 1, they are {listing(visible)}.")
    if len(visible) > 1:
        advice = f" {option('sheet')} chooses from {listing(visible)}." if wanted is None else ""
        logger.warning("%s: read the sheet %s.%s", path, quoted(visible[number - 1]), advice)
    return visible[number - 1]


def _fill(cells: list[list[Any]], merged: list[CellRange]) -> None:
    """A file holds a merged cell's value only in its first row and column."""
    for (top, left), (bottom, right) in merged:
        for row in cells[top : bottom + 1]:
            if left < len(row):
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])


def _as_text(cells: list[list[Any]]) -> list[list[str]]:
    return [[cell if isinstance(cell, str) else label_of(cell) for cell in row] for row in cells]
