"""The Typer application, with every command."""

from typing import Annotated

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
    """The options that come before a command."""
