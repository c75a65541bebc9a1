"""Sets of tags in a few float64 axes, however many different tags a column has.

    | 0 | size | word | word | ... |

The first axis is always 0, and is where the whole set's cost is counted. The size includes tags
that no stored row has, and is -1 for a blank. The words hold the codes of the other tags, rising,
each plus 1, several to a word. A set that is too long for them must be listed in `long_sets`, and
its first word is -1 for the first such set, -2 for the second, and so on.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Floats, Ints, ranges, ranks_within

SIZE, FIRST_WORD = 1, 2  # Places among a set's axes
_EXACT_BITS = 53


@dataclass(eq=False, repr=False)
class Packing:
    shares: Floats  # For each code, the share of the stored sets that hold it. Commonest first.
    room: int  # How many codes the words must hold
    long_sets: list[tuple[int, ...]] = field(default_factory=list)

    @property
    def n_tags(self) -> int:
        return len(self.shares)

    @cached_property
    def mean_size(self) -> float:
        return float(self.shares.sum())

    @cached_property
    def variance(self) -> float:
        return float((self.shares * (1 - self.shares)).sum())

    @cached_property
    def _shifts(self) -> Ints:
        """Where in a word each of its codes lies."""
        bits = self.n_tags.bit_length()
        return np.arange(_EXACT_BITS // bits) * bits

    @property
    def width(self) -> int:
        return FIRST_WORD - self.room // -len(self._shifts)

    @property
    def blank(self) -> list[float]:
        return [0.0, -1.0] + [0.0] * (self.width - FIRST_WORD)

    def overlong(self, owners: Ints, codes: Ints) -> dict[int, tuple[int, ...]]:
        """The sets that the words have no room for, by their owners."""
        counts = np.bincount(owners)
        ends, long = counts.cumsum(), np.flatnonzero(counts > self.room).tolist()
        return {at: tuple(codes[ends[at] - counts[at] : ends[at]].tolist()) for at in long}

    @cached_property
    def long_words(self) -> dict[tuple[int, ...], int]:
        return {codes: ~number for number, codes in enumerate(self.long_sets)}

    def pack(self, sizes: Ints, owners: Ints, codes: Ints) -> Floats:
        """(n_sets, width), from each code with its set's place, in order of place and code."""
        words, slots = np.divmod(ranks_within(owners), len(self._shifts))
        cells = owners * self.width + np.minimum(FIRST_WORD + words, self.width - 1)
        sets = np.bincount(cells, (codes + 1) << self._shifts[slots], len(sizes) * self.width)
        packed = sets.astype(np.float64, copy=False).reshape(-1, self.width)
        for owner, long in self.overlong(owners, codes).items():
            packed[owner] = 0
            packed[owner, FIRST_WORD] = self.long_words[long]
        packed[:, SIZE] = sizes
        return packed

    def unpack(self, sets: Floats) -> tuple[Ints, Ints]:
        """The owners and codes that `pack` was given."""
        held = sets[:, FIRST_WORD : FIRST_WORD + self._most_words(sets)]
        owners, places = np.nonzero(held > 0)
        words = held[owners, places].astype(np.int64)
        slots = ((words[:, None] >> self._shifts) & (1 << self.n_tags.bit_length()) - 1).ravel()
        filled = np.flatnonzero(slots != 0)
        owners, codes = owners[filled // len(self._shifts)], slots[filled] - 1
        if self.long_sets and len(long := np.flatnonzero(sets[:, FIRST_WORD] < 0)):
            listed = [self.long_sets[~int(word)] for word in sets[long, FIRST_WORD]]
            theirs = np.repeat(long, [*map(len, listed)])
            at = owners.searchsorted(theirs)
            return np.insert(owners, at, theirs), np.insert(codes, at, np.concatenate(listed))
        return owners, codes

    def _most_words(self, sets: Floats) -> int:
        return int(np.fmax.reduce(sets[:, SIZE], initial=0)) // len(self._shifts) + 1

    def expanded(self, sets: Floats, n_commonest: int) -> Floats:
        """1 where a set holds each of the commonest tags, and otherwise 0."""
        owners, codes = self.unpack(sets)
        held, is_common = np.zeros((len(sets), n_commonest)), codes < n_commonest
        held[owners[is_common], codes[is_common]] = 1
        return held

    def differences(self, rows: Floats, queries: Floats) -> Floats:
        """How many tags only one side has: (n_queries, m), for rows (n_queries or 1, m, width).

        Between a blank and a set, it is the mean over all stored sets. Two blanks are equal.
        """
        theirs, own = self.unpack(rows.reshape(-1, self.width)), self.unpack(queries)
        row_sizes, query_sizes = rows[..., SIZE], queries[:, SIZE, None]
        n_shared = self._n_shared(theirs, own, row_sizes.shape, len(queries))
        differences: Floats = row_sizes + query_sizes - 2 * n_shared
        if (row_sizes < 0).any():
            differences = np.where(row_sizes < 0, self._from_blank(query_sizes, *own), differences)
        if (query_sizes < 0).any():
            differences = np.where(
                query_sizes < 0, self._from_blank(row_sizes, *theirs), differences
            )
        return differences

    def _n_shared(
        self, rows: tuple[Ints, Ints], queries: tuple[Ints, Ints], shape: tuple[int, ...], n: int
    ) -> Ints:
        """A join of the two sides on the code, and on the query too if each has its own rows."""
        (owners, keys), (askers, asked) = rows, queries
        is_asked = np.zeros(self.n_tags, bool)
        is_asked[asked] = True
        likely = np.flatnonzero(is_asked[keys])
        (groups, places), keys = np.divmod(owners[likely], max(shape[1], 1)), keys[likely]
        if shape[0] > 1:  # These keys are already in order.
            keys, asked = groups * self.n_tags + keys, askers * self.n_tags + asked
        else:
            askers, asked = askers[np.argsort(asked)], np.sort(asked)
        firsts = asked.searchsorted(keys)
        counts = asked.searchsorted(keys, "right") - firsts
        pairs = askers[ranges(firsts, counts)] * shape[1] + places.repeat(counts)
        return np.bincount(pairs, minlength=n * shape[1]).reshape(n, shape[1])

    def _from_blank(self, sizes: Floats, owners: Ints, codes: Ints) -> Floats:
        n_shared = np.bincount(owners, self.shares[codes], sizes.size).reshape(sizes.shape)
        return np.where(sizes < 0, 0, np.maximum(self.mean_size + sizes - 2 * n_shared, 0))
