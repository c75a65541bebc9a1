"""The commands that ask questions: `query` and `predict`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Option

from wsearch.cli.options import (
    Batching,
    Columns,
    IndexOrTable,
    Reading,
    Searching,
    Values,
    parse_pairs,
    split_names,
)
from wsearch.cli.sources import check_not_an_input, cluster, open_source
from wsearch.cli.stderr import say
from wsearch.common.errors import InputError

_EVIDENCE_SHOWN = 10
_USUAL_VOTERS = 128


def query(
    source: IndexOrTable,
    values: Values = None,
    *,
    k: Annotated[int, Option("-k", "--k", help="How many neighbours.")] = 5,
    like: Annotated[
        list[str] | None, Option(metavar="ID", help="Use this stored row as the query.")
    ] = None,
    radius: Annotated[float | None, Option(help="The largest distance to return.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="Show each feature's share of the distance.")
    ] = False,
    shown: Annotated[
        list[str] | None, Option("--columns", metavar="A,B", help="The stored columns to return.")
    ] = None,
    searching: Searching,
    batching: Batching,
    columns: Columns,
    reading: Reading,
) -> None:
    """Find the most similar records.

    \b
    wsearch query indexes/people age=35 height=172 weight=68 -w height=3
    wsearch query indexes/people --like 1042 --where 'age>=40' --explain
    wsearch query indexes/people --input new.csv --output similar.csv
    """
    from wsearch.cli import batches, terminal
    from wsearch.cli import stdout as output
    from wsearch.table.write import to_records

    asked = parse_pairs(values, "the query")
    if sum(map(bool, (asked, like is not None, batching.input))) != 1:
        raise InputError("Give one query: values like age=35, or --like ID, or --input FILE.")
    if like is not None and batching.scheduler:
        raise InputError("--like does not run on a cluster. Give the row's values instead.")
    arguments: dict[str, Any] = (
        searching.arguments() | reading.arguments() | {"k": k, "radius": radius, "explain": explain}
    )
    arguments["columns"] = shown and split_names(shown)
    with _opened(source, asked, arguments["weights"], batching, columns, reading) as (
        index,
        client,
    ):
        if like is not None:
            parts: Any = [index.like(like, **arguments)]
            asked = to_records(index.get(like))[0] if len(like) == 1 else {}
        elif asked:
            parts = [index.query(asked, **arguments)]
        else:
            parts = batches.answers(
                index,
                lambda index, part: index.query(part, **arguments),
                batching,
                reading,
                rows_each=k,
                client=client,
            )
        output.emit(
            parts,
            batching.format,
            batching.output,
            lambda part: terminal.neighbours(part, index, asked or None),
        )


def predict(
    source: IndexOrTable,
    values: Values = None,
    *,
    interval: Annotated[
        float | None, Option(help="Add an interval at this level, such as 0.9.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="List the neighbours with their influence.")
    ] = False,
    k: Annotated[int | None, Option("-k", "--k", help="How many neighbours vote.")] = None,
    bandwidth: Annotated[
        float | None, Option(help="In units of distance. With no -k, all rows vote.")
    ] = None,
    kernel: Annotated[
        str | None, Option(help="gaussian, epanechnikov, tricube or uniform.")
    ] = None,
    degree: Annotated[
        int | None, Option(help="0 for a weighted mean, 1 for a local linear fit.")
    ] = None,
    searching: Searching,
    batching: Batching,
    columns: Columns,
    reading: Reading,
) -> None:
    """Predict the target from the most similar records.

    \b
    wsearch predict indexes/people age=35 height=172 weight=68 --interval 0.9
    wsearch predict indexes/people --input new.csv --output scored.csv
    """
    from wsearch.cli import batches
    from wsearch.cli import stdout as output

    asked = parse_pairs(values, "the query")
    if bool(asked) == bool(batching.input):
        raise InputError("Give one query: values like age=35, or --input FILE.")
    arguments = searching.arguments() | reading.arguments()
    arguments |= {
        "interval": interval,
        "explain": explain,
        "k": k,
        "bandwidth": bandwidth,
        "kernel": kernel,
        "degree": degree,
    }
    with _opened(source, asked, arguments["weights"], batching, columns, reading) as (
        index,
        client,
    ):
        if asked:
            parts: Any = [index.predict(asked, **arguments)]
        else:
            n_voters = k or (len(index) if bandwidth else _USUAL_VOTERS)
            parts = batches.answers(
                index,
                lambda index, part: index.predict(part, **arguments),
                batching,
                reading,
                rows_each=n_voters if explain else 1,
                client=client,
            )
        output.emit(
            parts,
            batching.format,
            batching.output,
            lambda part: _show_prediction(part, index, asked),
        )


@contextmanager
def _opened(
    source: str,
    asked: dict[str, Any],
    weights: dict[str, Any] | None,
    batching: Batching,
    columns: Columns,
    reading: Reading,
) -> Iterator[tuple[Any, Any]]:
    """The index, and the Dask client if batches are to be spread over a cluster."""
    check_not_an_input(batching.output, source, batching.input)
    by_position = any(name.isdecimal() for name in weights or ())
    used = [*asked, *(weights or ())] if asked and not by_position else None
    with cluster(batching.scheduler, source) as client:
        index = open_source(source, columns, reading, client=client, used=used)
        yield index, client


def _show_prediction(frame: Any, index: Any, asked: dict[str, Any]) -> str:
    from wsearch.cli import terminal

    if not asked or "_influence" not in frame:
        return terminal.plain(frame)
    answer = frame.loc[:, "_prediction":]
    heard = frame.drop(columns=answer.columns)
    if len(heard) > _EVIDENCE_SHOWN:
        say(f"The {_EVIDENCE_SHOWN} most influential of {len(heard):,}. --format csv lists all.")
        heard = heard.loc[heard["_influence"].abs().nlargest(_EVIDENCE_SHOWN).index.sort_values()]
    return f"{terminal.plain(answer.head(1))}\n\n{terminal.neighbours(heard, index, asked)}"
