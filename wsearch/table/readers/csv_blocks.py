"""Blocks of delimited lines to frames, with every cell as text and every row's line number.

Arrow reads the blocks in which each line is one complete row. Python's `csv` module reads the
others, since it can say on which line the trouble starts.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import counted, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.table.parsing import text
from wsearch.table.readers import non_data_rows

logger = notice_logger(__name__)

FORMULA_START = r"[=+\-@\t\r]"  # `write` puts an apostrophe before these; reading takes it off.
_ARROW_BLOCK_BYTES = 1 << 19  # Several to each of our blocks, so that Arrow can use its threads
_QUOTED_NA = "\0"  # Stands for "NA" while bare NA is read as blank. No text file holds a NUL.


def cell_too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a cell is over the limit of {limits.CELL_CHARACTERS:,} "
        "characters, or a quote is never closed."
    )


def unescape(strings: text.Strings) -> text.Strings:
    return text.rewrite(strings, f"^'('*{FORMULA_START})", r"\1")


class BlockParser:
    def __init__(
        self, source: str, separator: str, names: list[str], line: int, *, spaced: bool
    ) -> None:
        self._source, self._separator, self._names = source, separator, names
        self._spaced = spaced
        self._line = line  # Of the next block's first row
        self._unless_last: InputError | None = None  # For a short line that may be a footer
        self.keeps_places = False
        self.quoted_columns: list[str] = []

    def parse(self, block: str, following: Iterator[str]) -> pd.DataFrame:
        if has_bare_na := bool(self.quoted_columns) and "NA" in block:
            block = block.replace('"NA"', f'"{_QUOTED_NA}"')
        table = self._parse_regular(block)
        if table is None:
            table, lines = self._parse_irregular(block, following)
        elif self._unless_last:
            raise self._unless_last
        else:
            lines = pd.RangeIndex(self._line, self._line + len(table))
            self._line += len(table)
        if has_bare_na:
            columns = map(self._without_bare_na, self._names, table.columns, strict=True)
            table = pa.table(list(columns), self._names)
        if "'" in block:
            table = pa.table([unescape(column) for column in table.columns], self._names)
        return table.to_pandas().set_axis(lines)

    def _without_bare_na(self, name: str, cells: text.Strings) -> text.Strings:
        if name in self.quoted_columns:
            cells = pc.if_else(pc.equal(cells, "NA"), None, cells)
        return pc.replace_substring(cells, _QUOTED_NA, "NA")

    def _parse_regular(self, block: str) -> pa.Table | None:
        if (
            self._spaced
            or not self._separator.isascii()
            or ('"' in block and self._has_odd_quotes(block))
        ):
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
            cells = non_data_rows.filled(row)
            if self._unless_last and len(cells) > 1 and not non_data_rows.is_total(cells[0]):
                raise self._unless_last
            if cells and len(row) < len(self._names) and self._is_aside(cells):
                if not non_data_rows.is_never_a_record(cells):
                    error = self._wrong_width(line, counted(len(row), "field"))
                    self._unless_last = self._unless_last or error
                place = f"{self._source}, line {line}"
                logger.warning("%s: skipped the note or total %s.", place, quoted(cells[0]))
                if not self.keeps_places:
                    continue
                cells = []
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

    @staticmethod
    def _is_aside(cells: list[str]) -> bool:
        """Whether a line that is too short for a record may be meant as something else."""
        is_note = len(cells) == 1 and non_data_rows.is_note(cells[0], stands_apart=True)
        return is_note or non_data_rows.is_total(cells[0]) or non_data_rows.is_never_a_record(cells)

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
                raise cell_too_long(self._source, self._line) from None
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
            f"If the header is not the right line, pass {option('skip_rows')}."
        )
