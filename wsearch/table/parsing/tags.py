"""A whole column of tags at once. `common.tags.tags_in` defines what one cell means."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Bools, Ints, ranks_within
from wsearch.common.tags import USUAL_MARKS, TagLists, tags_in
from wsearch.table import values
from wsearch.table.parsing import lists, text
from wsearch.table.parsing.text import Strings

Items = tuple[Ints, Strings]  # Each one's row, and its spelling

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_ROWS_AT_ONCE = 1 << 15  # Arrow keeps the memory that its temporaries took.
_UNPLAIN = r"^[\[{]"
_QUOTED_LIST = r"^\[ *(Q[^Q\\]*Q *(, *Q[^Q\\]*Q *)*)?\]$"  # With a quotation mark for Q


def read_tags(series: pd.Series, mark: str) -> TagLists:
    is_blank, owners, items = np.empty(len(series), bool), [], []
    for start in range(0, len(series) + 1, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        is_blank[some], parts = _split(series.iloc[some], mark)
        for rows, spellings in parts:
            owners.append(start + rows)
            items.append(spellings.cast(pa.large_string()).fill_null("").dictionary_encode())
    coded = pa.chunked_array(items).combine_chunks()
    places, spellings = np.asarray(coded.indices), coded.dictionary.to_pylist()
    return TagLists.of(is_blank, np.concatenate(owners), places, spellings)


def _split(series: pd.Series, mark: str) -> tuple[Bools, list[Items]]:
    """Which cells are blank, and the items of the others."""
    if lists.item_type(kind := values.arrow_type(series)) in TEXT_TYPES:
        cells = _whole(series).cast(getattr(kind, "storage_type", kind))
        return ~text.is_filled(cells), [_items(np.arange(len(cells)), cells)]
    cells = _whole(values.as_text(series)).cast(pa.large_string())
    cells = pc.utf8_trim_whitespace(cells).fill_null("")
    return np.asarray(pc.equal(cells, "")), list(_written_items(cells, mark))


def _whole(series: pd.Series) -> Any:
    cells = pa.array(series)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _items(rows: Ints, split: Any) -> Items:
    return rows.repeat(lists.lengths(split)), pc.list_flatten(split)


def _written_items(cells: Strings, mark: str) -> Iterator[Items]:
    """Arrow splits the usual forms. Any other is read in Python, once for each distinct cell."""
    is_left = text.matches(cells, _UNPLAIN) | np.asarray(pc.ends_with(cells, ".0"))
    plain = cells.filter(~is_left) if is_left.any() else cells
    for other in () if mark else USUAL_MARKS[1:]:
        plain = pc.replace_substring(plain, other, USUAL_MARKS[0])
    yield _items(np.flatnonzero(~is_left), pc.split_pattern(plain, mark or USUAL_MARKS[0]))
    rows = np.flatnonzero(is_left)
    if not len(rows):
        return
    for quote in "\"'":
        fits = text.matches(left := cells.take(rows), _QUOTED_LIST.replace("Q", quote))
        owners, pieces = _items(rows[fits], pc.split_pattern(left.filter(fits), quote))
        is_inside, rows = ranks_within(owners) % 2 == 1, rows[~fits]
        yield owners[is_inside], pieces.filter(is_inside)
    coded = cells.take(rows).dictionary_encode()
    split = [[*tags_in(values.label_of(x), mark).values()] for x in coded.dictionary.to_pylist()]
    yield _items(rows, pa.array(split, pa.list_(pa.large_string())).take(coded.indices))
