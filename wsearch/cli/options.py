"""The shared options, and the parsing of `name=value` arguments."""

import logging
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wsearch.common.errors import InputError
from wsearch.common.names import quoted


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
WeightTexts = Annotated[
    list[str] | None,
    Option(
        "--weights",
        "-w",
        metavar="NAME=W",
        help="A priority: name=value, a JSON dict or a JSON file.",
    ),
]
FormatChoice = Annotated[
    Format | None, Option("--format", help="By default a table at a terminal and CSV in a pipe.")
]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Seed = Annotated[int, Option(min=0, help="Seeds the random choices.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask scheduler, or on a 'local' cluster."),
]


@dataclass
class Reading:
    encoding: Annotated[str | None, Option(help="Of a file that is not UTF-8, such as cp1252.")] = (
        None
    )
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if unclear.")] = (
        None
    )
    date_format: Annotated[str | None, Option(help="Such as %d/%m/%Y, if dates are unclear.")] = (
        None
    )
    skip_rows: Annotated[int | None, Option(help="The number of lines above the header.")] = None
    no_header: Annotated[
        bool, Option("--no-header", help="The first line is a record. Columns are 0, 1 and so on.")
    ] = False
    separator: Annotated[
        str | None, Option(metavar="MARK", help="One character, tab, or space for any blanks.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]CELL", help="Read this cell as blank, in all columns or in one."),
    ] = None
    sheet: Annotated[str | None, Option(help="A sheet's name, or its number from 1.")] = None

    def arguments(self) -> Any:
        given = asdict(self)
        return given | {"header": False} if given.pop("no_header") else given


@dataclass
class Columns:
    features: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="A table's columns to compare. Default: all usable."),
    ] = None
    target: Annotated[str | None, Option(help="A table's column to predict.")] = None
    id: Annotated[str | None, Option(help="A table's column that names its rows.")] = None
    kind: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=KIND",
            help="number, date, category, log, ordinal:a,b,c, cyclic:24 or geo:lat,lon.",
        ),
    ] = None
    scale: Annotated[
        list[str] | None, Option(metavar="NAME=S", help="A tolerance in the column's own units.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return {
            "features": self.features and split_names(self.features),
            "target": self.target,
            "id": self.id,
            "kinds": parse_pairs(self.kind, "--kind"),
            "scales": parse_amounts(self.scale, "--scale"),
        }


@dataclass
class Searching:
    weights: WeightTexts = None
    where: Annotated[
        list[str] | None, Option(help="A condition, such as 'age>=40' or 'origin in JFK,LGA'.")
    ] = None
    same: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Keep rows that share the query's value here."),
    ] = None
    engine: Annotated[str, Option(help="auto, faiss, tree, scan, or the approximate ivf.")] = "auto"
    recall: Annotated[float, Option(help="The share of true neighbours that ivf must find.")] = 0.99
    threads: Annotated[int | None, Option(help="Default: all cores.")] = None
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show the engine, and why.")] = False

    def __post_init__(self) -> None:
        if self.verbose:
            logging.getLogger("wsearch").setLevel(logging.INFO)

    def arguments(self) -> dict[str, Any]:
        return {
            "weights": parse_amounts(self.weights, "--weights"),
            "where": self.where,
            "same": split_names(self.same or []),
            "engine": self.engine,
            "recall": self.recall,
            "threads": self.threads,
        }


@dataclass
class Batching:
    input: Annotated[
        str | None, Option("--input", "-i", metavar="FILE", help="A table of queries.")
    ] = None
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Write a .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .html file.",
        ),
    ] = None
    format: FormatChoice = None
    scheduler: Scheduler = None


def split_names(texts: list[str]) -> list[str]:
    import csv

    return [name.strip() for row in csv.reader(texts) for name in row if name.strip()]


def parse_pairs(texts: list[str] | None, what: str) -> dict[str, Any]:
    """Each text is `name=value`, a JSON dict, or the path of a JSON file."""
    pairs: dict[str, Any] = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        is_inline = text.lstrip().startswith("{")
        if (
            is_inline
            or (not equals and text.endswith(".json"))
            or (text.endswith(".json") and Path(text).is_file())
        ):
            found = _json_dict(text, what, is_inline=is_inline)
        elif equals and name.strip():
            found = {name.strip(): value}
        else:
            raise InputError(
                f"Cannot read {quoted(text)} in {what}. Write name=value, with no spaces around =."
            )
        if what == "the query" and (twice := pairs.keys() & found.keys()):
            raise InputError(f"The query gives {quoted(twice.pop())} twice.")
        pairs |= found
    return pairs


def parse_amounts(texts: list[str] | None, what: str) -> dict[str, Any] | None:
    """As `parse_pairs`, for numbers: so `a=3,b=2` is two pairs, and `a=0,5` is a half."""
    pieces = []
    for text in texts or []:
        is_several = "{" not in text and all("=" in part for part in text.split(","))
        pieces += text.split(",") if is_several else [text]
    return {
        name: _with_decimal_point(value) for name, value in parse_pairs(pieces, what).items()
    } or None


def _with_decimal_point(value: Any) -> Any:
    whole, comma, fraction = value.partition(",") if isinstance(value, str) else ("", "", "")
    could_be_thousands = len(fraction) == 3 and whole != "0"
    return (
        f"{whole}.{fraction}" if comma and fraction.isdigit() and not could_be_thousands else value
    )


def _json_dict(text: str, what: str, *, is_inline: bool) -> dict[str, Any]:
    from wsearch.table.readers.json_text import parse_json

    try:
        content = text if is_inline else Path(text).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {text} for {what}: {error.strerror}.") from None
    found = parse_json(content, f"{quoted(text)} in {what}")
    if not isinstance(found, dict):
        raise InputError(f'{quoted(text)} in {what} must hold a dict like {{"height": 3}}.')
    return found
