"""The commands that work on a whole table."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
