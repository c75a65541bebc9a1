"""Arrow columns to pandas columns, with no value changed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common import limits
from wsearch.common.names import quoted

_LEVEL_TYPES = (pa.string(), pa.large_string(), pa.int32(), pa.int64(), pa.float64())
_MOST_DAYS = 10**8  # That a duration in microseconds can hold


def from_arrow_column(column: Any, name: str) -> pd.Series:
    """In one of pandas' usual types where that holds every value, and otherwise as it is."""
    column = pa.chunked_array(column)
    if (wanted := _without_views(column.type)) != column.type:  # An idle cast breaks list<null>.
        column = column.cast(wanted)
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_boolean(kind):
        masked = pd.array(np.empty(0, kind.to_pandas_dtype())).dtype if column.null_count else None
        return column.to_pandas(types_mapper=lambda _: masked)
    if types.is_interval(kind):
        return from_arrow_column(_from_intervals(column), name)
    if types.is_dictionary(kind) and kind.value_type not in _LEVEL_TYPES:
        return from_arrow_column(column.cast(kind.value_type), name)
    if (
        kind in (pa.string(), pa.large_string())
        or types.is_dictionary(kind)
        or (types.is_temporal(kind) and not types.is_time(kind))
        or (kind in (pa.float32(), pa.float64()) and not pc.any(pc.is_nan(column)).as_py())
    ):
        return column.to_pandas(date_as_object=False)
    limits.check(f"Levels of nesting in {quoted(name)}", _depth(kind), limits.NESTING)
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def _from_intervals(column: Any) -> Any:
    """pandas has no type for these. They are durations, or records if one counts in months."""
    parts = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    whole = column.combine_chunks()
    is_blank = np.asarray(whole.is_null())
    cells = np.frombuffer(
        whole.buffers()[1] or b"", parts, len(whole), whole.offset * parts.itemsize
    )
    cells = np.where(is_blank, np.zeros((), parts), cells)
    months, days, nanoseconds = (cells[name] for name in ("months", "days", "nanoseconds"))
    if months.any() or (nanoseconds % 1000).any() or (np.abs(days) > _MOST_DAYS).any():
        fields = [months, days, nanoseconds]
        return pa.StructArray.from_arrays(fields, parts.names, mask=pa.array(is_blank))
    return pa.array(days.astype("m8[D]") + (nanoseconds // 1000).astype("m8[us]"), mask=is_blank)


def _without_views(kind: Any) -> Any:
    """Polars sends text as views, from which pyarrow cannot take rows."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type), kind.ordered)
    fields = [kind.field(at) for at in range(kind.num_fields)]
    fields = [field.with_type(_without_views(field.type)) for field in fields]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(fields[0], kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return (pa.list_ if pa.types.is_list(kind) else pa.large_list)(fields[0])
    if kind == pa.string_view():
        return pa.large_string()
    return pa.large_binary() if kind == pa.binary_view() else kind


def _depth(kind: Any) -> int:
    return max((1 + _depth(kind.field(at).type) for at in range(kind.num_fields)), default=0)
