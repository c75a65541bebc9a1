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

logger = notice_logger(__name__)


def with_added(
    rows: LocalRows, table: Table, *, replace_existing: bool
) -> tuple[Definition, pd.DataFrame, bool]:
    """The new definition and records, and whether the old records are still their first rows."""
    definition, old = rows.schema.definition, rows.table.frame
    new = conform(definition, rows.schema.empty, table)
    limits.check("Rows", len(old) + len(new), limits.ROWS)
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
    records = _joined(old, new.frame)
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
    strict = {column for kind in kinds if kind.reads != "text" for column in kind.columns}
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
    if sort == "text" or is_label:
        series = table.frame[name] if dtype == "str" else table.typed(name, "text")
        if (
            dtype.kind == "b"
            and (words := series.astype("str").str.lower()).dropna().isin(["true", "false"]).all()
        ):
            return (words == "true").astype("boolean").mask(words.isna())
        if dtype.kind not in "fM":
            return series
    try:
        series = table.typed(name, sort)
    except InputError:
        if is_strict:
            raise
        return table.frame[name]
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
    return new.with_frame(new.frame.assign(**{column: given.astype(np.int64)})), next_id + int(
        blank.sum()
    )


def _joined(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Old rows and then new, each column in a type that holds both without loss."""
    old, new = old.copy(deep=False), new.copy(deep=False)
    for name in old.columns:
        before, after = old[name].dtype, new[name].dtype
        if before == after:
            continue
        kinds = {before.kind, after.kind}
        if new[name].isna().all() or (len(kinds) == 1 and kinds <= set("ibM")):
            blanks = {"i": "Int64", "u": "UInt64", "b": "boolean"} if new[name].hasnans else {}
            common = blanks.get(before.kind, before)
            if kinds == {"i"} and getattr(before, "itemsize", 8) < 8:
                common = "Int64"
        elif kinds <= set("iuf"):
            common = np.float64
        else:
            common = "str"
            if before != "str":
                logger.warning("%s is now stored as text, to hold the new rows.", quoted(name))
        old[name], new[name] = (_cast(frame[name], common) for frame in (old, new))
    return pd.concat([old, new], ignore_index=True)


def _cast(series: pd.Series, dtype: object) -> pd.Series:
    if series.isna().all():
        return pd.Series(index=series.index, dtype=dtype)
    if dtype == "str" and series.dtype != "str":
        return series.astype(object).map(label_of, na_action="ignore").astype("str")
    return series.astype(dtype)
