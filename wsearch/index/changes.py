"""Adding and removing records. Each gives new records; the caller fits them afresh."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsearch import limits
from wsearch.errors import InputError
from wsearch.index import ids
from wsearch.index.definition import Definition
from wsearch.index.rows import LocalRows
from wsearch.names import listing, quoted
from wsearch.notices import notice_logger
from wsearch.space.kinds import Measured
from wsearch.table.cells import Table, label_of
from wsearch.table.numbers import CODE

logger = notice_logger(__name__)

_NULLABLE = {"i": "Int64", "u": "UInt64", "b": "boolean"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def with_added(
    rows: LocalRows, table: Table, *, replace_existing: bool
) -> tuple[Definition, pd.DataFrame, bool]:
    """The new definition and records, and whether the old records are still their first rows."""
    definition, old = rows.schema.definition, rows.table.frame
    new = conform(definition, rows.schema.empty, table)
    limits.check("Rows", len(old) + len(new), limits.ROWS)
    if replace_existing and definition.id not in new.columns:
        raise InputError(
            f"{new.source or 'The table'} has no {quoted(definition.id)} column to say which rows "
            "it replaces. To append it, drop --replace. To start afresh from it, use build --force."
        )
    if definition.next_id is not None:
        new, next_id = _numbered(new, definition.id, definition.next_id, rows)
        definition = replace(definition, next_id=next_id)
    ids.check_unique(new, definition.id)
    places = rows.ids.find(new.frame[definition.id].tolist())
    if (existing := places >= 0).any() and not replace_existing:
        new.refuse(
            definition.id,
            int(existing.argmax()),
            "is already in the index. Pass --replace to update it.",
        )
    records = _joined(old, new.frame, _measured(definition))
    if existing.any():  # A replaced record keeps its place in the table.
        order = np.append(np.arange(len(old)), len(old) + np.flatnonzero(~existing))
        order[places[existing]] = len(old) + np.flatnonzero(existing)
        records = records.iloc[order]
    return definition, records, not existing.any() and records.dtypes.equals(old.dtypes)


def without(rows: LocalRows, removed: object) -> pd.DataFrame:
    records = rows.table.frame
    kept = np.ones(len(records), bool)
    kept[rows.ids.positions(removed)] = False
    if not kept.any():
        raise InputError("That would remove every row. To be rid of the index, delete its folder.")
    return records[kept]


def conform(definition: Definition, stored: Table, table: Table) -> Table:
    """`table` with the index's columns, spelled and typed as the index has them."""
    spellings = {column: stored.names.get(column) for column in table.columns}
    optional = [definition.id] if definition.next_id is not None else []
    extra = [column for column, name in spellings.items() if name is None]
    missing = [
        column for column in stored.columns if column not in (*spellings.values(), *optional)
    ]
    if extra or missing or len(set(spellings.values())) < len(spellings):
        problems = [f"it lacks {listing(missing)}"] * bool(missing)
        problems += [f"the index has no {listing(extra)}"] * bool(extra)
        raise InputError(
            f"The columns of {table.source or 'the table'} do not fit the index: "
            f"{', and '.join(problems) or 'two have the same name'}."
        )
    table = replace(table, frame=table.frame.rename(columns=spellings), zones=stored.own_zones)
    kinds = [*definition.kinds, *filter(None, [definition.target])]
    strict = _measured(definition)
    labels = {definition.id, *definition.left_out, *(kind.name for kind in kinds)} - strict
    columns = {
        name: _as_stored(table, name, stored, is_strict=name in strict, is_label=name in labels)
        for name in stored.columns
        if name in table.columns
    }
    typed = table.with_frame(
        pd.DataFrame({name: c.array for name, c in columns.items()}, table.frame.index)
    )
    for kind in kinds:
        if isinstance(kind, Measured):
            kind.coordinates(typed)  # Refuses a bad cell while its line is still known.
    return typed


