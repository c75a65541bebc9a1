"""The `serve` command."""

from typing import Annotated

from typer import Option

from wsearch.cli.notices import inert
from wsearch.cli.options import Columns, IndexOrTable, Reading
from wsearch.cli.sources import is_table, open_source
from wsearch.errors import require_extra


def serve(
    source: IndexOrTable,
    *,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, Option(help="Any address but 127.0.0.1 needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="WSEARCH_TOKEN", help="A secret that every request must carry.")
    ] = None,
    columns: Columns,
    reading: Reading,
) -> None:
    """Open a local page where priorities are sliders.

    \b
    wsearch serve indexes/people
    """
    require_extra("web", "fastapi", "uvicorn")
    from wsearch.web.origin import Origin
    from wsearch.web.server import listen, run

    with listen(host, port, token) as listener:
        index = open_source(source, columns, reading)
        built_with = columns.arguments() | reading.arguments() if is_table(source) else None
        origin = Origin(
            source, built_with and {name: value for name, value in built_with.items() if value}
        )
        run(
            index,
            origin,
            listener,
            host,
            token,
            lambda address: print(f"Serving {inert(source)} at {address}", flush=True),
        )
