"""A lock for objects that are pickled and forked."""

import os
import threading
from typing import Any


class ForkSafeLock:
    """A copy, by pickle or by fork, starts out free whoever held the original."""

    def __init__(self) -> None:
        self._by_process: dict[int, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ForkSafeLock, ()

    def __enter__(self) -> None:
        self._by_process.setdefault(os.getpid(), threading.RLock()).acquire()

    def __exit__(self, *error: object) -> None:
        self._by_process[os.getpid()].release()
