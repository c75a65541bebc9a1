"""The errors that wsearch raises. Each message says what was wrong and how to put it right."""

import importlib.util


class WsearchError(Exception):
    """The base of every error that wsearch raises on purpose."""


class InputError(WsearchError, ValueError):
    """A table, query, weight or option that cannot be used as given."""


class KeywordError(InputError, TypeError):
    """A keyword argument that the call does not have."""


class StorageError(WsearchError):
    """A file or index that cannot be read or written."""


class CompileError(WsearchError):
    """The search loops cannot be compiled here."""


class MissingExtraError(WsearchError, ImportError):
    """A feature whose optional dependencies are not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Say which extra to install if one of its modules is absent."""
    if not all(importlib.util.find_spec(module) for module in modules):
        raise MissingExtraError(
            f"This needs the '{extra}' extra. In the wsearch checkout: pip install '.[{extra}]'"
        )
