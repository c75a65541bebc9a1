"""A schema that predicts another column than the index was built for."""

from dataclasses import replace
from typing import Any

import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.schema.schema import Schema
from wsearch.schema.target import Target
from wsearch.space.features import fit_feature
from wsearch.space.kinds import Category, Date, Number
from wsearch.space.protocols import EachPart
from wsearch.table import inference, values
from wsearch.table.table import Table

_ROWS_TO_READ = 1000  # To tell whether a column of text holds numbers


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
