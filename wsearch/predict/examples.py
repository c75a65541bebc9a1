"""Stored rows as queries, sampled in a way that no order of the rows changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Hashes, Ints
from wsearch.engines.points import Batch, Points
from wsearch.engines.rules import Rules
from wsearch.engines.twins import hash_rows
lazy from wsearch.predict.learned.adjuster import BoundAdjuster


class Examples(NamedTuple):
    """Stored rows, ready to be used as queries."""

    values: Floats
    filled: Bools  # (n_rows, n_axes)
    targets: Floats
    hashes: Hashes  # Of the values and the target, so a row shares it with its copies
    votes_on_itself: Bools  # Whether it passes its own rules
    rules: Rules | None

    @property
    def size(self) -> int:
        return len(self.targets)

    def take(self, which: Ints | Bools | slice) -> Examples:
        *arrays, rules = self
        return Examples._make([*(each[which] for each in arrays), rules and rules.take(which)])

    def batch(self, weights: Floats) -> Batch:
        own = weights[None] if self.filled.all() else weights * self.filled
        return Batch(self.values, own, rules=self.rules)

    def refusing_copies(self) -> Examples:
        """With one more rule, for the key that `Voters.keyed_by_hash` adds."""
        rules = excluding(self.rules, hash_keys(self.hashes))
        return self._replace(rules=rules, votes_on_itself=np.zeros(self.size, bool))

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        *arrays, rules = zip(*parts, strict=True)
        joined = rules[0] and Rules._make(map(np.concatenate, zip(*rules, strict=True)))
        return cls._make([*map(np.concatenate, arrays), joined])


@dataclass(eq=False, repr=False)
class StoredRows:
    """What the voters of one filter share, whichever axes they are seen along."""

    points: Points
    filled: Bools  # (n_rows, n_axes)
    targets: Floats
    positions: Ints | None  # In the table, or None if these are all its rows
    rules_at: Callable[[Ints], Rules] | None  # Those that these rows bring when they are queries
    _learned_axes: list[Floats] | None = None
    _samples: dict[int, Examples] = field(default_factory=dict)

    def at(self, places: Ints) -> Examples:
        rules, keys = self.rules_at and self.rules_at(places), self.points.keys
        passes = (
            rules.passed_by(keys.take(places)) if rules and keys else np.ones(len(places), bool)
        )
        values, filled, targets = self.points.rows(places), self.filled, self.targets
        return Examples(values, filled[places], targets[places], self.hashes[places], passes, rules)

    def at_positions(self, positions: Ints) -> Examples:
        """By their positions in the table."""
        return self.at(
            positions if self.positions is None else self.positions.searchsorted(positions)
        )

    def hashes_of(self, values: Floats, targets: Floats) -> Hashes:
        return hash_rows(values, salts=self.points.axes.inverse_scales) + hash_rows(
            targets[:, None]
        )

    @cached_property
    def hashes(self) -> Hashes:
        points, targets = self.points, self.targets
        return np.concatenate([self.hashes_of(points.rows(b), targets[b]) for b in points.blocks()])

    @cached_property
    def _sorted_value_hashes(self) -> Hashes:
        return np.sort(self.hashes - hash_rows(self.targets[:, None]))

    @cached_property
    def sorted_hashes(self) -> Hashes:
        return np.sort(self.hashes)

    def sample(self, size: int) -> Examples:
        if size not in self._samples:
            ranks = sampled_ranks(len(self.targets), size)
            self._samples[size] = self.with_hashes(self.sorted_hashes[ranks])
        return self._samples[size]

    def with_hashes(self, wanted: Hashes) -> Examples:
        """A row for each of these hashes, which must all be here."""
        marks = np.zeros(1 << 20, bool)  # A cheap sieve first, so as to sort only a few rows
        marks[wanted % len(marks)] = True
        likely = np.flatnonzero(marks[self.hashes % len(marks)])
        hashes, first = np.unique(self.hashes[likely], return_index=True)
        return self.at(likely[first[np.searchsorted(hashes, wanted)]])

    def count_alike(self, examples: Examples) -> Ints:
        pairs = (
            (self._sorted_value_hashes, examples.hashes - hash_rows(examples.targets[:, None])),
            (self.sorted_hashes, examples.hashes),
        )
        return np.array([a.searchsorted(own, "right") - a.searchsorted(own) for a, own in pairs])

    def learned_axes(self, adjuster: BoundAdjuster) -> list[Floats]:
        if self._learned_axes is None:
            points = self.points
            lines = (adjuster.lines(points.rows(b), self.filled[b]) for b in points.blocks())
            self._learned_axes = adjuster.axes_of(d for own in lines for d in adjuster.designs(own))
        return self._learned_axes


def excluding(rules: Rules | None, keys: Ints) -> Rules:
    """With a rule on one more key, of which each query refuses one value."""
    return (rules or Rules.allowing_all(len(keys), 0)).with_key(excluded=keys)


def hash_keys(hashes: Hashes) -> Ints:
    return (hashes >> np.uint64(2)).astype(np.int64)


def sampled_ranks(n_rows: int, size: int) -> Ints:
    size = min(size, n_rows)
    return (2 * np.arange(size) + 1) * n_rows // (2 * size)
