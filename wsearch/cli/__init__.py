"""The command line. Commands import the library when they run, so that `--help` is instant."""

import atexit
import gc
import logging
import os
import sys
from typing import NoReturn

import wsearch
from wsearch.cli.quick_start import run_quickly
from wsearch.cli.stderr import Notices, say
lazy from wsearch.cli.commands import app


def main() -> None:
    # Imports make many objects and no garbage. Looking for it takes a fifth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("wsearch")
    logger.handlers = [Notices()]
    logger.setLevel(logging.WARNING)
    try:
        try:
            run_quickly(*sys.argv[1:])
            app(prog_name="wsearch")
        finally:
            sys.stdout.flush()
    except wsearch.WsearchError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Try fewer rows, features or neighbours, or a cluster (--scheduler).")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exit flushes again.
        if not isinstance(error, BrokenPipeError):
            _fail(str(error))


def _fail(message: str) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(1)
