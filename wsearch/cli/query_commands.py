"""The commands that ask questions: `query` and `predict`."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wsearch.cli.options import (
    FormatChoice,
    IndexOrTable,
    Input,
    Output,
    Scheduler,
    Values,
    Verbose,
)
from wsearch.cli.parsing import parse_pairs
from wsearch.cli.sources import check_not_an_input, cluster, open_source
from wsearch.cli.stderr import progress_bar
from wsearch.common.errors import InputError
from wsearch.query.options import PredictOptions, QueryOptions
from wsearch.schema.options import Roles


def query(
    source: IndexOrTable,
    values: Values = None,
    *,
    k: Annotated[int, Option("-k", "--k", help="How many neighbours.")] = 5,
    like: Annotated[
        list[str] | None, Option(metavar="ID", help="Use this stored row as the query.")
    ] = None,
    input: Input = None,
    output: Output = None,
    format: FormatChoice = None,
    options: QueryOptions,
    roles: Roles,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Find the most similar records.

    \b
    wsearch query indexes/people age=35 height=172 weight=68 -w height=3
    wsearch query indexes/people --like 1042 --where 'age>=40' --explain
    wsearch query indexes/people --input new.csv --output similar.csv
    """
    from wsearch.cli import stdout, terminal
    from wsearch.table.write import to_records

    asked = parse_pairs(values, "the query")
    if sum(map(bool, (asked, like, input))) != 1:
        raise InputError("Give one query: values like age=35, or --like ID, or --input FILE.")
    if like and scheduler:
        raise InputError("--like does not run on a cluster. Give the row's values instead.")
    check_not_an_input(output, source, input)
    with (
        _opened(source, roles, options, asked, scheduler, verbose) as index,
        _progress(input, output) as progress,
    ):
        if like:
            parts = [index.like(like, k, **options)]
            asked = to_records(index.get(like))[0] if len(like) == 1 else {}
        elif asked:
            parts = [index.query(asked, k, **options)]
        else:
            parts = index.query_in_parts(input, k, progress=progress, **options)
        stdout.emit(parts, format, output, lambda part: terminal.neighbours(part, index, asked))


def predict(
    source: IndexOrTable,
    values: Values = None,
    *,
    input: Input = None,
    output: Output = None,
    format: FormatChoice = None,
    options: PredictOptions,
    roles: Roles,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Predict the target from the most similar records.

    \b
    wsearch predict indexes/people age=35 height=172 weight=68 --interval 0.9
    wsearch predict indexes/people --input new.csv --output scored.csv
    """
    from wsearch.cli import stdout, terminal

    asked = parse_pairs(values, "the query")
    if bool(asked) == bool(input):
        raise InputError("Give one query: values like age=35, or --input FILE.")
    check_not_an_input(output, source, input)
    with (
        _opened(source, roles, options, asked, scheduler, verbose) as index,
        _progress(input, output) as progress,
    ):
        if asked:
            parts = [index.predict(asked, **options)]
        else:
            parts = index.predict_in_parts(input, progress=progress, **options)
        stdout.emit(parts, format, output, lambda part: terminal.prediction(part, index, asked))


@contextmanager
def _opened(
    source: str,
    roles: Roles,
    options: Mapping[str, Any],
    asked: Mapping[str, Any],
    scheduler: str | None,
    verbose: bool,
) -> Iterator[Any]:
    if verbose:
        logging.getLogger("wsearch").setLevel(logging.INFO)
    with cluster(scheduler, source) as client:
        yield open_source(source, roles, options, client=client, asked=asked)


def _progress(input: str | None, output: Path | None) -> Any:
    """No bar is drawn among the results, or for a single query."""
    return progress_bar("Queries", shown=bool(input and (output or not sys.stdout.isatty())))
