"""For each tag, the rows that have it: what finds the rows that share a tag with a query.

Take the rarest tag that a row and a query share. All rarer tags of either are differences. So each
list is sorted by how many rarer tags its rows have, and is read only as far as a near row could
lie. A common tag has a long list, but most of its rows have several rarer tags.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wsearch.common.arrays import Floats, Hashes, Ints, ranges, ranks_within, starts_of
from wsearch.common.packed_sets import SIZE, Packing

_DEPTHS = 64  # Rows with this many rarer tags or more are listed together.
_TAGS_A_SIGNATURE = 10  # One word of 64 bits, which more tags would fill
_MOST_SIGNATURES = 16
_ENTRIES_AT_ONCE = 1 << 16


class Postings:
    def __init__(self, packing: Packing, sets: Floats) -> None:
        self._packing, self._n_rows = packing, len(sets)
        owners, codes = packing.unpack(sets)
        depths = np.minimum(_n_rarer(owners), _DEPTHS - 1)
        self._keys = np.sort((codes * _DEPTHS + depths) * len(sets) + owners)
        self._rows = self._keys % len(sets)
        self._signatures = self._signatures_of(owners, codes, len(sets))

    def sharing(
        self, queries: Floats, allowed: Callable[[], Floats]
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Pairs of a query and a row, likeliest first, and the fewest tags they can differ in.

        Among them is every row that shares a tag with a query and has no more differences from
        it than are `allowed()`, which may shrink as the pairs are looked at. Some come twice.
        """
        askers, codes = self._packing.unpack(queries)
        n_unseen = queries[:, SIZE] - np.bincount(askers, minlength=len(queries))
        signatures = self._signatures_of(askers, codes, len(queries))
        n_rarer, starts, level = _n_rarer(askers), self._offsets(codes, 0), 0
        while len(askers):
            most = np.clip(allowed() - n_unseen, -1, 1 << 30).astype(np.int32)
            deepest = most[askers] - n_rarer
            depths = np.clip(np.minimum(deepest, level - n_rarer) + 1, 0, _DEPTHS)
            sizes = np.maximum(self._offsets(codes, depths) - starts, 0)
            for some in _pieces(sizes):
                own, counts = askers[some], sizes[some]
                rows = self._rows.take(ranges(starts[some], counts))
                fewest = np.zeros(len(rows), np.int32)
                for theirs, asked in zip(self._signatures, signatures, strict=True):
                    fewest += np.bitwise_count(theirs.take(rows) ^ asked[own].repeat(counts))
                kept = np.flatnonzero(fewest <= most[own].repeat(counts))
                own = own.repeat(counts)[kept]
                yield own, rows[kept], fewest[kept] + n_unseen[own]
            has_more = depths < np.minimum(deepest + 1, _DEPTHS)
            askers, codes, n_rarer = askers[has_more], codes[has_more], n_rarer[has_more]
            starts, level = (starts + sizes)[has_more], level + level // 3 + 1

    def _offsets(self, codes: Ints, depths: Ints | int) -> Ints:
        return self._keys.searchsorted((codes * _DEPTHS + depths) * self._n_rows)

    def _signatures_of(self, owners: Ints, codes: Ints, n_sets: int) -> Hashes:
        """(n_words, n_sets). A tag sets one bit, so sets differ in no fewer tags than bits."""
        n_words = min(int(self._packing.mean_size) // _TAGS_A_SIGNATURE + 1, _MOST_SIGNATURES)
        signatures = np.zeros(n_words * n_sets, np.uint64)
        bits, words = np.divmod(codes, n_words)
        np.bitwise_or.at(signatures, words * n_sets + owners, 1 << (bits & 63).astype(np.uint64))
        return signatures.reshape(n_words, n_sets)


def _n_rarer(owners: Ints) -> Ints:
    """Codes rise within a set, and the commonest tag has the lowest."""
    return np.bincount(owners)[owners] - 1 - ranks_within(owners)


def _pieces(sizes: Ints) -> list[Ints]:
    """The places of the sizes above 0, in runs whose entries fit the cache."""
    places = np.flatnonzero(sizes)
    cuts = np.flatnonzero(np.diff(starts_of(sizes[places]) // _ENTRIES_AT_ONCE)) + 1
    return np.split(places, cuts) if len(places) else []
