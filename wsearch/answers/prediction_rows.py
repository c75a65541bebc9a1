"""The same rows with another target, or with other rules for checking predictions."""

from dataclasses import replace
from typing import Any

import pandas as pd

from wsearch.common.arrays import Ints
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.rows.local import LocalRows
from wsearch.rows.voting import validation_rules
from wsearch.schema.options import Validating
from wsearch.schema.schema import Schema
from wsearch.schema.target import Target
from wsearch.space.cells import EachPart
from wsearch.space.features import fit_feature
from wsearch.space.kinds import Category, Date, Number
from wsearch.table import inference, values
from wsearch.table.cells import Table

_ROWS_TO_READ = 1000  # To tell whether a column of text holds numbers


def validated(rows: LocalRows, options: Validating) -> LocalRows:
    """With the groups and time that a caller gives, if any."""
    old = rows.schema.definition.validation
    if (new := old.overridden(options, rows.schema.empty.names)) != old:
        rows = rows.redefined(validation=new)
        validation_rules(rows)  # Refuses a time that has no order
    return rows


def taken(rows: LocalRows, positions: Ints) -> LocalRows:
    """Some of the rows, on the scales of all."""
    return LocalRows(rows.schema, Table(rows.table.frame.iloc[positions].reset_index(drop=True)))


def with_target(schema: Schema, name: str, each_part: EachPart) -> Schema:
    """Predicting this column, which is then not compared. Tuning for the old target is undone."""
    definition = schema.definition.untuned()
    weights = tuple(
        0.0 if name in kind.columns else weight
        for kind, weight in zip(definition.kinds, definition.weights, strict=True)
    )
    if not any(weights):
        raise InputError(f"Without {quoted(name)}, no feature is left to compare.")
    own = next((kind for kind in definition.kinds if kind.name == name), None)
    held = schema.empty.type_of(name)
    if held == "text" and own is None:  # A column that is not compared is stored as written.

        def some(table: Any) -> pd.DataFrame:
            return pd.DataFrame(table.frame[[name]].dropna()[:_ROWS_TO_READ])

        sample = Table(pd.concat(each_part(some)), options=schema.reading({}))
        held = Table(inference.inferred(sample, name).to_frame(name)).type_of(name)
    if held == "date" or isinstance(own, Date):
        raise InputError(f"The target {quoted(name)} must be a number or a category, not a date.")
    kind = Category(name) if held == "text" or (own and own.reads == "text") else Number(name)
    dtype = values.plain(schema.empty.frame[name]).dtype
    target = Target(fit_feature(kind, None, each_part), dtype)
    target.check_size()
    definition = replace(definition, weights=weights, target=kind)
    return replace(schema, definition=definition, fitted_target=target)
