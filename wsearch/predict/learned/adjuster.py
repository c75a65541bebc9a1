"""All that `tune` learns beyond the weights. It names no stored row, so rows may come and go."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.predict.learned.member import Member, Surface
from wsearch.predict.learned.terms import Curve, Design, Directions, Levels, Source, Term

_ROWS_AT_ONCE = 2048


@dataclass(eq=False)
class Adjuster:
    """The prediction is the mean of the members', or for labels of each label's members."""

    places: list[int]  # Each term's feature
    terms: list[Term]
    members: list[Member]
    labels: list[str]  # Those of the target when this was learned
    optimism: float = 1.0  # Errors on new rows over errors on the rows that it learned from

    def to_json(self) -> dict[str, Any]:
        return dict(_packed(self))

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Adjuster:
        adjuster: Adjuster = _unpacked(body)
        return adjuster


@dataclass(eq=False)
class BoundAdjuster:
    """An adjuster, and how to read an index's present encoding for it."""

    learned: Adjuster
    sources: list[Source]  # One for each term
    labels: list[str]  # In the order of their codes
    origin: float  # A target in its own units is origin + unit * the encoded one.
    unit: float

    @property
    def is_valid(self) -> bool:
        """Not if rows have since changed the axes of a feature."""
        return all(
            not isinstance(term, Directions) or term.tags or len(term.centre) == len(source.axes)
            for term, source in zip(self.learned.terms, self.sources, strict=True)
        )

    @cached_property
    def is_new_label(self) -> Bools:
        """For each label, whether rows have brought it since tuning."""
        return np.isin(self.labels, self.learned.labels, invert=True)

    @cached_property
    def line_terms(self) -> Ints:
        """The term of each line that is an axis of distance."""
        nothing = np.zeros((1, max(source.axes.max() for source in self.sources) + 1))
        return next(self.designs(self.lines(nothing, nothing == 0))).line_terms

    def lines(self, values: Floats, filled: Bools) -> list[Floats]:
        return [
            term.lines(cells_of(source, values, filled), source)
            for term, source in zip(self.learned.terms, self.sources, strict=True)
        ]

    def designs(self, lines: Sequence[Floats]) -> Iterator[Design]:
        for start in range(0, len(lines[0]), _ROWS_AT_ONCE):
            yield Design(self.learned.terms, [x[start : start + _ROWS_AT_ONCE] for x in lines])

    def axes(self, lines: Sequence[Floats]) -> list[Floats]:
        """For each member, the rows in its space."""
        return self.axes_of(self.designs(lines))

    def axes_of(self, designs: Iterable[Design]) -> list[Floats]:
        members = self.learned.members
        parts = ([each.surface.axes(design) for each in members] for design in designs)
        # Rounded, so that identical rows stay identical whatever the order of a matrix product
        return [
            np.vstack(each, dtype=np.float32).astype(float) for each in zip(*parts, strict=True)
        ]

    def targets(self, label: str | None, encoded: Floats) -> Floats:
        """In their own units, or as 1 for this label and 0 for the rest. A new label is NaN."""
        if label is None:
            return self.origin + self.unit * encoded
        by_code = np.where(self.is_new_label, np.nan, [each == label for each in self.labels])
        return by_code[encoded.astype(np.int64)]


def count_axes(body: dict[str, Any] | None) -> int:
    """Of all the members of an adjuster that is still JSON."""
    return sum(member["weights"]["shape"][0] for member in body["members"]) if body else 0


def cells_of(source: Source, values: Floats, filled: Bools) -> Floats:
    """A feature's coordinates, with NaN where it is blank."""
    return np.where(filled[:, source.axes[:1]], values[:, source.axes], np.nan)


_TYPES = {each.__name__: each for each in (Adjuster, Member, Surface, Curve, Levels, Directions)}


def _packed(value: Any) -> Any:
    """As JSON. An array is its little-endian float64 bytes, which are exact and take one line."""
    if isinstance(value, np.ndarray):
        content = base64.b64encode(value.astype("<f8").tobytes()).decode()
        return {"type": "array", "shape": list(value.shape), "base64": content}
    if is_dataclass(value):
        own = {each.name: _packed(getattr(value, each.name)) for each in fields(value)}
        return {"type": type(value).__name__, **own}
    return [_packed(each) for each in value] if isinstance(value, list) else value


def _unpacked(body: Any) -> Any:
    if not isinstance(body, dict):
        return [_unpacked(each) for each in body] if isinstance(body, list) else body
    if body["type"] == "array":
        return np.frombuffer(base64.b64decode(body["base64"]), "<f8").reshape(body["shape"])
    return _TYPES[body["type"]](**{k: _unpacked(v) for k, v in body.items() if k != "type"})
