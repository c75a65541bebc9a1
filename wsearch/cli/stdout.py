"""Everything that goes to stdout or to an output file."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

import pandas as pd

from wsearch.cli.options import Format
from wsearch.cli.stderr import inert
from wsearch.common.errors import InputError
from wsearch.table.write import write_csv, write_file, write_json
lazy from wsearch.cli import terminal

_IN_ASCII = str.maketrans("─…█▉▊▋▌▍▎▏", "-~#####   ")


def chosen(format: Format | None) -> Format:
    return format or (Format.table if sys.stdout.isatty() else Format.csv)


def check_format(format: Format | None, output: Path) -> None:
    if format and output.suffix.lower() != f".{format}":
        raise InputError(f"{output} gets the format of its extension, so leave out --format.")


def _stdout() -> IO[bytes]:
    """Buffered whatever PYTHONUNBUFFERED says: a raw file may write only part, and not say so."""
    return os.fdopen(sys.stdout.fileno(), "wb", closefd=False)


def writes_unicode() -> bool:
    return sys.stdout.encoding.lower().startswith("utf")


def show_text(text: str) -> None:
    """One or more lines, with whatever stdout's encoding lacks spelled out."""
    text = text if writes_unicode() else text.translate(_IN_ASCII)
    content = (text + "\n").encode(sys.stdout.encoding, "backslashreplace")
    if sys.stdout.isatty():  # A Windows console takes Unicode only through Python's own stream.
        print(content.decode(sys.stdout.encoding), end="", flush=True)
    else:
        with _stdout() as file:
            file.write(content)


def emit(
    parts: Iterable[pd.DataFrame],
    format: Format | None,
    output: Path | None = None,
    show: Callable[[pd.DataFrame], str] | None = None,
) -> None:
    """`show` draws a part as a table."""
    if output:
        check_format(format, output)
        write_file(parts, output)
    elif chosen(format) is Format.table:
        for part in parts:
            if len(part):
                show_text((show or terminal.plain)(part))
    else:
        write = write_json if format is Format.json else write_csv
        emit_bytes(lambda file: write(parts, file))


def emit_bytes(write: Callable[[IO[bytes]], None]) -> None:
    """UTF-8 as it is into a pipe or a file, and made inert for a terminal."""
    if sys.stdout.isatty():
        write(text := io.BytesIO())
        show_text(inert(text.getvalue().decode(), keep="\n").removesuffix("\n"))
    else:
        with _stdout() as file:
            write(file)
