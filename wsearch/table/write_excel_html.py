"""Frames to files for people to open: workbooks and web pages. In both, text stays text."""

import datetime
import html
from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
lazy import xlsxwriter

from wsearch.common import limits
from wsearch.common.errors import require_extra
from wsearch.table import values

_SHEET_ROWS, _SHEET_CELL_CHARACTERS = 1_048_575, 32_767  # Excel's own limits
_SHEET_DIGITS = 10**15  # Excel would round a whole number beyond this.
_FIRST_SHEET_DAY = datetime.datetime(1900, 3, 1)
_PAGE_START = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>wsearch</title>
<style>
table { border-collapse: collapse; font: 14px system-ui, sans-serif; }
th, td { padding: 4px 8px; border-bottom: 1px solid #ddd; text-align: left; white-space: pre-wrap; }
th { position: sticky; top: 0; background: #f4f4f5; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
</style>
<table>
"""


def write_xlsx(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    require_extra("excel", "xlsxwriter")
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, n_rows = book.add_worksheet(), 0
        bold = book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
        sheet.freeze_panes(1, 0)
        for number, part in enumerate(parts):
            limits.check(
                "Rows in a sheet", n_rows + len(part), _SHEET_ROWS, "Write CSV or Parquet."
            )
            columns = [_sheet_cells(series) for _, series in part.items()]
            for place, name in enumerate(part.columns if number == 0 else ()):
                widest = max(len(str(cell)) for cell in [name, *columns[place][:100]])
                sheet.set_column(place, place, min(widest, 30) + 2)
                sheet.write_string(0, place, name, bold)
            for row in zip(*columns, strict=True):
                n_rows += 1
                for place, cell in enumerate(row):
                    if isinstance(cell, str):  # `write` would take "=..." for a formula.
                        limits.check(
                            "Characters in a sheet's cell", len(cell), _SHEET_CELL_CHARACTERS
                        )
                        sheet.write_string(n_rows, place, cell)
                    elif isinstance(cell, datetime.datetime):
                        style = day if cell.time() == datetime.time() else moment
                        sheet.write_datetime(n_rows, place, cell, style)
                    elif cell is not None:
                        sheet.write(n_rows, place, cell)


def _sheet_cells(series: pd.Series) -> list[Any]:
    """What a sheet cannot hold exactly, such as a long id or a time zone, goes in as text."""
    if series.dtype.kind == "M" and (times := values.plain(series)).dt.tz is None:
        fits = (times >= _FIRST_SHEET_DAY) & (times.dt.floor("s") == times)
        if fits[times.notna()].all():
            return [None if pd.isna(time) else time.to_pydatetime() for time in times]
    cells = [
        values.cell_text(c) if isinstance(c, list | dict) else c for c in values.json_cells(series)
    ]
    if any(isinstance(cell, int) and abs(cell) >= _SHEET_DIGITS for cell in cells):
        return [values.cell_text(cell) for cell in cells]
    return cells


def write_html(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    file.write(_PAGE_START.encode())
    for number, part in enumerate(parts):
        styles = [' class="number"' * (dtype.kind in "iuf") for dtype in part.dtypes]
        rows = [("th", part.columns)] * (number == 0)
        columns = (values.json_cells(series) for _, series in part.items())
        for tag, row in rows + [("td", row) for row in zip(*columns, strict=True)]:
            texts = (html.escape(values.cell_text(cell) or "") for cell in row)
            cells = (f"<{tag}{s}>{text}</{tag}>" for s, text in zip(styles, texts, strict=True))
            file.write(f"<tr>{''.join(cells)}</tr>\n".encode())
    file.write(b"</table>\n")
