"""Decide what each column of a new table is for, and read it as that."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import Names, as_list, listing, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.schema.defaults import COUNTER, SAMPLED_ROWS, default_kind, why_unusable
from wsearch.schema.definition import Definition
from wsearch.schema.ids import IdSource
from wsearch.schema.options import Roles
from wsearch.space.catalogue import parse_kind
from wsearch.space.kinds import Category, Date, Kind, Number
from wsearch.space.weights import amount
from wsearch.table import centuries, date_order, inference
from wsearch.table.declared_blanks import split_marker, without_missing
from wsearch.table.options import NotANumberError
from wsearch.table.parsing import numbers
from wsearch.table.table import Table
from wsearch.table.written_format import Spelling

__all__ = ["IDENTIFIER", "SAMPLED_ROWS", "assign_roles"]

logger = notice_logger(__name__)

IDENTIFIER = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid|guid)[\s_.-]*(#|no\.?|num(ber)?)?|id_.+|row_?names?)|.*[a-z](Id|ID)"
    r"|.*#"
)
_RESULT_COLUMN = re.compile(
    r"_(query(_id)?|rank|distance|influence|prediction|far|lower|upper|adjusted)"
    r"|_(share|p|km|adjust)_.*"
)


def assign_roles(
    table: Table, roles: Roles, ids: IdSource, step: int = 1
) -> tuple[Definition, pd.DataFrame]:
    """A definition with equal weights, and the typed records, to which no ids are added yet.

    `table` may be a sample, of every `step`-th row.
    """
    _check_table(table)
    kinds = _declared_kinds(table, roles)
    named = roles.get("target")
    target = None if named is None else table.names.find(named, "target")
    chosen = _chosen(roles.get("features"), Names([*table.columns, *kinds]), target)
    asked_for = {target, *(chosen or ()), *(c for kind in kinds.values() for c in kind.columns)}
    identifiers = {ids.column, *filter(IDENTIFIER.fullmatch, table.columns)} - asked_for
    # Without a list of features, any other column may become one.
    candidates = [
        name
        for name in table.columns
        if name in asked_for or (chosen is None and name not in identifiers)
    ]

    table = _with_blanks(table, ids.column, candidates)
    columns = _read_candidates(table, candidates, kinds)
    first_years = {name: kind.first_year for name, kind in kinds.items() if isinstance(kind, Date)}
    dated = (name for name, cells in columns.items() if cells.dtype.kind == "M")
    eras = centuries.units(table, {name: first_years.get(name) for name in dated})
    columns |= {name: centuries.typed(table, name, unit) for name, unit in eras.items()}
    left_out = {}
    if chosen is None:
        unasked = {name: cells for name, cells in columns.items() if name not in asked_for}
        left_out = _left_out(table, unasked, identifiers, (ids.column, target), step)
        chosen = _usable(table, kinds, {*left_out, ids.column, target})
    _report_idle_kinds(kinds, {*chosen, target})
    used = {name: cells for name, cells in columns.items() if name not in left_out}
    typed, spellings = _stored(table, used, identifiers)

    features, reasons = _feature_kinds(typed, chosen, kinds)
    definition = Definition(
        kinds=tuple(features),
        weights=(1.0,) * len(features),
        id=ids.column,
        target=None if target is None else _target_kind(typed, target, kinds.get(target)),
        scales=_scales(roles.get("scales") or {}, features),
        left_out=left_out,
        reasons=reasons,
        units=_units(table, typed) | eras,
        spellings=spellings,
        missing=table.options.missing,
        day_leads=date_order.evident_leads(table),
        decimal=table.options.decimal,
        date_format=table.options.date_format,
    )
    return definition, typed.frame


def _declared_kinds(table: Table, roles: Roles) -> dict[str, Kind]:
    given = (roles.get("kinds") or {}).items()
    declared = (parse_kind(str(name), text, table.names) for name, text in given)
    return {kind.name: kind for kind in declared}


def _report_idle_kinds(kinds: Mapping[str, Kind], used: Collection[str | None]) -> None:
    """The three plain kinds also say how to store a column. The rest say only how to compare it."""
    plain = (Number, Date, Category)
    if idle := [
        name for name, kind in kinds.items() if name not in used and type(kind) not in plain
    ]:
        logger.warning(
            "Not compared, despite a kind: %s. Add what should count to %s.",
            listing(idle),
            option("features"),
        )


def _read_candidates(
    table: Table, candidates: list[str], kinds: Mapping[str, Kind]
) -> dict[str, pd.Series]:
    """Each as its declared kind reads it, or else as what most of its cells are."""
    reads = {column: kind.reads for kind in kinds.values() for column in kind.columns}
    return {
        name: table.typed(name, reads[name]) if name in reads else _inferred(table, name)
        for name in candidates
    }


def _left_out(
    table: Table,
    unasked: Mapping[str, pd.Series],
    identifiers: Collection[str],
    id_and_target: tuple[str, str | None],
    step: int,
) -> dict[str, str]:
    """The columns that do not become features by default, and why."""
    reasons = {}
    for name in table.columns:
        if name in identifiers and name not in id_and_target:
            reasons[name] = "an identifier" + ", but it repeats" * (name.lower() == "id")
        elif name in unasked and (reason := why_unusable(name, unasked[name], step)):
            reasons[name] = reason
    is_all = set(table.columns) <= {*reasons, *id_and_target}  # Then counting is all there is.
    return {
        name: reason
        for name, reason in reasons.items()
        if reason != COUNTER or not (is_all or inference.has_unit(table, name))
    }


def _usable(table: Table, kinds: Mapping[str, Kind], others: Collection[str | None]) -> list[str]:
    """The features that the remaining columns make. Two columns may make one, such as a place."""
    owners = {column: kind.name for kind in kinds.values() for column in kind.columns}
    features = [owners.get(name, name) for name in table.columns if name not in others]
    if not features:
        raise InputError(
            f"No column of {table.source or 'the table'} can be compared. "
            f"Name some with {option('features')}."
        )
    return list(dict.fromkeys(features))


def _stored(
    table: Table, used: Mapping[str, pd.Series], identifiers: Collection[str]
) -> tuple[Table, dict[str, Spelling]]:
    """Every column as the index holds it, and what an export needs to write it as it came."""
    columns, spellings = {}, {}
    for name, original in table.frame.items():
        if name in used:
            columns[name] = used[name]
        elif name in identifiers:
            columns[name] = original if table.separator is None else table.typed(name, "text")
        else:
            columns[name], spellings[name] = inference.kept(table, name)
            continue
        if columns[name].dtype == original.dtype:
            spellings[name] = inference.arrow_spelling(table, name)
    typed = table.with_frame(_with_columns(table.frame, columns))
    return typed, {name: each for name, each in spellings.items() if each}


def _feature_kinds(
    typed: Table, chosen: list[str], declared: Mapping[str, Kind]
) -> tuple[list[Kind], dict[str, str]]:
    """The kind of each feature, and the reasons for those that are not obvious."""
    found = {n: (declared[n], "") if n in declared else default_kind(typed, n) for n in chosen}
    reasons = {name: reason for name, (_, reason) in found.items() if reason}
    return [kind for kind, _ in found.values()], reasons


def _units(table: Table, typed: Table) -> dict[str, str]:
    parsed = (column for column in table.numeric_samples if typed.type_of(column) == "number")
    units = {column: numbers.unit_of(table.samples[column]) for column in parsed}
    if table.separator == "":  # A sheet
        own = (name for name, cells in table.frame.items() if cells.dtype.kind == "f")
        units |= {name: numbers.FRACTIONS for name in own if table.frame[name].abs().max() <= 1}
    return {column: unit for column, unit in units.items() if unit}


def _with_blanks(table: Table, id_column: str, candidates: list[str]) -> Table:
    """Less the cells that the user calls missing, and those of the candidates that can only be."""
    for column, _ in map(split_marker, table.options.missing):
        if column is not None:
            table.names.find(column, option("missing"))
    own_marker = inference.marker_among_numbers(table) or ""
    worded = [c for c in candidates if inference.holds_marker(table, c, own_marker)]
    if worded:
        logger.warning(
            "%s is read as a blank in %s, as it is among the file's numbers.",
            *(quoted(own_marker), listing(worded)),
        )
    evident = tuple(
        f"{column}={marker}"
        for column in candidates
        for marker in inference.markers_among_truths(table, column)
        or [own_marker] * (column in worded)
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
    except InputError as error:
        if inference.starts_with_names(table, name):
            line, place = int(table.frame.index[0]), f"{table.place(0)}: "
            raise InputError(
                f"{table.place(0)} has words where the rows below have numbers or dates. If it is "
                f"a second header row, pass {option('skip_rows', line - 1)} to name the columns by "
                f"it, or delete the line. If it is a record: {str(error).removeprefix(place)}"
                f" If the column holds labels, pass {option('kinds', {name: 'category'})}."
            ) from None
        if not isinstance(error, NotANumberError):
            raise
        advice = option("kinds", {name: "category"})
        raise InputError(f"{error} If the column holds labels, pass {advice}.") from None


def _target_kind(table: Table, name: str, declared: Kind | None) -> Kind:
    is_ranked = bool(table.ranked_levels(name))
    kind = declared or (Category(name) if is_ranked else default_kind(table, name)[0])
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
