"""Rules that depend on the query, as keys for the stored rows and bounds for the queries."""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.engines.rules import BLANK, HIGHEST, LOWEST, Keys, Rules
from wsearch.query.keys import Key, float_keys
from wsearch.space.kinds import Measured
from wsearch.space.protocols import Cells
from wsearch.table.table import Table

_CHORD_DOUBT = 1e-14  # What rounding can do to a chord between two points at distance 1 from 0


class Rule(NamedTuple):
    """Such as `sold >= query.sold - 365d`."""

    key: Key
    symbol: str  # = != < <= > >=
    own: str  # The query's column
    offset: float = 0.0
    is_percentage: bool = False


class Circle(NamedTuple):
    """`within` on a circle or on the globe."""

    kind: Measured
    gap: float  # In the feature's own units, along the surface

    @property
    def chord(self) -> float:
        return float(2 * np.sin(min(self.gap * self.kind.unit, np.pi) / 2)) + _CHORD_DOUBT


class KeyLayout(NamedTuple):
    """What the stored rows need for some rules. Rules that differ only in amounts share it."""

    keys: tuple[Key, ...]
    circle_kinds: tuple[Measured, ...]  # Each has three more keys, for the box around a circle.
    has_positions: bool  # As the last key
    distinct: Key | None

    def keys_of(self, table: Table) -> Keys:
        places = _places(self.circle_kinds, table)
        columns = [
            *(key.of_rows(table) for key in self.keys),
            *float_keys(places.reshape(len(table), 3 * len(self.circle_kinds))).T,
            *[np.arange(len(table))] * self.has_positions,
        ]
        values = np.array(columns, np.int64).reshape(len(columns), len(table)).T
        return Keys(values, places, self.distinct.of_rows(table) if self.distinct else None)


class RuleSet(NamedTuple):
    rules: tuple[Rule, ...] = ()
    circles: tuple[Circle, ...] = ()
    distinct: Key | None = None
    leaves_out: bool = False  # Whether each query is a stored row, which is not to find itself

    @property
    def layout(self) -> KeyLayout:
        keys = tuple(key for key, _ in dict.fromkeys(self._slots))
        return KeyLayout(keys, tuple(c.kind for c in self.circles), self.leaves_out, self.distinct)

    @property
    def _slots(self) -> list[tuple[Key, int]]:
        """Rules on one column share a key, but that can exclude only one span."""
        slots = []
        for place, rule in enumerate(self.rules):
            earlier = [each for each in self.rules[:place] if each[:2] == (rule.key, "!=")]
            slots.append((rule.key, len(earlier) if rule.symbol == "!=" else 0))
        return slots

    def bounds(self, cells: Cells, own_positions: Ints | None = None) -> Rules:
        """The rules of these queries. `own_positions` are theirs, if the set `leaves_out`."""
        places = {slot: place for place, slot in enumerate(dict.fromkeys(self._slots))}
        rules = Rules.allowing_all(len(cells), len(places) + 3 * len(self.circles))
        for rule, slot in zip(self.rules, self._slots, strict=True):
            _narrow(rules, places[slot], rule, cells)
        if self.leaves_out:
            rules = rules.with_key(excluded=BLANK if own_positions is None else own_positions)
        if not self.circles:
            return rules
        centres = _places(tuple(circle.kind for circle in self.circles), cells)
        chords = np.broadcast_to(
            [[circle.chord] for circle in self.circles], (*centres.shape[:2], 1)
        )
        box = slice(len(places), len(places) + 3 * len(self.circles))
        low, high = (
            float_keys(centres + side * chords).reshape(rules.low[:, box].shape) for side in (-2, 2)
        )
        rules.low[:, box], rules.high[:, box] = low.clip(min=LOWEST), high
        return rules._replace(circles=np.concatenate([centres, chords**2], axis=2))


NO_RULES = RuleSet()


def _places(kinds: tuple[Measured, ...], cells: Cells) -> Floats:
    places = np.zeros((len(cells), len(kinds), 3))
    for place, kind in enumerate(kinds):
        for axis, coordinates in enumerate(kind.coordinates(cells)):
            places[:, place, axis] = coordinates
    return places


def _narrow(rules: Rules, key: int, rule: Rule, cells: Cells) -> None:
    first, last, blank = rule.key.span(cells, rule.own, rule.offset, rule.is_percentage)
    low, high = rules.low[:, key], rules.high[:, key]
    if rule.symbol in ("=", ">=", ">"):
        np.maximum(low, last + 1 if rule.symbol == ">" else first, out=low)
    if rule.symbol in ("=", "<=", "<"):
        np.minimum(high, first - 1 if rule.symbol == "<" else last, out=high)
    if rule.symbol == "!=":
        rules.first_excluded[:, key], rules.last_excluded[:, key] = first, last
    low[blank], high[blank] = HIGHEST, LOWEST
