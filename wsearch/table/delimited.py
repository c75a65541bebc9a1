"""CSV and TSV, a block at a time, with every cell as text and every row's line number.

Arrow reads the blocks in which each line is one complete row. Python's `csv` module reads the
others, since it can say on which line the trouble starts.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from wsearch import limits
from wsearch.errors import InputError
from wsearch.notices import notice_logger
from wsearch.table import layout, text
from wsearch.table.cells import Table
from wsearch.table.decoding import blocks_of_lines
from wsearch.table.frames import column_names
from wsearch.table.options import ReadOptions

logger = notice_logger(__name__)

FORMULA_START = r"[=+\-@\t\r]"  # `write` puts an apostrophe before these; reading takes it off.
_ARROW_BLOCK_BYTES = 1 << 19  # Several to each of our blocks, so that Arrow can use its threads
_SEPARATORS = [",", ";", "\t", "|"]


def read_delimited(file: IO[bytes], source: str, options: ReadOptions) -> Iterator[Table]:
    blocks = blocks_of_lines(file, source, options.encoding)
    first = io.StringIO(next(blocks, ""), newline="")
    n_skipped = sum(1 for _ in itertools.islice(first, options.skip_rows or 0))
    head = list(itertools.islice(first, layout.HEAD_ROWS))
    separator = _separator(head)
    header, n_lines = _header(head, separator, source, options)
    names = column_names(_unescape(pa.array(header, pa.string())).to_pylist(), source)
    body = itertools.chain(["".join(head[n_lines:]) + first.read()], blocks)
    # Typed by hand, as in "a, b, c": the space belongs to the separator.
    typed = (re.sub('"[^"]*"', "", line) for line in head[n_lines - 1 : n_lines + 1])
    spaced = any(0 < line.count(separator) == line.count(f"{separator} ") for line in typed)
    parser = _Parser(source, separator, names, n_skipped + n_lines + 1, spaced=spaced)
    frames = (parser.parse(block, body) for block in body)
    yield from layout.without_padding(Table(frame, source, options, separator) for frame in frames)
    for line in parser.short_lines:
        logger.warning("%s, line %d: skipped a note or total below the table.", source, line)


def _separator(head: list[str]) -> str:
    lines = [line[:2000].rstrip("\r\n") + "\n" for line in head if line.strip()]
    lines = [line for line in lines if not line.lower().startswith("sep=")]
    # A separator stands in the header too. Decimal commas stand only below it.
    common = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    marks = [mark for mark in common if mark in lines[0]] or common
    if len(common) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect("".join(lines), delimiters=common)
        if dialect and dialect.delimiter in marks:
            return str(dialect.delimiter)
    return marks[-1] if marks else ","


def _header(
    head: list[str], separator: str, source: str, options: ReadOptions
) -> tuple[list[str], int]:
    """The header's cells, and the number of lines up to its end."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != "\t")
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error:
        raise _cell_too_long(source, reader.line_num) from None
    if options.skip_rows is None:
        return rows[layout.find_header([row for row, _ in rows], source)]
    if not rows or not layout.filled(rows[0][0]):
        raise InputError(f"{source} has no header after --skip-rows {options.skip_rows}.")
    return rows[0]


def _cell_too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a cell is over the limit of {limits.CELL_CHARACTERS:,} "
        "characters, or a quote is never closed."
    )


def _unescape(strings: text.Strings) -> text.Strings:
    return text.rewrite(strings, f"^'('*{FORMULA_START})", r"\1")


