"""The options that only the command line has. The rest come from the library: see `keywords`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


IndexFolder = Annotated[Path, Argument(metavar="INDEX", help="An index's folder.")]
IndexOrTable = Annotated[str, Argument(metavar="INDEX", help="An index's folder, or a table file.")]
TableFile = Annotated[
    str,
    Argument(metavar="TABLE", help="CSV (also .gz, or - for stdin), Parquet, Arrow, xlsx or JSON."),
]
Values = Annotated[
    list[str] | None, Argument(metavar="[NAME=VALUE]...", help="The query.", show_default=False)
]
FormatChoice = Annotated[
    Format | None, Option("--format", help="By default a table at a terminal and CSV in a pipe.")
]
Input = Annotated[str | None, Option("--input", "-i", metavar="FILE", help="A table of queries.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .html file."),
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show the engine, and why.")]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Seed = Annotated[int, Option(min=0, help="Seeds the random choices.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask scheduler, or on a 'local' cluster."),
]
