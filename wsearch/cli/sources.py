"""Open what INDEX names: a saved index or a table file, here or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wsearch
from wsearch.cli.options import Columns, Reading
from wsearch.cli.stderr import say
from wsearch.common.errors import InputError, require_extra


def is_table(source: str) -> bool:
    from wsearch.table.readers.parquet import is_parquet

    path = Path(source).expanduser()
    if path.is_dir():
        return is_parquet(path)
    return source == "-" or path.exists()


@contextmanager
def cluster(scheduler: str | None, source: str | Path) -> Iterator[Any]:
    """A Dask client, or None if no scheduler is named or a local one could only do harm."""
    from wsearch.table.readers.parquet import is_parquet

    if scheduler == "local" and is_table(str(source)) and not is_parquet(Path(source).expanduser()):
        say(f"No cluster is started: only one process can read {source}, and it uses all cores.")
        scheduler = None
    if scheduler is None:
        yield None
        return
    require_extra("dask", "distributed")
    from wsearch.distributed.cluster import connect

    with connect(scheduler) as client:
        yield client


def open_source(
    source: str,
    columns: Columns,
    reading: Reading,
    *,
    client: Any = None,
    used: list[str] | None = None,
) -> Any:
    """`used` names the only columns that a query compares. A table is spared reading the rest."""
    arguments = columns.arguments()
    library = wsearch.distributed if client else wsearch
    on_cluster = {"client": client} if client else {}
    if not is_table(source):
        if given := [name for name, value in vars(columns).items() if value]:
            raise InputError(
                f"--{given[0]} applies to a table file. An index keeps what it was built with."
            )
        return library.load(source, **on_cluster)
    if used and not (
        arguments["features"] or any("geo" in str(k) for k in arguments["kinds"].values())
    ):
        arguments["features"] = used
    return library.build(source, **arguments, **reading.arguments(), **on_cluster)


def check_not_an_input(output: Path | None, *inputs: str | Path | None) -> None:
    for each in filter(None, inputs):
        if output and Path(each).expanduser().resolve() in (
            output.resolve(),
            *output.resolve().parents,
        ):
            raise InputError(
                f"Writing {output} would change {each}, which is being read. Choose another name."
            )
