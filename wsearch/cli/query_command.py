"""The `query` command."""

from typing import Annotated

from typer import Option

from wsearch.cli.likes import parse_likes
from wsearch.cli.options import (
    FormatChoice,
    IndexOrTable,
    Input,
    Output,
    Scheduler,
    Values,
    Verbose,
)
from wsearch.cli.parsing import parse_k, parse_pairs
from wsearch.cli.sources import check_not_an_input, opened
from wsearch.cli.stderr import batch_progress
from wsearch.common.errors import InputError
from wsearch.query.options import LikeOptions
from wsearch.schema.options import Roles
lazy from wsearch.cli import stdout, terminal
lazy from wsearch.table.write import to_records


def query(
    source: IndexOrTable,
    values: Values = None,
    *,
    count: Annotated[str, Option("-k", "--k", metavar="N|all", help="How many neighbours.")] = "5",
    like: Annotated[
        list[str] | None, Option(metavar="ID|NAME=VALUE", help="Use this stored row as the query.")
    ] = None,
    input: Input = None,
    output: Output = None,
    format: FormatChoice = None,
    options: LikeOptions,
    roles: Roles,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Find the most similar records.

    \b
    wsearch query indexes/people age=35 height=172 weight=68 -w height=3
    wsearch query indexes/people --like 1042 --where 'age>=40' --explain
    wsearch query indexes/people --like 1042 --within age=2 --within weight=10%
    wsearch query indexes/people --input new.csv --output similar.csv
    """
    asked = parse_pairs(values, "the query")
    if sum(map(bool, (asked, like, input))) != 1:
        raise InputError("Give one query: values like age=35, or --like ID, or --input FILE.")
    if like and scheduler:
        raise InputError("--like does not run on a cluster. Give the row's values instead.")
    if options.get("blend") and not like:
        raise InputError("--blend joins several --like rows. Give some.")
    k = parse_k(count)
    check_not_an_input(output, source, input)
    with (
        opened(source, roles, options, asked, scheduler, verbose) as index,
        batch_progress(input, output) as progress,
    ):
        if like:
            rows = parse_likes(like, index)
            parts = [index.like(rows, k, **options)]
            if len(rows) == 1:
                own = to_records(index.get(rows))[0]
                asked = {name: _without_point_zero(value) for name, value in own.items()}
        elif asked:
            parts = [index.query(asked, k, **options)]
        else:
            parts = index.query_in_parts(input, k, progress=progress, **options)
        stdout.emit(parts, format, output, lambda part: terminal.neighbours(part, index, asked))


def _without_point_zero(value: object) -> object:
    """7.0 as 7, which is how a column of whole numbers is shown."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value
