"""Catching the notices that the library logs, for callers that show them some other way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)
_muted: ContextVar[str | None] = ContextVar("muted notice", default=None)


def notice_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.addFilter(_divert)
    return logger


def _divert(record: logging.LogRecord) -> bool:
    if record.msg == _muted.get():
        return False
    collected = _collected.get()
    if collected is None or record.levelno < logging.WARNING:
        return True
    collected.append(record.getMessage())
    return False


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Notices raised in this thread go into the list, and not to the log."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


@contextmanager
def muting_notice(template: str) -> Iterator[None]:
    """Notices raised in this thread from this template are dropped."""
    token = _muted.set(template)
    try:
        yield
    finally:
        _muted.reset(token)
