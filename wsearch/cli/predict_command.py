"""The `predict` command."""

from typing import Annotated, Any, cast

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
from wsearch.cli.parsing import parse_pairs
from wsearch.cli.sources import check_not_an_input, is_table, opened
from wsearch.cli.stderr import batch_progress
from wsearch.common.errors import InputError
from wsearch.query.predict_options import PredictOptions
from wsearch.schema.options import Comparing, Roles
lazy from wsearch.cli import prediction_table, stdout


def predict(
    source: IndexOrTable,
    values: Values = None,
    *,
    like: Annotated[
        list[str] | None,
        Option(metavar="ID|NAME=VALUE", help="Predict this stored row from the others."),
    ] = None,
    input: Input = None,
    output: Output = None,
    format: FormatChoice = None,
    options: PredictOptions,
    comparing: Comparing,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Predict the target from the most similar records.

    \b
    wsearch predict indexes/people age=35 height=172 weight=68 --interval 0.9
    wsearch predict indexes/people --like 1042 --explain
    wsearch predict indexes/people --input new.csv --output scored.csv
    """
    asked = parse_pairs(values, "the query")
    if sum(map(bool, (asked, like, input))) != 1:
        raise InputError("Give one query: values like age=35, or --like ID, or --input FILE.")
    roles = cast(Roles, comparing)
    if (target := options.get("target")) is not None and is_table(source):
        roles["target"] = target
    check_not_an_input(output, source, input)
    with (
        opened(source, roles, options, asked, scheduler, verbose) as index,
        batch_progress(input, output) as progress,
    ):

        def show(part: Any) -> str:
            return prediction_table.prediction(part, index, asked, target)

        if like:
            parts = [index.predict(like=parse_likes(like, index), **options)]
        elif asked:
            parts = [index.predict(asked, **options)]
        else:
            typed = output.suffix.lower() not in (".csv", ".tsv") if output else format == "json"
            parts = index.predict_in_parts(input, progress=progress, typed=typed, **options)
        stdout.emit(parts, format, output, show)
