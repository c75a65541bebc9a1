"""The command line. Commands import the library when they run, so that `--help` is instant."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

import wsearch
from wsearch.cli import (
    compile_command,
    index_commands,
    job_commands,
    predict_command,
    query_command,
    serve_command,
    tuning_commands,
)
from wsearch.cli.keywords import with_keywords
from wsearch.cli.stderr import Notices, say

app = typer.Typer(
    help="Find the records most like a given one, by your priorities, and what they predict.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    index_commands.example,
    index_commands.build,
    query_command.query,
    predict_command.predict,
    index_commands.info,
    tuning_commands.tune,
    tuning_commands.evaluate,
    *job_commands.COMMANDS,
    serve_command.serve,
    index_commands.add,
    index_commands.remove,
    index_commands.export,
    compile_command.compile,
):
    app.command()(with_keywords(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wsearch {wsearch.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    logger = logging.getLogger("wsearch")
    logger.handlers = [Notices()]
    logger.setLevel(logging.WARNING)


def main() -> None:
    # Imports make many objects and no garbage. Looking for it takes a fifth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        try:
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
