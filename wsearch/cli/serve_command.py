"""The `serve` command."""

import secrets
from pathlib import Path
from typing import Annotated

from typer import Option

from wsearch.cli.options import IndexOrTable
from wsearch.cli.sources import is_table, open_source
from wsearch.cli.stderr import inert
from wsearch.common.errors import InputError, require_extra
from wsearch.schema.options import Roles
from wsearch.table.options import Reading
lazy from wsearch.cli.stdout import show_text
lazy from wsearch.web.origin import Origin
lazy from wsearch.web.server import listen, run


def serve(
    source: IndexOrTable,
    *,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="WSEARCH_TOKEN",
            help="The secret that requests must carry. Default: a random one.",
        ),
    ] = None,
    no_token: Annotated[
        bool, Option("--no-token", help="Let any user of this machine read the table.")
    ] = False,
    roles: Roles,
    reading: Reading,
) -> None:
    """Open a local page where priorities are sliders.

    \b
    wsearch serve indexes/people
    """
    require_extra("web", "fastapi", "uvicorn")
    if token and no_token:
        raise InputError("--no-token contradicts --token or WSEARCH_TOKEN. Give one of them.")
    token = None if no_token else token or secrets.token_urlsafe(24)
    with listen(host, port, token) as listener:
        index = open_source(source, roles, reading)
        path = source if source == "-" else str(Path(source).expanduser().absolute())
        origin = Origin(path, {**roles, **reading} if is_table(source) else None)
        run(
            index,
            origin,
            listener,
            host,
            token,
            lambda address: show_text(f"Serving {inert(source)} at {address}"),
        )
