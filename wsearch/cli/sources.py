"""Open what INDEX names: a saved index or a table file, here or on a cluster."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import wsearch
from wsearch.cli.stderr import say
from wsearch.common.errors import InputError, require_extra
from wsearch.common.keywords import flags_of, keywords_of
from wsearch.schema.options import Roles, for_one_query
from wsearch.storage import manifest
from wsearch.table.options import reading_in
lazy from wsearch.distributed.cluster import connect
lazy from wsearch.storage.folder import Folder
lazy from wsearch.table.readers.parquet import is_parquet


def is_table(source: str) -> bool:
    path = Path(source).expanduser()
    if not path.is_dir():
        return source == "-" or path.exists()
    if (path / manifest.NAME).exists():
        return False
    return is_parquet(path)


def _needs_one_reader(source: str | Path) -> bool:
    return is_table(str(source)) and not is_parquet(Path(source).expanduser())


@contextmanager
def cluster(scheduler: str | None, source: str | Path) -> Iterator[Any]:
    """A Dask client, or None if no scheduler is named or a local one could only do harm."""
    if scheduler == "local" and _needs_one_reader(source):
        say(f"No cluster is started: only one process can read {source}, and it uses all cores.")
        scheduler = None
    if scheduler is None:
        yield None
        return
    require_extra("dask", "distributed")
    with connect(scheduler) as client:
        yield client


@contextmanager
def opened(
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


def open_source(
    source: str,
    roles: Roles,
    options: Mapping[str, Any],
    *,
    client: Any = None,
    asked: Mapping[str, Any] | None = None,
) -> Any:
    """`asked` is the only query that the index will get, if there is just one."""
    library = wsearch.distributed if client else wsearch
    on_cluster = {"client": client} if client else {}
    if is_table(source):
        roles = for_one_query(roles, asked or {}, options.get("weights") or {})
        return library.build(source, **roles, **reading_in(options), **on_cluster)
    for name in roles:
        flag = flags_of(name, keywords_of(Roles)[name])[0]
        raise InputError(f"{flag} applies to a table file. An index keeps what it was built with.")
    return library.load(source, **on_cluster) if client else _load(source)


def _load(source: str) -> Any:
    """As `wsearch.load`, but another thread reads the files while this one imports pandas."""
    folder = Folder(source)
    with ThreadPoolExecutor(1) as pool:
        fetching = pool.submit(folder.fetch)
        from wsearch.index.index import Index
        from wsearch.rows.building import loaded_rows

    return Index(*loaded_rows(folder, fetching.result()))


def check_not_an_input(output: Path | None, *inputs: str | Path | None) -> None:
    for each in filter(None, inputs):
        if output and Path(each).expanduser().resolve() in (
            output.resolve(),
            *output.resolve().parents,
        ):
            raise InputError(
                f"Writing {output} would change {each}, which is being read. Choose another name."
            )
