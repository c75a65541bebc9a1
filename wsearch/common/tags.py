"""The tags in a cell, however a person or a program wrote them."""

import json
import re
from collections.abc import Collection

from wsearch.common.names import fold

_USUAL_MARKS = re.compile("[|,;]")
_ITEM = re.compile(r"""\s*(?:'([^']*)'(?!\w)|"([^"]*)"|([^,]+))""")  # As Python and SQL write them


def tags_in(cell: str, mark: str = "") -> dict[str, str]:
    """Each tag, folded, with its spelling. With no `mark`, any of the usual ones parts tags."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        items = cell.split(mark) if mark else _USUAL_MARKS.split(cell)
    else:
        try:
            items = [str(each) for each in json.loads(cell) if each is not None]
        except (ValueError, RecursionError):
            items = ["".join(groups) for groups in _ITEM.findall(cell[1:-1])]
    return {key: item.strip() for item in items if (key := fold(item))}


def look_like_tags(cells: Collection[str]) -> bool:
    """Whether these distinct cells are combinations of fewer things."""
    sets = [tags_in(cell) for cell in cells]
    n_tags = len(set().union(*sets))
    return 4 * sum(len(tags) > 1 for tags in sets) > len(sets) > n_tags * (1 + (n_tags > 50))
