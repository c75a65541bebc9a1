"""What a column is taken for when the user does not say: its kind, or why it is left out."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common import limits
from wsearch.common.names import fold
from wsearch.common.tags import look_like_tags
from wsearch.space.kinds import Category, Date, Kind, Number, Ordinal
from wsearch.space.tags import Tags
from wsearch.space.wide_kinds import Vector
from wsearch.table import values
from wsearch.table.parsing import lists
from wsearch.table.parsing.tags import TEXT_TYPES
from wsearch.table.table import Table

_POSTAL_CODE = re.compile(
    r"(?i:(.*[\s_.-])?(zip|postal|plz|(zip|post(al)?)[\s_.-]?(code|cd))5?)|.*[a-z]Zip(Code|Cd)?"
)
# Named for a quantity, or with a unit in brackets. Such a column may rise by one in each row.
_MEASURE = re.compile(
    r"(?i)(.*[\s_.-])?(age|(second|minute|hour|day|week|month|quarter|year)s?|time|dose|depth|"
    r"height|length|width|distance|weight|size|speed|temp(erature)?|price|quantity|"
    r"(bed)?rooms|beds)([\s_.-].*)?|.+[(\[][^\d#]+[)\]]"
)
_FEWEST_COUNTED = 5  # Fewer rows may count up by chance.
COUNTER = "a row counter"
_SAVED_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__|index|level_0")
_RANK = re.compile(r"(?i)rk|rank(ing)?|pos(ition)?|place|no\.?")
SAMPLED_ROWS = 100_000
_LOOKED_AT = 500  # Cells, to tell whether text holds lists
_UNIQUE, _FREE_TEXT = "free text or an identifier: nearly every value differs", "free text"
_TAGS, _VECTORS = "lists of tags", "lists of numbers"
# For a column that is left out for such a reason, the kind that would compare it
SUGGESTED = {_UNIQUE: "text", _FREE_TEXT: "text", _TAGS: "tags", _VECTORS: "vector"}


def why_unusable(name: str, series: pd.Series, step: int) -> str | None:
    """Why the column should not be compared, if so. It holds every `step`-th row."""
    if series.dtype.kind in "iu" and not series.hasnans:
        if _SAVED_INDEX.fullmatch(name) and series.is_unique:
            return "a saved row index"
        is_measure = name.isdecimal() or _MEASURE.fullmatch(name)
        if not is_measure and _counts_rows(series.to_numpy(), step):
            return COUNTER
        if _RANK.fullmatch(name) and _ranks_rows(series.to_numpy()):
            return COUNTER
    if not (series.head().count() or series.count()):
        return "empty"
    if values.is_nested(series):
        return None if _list_kind(series) else "lists or records"
    if values.is_categorical(series) or values.plain(series[:0]).dtype != "str":
        return None
    cells = values.plain(series.iloc[:: len(series) // SAMPLED_ROWS + 1]).dropna()
    distinct = cells.drop_duplicates()
    if len(distinct) > 4 and len(distinct) > 0.9 * len(cells) and _nearly_unique(series):
        return _written_lists(distinct) or _UNIQUE
    if len(distinct) > max(20, 0.3 * len(cells)) and distinct.str.contains(" ").mean() > 0.5:
        return _written_lists(distinct) or _FREE_TEXT
    return None


def _written_lists(distinct: Sequence[str] | pd.Series) -> str | None:
    cells = list(distinct[:_LOOKED_AT])
    return _VECTORS if lists.look_like_vectors(cells) else _TAGS * look_like_tags(cells) or None


def suggested_for_levels(levels: Sequence[str]) -> str | None:
    """The kind that might suit a category better."""
    return SUGGESTED.get(_written_lists(levels[:: len(levels) // _LOOKED_AT + 1]) or "")


def _list_kind(series: pd.Series) -> type[Kind] | None:
    """Lists of text are tags, and lists of equally many numbers vectors, if not too long."""
    kind = values.arrow_type(series)
    if lists.item_type(kind) == pa.null():
        return None
    cells = pa.array(series).cast(getattr(kind, "storage_type", kind))
    if lists.holds_numbers(kind):
        lengths = np.setdiff1d(lists.lengths(cells), 0)
        is_even = len(lengths) == 1 and lengths[0] <= limits.VECTOR
        return Vector if is_even and np.isfinite(lists.numbers_in(cells)).all() else None
    return Tags if lists.item_type(kind) in TEXT_TYPES else None


def _counts_rows(cells: np.ndarray, step: int) -> bool:
    if len(cells) < _FEWEST_COUNTED or cells[0] not in (0, 1):
        return False
    return int(cells[-1]) - int(cells[0]) == step * (len(cells) - 1) and bool(
        (np.diff(cells) == step).all()
    )


def _ranks_rows(cells: np.ndarray) -> bool:
    """Whether they count upward in file order, with some ties."""
    if len(cells) < _FEWEST_COUNTED or cells[0] != 1 or (cells[1:] < cells[:-1]).any():
        return False
    return 2 * len(np.unique(cells)) > len(cells)


def _nearly_unique(series: pd.Series) -> bool:
    return len(series) < SAMPLED_ROWS or bool(series.nunique() > 0.9 * series.count())


def default_kind(table: Table, name: str) -> tuple[Kind, str]:
    """The kind, and the reason for it if it is not obvious."""
    levels = table.ranked_levels(name)
    if len({fold(level) for level in levels} - {""}) == len(levels) > 1:
        return Ordinal(name, tuple(levels)), "its levels are ordered"
    if kind := _list_kind(table.frame[name]):
        return kind(name), ""
    if values.is_categorical(table.frame[name]):
        return Category(name), ""
    if table.type_of(name) == "number" and _POSTAL_CODE.fullmatch(name):
        return Category(name), "it is named for a postal code"
    return {"number": Number, "date": Date, "text": Category}[table.type_of(name)](name), ""
