"""A cache that is bounded in bytes, and safe across threads and `fork`."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import cachetools

from wsearch.common.locks import ForkSafeLock

Value = TypeVar("Value")

_SMALLEST_BUDGET = 64 << 20
_ENTRY_BYTES = 2000  # What a key and the Python objects around any value take, roughly


class LruCache:
    """The values used most recently. Two threads that miss at once both make the value."""

    def __init__(self, n_bytes: int = 0) -> None:
        budget = max(n_bytes, _SMALLEST_BUDGET)
        self._entries = cachetools.LRUCache[Hashable, tuple[Any, int]](budget, lambda e: e[1])
        self._lock = ForkSafeLock()

    def get(self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]) -> Value:
        """`size` gives the bytes that a value may come to hold, with what it builds later."""
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            value = make()
            entry = value, min(size(value) + _ENTRY_BYTES, int(self._entries.maxsize))
            with self._lock:
                self._entries[key] = entry
        found: Value = entry[0]
        return found