def _as_stored(
    table: Table, name: str, stored: Table, *, is_strict: bool, is_label: bool
) -> pd.Series:
    sort, dtype = stored.sort_of(name), stored.frame[name].dtype
    series = table.frame[name]
    if dtype == "str":
        return series
    if dtype.kind == "b":
        truths = series.astype("str").str.strip().str.lower().map(_TRUTHS)
        return truths.astype("boolean") if truths.count() == series.count() else series
    if is_label and dtype.kind in "iu":  # pandas writes 2 as 2.0 when the column has a blank.
        tidied = series.astype("str").str.strip().str.removesuffix(".0")
        whole = table.with_frame(tidied.to_frame()).typed(name, "text")
        return series if whole.dtype == "str" else whole
    try:
        typed = table.typed(name, sort)
    except InputError:
        if is_strict:
            raise
        return series
    is_code = sort == "number" and series.dtype == "str" and series.str.fullmatch(CODE).any()
    series = series if is_code and not is_strict else typed
    if sort == "date" and series.dt.tz is not None:
        series = series.dt.tz_convert(getattr(dtype, "tz", None))
    return series


def _numbered(new: Table, column: str, next_id: int, rows: LocalRows) -> tuple[Table, int]:
    """Rows that bring no id get the next ones. A number is never given out twice."""
    if column not in new.columns:
        new = new.with_frame(new.frame.assign(**{column: np.nan})[rows.table.columns])
    given = new.numbers(column).copy()
    blank = np.isnan(given)
    if (wrong := ~blank & ((given % 1 != 0) | (given < 0) | (given > 2**53))).any():
        new.refuse(column, int(wrong.argmax()), "is not a row number, as this index's ids are.")
    retired = given < next_id
    retired[retired] = rows.ids.find(given[retired].tolist()) < 0
    if retired.any():
        new.refuse(
            column,
            int(retired.argmax()),
            "belonged to a removed row. Leave it blank to get a new one.",
        )
    next_id = max(next_id, int(given[~blank].max(initial=-1)) + 1)
    given[blank] = next_id + np.arange(blank.sum())
    numbered = new.frame.assign(**{column: given.astype(np.int64)})
    return new.with_frame(numbered), next_id + int(blank.sum())


def _joined(old: pd.DataFrame, new: pd.DataFrame, measured: set[str]) -> pd.DataFrame:
    """Old rows and then new, each column in a type that holds both without loss."""
    old, new = old.copy(deep=False), new.copy(deep=False)
    for name in old.columns:
        before, after = old[name].dtype, new[name].dtype
        if before == after:
            continue
        kinds = {before.kind, after.kind}
        blank = new[name].hasnans or not isinstance(before, np.dtype)
        if kinds == {"M"}:
            common = _finer(old[name], new[name])
        elif new[name].isna().all() or kinds == {"b"}:
            common = _NULLABLE.get(before.kind, before) if blank else before
        elif kinds <= set("iu") and max(old[name].fillna(0).max(), new[name].max()) < 2**63:
            common = "Int64" if blank else "int64"
        elif kinds <= set("iuf") and (name in measured or _fit_float64(old[name], new[name])):
            common = np.float64
        else:
            common = "str"
            if before != "str":
                logger.warning("%s is now stored as text, to hold the new rows.", quoted(name))
        old[name], new[name] = (_cast(frame[name], common) for frame in (old, new))
    return pd.concat([old, new], ignore_index=True)


def _measured(definition: Definition) -> set[str]:
    """The columns that must stay numbers or dates."""
    kinds = [*definition.kinds, *filter(None, [definition.target])]
    return {column for kind in kinds if kind.reads != "text" for column in kind.columns}


def _finer(old: pd.Series, new: pd.Series) -> object:
    """The old type of time if it holds the new times exactly, and otherwise the new type."""
    try:
        fits = new.dt.as_unit(old.dt.unit).dt.as_unit(new.dt.unit).equals(new)
    except pd.errors.OutOfBoundsDatetime:
        fits = False
    return old.dtype if fits else old.iloc[:0].dt.as_unit(new.dt.unit).dtype


def _fit_float64(*columns: pd.Series) -> bool:
    return not any(c.dtype.kind in "iu" and (c.abs() > 2**53).any() for c in columns)


def _cast(series: pd.Series, dtype: object) -> pd.Series:
    if series.isna().all():
        return pd.Series(index=series.index, dtype=dtype)
    if dtype == "str" and series.dtype != "str":
        return series.astype(object).map(label_of, na_action="ignore").astype("str")
    return series.astype(dtype)
