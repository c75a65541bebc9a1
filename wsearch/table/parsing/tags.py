"""A whole column of tags at once. `common.tags.tags_in` defines what one cell means."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Ints, ranks_within
from wsearch.common.tags import USUAL_MARKS, TagLists, tags_in
from wsearch.table import values
from wsearch.table.parsing import lists, text
from wsearch.table.parsing.text import Strings

Items = tuple[Ints, Strings]  # Each one's row, and its spelling

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_UNPLAIN = r"^[\[{]"
_QUOTED_LIST = r"^\[ *(Q[^Q\\]*Q *(, *Q[^Q\\]*Q *)*)?\]$"  # With a quotation mark for Q


def read_tags(series: pd.Series, mark: str) -> TagLists:
    if lists.item_type(kind := values.arrow_type(series)) in TEXT_TYPES:
        cells = _whole(series).cast(getattr(kind, "storage_type", kind))
        is_blank, parts = ~text.is_filled(cells), [_items(np.arange(len(cells)), cells)]
    else:
        cells = pc.utf8_trim_whitespace(_whole(values.as_text(series)).cast(pa.large_string()))
        is_blank = np.asarray(pc.equal(cells, "").fill_null(True))
        parts = list(_written_items(cells.fill_null(""), mark))
    items = pa.concat_arrays([each.cast(pa.large_string()) for _, each in parts])
    coded = items.fill_null("").dictionary_encode()
    owners = np.concatenate([rows for rows, _ in parts])
    return TagLists.of(is_blank, owners, np.asarray(coded.indices), coded.dictionary.to_pylist())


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
    for quote in "\"'":
        fits = text.matches(left := cells.take(rows), _QUOTED_LIST.replace("Q", quote))
        owners, pieces = _items(rows[fits], pc.split_pattern(left.filter(fits), quote))
        is_inside, rows = ranks_within(owners) % 2 == 1, rows[~fits]
        yield owners[is_inside], pieces.filter(is_inside)
    coded = cells.take(rows).dictionary_encode()
    split = [[*tags_in(values.label_of(x), mark).values()] for x in coded.dictionary.to_pylist()]
    yield _items(rows, pa.array(split, pa.list_(pa.large_string())).take(coded.indices))
