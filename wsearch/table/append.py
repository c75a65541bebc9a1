"""Old rows and new ones in one frame, each column in a type that holds both without loss."""

import contextlib
import datetime
import decimal
import json
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common.names import quoted
from wsearch.common.notices import notice_logger
from wsearch.table import values
from wsearch.table.readers.frames import storable
from wsearch.table.written_format import Spelling

logger = notice_logger(__name__)


def joined(
    old: pd.DataFrame,
    new: pd.DataFrame,
    measured: Container[str],
    spellings: Mapping[str, Spelling],
) -> pd.DataFrame:
    """The columns in `measured` must stay numbers, even at the cost of rounding."""
    old, new = old.copy(deep=False), new.copy(deep=False)
    for name in old.columns:
        if old[name].dtype != new[name].dtype:
            was_text = old[name].dtype == "str"
            old[name], new[name] = _alike(
                old[name], new[name], name in measured, spellings.get(name, Spelling())
            )
            if old[name].dtype == "str" and not was_text:
                logger.warning("%s is now stored as text, to hold the new rows.", quoted(name))
    return pd.concat([old, new], ignore_index=True)


def _alike(
    old: pd.Series, new: pd.Series, is_measured: bool, spelling: Spelling
) -> tuple[pd.Series, pd.Series]:
    if new.isna().all():
        old = values.nullable(old)
        return old, pd.Series(old.array.take(np.full(len(new), -1), allow_fill=True), new.index)
    if values.is_categorical(old):
        return _as_levels(old, new, spelling)
    if old.dtype.kind == "m" and new.dtype.kind in "iuf":  # Text files hold durations as seconds.
        new = pd.to_timedelta(new.astype(np.float64), unit="s")
    if isinstance(old.dtype, pd.ArrowDtype) and (pair := _as_arrow(old, new)):
        return pair
    if not old.dtype.kind == new.dtype.kind == "m":
        old, new = (each if values.is_decimal(each) else values.plain(each) for each in (old, new))
    if (common := _common_type(old, new, is_measured)) is None:
        return values.as_text(spelling.as_text(old)), values.as_text(new)
    return old.astype(common), new.astype(common)


def _as_levels(old: pd.Series, new: pd.Series, spelling: Spelling) -> tuple[pd.Series, pd.Series]:
    levels, new = _alike(old.cat.categories.to_series(), values.plain(new), False, spelling)
    unseen = pd.Index(new.dropna().unique()).difference(pd.Index(levels), sort=False)
    dtype = pd.CategoricalDtype([*levels, *unseen], old.cat.ordered and unseen.empty)
    return pd.Series(pd.Categorical.from_codes(old.cat.codes, dtype=dtype), old.index), new.astype(
        dtype
    )


def _as_arrow(old: pd.Series, new: pd.Series) -> tuple[pd.Series, pd.Series] | None:
    """In the old Arrow type if the new cells fit it exactly, or else in a wider one."""
    kind = values.arrow_type(old)
    with contextlib.suppress(
        ValueError, TypeError, ArithmeticError, RecursionError, pa.ArrowException
    ):
        cells = [_from_text(cell, kind) for cell in pa.array(new).to_pylist()]
        with contextlib.suppress(pa.ArrowException, OverflowError):
            if (fitted := pa.array(cells, kind)).to_pylist() == cells:
                return old, pd.Series(pd.arrays.ArrowExtensionArray(fitted), new.index)
        both = storable(pd.Series([*pa.array(old).to_pylist(), *cells], dtype=object))
        return both[: len(old)].set_axis(old.index), both[len(old) :].set_axis(new.index)
    return None


def _from_text(cell: Any, kind: Any) -> Any:
    """A cell of this type, from the form in which a text file holds it."""
    if pa.types.is_decimal(kind) and cell is not None:
        return decimal.Decimal(str(cell))
    if not isinstance(cell, str):
        return cell
    if pa.types.is_time(kind):
        return datetime.time.fromisoformat(cell)
    is_binary = "binary" in str(kind) and not pa.types.is_nested(kind) and cell.startswith("0x")
    return bytes.fromhex(cell[2:]) if is_binary else json.loads(cell)


def _common_type(old: pd.Series, new: pd.Series, is_measured: bool) -> Any:
    """The old type if it will do, a wider one if not, and None if only text holds both."""
    kinds, blank = {old.dtype.kind, new.dtype.kind}, new.hasnans or old.hasnans
    if kinds in ({"M"}, {"m"}):
        return _finer(old, new)
    own = (values.nullable(old[:0]) if blank else old).dtype
    if kinds == {"b"} or old.dtype == new.dtype:
        return own
    if kinds <= set("iu"):
        ends = [int(end) for each in (old, new) if each.count() for end in (each.min(), each.max())]
        for dtype in (own, pd.Int64Dtype() if blank else np.dtype(np.int64)):
            room = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            if room.min <= min(ends) and max(ends) <= room.max:
                return dtype
    are_numbers = all(each.dtype.kind in "iuf" or values.is_decimal(each) for each in (old, new))
    return np.float64 if are_numbers and (is_measured or _fit_float64(old, new)) else None


def _finer(old: pd.Series, new: pd.Series) -> object:
    """The old type of time if it holds the new times exactly, and otherwise the new type."""
    try:
        fits = new.dt.as_unit(old.dt.unit).dt.as_unit(new.dt.unit).equals(new)
    except pd.errors.OutOfBoundsDatetime:
        fits = False
    return old.dtype if fits else old.iloc[:0].dt.as_unit(new.dt.unit).dtype


def _fit_float64(*columns: pd.Series) -> bool:
    return not any(
        values.is_decimal(c) or (c.dtype.kind in "iu" and (c.abs() > 2**53).any()) for c in columns
    )
