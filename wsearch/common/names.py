"""Matching what users type against column names and category levels."""

import itertools
import unicodedata
from collections.abc import Container, Iterable
from typing import Any
lazy import difflib

from wsearch.common.errors import InputError

_MOST_LISTED = 12
_MOST_COMPARED = 20_000


def fold(text: str) -> str:
    """The form in which letter case, outer spaces and Unicode form make no difference."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def closest(text: str, choices: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    by_fold = {
        fold(choice): choice for choice, _ in zip(choices, range(_MOST_COMPARED), strict=False)
    }
    matches = difflib.get_close_matches(fold(text)[:200], by_fold, n=1, cutoff=cutoff)
    return by_fold[matches[0]] if matches else None


def quoted(value: object) -> str:
    """A value as a message shows it: short, and with control codes spelled out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[object]) -> str:
    shown = [quoted(name) for name in names]
    more = f" and {len(shown) - _MOST_LISTED:,} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more


def option(name: str, value: object = ...) -> str:
    """An option as a message names it, in Python's words. The command line rewrites it."""
    return f"`{name}={'' if value is ... else repr(value)}`"


def as_list(given: Any) -> list[Any]:
    """One name or id, several, or None, as a list."""
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        return [] if given is None else [given]
    return list(given)


def distinct_name(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name.1`, `name.2` and so on that is free."""
    candidates = (f"{name}.{number}" if number else name for number in itertools.count())
    return next(candidate for candidate in candidates if candidate not in taken)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Names:
    """A set of names, found by their exact spelling or else by their folded one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)
        self._folded: dict[str, str | None] = {}
        for name in self._exact:
            self._folded[fold(name)] = None if fold(name) in self._folded else name

    def get(self, name: object) -> str | None:
        text = str(name)
        return text if text in self._exact else self._folded.get(fold(text))

    def find(self, name: object, where: str, *, noun: str = "column") -> str:
        if (found := self.get(name)) is not None:
            return found
        guess = closest(str(name), self._exact)
        hint = f"Did you mean {quoted(guess)}?" if guess else f"Choose from {listing(self._exact)}."
        raise InputError(f"Unknown {noun} {quoted(name)} in {where}. {hint}")
