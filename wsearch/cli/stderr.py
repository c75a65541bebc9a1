"""Everything that goes to stderr: notices and progress."""

import ast
import contextlib
import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from rich import progress
lazy from rich.console import Console

# Control codes, and the marks that reorder text
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_OPTION = re.compile(r"(?<![^ ])`([a-z_]+)=(.*?)`(?![^ .,])")
_FLAGS = {"kinds": "kind", "scales": "scale", "overwrite": "force"}


def inert(text: str, *, keep: str = "") -> str:
    """With anything that a terminal would act on spelled out."""
    return _ACTIVE.sub(lambda hit: hit[0] if hit[0] in keep else ascii(hit[0])[1:-1], text)


def say(message: str) -> None:
    print(inert(_OPTION.sub(_as_flag, message)), file=sys.stderr)


def _as_flag(option: re.Match[str]) -> str:
    """What `names.option` wrote for a Python user, as it is typed at a shell."""
    flag = "--" + _FLAGS.get(option[1], option[1]).replace("_", "-")
    with contextlib.suppress(ValueError, SyntaxError):
        value = ast.literal_eval(option[2] or "True")
        if isinstance(value, bool):
            return flag if value else flag.replace("--", "--no-")
        if isinstance(value, dict):
            value = ",".join(f"{name}={each}" for name, each in value.items())
        return f"{flag} {shlex.quote(str(value))}"
    return option[0]


class Notices(logging.Handler):
    """Prints each message once, however many parts of a batch raise it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(message)


def batch_progress(input: str | None, output: Path | None) -> Any:
    """No bar is drawn among the results, or for a single query."""
    return progress_bar("Queries", shown=bool(input and (output or not sys.stdout.isatty())))


@contextmanager
def progress_bar(
    label: str, *, shown: bool = True
) -> Iterator[Callable[[int, int | None], None] | None]:
    """Yields `update(done, total)` at a terminal, and elsewhere None."""
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    columns = (
        label,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
