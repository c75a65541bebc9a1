"""CSV and TSV: what their first lines show of the rest."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.csv

from wsearch.common.errors import InputError
from wsearch.common.names import option
from wsearch.common.notices import notice_logger
from wsearch.table.options import ReadOptions
from wsearch.table.readers import non_data_rows
from wsearch.table.readers.csv_blocks import BlockParser, cell_too_long, unescape
from wsearch.table.readers.decoding import blocks_of_lines
from wsearch.table.readers.frames import column_names
from wsearch.table.readers.header import HEAD_ROWS, Header, find_header
from wsearch.table.table import Table

logger = notice_logger(__name__)

_SEPARATORS = "\t;|,"  # Where two fit alike, the comma is the likelier to be a decimal mark.
_QUOTED_CELL = re.compile(r'(?<!\w)"[^"]*"?')
_NUMBER = r"(?<!\S)-?\d*\.?\d+\.?(?!\S)"
_SPACED_CELL = re.compile(r'(?:"[^"]*"|[^ \t\r\n])+')


def read_delimited(file: IO[bytes], source: str, options: ReadOptions) -> Iterator[Table]:
    blocks = blocks_of_lines(file, source, options.encoding)
    if options.separator == " ":
        blocks = map(_with_tabs, blocks)
    first = io.StringIO(next(blocks, ""), newline="")
    n_skipped = sum(1 for _ in itertools.islice(first, options.skip_rows or 0))
    head = list(itertools.islice(first, HEAD_ROWS))
    if head and head[0].lstrip().lower().startswith(("<!doctype html", "<html", "<table")):
        raise web_page_error(source)
    separator = (options.separator or _separator(head, source)).replace(" ", "\t")
    if options.separator is None:
        _check_not_spaced(_unquoted(head), separator, source)
    rows, ends = _head_rows(head, separator, source)
    header = find_header(rows, source, options)
    n_lines = ends[header.n_rows]
    is_quoted = n_lines > 0 and bool(re.fullmatch(r'("[^"]*".?)+\s*', head[n_lines - 1]))
    cells = _full_header(header, rows, source, options, is_quoted=is_quoted)
    names = column_names(unescape(pa.array(cells, pa.string())).to_pylist(), source)
    body = itertools.chain(["".join(head[n_lines:]) + first.read()], blocks)
    spaced = _is_spaced(head[max(n_lines - 1, 0) : n_lines], head[n_lines:], separator)
    parser = BlockParser(source, separator, names, n_skipped + n_lines + 1, spaced=spaced)
    parser.keeps_places = bool(options.keeps_places)
    if is_quoted:
        parser.quoted_columns = _quoted_columns(names, rows[header.n_rows :], head[n_lines:])
    frames = (parser.parse(block, body) for block in body)
    tables = (Table(frame, source, options, separator) for frame in frames)
    yield from non_data_rows.without_padding(tables, cells)


def web_page_error(source: str) -> InputError:
    return InputError(
        f"{source} is a web page, not a table file. Open it in a spreadsheet and save it as CSV "
        "or .xlsx, or read it with pandas.read_html."
    )


def _with_tabs(block: str) -> str:
    lines = io.StringIO(block, newline="")
    return "".join("\t".join(_SPACED_CELL.findall(line)) + "\n" for line in lines)


def _unquoted(lines: list[str]) -> list[str]:
    """One line for each filled row, with a letter in place of what is quoted."""
    whole = _QUOTED_CELL.sub("q", "".join(lines))
    return [line[:2000] for line in re.split(r"[\r\n]+", whole) if line.strip()]


def _separator(head: list[str], source: str) -> str:
    if head and (declared := re.fullmatch(r'(?i)"?sep=(.)"?\s*', head[0])):
        return declared[1]
    lines = (line for line in _unquoted(head) if re.search(f"[{_SEPARATORS}]", line))
    sample = re.sub("['\"]", "", "\n".join(lines))
    if len(marks := [mark for mark in _SEPARATORS if mark in sample]) < 2:
        return marks[0] if marks else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = marks
    try:
        return str(sniffer.sniff(sample, _SEPARATORS).delimiter)
    except csv.Error:
        raise InputError(
            f"Cannot tell what separates the cells of {source}: its rows differ in length. If "
            f"its first lines are no part of the table, pass {option('skip_rows')}. "
            f"If not, name the separator, as with {option('separator', ';')}."
        ) from None


def _is_spaced(header: list[str], records: list[str], separator: str) -> bool:
    """Typed by hand, as in "a, b, c", where the space belongs to the separator."""

    def all_are(lines: list[str], fewest: int) -> bool:
        lines = [line for line in _unquoted(lines) if separator in line]
        cells = (cell for line in lines for cell in line.split(separator)[1:] if cell)
        return len(lines) >= fewest and {cell[0] for cell in cells} == {" "}

    return all_are(header, 1) or all_are(records, 2 if header else 1)


def _check_not_spaced(head: list[str], separator: str, source: str) -> None:
    """Numbers with only spaces between them, on most lines, are columns of their own."""
    lines = [line.strip() for line in head[1:]]
    if 2 * sum(separator in line for line in lines) > len(lines):
        pattern = rf"{_NUMBER}  +{_NUMBER}" if separator == "\t" else r"(?!)"
        spaced = [line for line in lines if re.search(pattern, line)]
    else:  # An address has a number too, but it is mostly words and has no name for each.
        spaced = [
            line
            for line in lines
            if (width := len(line.split())) > 1
            and (n_numbers := len(re.findall(_NUMBER, line)))
            and (2 * n_numbers > width or width == len(head[0].split()))
        ]
    widths = Counter(len(line.split()) for line in spaced)
    if max(widths.values(), default=0) > max(0.8 * len(lines), 1):
        raise InputError(
            f"The cells of {source} seem to be separated by spaces. If so, pass "
            f"{option('separator', 'space')}. If not, name its separator."
        )


def _head_rows(head: list[str], separator: str, source: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and for each number of them, how many lines they take."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != "\t")
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        raise cell_too_long(source, reader.line_num) from None
    return rows, ends


def _full_header(
    header: Header, rows: list[list[str]], source: str, options: ReadOptions, *, is_quoted: bool
) -> list[str]:
    """With a name for the field that all records have and the header lacks, if there is one."""
    records = [row for row in rows[header.n_rows :] if len(non_data_rows.filled(row)) > 1]
    if {len(row) for row in records} == {len(header.names) + 1}:
        if not any(row[-1].strip() for row in records):  # A separator ends each record.
            return [*header.names, ""]
        if options.header is not False and len({row[0] for row in records}) == len(records):
            if is_quoted or options.skip_rows is not None:
                logger.warning("%s: read the first field as R's row names.", source)
                return ["rownames", *header.names]
            raise InputError(
                f"{source}, line {header.n_rows + 1}: {len(header.names) + 1} fields, but the "
                f"header has {len(header.names)}. If each record starts with a row name, as R "
                f"writes them, confirm the header with {option('skip_rows', header.n_rows - 1)}."
            )
    return header.names


def _quoted_columns(names: list[str], rows: list[list[str]], lines: list[str]) -> list[str]:
    """Those in which even plain words are quoted. R writes so, and there a bare NA is a blank."""
    whole, columns = "".join(lines), []
    records = (row for row in rows if len(row) == len(names))
    for name, cells in zip(names, zip(*records, strict=True), strict=False):
        words = {cell for cell in cells if re.fullmatch(r"[\w .-]+", cell)} - {"NA"}
        if words and all(f'"{word}"' in whole for word in words):
            columns.append(name)
    return columns
