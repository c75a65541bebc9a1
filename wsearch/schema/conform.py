"""More rows for an index, read as its own were."""

from dataclasses import replace

import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import listing
from wsearch.schema import ids
from wsearch.schema.definition import Definition
from wsearch.schema.roles import IDENTIFIER
from wsearch.space.kinds import Measured
from wsearch.table import date_order, values
from wsearch.table.declared_blanks import without_missing
from wsearch.table.table import Table
from wsearch.table.written_format import Spelling, spelled_numbers

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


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
    table = without_missing(table, definition.id)
    kinds = [*definition.kinds, *filter(None, [definition.target])]
    strict = definition.measured_columns
    identifiers = filter(IDENTIFIER.fullmatch, definition.left_out)
    labels = {definition.id, *identifiers, *(kind.name for kind in kinds)} - strict
    for name, lead in definition.day_leads.items():
        if name in table.columns and stored.type_of(name) == table.type_of(name) == "text":
            date_order.check_order(table, name, lead)
    columns = {
        name: _as_stored(
            table,
            name,
            stored,
            definition.spellings.get(name),
            is_strict=name in strict,
            is_label=name in labels,
        )
        for name in stored.columns
        if name in table.columns
    }
    typed = table.with_frame(
        pd.DataFrame({name: c.array for name, c in columns.items()}, table.frame.index)
    )
    for kind in kinds:
        if isinstance(kind, Measured):  # Refuses a bad cell while its line is still known.
            kind.fitted(lambda function: [function(typed)]).coordinates(typed)
    return typed


def _fits(table: Table, name: str, spelling: Spelling | None, *, is_whole: bool) -> bool:
    """Whether the cells are numbers that an export would give back as they came.

    A column with no spelling came as numbers, so it has only their values to keep. Still, whole
    numbers do not turn into fractions that lose their last zeros.
    """
    strings = table.strings(name)
    if spelling:
        return spelling.read(strings) is not None
    spelled = spelled_numbers(strings)
    return spelled is not None and not (is_whole and spelled[1].decimals > 1)


def _as_stored(
    table: Table,
    name: str,
    stored: Table,
    spelling: Spelling | None,
    *,
    is_strict: bool,
    is_label: bool,
) -> pd.Series:
    series, wanted, dtype = (
        table.frame[name],
        stored.type_of(name),
        values.plain(stored.frame[name]).dtype,
    )
    is_own_type = series.dtype == stored.frame[name].dtype or values.is_categorical(series)
    if dtype == "str" or is_own_type:
        return series
    if values.is_decimal(stored.frame[name]):
        if is_strict:
            table.numbers(name)  # Refuses a bad cell while its line is still known.
        return table.decimals(name) if is_strict and series.dtype == "str" else series
    if dtype.kind == "b":
        truths = series.astype("str").str.strip().str.lower().map(_TRUTHS)
        return truths.astype("boolean") if truths.count() == series.count() else series
    if is_label and dtype.kind in "iu":  # pandas writes 2 as 2.0 when the column has a blank.
        return ids.as_whole_numbers(series)
    if wanted == "number" and series.dtype == "str" and not is_strict:
        fits = _fits(table, name, spelling, is_whole=dtype.kind in "iu")
        return table.typed(name, wanted) if fits else series
    try:
        series = table.typed(name, wanted)
    except InputError:
        if is_strict:
            raise
        return series
    if wanted == "date" and series.dt.tz is not None:
        series = series.dt.tz_convert(getattr(dtype, "tz", None))
    return series
