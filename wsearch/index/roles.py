"""Decide what each column of a new table is for, and read it as that."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wsearch import limits
from wsearch.errors import InputError
from wsearch.index import ids
from wsearch.index.definition import Definition
from wsearch.names import Names, as_list, listing, quoted
from wsearch.space.kinds import Category, Date, Kind, Number, parse_kind
from wsearch.space.weights import amount
from wsearch.table.cells import Table

_IDENTIFIER = re.compile(r"(?i:(.*[\s_.-])?(id|uuid|guid)|id_.+|row_?names?)|.*[a-z](Id|ID)")
_SAVED_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__|index|level_0")
_RESULT_COLUMN = re.compile(
    r"_(query|rank|distance|influence|prediction|far|lower|upper|share_.*|p_.*)"
)
SAMPLED_ROWS = 100_000


@dataclass(frozen=True)
class Wishes:
    """The arguments of `build`."""

    features: Sequence[str | int] | str | None = None
    target: str | int | None = None
    id: str | int | None = None
    kinds: Mapping[Any, str] | None = None
    scales: Mapping[Any, float] | None = None


def assign_roles(table: Table, wishes: Wishes) -> tuple[Definition, pd.DataFrame]:
    """A definition with equal weights, and the typed records."""
    _check_table(table)
    declared = [
        parse_kind(str(name), text, table.names) for name, text in (wishes.kinds or {}).items()
    ]
    kinds = {kind.name: kind for kind in declared}
    id_column = table.names.get("id") if wishes.id is None else table.names.find(wishes.id, "id")
    target = None if wishes.target is None else table.names.find(wishes.target, "target")
    chosen = _chosen(wishes.features, Names([*table.columns, *kinds]), target)
    reads = {column: kind.reads for kind in declared for column in kind.columns}

    columns, left_out = {}, {}
    for name in table.columns:
        if name in reads:
            columns[name] = table.typed(name, reads[name])
        elif name == target or name in (chosen or ()):
            columns[name] = _inferred(table, name)
        elif name == id_column or _IDENTIFIER.fullmatch(name):
            columns[name], left_out[name] = table.typed(name, "text"), "an identifier"
        elif chosen is None:
            columns[name] = _inferred(table, name)
            if reason := _why_unusable(
                name, columns[name], declared_category=name in table.categorical
            ):
                left_out[name] = reason
        else:
            columns[name] = table.kept(name)

    if chosen is None:
        owners = {column: kind.name for kind in declared for column in kind.columns}
        usable = (name for name in table.columns if name not in (*left_out, id_column, target))
        chosen = list(dict.fromkeys(owners.get(name, name) for name in usable))
        if not chosen:
            raise InputError(
                f"No column of {table.source or 'the table'} can be compared. "
                "Name some with --features."
            )
    else:
        left_out = {}
    left_out.pop(id_column or "", None)
    records = _with_columns(table.frame, columns)
    typed = table.with_frame(records)
    features = tuple(kinds.get(name) or _default_kind(typed, name) for name in chosen)
    definition = Definition(
        kinds=features,
        weights=(1.0,) * len(features),
        id=id_column or "id",
        next_id=None if id_column else len(table),
        target=None
        if target is None
        else _target_kind(kinds.get(target) or _default_kind(typed, target)),
        scales=_scales(wishes.scales or {}, features),
        left_out=left_out,
        decimal=table.options.decimal,
        date_format=table.options.date_format,
    )
    if id_column is None:
        records = ids.numbered(records, 0)
    return definition, records


def _with_columns(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Nothing is copied, and a frame whose types all stand keeps its layout in memory."""
    if all(series.dtype == frame[name].dtype for name, series in columns.items()):
        return frame
    return pd.DataFrame(columns, copy=False)


def _check_table(table: Table) -> None:
    if not len(table) or not table.columns:
        raise InputError(f"{table.source or 'The table'} has no rows.")
    limits.check("Rows", len(table), limits.ROWS)
    if clashes := [name for name in table.columns if _RESULT_COLUMN.fullmatch(name)]:
        raise InputError(f"Rename or drop {listing(clashes)}: results use these names.")


def _chosen(
    features: Sequence[str | int] | str | None, names: Names, target: str | None
) -> list[str] | None:
    if features is None:
        return None
    given = as_list(features)
    chosen = list(dict.fromkeys(names.find(name, "features") for name in given))
    if not chosen:
        raise InputError(
            "features is empty. Name at least one column, or leave it out to take all."
        )
    if target in chosen:
        raise InputError(f"{quoted(target)} is the target, so it cannot be a feature too.")
    return chosen


def _inferred(table: Table, name: str) -> pd.Series:
    try:
        return table.inferred(name)
    except InputError as error:
        if not str(error).endswith("is not a number."):
            raise
        raise InputError(
            f"{error} If the column holds labels, pass --kind {name}=category."
        ) from None


def _why_unusable(name: str, series: pd.Series, *, declared_category: bool) -> str | None:
    if _SAVED_INDEX.fullmatch(name) and series.dtype.kind in "iu" and series.is_unique:
        return "a saved row index"
    if not (series.head().count() or series.count()):
        return "empty"
    if series.dtype != "str" or declared_category:
        return None
    cells = series.iloc[:: len(series) // SAMPLED_ROWS + 1].dropna()
    distinct = cells.drop_duplicates()
    if len(distinct) > 4 and len(distinct) > 0.9 * len(cells) and _nearly_unique(series):
        return "free text or an identifier: nearly every value differs"
    if len(distinct) > max(20, 0.3 * len(cells)) and distinct.str.contains(" ").mean() > 0.5:
        return "free text"
    return None


def _nearly_unique(series: pd.Series) -> bool:
    return len(series) < SAMPLED_ROWS or bool(series.nunique() > 0.9 * series.count())


def _default_kind(table: Table, name: str) -> Kind:
    sort = "text" if name in table.categorical else table.sort_of(name)
    return {"number": Number, "date": Date, "text": Category}[sort](name)


def _target_kind(kind: Kind) -> Kind:
    if not isinstance(kind, Number | Category):
        raise InputError(
            f"The target {quoted(kind.name)} must be a number or a category, not a {kind.word}."
        )
    return kind


def _scales(given: Mapping[Any, float], features: Sequence[Kind]) -> dict[str, float]:
    kinds = {kind.name: kind for kind in features}
    scales = {}
    for key, value in given.items():
        name = Names(kinds).find(key, "scales")
        if isinstance(kinds[name], Category):
            raise InputError(f"{quoted(name)} is a category, which has no scale. Give it a weight.")
        scales[name] = amount(value, "scale", name, allow_zero=False)
    return scales
