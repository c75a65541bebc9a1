"""The `compile` command."""

import wsearch
from wsearch.cli.stderr import say


def compile() -> None:
    """Compile the search loops now, so that no later job waits for that.

    \b
    wsearch compile
    NUMBA_CACHE_DIR=/opt/cache wsearch compile
    """
    say(f"The loops are compiled, in {wsearch.compile()}.")
