"""Everything that goes to stdout or to an output file."""

import io
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from wsearch.cli import terminal
from wsearch.cli.notices import inert
from wsearch.cli.options import Format
from wsearch.errors import InputError
from wsearch.table.write import write_csv, write_file, write_json


def chosen(format: Format | None) -> Format:
    return format or (Format.table if sys.stdout.isatty() else Format.csv)


def emit(
    parts: Iterable[pd.DataFrame],
    format: Format | None,
    output: Path | None = None,
    show: Callable[[pd.DataFrame], str] = terminal.plain,
) -> None:
    """`show` draws a part as a table."""
    if output:
        if format and output.suffix.lower() != f".{format}":
            raise InputError(f"{output} gets the format of its extension, so leave out --format.")
        write_file(parts, output)
    elif chosen(format) is Format.table:
        for part in parts:
            if len(part):
                print(show(part))
    else:
        write = write_json if format is Format.json else write_csv
        if not sys.stdout.isatty():
            write(parts, sys.stdout.buffer)
            return
        text = io.BytesIO()
        write(parts, text)
        print(inert(text.getvalue().decode(), keep="\n"), end="")
