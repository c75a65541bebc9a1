"""A cache that is bounded in bytes, and safe across threads and `fork`."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, NamedTuple

import cachetools

from wsearch.common.locks import ForkSafeLock

_SMALLEST_BUDGET = 64 << 20
_ENTRY_BYTES = 2000  # What a key and the Python objects around any value take, roughly

# While a value is being made: its cache, and the keys that it has taken from there so far
_making: ContextVar[tuple[LruCache, list[Hashable]]] = ContextVar("making")


class _Entry(NamedTuple):
    value: Any
    n_bytes: int
    parts: tuple[Hashable, ...]  # The keys of the values that it was made from, and of theirs


class LruCache:
    """The values used most recently. Two threads that miss at once both make the value.

    A value may be made from others in the cache. To use it is to use those too, so they are the
    last to go, and each is counted once however many values hold it.
    """

    def __init__(self, n_bytes: int = 0) -> None:
        self._entries, self._lock = _entries_within(max(n_bytes, _SMALLEST_BUDGET)), ForkSafeLock()

    def get[Value](
        self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]
    ) -> Value:
        """`size` gives the bytes that a value adds to its parts, with what it builds later."""
        with self._lock:
            if entry := self._entries.get(key):
                self._use(entry.parts)
        entry = entry or self._added(key, make, size)
        if (making := _making.get(None)) and making[0] is self:
            making[1].extend([key, *entry.parts])
        found: Value = entry.value
        return found

    def allow(self, n_bytes: int) -> None:
        """Raise the budget to this, if it is less."""
        with self._lock:
            if n_bytes > self._entries.maxsize:
                old, self._entries = self._entries, _entries_within(n_bytes)
                self._entries.update(old.popitem() for _ in range(len(old)))

    def _added[Value](
        self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]
    ) -> _Entry:
        parts: list[Hashable] = []
        outer = _making.set((self, parts))
        try:
            value = make()
        finally:
            _making.reset(outer)
        n_bytes = min(size(value) + _ENTRY_BYTES, int(self._entries.maxsize))
        with self._lock:
            self._entries[key] = entry = _Entry(value, n_bytes, tuple(parts))
            self._use(entry.parts)
        return entry

    def _use(self, keys: tuple[Hashable, ...]) -> None:
        for key in keys:
            self._entries.get(key)


def _entries_within(n_bytes: int) -> cachetools.LRUCache[Hashable, _Entry]:
    return cachetools.LRUCache(n_bytes, lambda entry: entry.n_bytes)
