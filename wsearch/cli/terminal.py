"""Frames as aligned text, for people."""

import math
import re
import shutil
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len, set_cell_size

from wsearch.cli.stderr import inert
from wsearch.common.names import counted, fold
from wsearch.index.searchable import Searchable
from wsearch.query.read_queries import column_values
from wsearch.table.values import cell_text, is_decimal, printable
from wsearch.table.values import plain as plain_values

_WIDEST_CELL = 56
_NARROWEST = 11
_MANY_COLUMNS = 20
_BAR_CELLS = 4
_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP = "  "
_WORKED_OUT = (
    "_distance",
    "_prediction",
    "_lower",
    "_upper",
    "scale",
    "rmse",
    "mae",
    "r2",
    "log_loss",
    "accuracy",
    "coverage",
)


class _Column(NamedTuple):
    cells: list[str]  # The heading first
    to_right: bool

    @property
    def width(self) -> int:
        return max(map(cell_len, self.cells))


def plain(frame: pd.DataFrame) -> str:
    return _draw([_column(str(name), series) for name, series in frame.items()])


def neighbours(frame: pd.DataFrame, index: Searchable[Any], query: Mapping[str, Any]) -> str:
    """With the query above its neighbours, and each share as a bar beside its value.

    Of many columns, those that tell most come first.
    """
    kinds, first = index.kinds, (index.id, index.target)
    shares = {kind.columns[-1]: f"_share_{kind.name}" for kind in kinds}
    hidden = [*shares.values(), *["_query"] * bool(query)]
    asked = _by_column(query, index) | {"_rank": "query"}

    def interest(name: str) -> float:
        if name.startswith("_") or name in first:
            return math.inf
        return (fold(name) in asked) + (
            frame[shares[name]].sum() if shares.get(name) in frame else 0.0
        )

    if len(frame.columns) > _MANY_COLUMNS:
        frame = frame[sorted(frame.columns, key=interest, reverse=True)]
    columns = []
    for name, series in frame.items():
        if name in hidden:
            continue
        column = _column(str(name), series)
        if query:
            value = asked.get(fold(str(name)))
            column.cells.insert(1, _cell(cell_text(value) or ""))
        if shares.get(str(name)) in frame and (
            not query or column.cells[1] or frame[shares[str(name)]].any()
        ):
            bars = [""] * (len(column.cells) - len(frame)) + [
                _bar(s) for s in frame[shares[str(name)]]
            ]
            cells = _padded(column)
            column = _Column(
                [f"{cell} {bar}" for cell, bar in zip(cells, bars, strict=True)], False
            )
        columns.append(column)
    return _draw(columns)


def _by_column(query: Mapping[str, Any], index: Searchable[Any]) -> dict[str, Any]:
    """Under folded names, and with a value such as a place spread over its feature's columns."""
    asked = {fold(name): value for name, value in query.items()}
    for kind in index.kinds:
        if kind.names_columns and fold(kind.name) in asked and fold(kind.columns[0]) not in asked:
            parts = (str(part).strip() for part in column_values(asked[fold(kind.name)]))
            asked.update(zip(map(fold, kind.columns), parts, strict=False))
    return asked


def _bar(share: float) -> str:
    whole, part = divmod(round(share * _BAR_CELLS * 8), 8)
    return f"{('█' * whole + _EIGHTHS[part])[:_BAR_CELLS]:{_BAR_CELLS}}{share:4.0%}"


def _cell(text: str) -> str:
    return _squeezed(inert(text), _WIDEST_CELL)


def _column(name: str, series: pd.Series) -> _Column:
    series = plain_values(series) if series.dtype.kind in "fm" else series
    if name == "_influence" or name.startswith("_p_"):
        texts = [f"{value:.1%}" for value in series]
    elif name.startswith("_km_"):
        texts = [f"{value:.2f}" for value in series]
    elif series.dtype.kind == "f" and name in _WORKED_OUT:
        texts = [rounded(value) if name != "_distance" else f"{value:.3f}" for value in series]
    elif series.dtype.kind == "f" and (series.dropna() % 1 == 0).all():
        texts = [f"{value:.15g}" for value in series.astype(float)]
    else:
        texts = [
            str(value) for value in printable(series).to_numpy(object if series.hasnans else None)
        ]
    cells = ["" if blank else _cell(text) for text, blank in zip(texts, series.isna(), strict=True)]
    heading = f"P({name[3:]})" if name.startswith("_p_") else name.removeprefix("_")
    return _Column([_cell(heading), *cells], series.dtype.kind in "iuf" or is_decimal(series))


def rounded(value: float) -> str:
    """Four significant digits, but never an exponent for an everyday number."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def _padded(column: _Column) -> list[str]:
    width = column.width
    spaces = (" " * (width - cell_len(cell)) for cell in column.cells)
    pairs = zip(column.cells, spaces, strict=True)
    return [space + cell if column.to_right else cell + space for cell, space in pairs]


def _draw(columns: list[_Column]) -> str:
    """A table too wide for the terminal is turned on its side if it is short, and else cut."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    n_lines, noun = len(columns[0].cells), "column"
    if _n_fitting(columns, room) < len(columns) and n_lines <= min(
        len(columns) // 2, room // _NARROWEST
    ):
        rows = zip(*(column.cells for column in columns), strict=True)
        width = room // n_lines - len(_GAP)
        columns, noun = (
            [_Column([_squeezed(c.strip(), width) for c in row], False) for row in rows],
            "row",
        )
    n_shown = max(_n_fitting(columns, room), 1)
    spare = room - sum(column.width + len(_GAP) for column in columns[:n_shown])
    if n_shown < len(columns) and spare >= _NARROWEST and not columns[n_shown].to_right:
        columns[n_shown] = _Column(
            [_squeezed(cell, spare) for cell in columns[n_shown].cells], False
        )
        n_shown += 1
    heading, *lines = (
        _GAP.join(row).rstrip() for row in zip(*map(_padded, columns[:n_shown]), strict=True)
    )
    rule = _GAP.join("─" * column.width for column in columns[:n_shown])
    if n_shown < len(columns):
        lines.append(f"({counted(len(columns) - n_shown, f'more {noun}')}: --format csv shows all)")
    return "\n".join([heading, rule, *lines])


def _squeezed(cell: str, width: int) -> str:
    """A share keeps its percentage and loses its bar."""
    if cell_len(cell) <= width:
        return cell
    if share := re.fullmatch(r"(.*?)[ █-▏]*(\d+%)", cell):
        return f"{_squeezed(share[1], width - len(share[2]) - 1)} {share[2]}"
    return set_cell_size(cell, width - 1) + "…"


def _n_fitting(columns: list[_Column], room: int) -> int:
    ends = np.cumsum([column.width + len(_GAP) for column in columns]) - len(_GAP)
    return int((ends <= room).sum())
