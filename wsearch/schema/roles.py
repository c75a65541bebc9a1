"""Decide what each column of a new table is for, and read it as that."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import Names, as_list, fold, listing, option, quoted
from wsearch.schema.definition import Definition
from wsearch.schema.ids import IdSource
from wsearch.schema.options import Roles
from wsearch.space.kinds import Category, Date, Kind, Number, Ordinal, parse_kind
from wsearch.space.weights import amount
from wsearch.table import inference, values
from wsearch.table.cells import Table
from wsearch.table.missing import split_marker, without_missing
from wsearch.table.options import NotANumberError
from wsearch.table.parsing import numbers
from wsearch.table.spelling import Spelling

IDENTIFIER = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|guid)[\s_.-]*(#|no\.?|num(ber)?)?|id_.+|row_?names?)|.*[a-z](Id|ID)"
)
_POSTAL_CODE = re.compile(
    r"(?i:(.*[\s_.-])?(zip|postal|plz|(zip|post(al)?)[\s_.-]?code)5?)|.*[a-z]Zip(Code)?"
)
_FEWEST_COUNTED = 5  # Fewer rows may count up by chance.
_COUNTER = "a row counter"
_SAVED_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__|index|level_0")
_RESULT_COLUMN = re.compile(
    r"_(query|rank|distance|influence|prediction|far|lower|upper|share_.*|p_.*)"
)
SAMPLED_ROWS = 100_000


def assign_roles(
    table: Table, roles: Roles, ids: IdSource, step: int = 1
) -> tuple[Definition, pd.DataFrame]:
    """A definition with equal weights, and the typed records, to which no ids are added yet.

    `table` may be a sample, of every `step`-th row.
    """
    _check_table(table)
    table = _with_blanks(table, ids.column)
    declared = [
        parse_kind(str(name), text, table.names)
        for name, text in (roles.get("kinds") or {}).items()
    ]
    kinds = {kind.name: kind for kind in declared}
    named = roles.get("target")
    target = None if named is None else table.names.find(named, "target")
    chosen = _chosen(roles.get("features"), Names([*table.columns, *kinds]), target)
    reads = {column: kind.reads for kind in declared for column in kind.columns}

    identifiers = {ids.column, *filter(IDENTIFIER.fullmatch, table.columns)}
    columns, left_out = {}, {}
    for name in table.columns:
        if name in reads:
            columns[name] = table.typed(name, reads[name])
        elif name == target or name in (chosen or ()):
            columns[name] = _inferred(table, name)
        elif name in identifiers:
            left_out[name] = "an identifier" + ", but it repeats" * (name.lower() == "id")
            columns[name] = (
                table.frame[name] if table.separator is None else table.typed(name, "text")
            )
        elif chosen is None:
            columns[name] = _inferred(table, name)
            if reason := _why_unusable(name, columns[name], step):
                left_out[name] = reason

    if chosen is None:
        owners = {column: kind.name for kind in declared for column in kind.columns}
        if set(table.columns) <= {*left_out, ids.column, target}:  # Then counting is all there is.
            left_out = {name: reason for name, reason in left_out.items() if reason != _COUNTER}
        usable = (name for name in table.columns if name not in (*left_out, ids.column, target))
        chosen = list(dict.fromkeys(owners.get(name, name) for name in usable))
        if not chosen:
            raise InputError(
                f"No column of {table.source or 'the table'} can be compared. "
                f"Name some with {option('features')}."
            )
    spellings = {}
    for name in table.columns:
        if name not in columns or (name in left_out and name not in identifiers):
            columns[name], spellings[name] = inference.kept(table, name)
        elif columns[name].dtype == table.frame[name].dtype:
            spellings[name] = Spelling(arrow_type=table.arrow_types.get(name))
    left_out.pop(ids.column, None)
    typed = table.with_frame(_with_columns(table.frame, {c: columns[c] for c in table.columns}))
    features, reasons = [], {}
    for name in chosen:
        kind, reasons[name] = (kinds[name], "") if name in kinds else _default_kind(typed, name)
        features.append(kind)
    parsed = (c for c in table.numeric_samples if typed.type_of(c) == "number")
    units = {column: numbers.unit_of(table.samples[column]) for column in parsed}
    definition = Definition(
        kinds=tuple(features),
        weights=(1.0,) * len(features),
        id=ids.column,
        target=None if target is None else _target_kind(typed, target, kinds.get(target)),
        scales=_scales(roles.get("scales") or {}, features),
        left_out=left_out if roles.get("features") is None else {},
        reasons={name: reason for name, reason in reasons.items() if reason},
        units={column: unit for column, unit in units.items() if unit},
        spellings={name: each for name, each in spellings.items() if each != Spelling()},
        missing=table.options.missing,
        decimal=table.options.decimal,
        date_format=table.options.date_format,
    )
    return definition, typed.frame


def _with_blanks(table: Table, id_column: str) -> Table:
    """Less the cells that the user calls missing, and those that can only be."""
    for column, _ in map(split_marker, table.options.missing):
        if column is not None:
            table.names.find(column, option("missing"))
    evident = tuple(
        f"{column}={marker}"
        for column in table.columns
        for marker in inference.markers_among_truths(table, column)
    )
    if evident:
        table = replace(
            table, options=replace(table.options, missing=table.options.missing + evident)
        )
    return without_missing(table, id_column)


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
        return inference.inferred(table, name)
    except NotANumberError as error:
        advice = option("kinds", {name: "category"})
        raise InputError(f"{error} If the column holds labels, pass {advice}.") from None


def _why_unusable(name: str, series: pd.Series, step: int) -> str | None:
    if series.dtype.kind in "iu" and not series.hasnans:
        if _SAVED_INDEX.fullmatch(name) and series.is_unique:
            return "a saved row index"
        if not name.isdecimal() and _counts_rows(series.to_numpy(), step):
            return _COUNTER
    if not (series.head().count() or series.count()):
        return "empty"
    if values.is_nested(series):
        return "lists or records"
    if values.is_categorical(series) or values.plain(series[:0]).dtype != "str":
        return None
    cells = values.plain(series.iloc[:: len(series) // SAMPLED_ROWS + 1]).dropna()
    distinct = cells.drop_duplicates()
    if len(distinct) > 4 and len(distinct) > 0.9 * len(cells) and _nearly_unique(series):
        return "free text or an identifier: nearly every value differs"
    if len(distinct) > max(20, 0.3 * len(cells)) and distinct.str.contains(" ").mean() > 0.5:
        return "free text"
    return None


def _counts_rows(cells: np.ndarray, step: int) -> bool:
    if len(cells) < _FEWEST_COUNTED or cells[0] not in (0, 1):
        return False
    return int(cells[-1]) - int(cells[0]) == step * (len(cells) - 1) and bool(
        (np.diff(cells) == step).all()
    )


def _nearly_unique(series: pd.Series) -> bool:
    return len(series) < SAMPLED_ROWS or bool(series.nunique() > 0.9 * series.count())


def _default_kind(table: Table, name: str) -> tuple[Kind, str]:
    """The kind, and the reason for it if it is not obvious."""
    levels = table.ranked_levels(name)
    if len({fold(level) for level in levels} - {""}) == len(levels) > 1:
        return Ordinal(name, tuple(levels)), "its levels are ordered"
    if values.is_categorical(table.frame[name]):
        return Category(name), ""
    if table.type_of(name) == "number" and _POSTAL_CODE.fullmatch(name):
        return Category(name), "it is named for a postal code"
    return {"number": Number, "date": Date, "text": Category}[table.type_of(name)](name), ""


def _target_kind(table: Table, name: str, declared: Kind | None) -> Kind:
    is_ranked = bool(table.ranked_levels(name))
    kind = declared or (Category(name) if is_ranked else _default_kind(table, name)[0])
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