class _Parser:
    def __init__(
        self, source: str, separator: str, names: list[str], line: int, *, spaced: bool
    ) -> None:
        self._source, self._separator, self._names = source, separator, names
        self._spaced = spaced
        self._line = line  # Of the next block's first row
        self.short_lines: list[int] = []  # Fine if no full row follows them

    def parse(self, block: str, following: Iterator[str]) -> pd.DataFrame:
        table = self._parse_regular(block)
        if table is None:
            table, lines = self._parse_irregular(block, following)
        else:
            lines = pd.RangeIndex(self._line, self._line + len(table))
            self._line += len(table)
        if "'" in block:
            table = pa.table([_unescape(column) for column in table.columns], self._names)
        return table.to_pandas().set_axis(lines)

    def _parse_regular(self, block: str) -> pa.Table | None:
        if self.short_lines or self._spaced or ('"' in block and self._has_odd_quotes(block)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block.encode()),
                pyarrow.csv.ReadOptions(column_names=self._names, block_size=_ARROW_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(self._names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        n_lines = block.count("\n")
        if "\r" in block:
            n_lines += block.count("\r") - block.count("\r\n")
        longest = max(text.longest(column) for column in table.columns)
        return table if len(table) == n_lines and longest <= limits.CELL_CHARACTERS else None

    def _has_odd_quotes(self, block: str) -> bool:
        """Left open at the end, or followed by more of their cell. Arrow lets both pass."""
        mark = re.escape(self._separator) if self._separator != "\t" else "\t"
        runs_on = f'(^|[{mark}\\n])"([^"]|"")*"[^{mark}"\\r\\n]'
        is_open = block.count('"', block.rfind("\n", 0, -1) + 1) % 2
        return bool(is_open or text.matches(pa.array([block]), runs_on)[0])

    def _parse_irregular(self, block: str, following: Iterator[str]) -> tuple[pa.Table, pd.Index]:
        rows, lines = [], []
        for line, row in self._rows(block, following):
            cells = layout.filled(row)
            if (
                cells
                and len(row) < len(self._names)
                and (len(cells) == 1 or layout.is_total(cells[0]))
            ):
                self.short_lines.append(line)
                continue
            if cells and self.short_lines:
                raise self._wrong_width(self.short_lines[0], "too few fields")
            if cells and len(row) != len(self._names):
                raise self._wrong_width(line, f"{len(row)} fields")
            self._check_not_merged(line, row)
            rows.append(row if cells else [""] * len(self._names))
            lines.append(line)
        columns = [
            pa.array([row[place] or None for row in rows], pa.large_string())
            for place in range(len(self._names))
        ]
        return pa.table(columns, self._names), pd.Index(lines, dtype="int64")

    def _rows(self, block: str, following: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Rows with their first lines. A quoted cell may run on into the following blocks."""
        first, n_given = self._line, 0

        def lines() -> Iterator[str]:
            nonlocal n_given
            for piece in itertools.chain([block], following):
                some = io.StringIO(piece, newline="").readlines()
                n_given += len(some)
                yield from some
                if self._line == first + n_given:
                    return

        reader = csv.reader(
            lines(), delimiter=self._separator, strict=True, skipinitialspace=self._spaced
        )
        try:
            for row in reader:
                line, self._line = self._line, first + reader.line_num
                yield line, row
        except csv.Error as error:
            if "limit" in str(error):
                raise _cell_too_long(self._source, self._line) from None
            raise self._stray_quote(self._line) from None

    def _check_not_merged(self, line: int, row: list[str]) -> None:
        """Two stray quotes in one column make a valid cell out of the rows between them."""
        n_separators = len(self._names) - 1
        for cell in row:
            n_breaks = cell.count("\n")
            if (
                n_breaks
                and n_separators > 2
                and cell.count(self._separator) == n_breaks * n_separators
            ):
                before, after = cell.split("\n", 1)[0], row[row.index(cell) + 1 :]
                if before.count(self._separator) == len(after):
                    raise self._stray_quote(line)

    def _stray_quote(self, line: int) -> InputError:
        return InputError(
            f"{self._source}, line {line}: a quote is not closed where its cell ends. "
            'Inside a quoted cell, write " as "".'
        )

    def _wrong_width(self, line: int, found: str) -> InputError:
        return InputError(
            f"{self._source}, line {line}: {found}, but the header has {len(self._names)}. "
            "If the header is not the right line, pass --skip-rows."
        )
