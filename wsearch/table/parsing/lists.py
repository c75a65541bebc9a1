"""Cells that hold several numbers, as lists or as the text that programs write for them."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Floats, Ints

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_NUMBERS = re.compile(rf"\[\s*{_NUMBER}([,\s]+{_NUMBER})+\s*\]")


def look_like_vectors(cells: Collection[str]) -> bool:
    return bool(cells) and all(_NUMBERS.fullmatch(cell.strip()) for cell in cells)


def item_type(kind: Any) -> Any:
    """What an Arrow type is a list of, or the null type if it is no list."""
    kind = getattr(kind, "storage_type", kind)
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return kind.value_type if is_list else pa.null()


def holds_numbers(kind: Any) -> bool:
    return bool(pa.types.is_floating(item_type(kind)) or pa.types.is_integer(item_type(kind)))


def split_numbers(strings: Any) -> Any:
    """`[1, 2]`, `[1 2]` or `1,2` as lists of numbers that are still text. `[]` becomes a blank."""
    inner = pc.ascii_trim_whitespace(
        pc.replace_substring(pc.ascii_trim(strings, "[]{}() \n"), ",", " ")
    )
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(inner, ""), None, inner))


def lengths(lists: Any) -> Ints:
    """0 for a blank."""
    counts: Ints = pc.list_value_length(lists).fill_null(0).to_numpy(zero_copy_only=False)
    return counts


def numbers_in(lists: Any) -> Floats:
    """Those of all the lists, end to end, with NaN for whatever is not a number."""
    items = pc.list_flatten(lists)
    if not holds_numbers(lists.type):
        is_number = pc.match_substring_regex(items, f"^{_NUMBER}$")
        items = pc.if_else(is_number, items, None).cast(pa.float64())
    return np.asarray(items)
