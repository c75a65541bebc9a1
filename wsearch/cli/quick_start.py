"""`query` and `predict` with the least start-up, which is most of their time.

Typer imports pydantic to read any argument. So it reads them in a child process, while this one
imports NumPy and Arrow. A thread would gain nothing, as imports hold the interpreter's lock.
"""

import atexit
import contextlib
import functools
import importlib
import io
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO, Any, NoReturn

import typer

from wsearch.cli.keywords import with_keywords


def run_quickly(name: str = "", *arguments: str) -> None:
    """Run the command and end the process, or return and leave it to the whole application.

    That shows any help, and any error in the arguments.
    """
    if name not in ("query", "predict") or {"-h", "--help"} & set(arguments) or not _can_gain():
        return
    command = with_keywords(getattr(importlib.import_module(f"wsearch.cli.{name}_command"), name))
    try:
        if (given := _read_in_child(command, arguments)) is None:
            return
        command(**given)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except typer.Exit as stop:
        sys.exit(stop.exit_code)
    _leave()


def _can_gain() -> bool:
    """Whether there is a second core, and a process so new that it is safe to fork."""
    is_new = "numpy" not in sys.modules and threading.active_count() == 1
    return sys.platform == "linux" and is_new and len(os.sched_getaffinity(0)) > 1


def _read_in_child(command: Callable[..., None], arguments: Sequence[str]) -> dict[str, Any] | None:
    # Or OpenBLAS's new threads would spin on the child's core. This is 2^20 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    with contextlib.suppress(OSError, EOFError):
        source, sink = os.pipe()
        with os.fdopen(source, "rb") as replies, os.fdopen(sink, "wb") as reply:
            if (child := os.fork()) == 0:
                _reply(command, arguments, reply)
            reply.close()
            importlib.import_module("pyarrow.compute")
            content = replies.read()
        os.waitpid(child, 0)
        given: dict[str, Any] = pickle.loads(content)
        return given
    return None


def _reply(command: Callable[..., None], arguments: Sequence[str], reply: IO[bytes]) -> NoReturn:
    """Send what Typer would pass to `command`, or nothing if it refuses the arguments."""

    @functools.wraps(command)
    def send(**given: Any) -> None:
        with reply:
            reply.write(pickle.dumps(given))

    try:
        sys.stdout = sys.stderr = io.StringIO()
        stand_in = typer.Typer(add_completion=False, rich_markup_mode=None)
        stand_in.command()(send)
        stand_in(list(arguments))
    finally:
        os._exit(0)


def _leave() -> NoReturn:
    """End in success without first freeing every object, which takes longer than most searches."""
    if threading.active_count() > 1:
        sys.exit(0)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):  # One that was closed is None.
        stream.flush()
    os._exit(0)
