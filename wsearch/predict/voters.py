"""The rows that may vote: those that pass the filter and have a target."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from wsearch.common.arrays import Bools, Floats, Hashes, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.engines.rules import Rules
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.outcomes import Outcomes

if TYPE_CHECKING:
    from wsearch.predict.learned.adjuster import BoundAdjuster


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

    def take(self, which: Ints | Bools | slice) -> "Examples":
        *arrays, rules = self
        return Examples._make([*(each[which] for each in arrays), rules and rules.take(which)])  # type: ignore[index, union-attr]

    def batch(self, weights: Floats) -> Batch:
        own = weights[None] if self.filled.all() else weights * self.filled
        return Batch(self.values, own, rules=self.rules)

    def refusing_copies(self) -> "Examples":
        """With one more rule, for the key that `Voters.keyed_by_hash` adds."""
        rules = excluding(self.rules, hash_keys(self.hashes))
        return self._replace(rules=rules, votes_on_itself=np.zeros(self.size, bool))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        *arrays, rules = zip(*parts, strict=True)
        joined = rules[0] and Rules._make(map(np.concatenate, zip(*rules, strict=True)))
        return cls._make([*map(np.concatenate, arrays), joined])


class Around(NamedTuple):
    """The neighbourhoods of some queries of a batch."""

    which: Ints
    hood: Neighbourhood
    recall: float | None


class Voters(Protocol):
    """All that prediction needs to know of a table, on one machine or on many."""

    outcomes: Outcomes
    n_bytes: int  # In this process
    is_distinct: bool  # Whether only the nearest row of each group votes

    def __len__(self) -> int: ...

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool = False, pool: bool = True
    ) -> Iterator[Around]:
        """Each query's k nearest rows that pass its rules, and their ties, in pieces.

        Unless `gaps` are wanted or `pool` is off, a very large tie may come as one point.
        """

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        """Kernel-weighted sums over all rows that pass: of 1, and then of the outcome vector."""

    def sample(self, size: int) -> Examples:
        """Rows spread evenly through the order of their hashes, which no shuffle changes."""

    def count_alike(self, examples: Examples) -> Ints:
        """(2, n): how many rows have each one's values, and how many its target as well."""

    def members(self, points: Ints) -> Ints:
        """The table positions of the rows at each point, one point after another."""

    def keyed_by_hash(self) -> "Voters":
        """The same voters, for `Examples.refusing_copies`."""

    def in_learned_space(self, adjuster: "BoundAdjuster", member: int) -> "Voters":
        """The same rows on one member's axes, with that member's votes."""


def excluding(rules: Rules | None, keys: Ints) -> Rules:
    """With a rule on one more key, of which each query refuses one value."""
    rules, more = rules or Rules.allowing_all(len(keys), 0), Rules.allowing_all(len(keys), 1)
    low, high = np.hstack([rules.low, more.low]), np.hstack([rules.high, more.high])
    return Rules(low, high, np.column_stack([rules.excluded, keys]), rules.circles)


def hash_keys(hashes: Hashes) -> Ints:
    return (hashes >> np.uint64(2)).astype(np.int64)


def sampled_ranks(n_rows: int, size: int) -> Ints:
    size = min(size, n_rows)
    return (2 * np.arange(size) + 1) * n_rows // (2 * size)
