"""The `predict` command."""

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
from wsearch.cli.sources import check_not_an_input, opened
from wsearch.cli.stderr import batch_progress
from wsearch.common.errors import InputError
from wsearch.query.predict_options import PredictOptions
from wsearch.schema.options import Roles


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
    from wsearch.cli import prediction_table, stdout

    asked = parse_pairs(values, "the query")
    if bool(asked) == bool(input):
        raise InputError("Give one query: values like age=35, or --input FILE.")
    check_not_an_input(output, source, input)
    with (
        opened(source, roles, options, asked, scheduler, verbose) as index,
        batch_progress(input, output) as progress,
    ):
        if asked:
            parts = [index.predict(asked, **options)]
        else:
            parts = index.predict_in_parts(input, progress=progress, **options)
        stdout.emit(
            parts, format, output, lambda part: prediction_table.prediction(part, index, asked)
        )
