"""Stored values of any type, seen as numbers, dates, text or JSON. The stored ones never change."""

import datetime
import decimal
import json
import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_EXACT = decimal.Context(prec=100)


def arrow_type(series: pd.Series) -> Any:
    """The type of a column that is held as Arrow has it, and otherwise Arrow's null type."""
    return getattr(series.dtype, "pyarrow_dtype", pa.null())


def is_decimal(series: pd.Series) -> bool:
    return bool(pa.types.is_decimal(arrow_type(series)))


def is_nested(series: pd.Series) -> bool:
    kind = arrow_type(series)
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def is_categorical(series: pd.Series) -> bool:
    return isinstance(series.dtype, pd.CategoricalDtype)


def nullable(series: pd.Series) -> pd.Series:
    """In a type of the same width that can hold a blank."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        return series.convert_dtypes()
    return series


def plain(series: pd.Series) -> pd.Series:
    """As numbers, booleans, datetimes or text. Durations are seconds, and nested cells JSON."""
    if is_categorical(series):
        levels = plain(series.cat.categories.to_series())
        levels = nullable(levels) if series.hasnans else levels
        cells = levels.array.take(series.cat.codes.to_numpy(), allow_fill=True)
        return pd.Series(cells, series.index, name=series.name)
    if series.dtype.kind == "m":
        return series.dt.total_seconds().astype(np.float64)
    if not isinstance(series.dtype, pd.ArrowDtype) or series.dtype.kind in "iub":
        return series.astype("str") if series.dtype == object else series
    cells = pa.array(series)
    if is_decimal(series):  # Through text, which rounds correctly, as the direct cast does not
        cells = cells.cast(pa.large_string()).cast(pa.float64())
    elif series.dtype.kind not in "fM":
        cells = pa.array(map(cell_text, cells.to_pylist()), pa.large_string(), size=len(cells))
    return cells.to_pandas(date_as_object=False).set_axis(series.index).rename(series.name)


def as_text(series: pd.Series) -> pd.Series:
    """Each cell as `label_of` writes it."""
    series = series if is_decimal(series) else plain(series)
    if series.dtype == "str":
        return series
    codes, labels = distinct_labels(series)
    cells = pd.array(labels, dtype="str").take(codes, allow_fill=True)
    return pd.Series(cells, series.index, name=series.name)


def distinct_labels(series: pd.Series) -> tuple[Any, list[str]]:
    """Each row's place among the distinct values, or -1 where blank, and those values as text."""
    is_exact = is_categorical(series) or is_decimal(series)
    codes, distinct = pd.factorize(series if is_exact else plain(series))
    values = distinct.to_numpy("f4" if distinct.dtype == "f4" else object)
    return codes, [label_of(value) for value in values]


def label_of(value: object) -> str:
    """A value as a category level or an id, so that 3, 3.0, "3" and "3.0" are one."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, str):
        return value[:-2] if value.endswith(".0") and value[:-2].lstrip("-").isdecimal() else value
    if isinstance(value, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if isinstance(value, decimal.Decimal):
        return f"{value.normalize(_EXACT):f}"
    return f"0x{value.hex()}" if isinstance(value, bytes) else str(value)


def printable(series: pd.Series) -> pd.Series:
    """As numbers, booleans or text. Dates are ISO 8601, with no time if every time is midnight."""
    series = series if is_decimal(series) else plain(series)
    return series.astype("str") if series.dtype.kind == "M" else series


def json_cells(series: pd.Series) -> list[Any]:
    """The cells as values that JSON can hold. Blanks and infinities are None."""
    if is_nested(series) or is_decimal(series):
        return [jsonable(cell) for cell in pa.array(series).to_pylist()]
    cells = pa.array(printable(series))
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        cells = pc.if_else(pc.is_finite(cells), cells, None)
    return list(cells.to_pylist())


def jsonable(value: Any) -> Any:
    """A cell as JSON can hold it. A decimal that float64 would change is text."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, dict):
        return {str(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [jsonable(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, decimal.Decimal):
        if value == int(value):
            return int(value)
        return float(value) if decimal.Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return value if isinstance(value, str | int | None) else label_of(value)


def cell_text(value: Any) -> str | None:
    """Text as it is, and anything else as JSON."""
    value = jsonable(value)
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
