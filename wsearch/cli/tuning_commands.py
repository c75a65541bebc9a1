"""The commands that learn and judge predictions: `tune` and `evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wsearch
from wsearch.cli.options import FormatChoice, IndexFolder, IndexOrTable, Seed
from wsearch.cli.parsing import split_names
from wsearch.cli.sources import open_source
from wsearch.cli.stderr import inert, progress_bar, say
from wsearch.common.errors import require_extra
from wsearch.query.predict_options import EvaluateOptions
from wsearch.schema.options import Roles, Validating
lazy from wsearch.cli.stdout import emit, show_text, writes_unicode
lazy from wsearch.cli.terminal import plain, rounded
lazy from wsearch.plot import plot_evaluation
lazy from wsearch.schema.definition import Validation


def tune(
    folder: IndexFolder,
    *,
    keep: Annotated[
        list[str] | None, Option(metavar="FEATURE", help="Leave this weight as it is.")
    ] = None,
    seed: Seed = 0,
    options: Validating,
) -> None:
    """Learn and store the weights and adjustments that predict best.

    \b
    wsearch tune indexes/people --keep height > weights.json
    """
    with wsearch.edit(folder) as index:
        tune_and_report(index, split_names(keep or []), seed, options)
    show_text(inert(json.dumps(index.weights, ensure_ascii=not writes_unicode())))


def tune_and_report(index: Any, keep: list[str], seed: int, options: Validating) -> None:
    with progress_bar("Tuning") as update:
        result = index.tune(keep=keep, seed=seed, progress=update, **options)
    kind = "" if result.tested_on == Validation().tested_on else f" ({result.tested_on})"
    say(
        f"{result.metric} on {result.n_held_out:,} rows that tuning never saw{kind}: "
        f"{rounded(result.before)} before, {rounded(result.after)} after."
    )
    say(
        f"Now: {result.settings}."
        if result.improved
        else "That is no clear gain, so the old settings stay."
    )


def evaluate(
    source: IndexOrTable,
    *,
    input: Annotated[
        str | None,
        Option("--input", "-i", metavar="FILE", help="Test rows. Default: hold out a fifth."),
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw the results to a .png, .svg or .pdf file.")
    ] = None,
    seed: Seed = 0,
    format: FormatChoice = None,
    options: EvaluateOptions,
    roles: Roles,
) -> None:
    """Score the predictions, beside plain k-NN and a constant.

    \b
    wsearch evaluate indexes/people --plot people.png
    """
    if plot:
        require_extra("plot", "matplotlib")
    index = open_source(source, roles, options)
    with progress_bar("Evaluating") as update:
        result = index.evaluate(input, seed=seed, progress=update, **options)
        scores = result.scores
    if input:
        say(f"On {len(result.test):,} rows of {result.tested_on}:")
    else:
        say(f"On {len(result.test):,} rows held out from search and tuning ({result.tested_on}):")
    emit([scores.reset_index()], format, show=lambda _: _blocks(result))
    if plot:
        plot_evaluation(result, plot)
        say(f"Wrote {plot}.")


def _blocks(result: Any) -> str:
    """A table of scores for each kind of test rows."""

    def table(scores: Any) -> str:
        own = scores[scores["tested_on"] == scores["tested_on"].iloc[0]].drop(columns="tested_on")
        return plain(own.map(lambda score: float(rounded(score))).reset_index())

    others = (
        f"On {len(each.test):,} rows of {inert(each.tested_on)}:\n{table(each.scores)}"
        for each in result.others
    )
    return "\n\n".join([table(result.scores), *others])
