"""For each tag, the rows that have it: what finds the rows that share a tag with a query.

Take the rarest tag that a row and a query share. All rarer tags of either are differences. So each
list is sorted by its rows' *depth*, the number of rarer tags that they have, and is read only as
far as a near row could lie. A common tag has a long list, but most of its rows lie deep in it.

A set's *signature* has one bit set for each tag. Tags may share a bit, so two sets differ in at
least as many tags as their signatures do in bits.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Hashes, Ints, ranges, ranks_within, runs_of_about
from wsearch.common.packed_sets import SIZE, Packing

# `scripts/benchmark tags` measures what a change to any of these costs.
_DEPTHS = 64  # Deeper rows are listed together.
_TAGS_A_WORD, _MOST_WORDS = 8, 16  # Of a signature
_ROWS_AT_ONCE, _ENTRIES_AT_ONCE = 1 << 13, 1 << 16
_FIRST_ENTRIES = 1024  # Of each list, over all queries, so that a few queries take few rounds
_GROWTH = 4


class Unpacked(NamedTuple):
    owners: Ints  # The set of each tag, as the next two are for each tag
    codes: Ints
    depths: Ints
    n_unseen: Floats  # For each set. It is -1 for a blank.
    signatures: Hashes  # (n_words, n_sets)

    @classmethod
    def of(cls, packing: Packing, sets: Floats) -> Unpacked:
        owners, codes = packing.unpack(sets)
        n_known = np.bincount(owners, minlength=len(sets))
        depths = n_known[owners] - 1 - ranks_within(owners)  # Rare tags have high codes.
        n_words = min(int(packing.mean_size) // _TAGS_A_WORD + 1, _MOST_WORDS)
        signatures, (bits, words) = np.zeros(n_words * len(sets), np.uint64), divmod(codes, n_words)
        np.bitwise_or.at(signatures, words * len(sets) + owners, 1 << (bits & 63).astype(np.uint64))
        return cls(owners, codes, depths, sets[:, SIZE] - n_known, signatures.reshape(n_words, -1))


class Postings:
    def __init__(self, packing: Packing, sets: Floats, first_code: int) -> None:
        """Commoner tags than `first_code` get no list."""
        self._n_rows, self._is_filled = len(sets), sets[:, SIZE] >= 0
        keys, signatures = [], []
        for start in range(0, len(sets), _ROWS_AT_ONCE):
            some = Unpacked.of(packing, sets[start : start + _ROWS_AT_ONCE])
            keys.append(
                self._key(some.codes, some.depths.clip(max=_DEPTHS - 1)) + start + some.owners
            )
            signatures.append(some.signatures)
        self._keys, self._signatures = np.concatenate(keys), np.hstack(signatures)
        self._keys.sort()
        self._keys = self._keys[self._offsets(np.array(first_code), 0) :]
        self._rows = self._keys % len(sets)

    def sharing(
        self, asked: Unpacked, k: int, allowed: Callable[[], Floats]
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Pairs of a query and a row, likeliest first, and the fewest tags they can differ in.

        Among them is every row that shares a listed tag with a query and differs from it in no
        more than `allowed()` tags, which may shrink as the pairs are looked at. Some come twice.
        """
        tags, starts = np.arange(len(asked.codes)), self._offsets(asked.codes, 0)
        level, quota = 0, _FIRST_ENTRIES // len(asked.n_unseen) + 6 * k
        while len(tags):
            most = np.clip(allowed() - asked.n_unseen, -1, 1 << 30).astype(np.int32)
            askers, codes, depths = (
                each[tags] for each in (asked.owners, asked.codes, asked.depths)
            )
            n_left = self._offsets(codes, most[askers] - depths + 1) - starts
            # A round reads most of the lists that could hold a row with `level` differences.
            sizes = self._offsets(codes, level - depths + 1) - starts
            sizes = np.clip(np.minimum(sizes.clip(quota // _GROWTH, quota), n_left), 0, None)
            for run in runs_of_about(_ENTRIES_AT_ONCE, sizes):
                queries = askers[run].repeat(sizes[run])
                rows = self._rows.take(ranges(starts[run], sizes[run]))
                n_bits = self._differing_bits(asked, queries, rows)
                kept = np.flatnonzero(n_bits <= most.take(queries))
                yield queries[kept], rows[kept], n_bits[kept] + asked.n_unseen[queries[kept]]
            tags, starts = tags[n_left > sizes], (starts + sizes)[n_left > sizes]
            level, quota = 2 * level + 1, quota * _GROWTH

    def fewest_differences(self, asked: Unpacked, queries: Ints, rows: Ints) -> Floats:
        """For any pairs. Nothing is known of those with a blank."""
        n_unseen = asked.n_unseen.take(queries)
        fewest: Floats = self._differing_bits(asked, queries, rows) + n_unseen
        return fewest * (self._is_filled.take(rows) & (n_unseen >= 0))

    def _differing_bits(self, asked: Unpacked, queries: Ints, rows: Ints) -> Ints:
        n_bits = np.zeros(len(rows), np.int64)
        for theirs, own in zip(self._signatures, asked.signatures, strict=True):
            n_bits += np.bitwise_count(theirs.take(rows) ^ own.take(queries))
        return n_bits

    def _key(self, codes: Ints, depths: Ints | int) -> Ints:
        """What the lists are sorted by, once the row's position is added."""
        keys: Ints = (codes * _DEPTHS + np.clip(depths, 0, _DEPTHS)) * self._n_rows
        return keys

    def _offsets(self, codes: Ints, depths: Ints | int) -> Ints:
        """Where the rows of this depth begin in each tag's list."""
        return self._keys.searchsorted(self._key(codes, depths))
