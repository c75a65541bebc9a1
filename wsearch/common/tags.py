"""The tags in a cell, however a person or a program wrote them."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Ints, Ints32, distinct_pairs
from wsearch.common.names import fold

USUAL_MARKS = "|,;"
_ANY_MARK = re.compile(f"[{USUAL_MARKS}]")
_LIST_MARK = re.compile("[|;]")
_ITEM = re.compile(r"""\s*(?:'([^']*)'(?!\w)|"([^"]*)"|([^,]+))""")  # As Python and SQL write them


class TagLists(NamedTuple):
    """A column's cells, with each tag of a cell listed once."""

    sizes: Ints  # Of each cell, or -1 where it is blank
    owners: Ints32  # The row of each listed tag, in order
    places: Ints32  # Each one's place in `tags`
    tags: dict[str, str]  # Folded, to a spelling

    @classmethod
    def of(cls, is_blank: Bools, owners: Ints, items: Ints, spellings: list[str]) -> TagLists:
        """From each item's row, and its place among the spellings. Empty items do not count."""
        folded = [fold(spelling) for spelling in spellings]
        tags = dict(sorted(zip(folded, map(str.strip, spellings), strict=True)))
        tags.pop("", None)
        place_of = {tag: place for place, tag in enumerate(tags)}
        places = np.array([place_of.get(tag, -1) for tag in folded], np.int64)
        owners, places = distinct_pairs(owners, places[items])
        sizes = np.bincount(owners, minlength=len(is_blank))
        return cls(
            np.where(is_blank, -1, sizes), owners.astype(np.int32), places.astype(np.int32), tags
        )

    @classmethod
    def of_one(cls, cell: str, mark: str) -> TagLists:
        tags = tags_in(cell, mark)
        sizes = np.array([len(tags) if cell.strip() else -1])
        places = np.arange(len(tags), dtype=np.int32)
        return cls(sizes, np.zeros_like(places), places, tags)


def tags_in(cell: str, mark: str = "") -> dict[str, str]:
    """Each tag, folded, with its spelling. With no `mark`, any of the usual ones parts tags."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        items = cell.split(mark) if mark else _ANY_MARK.split(cell)
    else:
        try:
            items = [str(each) for each in json.loads(cell) if each is not None]
        except ValueError, RecursionError:
            items = ["".join(groups) for groups in _ITEM.findall(cell[1:-1])]
    return {key: item.strip() for item in items if (key := fold(item))}


def look_like_tags(cells: Collection[str]) -> bool:
    """Whether these distinct cells are combinations of fewer things, or lists of short ones."""
    sets = [tags_in(cell) for cell in cells]
    n_tags = len(set().union(*sets))
    if 4 * sum(len(tags) > 1 for tags in sets) <= len(sets):
        return False
    # Prose and addresses have commas, but few texts have bars, or semicolons between single words.
    items = [tag for cell in cells if _LIST_MARK.search(cell) for tag in tags_in(cell)]
    are_listed = len(items) > len(sets) and sum(tag.count(" ") for tag in items) < len(items)
    return are_listed or len(sets) > n_tags * (1 + (n_tags > 50))
