"""The commands that work on a whole table."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wsearch.cli.options import Format, FormatChoice, IndexOrTable, Output
from wsearch.cli.sources import check_not_an_input, open_source
from wsearch.cli.stderr import progress_bar, say
from wsearch.common.errors import require_extra
from wsearch.common.notices import muting_notice
from wsearch.jobs.options import DuplicateOptions, JobOptions, MatchOptions, OutlierOptions
from wsearch.schema.options import Roles
lazy from wsearch.cli import stdout, terminal
lazy from wsearch.schema.summary import FEATURES_NOTICE
lazy from wsearch.table.write import in_parts

_ROWS_SHOWN = 20


def match(
    source: IndexOrTable,
    *,
    cases: Annotated[
        list[str],
        Option(metavar="CONDITION", help="Picks the cases. The other rows are controls."),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the matched rows to this file.")
    ] = None,
    pairs: Annotated[Path | None, Option(help="Write the pairs of ids to this file.")] = None,
    plot: Annotated[
        Path | None, Option(help="Draw the balance to a .png, .svg or .pdf file.")
    ] = None,
    format: FormatChoice = None,
    options: MatchOptions,
    roles: Roles,
) -> None:
    """Pair cases with similar controls, and show the balance.

    \b
    wsearch match study.csv --cases treat=1 --effect re78 --plot balance.png
    wsearch match study.csv --cases treat=1 -k 2 --same race --within age=2 -o matched.csv
    """
    if plot:
        require_extra("plot", "matplotlib")
    for path in (output, pairs, plot):
        check_not_an_input(path, source)
    with muting_notice(FEATURES_NOTICE):  # The summary lists those that are really compared.
        index = open_source(source, roles, options)
    with progress_bar("Matching") as update:
        matched = index.match(cases, progress=update, **options)
    for sentence in matched.summary:
        say(sentence)
    stdout.emit([matched.balance.reset_index()], format, show=_balance_table)
    if output:
        stdout.emit([matched.records], None, output)
    if pairs:
        stdout.emit([matched.pairs], None, pairs)
    if plot:
        matched.plot(plot)
    if written := [str(path) for path in (output, pairs, plot) if path]:
        say(f"Wrote {', '.join(written)}.")


def _balance_table(balance: Any) -> str:
    figures = {
        name: column.map(f"{{:>z{len(name)}.3f}}".format, na_action="ignore")
        for name, column in balance.select_dtypes("number").items()
    }
    return terminal.plain(balance.assign(**figures))


def fill(
    source: IndexOrTable,
    *,
    input: Annotated[
        str | None,
        Option("--input", "-i", metavar="FILE", help="Fill these rows, from the stored ones."),
    ] = None,
    output: Output = None,
    format: FormatChoice = None,
    options: JobOptions,
    roles: Roles,
) -> None:
    """Fill each blank from the most similar rows.

    \b
    wsearch fill people.csv --output filled.csv
    wsearch fill indexes/people --input new.csv --output filled.csv
    """
    check_not_an_input(output, source, input)
    index = open_source(source, roles, options)
    with progress_bar("Filling") as update:
        filled = index.fill(input, progress=update, **options)
    _emit(filled, format, output)


def duplicates(
    source: IndexOrTable,
    *,
    output: Output = None,
    format: FormatChoice = None,
    options: DuplicateOptions,
    roles: Roles,
) -> None:
    """Group the rows that are nearly the same. With no radius, list the closest pairs.

    \b
    wsearch duplicates people.csv
    wsearch duplicates people.csv --radius 0.05 --output duplicates.csv
    """
    check_not_an_input(output, source)
    index = open_source(source, roles, options)
    with progress_bar("Searching") as update:
        found = index.duplicates(progress=update, **options)
    _emit(found, format, output, n_shown=len(found) if "radius" not in options else _ROWS_SHOWN)


def outliers(
    source: IndexOrTable,
    *,
    top: Annotated[int | None, Option(min=1, help="Give only this many rows.")] = None,
    output: Output = None,
    format: FormatChoice = None,
    options: OutlierOptions,
    roles: Roles,
) -> None:
    """Rank the rows by how unlike their neighbours they are.

    \b
    wsearch outliers people.csv --top 10
    """
    check_not_an_input(output, source)
    index = open_source(source, roles, options)
    with progress_bar("Searching") as update:
        ranked = index.outliers(progress=update, **options)
    _emit(ranked.iloc[:top], format, output, n_shown=top or _ROWS_SHOWN)


def _emit(
    frame: Any, format: Format | None, output: Path | None, n_shown: int = _ROWS_SHOWN
) -> None:
    """A table for people stops after `n_shown` rows."""
    is_cut = not output and stdout.chosen(format) is Format.table and len(frame) > n_shown
    parts = [frame.head(n_shown)] if is_cut or frame.empty else in_parts(frame)
    stdout.emit(parts, format, output, lambda part: terminal.plain(part.round({"_score": 2})))
    if is_cut:
        say(f"The first {n_shown} of {len(frame):,} rows. --output or --format csv gives all.")


COMMANDS = (match, fill, duplicates, outliers)
