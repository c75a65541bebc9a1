"""The `tags` kind: a set of labels in each cell."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints, distinct_pairs
from wsearch.common.names import Names, quoted
from wsearch.common.notices import notice_logger
from wsearch.common.packed_sets import Packing
from wsearch.common.tags import TagLists
from wsearch.space.kinds import Kind, Measured
from wsearch.space.moments import Moments
from wsearch.space.protocols import Cells, EachPart

logger = notice_logger(__name__)

_MOST_DENSE = 512  # Different tags. A column with more is packed...
_MOST_DENSE_IF_LARGE, _LARGE = 128, 1 << 25  # ...or with these, if its axes had so many cells.
_LEAST_ROOM = 64  # Tags in one packed cell
_SPARE_ROOM = 1 << 24  # Tags, over all rows, that may be set aside for a few long cells
_MOST_NAMED = 3


@dataclass(frozen=True)
class Tags(Measured):
    """The coordinates are 1 for each stored tag, with one more for all that only a query has.

    With many different tags, those are never written out: there is a `packing` instead.
    """

    tags: dict[str, str] = field(default_factory=dict, compare=False)  # Folded, to a spelling
    packing: Packing | None = field(default=None, compare=False)
    packs_if_large: bool = True  # Saved with the index, as packing changes what a plane can fit

    word = "tags"
    usage = " or tags:|, with the mark between tags"
    reads = "text"

    @classmethod
    def parse(cls, name: str, written: str, columns: Names) -> Kind:
        return cls(columns.find(name, "kinds"), (written.strip() or written,) if written else ())

    def arguments_fit(self) -> bool:
        return len(self.arguments) < 2

    @property
    def mark(self) -> str:
        return "".join(self.arguments)

    @property
    def levels(self) -> list[str]:
        return list(self.tags.values())

    def fitted(self, each_part: EachPart) -> Tags:
        def count(cells: Cells) -> tuple[dict[str, str], list[int], Ints]:
            lists = self._read(cells)
            return lists.tags, np.bincount(lists.places).tolist(), lists.sizes

        parts, counts = each_part(count), Counter[str]()
        for own, own_counts, _ in parts:
            counts.update(dict(zip(own, own_counts, strict=True)))
        limits.check(f"Tags in {quoted(self.name)}", len(counts), limits.LEVELS)
        tags = dict(sorted(pair for own, _, _ in parts for pair in own.items()))
        sizes = np.concatenate([own for _, _, own in parts])
        is_large = self.packs_if_large and len(tags) * len(sizes) > _LARGE
        if len(tags) <= (_MOST_DENSE_IF_LARGE if is_large else _MOST_DENSE):
            return replace(self, tags=tags)
        commonest = sorted(tags, key=counts.__getitem__, reverse=True)
        shares = np.array([counts[tag] for tag in commonest]) / np.count_nonzero(sizes >= 0)
        packing = Packing(shares, _room_for(sizes))
        kind = replace(self, tags={tag: tags[tag] for tag in commonest}, packing=packing)
        return kind if sizes.max() <= packing.room else kind.admitting(each_part)

    def admitting(self, each_part: EachPart) -> Tags:
        """Able to pack these cells too, however long. Other cells are packed as before."""
        packing = self.packing
        assert packing is not None
        long = each_part(lambda cells: packing.overlong(*self._known(self._read(cells))))
        new = sorted({codes for part in long for codes in part.values()} - {*packing.long_sets})
        if not new:
            return self
        return replace(self, packing=replace(packing, long_sets=packing.long_sets + new))

    def moments(self, each_part: EachPart) -> Moments:
        if not (packing := self.packing):
            return super().moments(each_part)
        counts = each_part(lambda cells: np.bincount(self._read(cells).sizes < 0, minlength=2))
        n_filled, n_blank = np.sum(counts, axis=0).tolist()
        return Moments(np.append(packing.shares, 0), packing.variance, n_blank, 0, 1, n_filled)

    def coordinates(self, cells: Cells) -> list[Floats]:
        lists, axes = self._read(cells), np.zeros((len(self.tags) + 1, len(cells)))
        owners, codes = self._known(lists)
        axes[codes, owners] = 1
        axes[-1] = np.sqrt(lists.sizes.clip(min=0) - np.bincount(owners, minlength=len(cells)))
        axes[:, lists.sizes < 0] = np.nan
        return list(axes)

    def packed(self, cells: Cells) -> list[Floats]:
        """One array for each of the packing's axes. The first is NaN where the cell is blank."""
        assert self.packing is not None
        packing, lists = self.packing, self._read(cells)
        owners, codes = self._known(lists)
        for row, long in packing.overlong(owners, codes).items():
            if long not in packing.long_words:
                problem = f"has {len(long):,} known tags, over the limit of {packing.room:,}."
                cells.refuse(self.name, row, problem)
        axes = packing.pack(lists.sizes, owners, codes).T
        axes[0, lists.sizes < 0] = np.nan
        return list(axes)

    def _read(self, cells: Cells) -> TagLists:
        return cells.tags(self.name, self.mark)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {tag: code for code, tag in enumerate(self.tags)}

    def _known(self, lists: TagLists) -> tuple[Ints, Ints]:
        """The row and the code of each tag that some stored row has, in order."""
        if unseen := [spelling for tag, spelling in lists.tags.items() if tag not in self._codes]:
            named = ", ".join(map(quoted, unseen[:_MOST_NAMED]))
            logger.warning("No row has %s in %s.", named, quoted(self.name))
        codes = np.array([self._codes.get(tag, -1) for tag in lists.tags], np.int64)
        return distinct_pairs(lists.owners, codes[lists.places])


def _room_for(sizes: Ints) -> int:
    """Twice the longest cell, unless a few long cells would make a large table much larger."""
    usual, longest = np.quantile(sizes, [0.99, 1]).astype(int).tolist()
    return int(max(2 * usual, min(2 * longest, _SPARE_ROOM // len(sizes)), _LEAST_ROOM))
