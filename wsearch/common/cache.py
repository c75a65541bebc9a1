"""A small cache that takes no lock, so that a fork can never inherit one that is held."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class LruCache(Generic[Key, Value]):
    """The values used most recently. Two threads that miss at once both make the value."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Key, Value] = {}

    def get(self, key: Key, make: Callable[[], Value]) -> Value:
        values = self._values.copy()
        value = values.pop(key) if key in values else make()
        values[key] = value
        if len(values) > self._capacity:
            del values[next(iter(values))]
        self._values = values
        return value
