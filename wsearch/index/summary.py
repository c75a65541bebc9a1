"""What an index makes of each column."""

from typing import Any

import pandas as pd

from wsearch.index.schema import Schema
from wsearch.names import counted, listing, quoted
from wsearch.notices import notice_logger
from wsearch.space.features import CategoryFeature, Feature

logger = notice_logger(__name__)

_CONSTANT = "constant, so it adds nothing"
_TYPES = {
    "column": "str",
    "role": "str",
    "kind": "str",
    "scale": float,
    "blanks": "Int64",
    "weight": float,
    "note": "str",
}


def summarise(schema: Schema) -> pd.DataFrame:
    definition = schema.definition
    lines: dict[str, dict[str, Any]] = {
        column: {"role": "stored", "kind": schema.empty.sort_of(column)}
        for column in schema.empty.columns
    }
    for column, reason in definition.left_out.items():
        lines[column] |= {"role": "left out", "note": reason}
    lines[definition.id] |= {
        "role": "id",
        "note": None if definition.next_id is None else "row number, from 0",
    }
    for feature, weight in zip(schema.space.features, definition.weights, strict=True):
        for column in feature.kind.columns:
            lines[column] |= {"note": f"part of {feature.kind.name}"}
        lines[feature.kind.name] = {"role": "feature", "weight": weight, **_describe(feature)}
    if target := schema.fitted_target:
        lines[target.name] = {"role": "target", **_describe(target.feature)}
    return pd.DataFrame(
        [{"column": c, **line} for c, line in lines.items()], columns=list(_TYPES)
    ).astype(_TYPES)


def _describe(feature: Feature) -> dict[str, Any]:
    line: dict[str, Any] = {"kind": str(feature.kind), "blanks": feature.n_blank}
    if isinstance(feature, CategoryFeature):
        line["note"] = counted(len(feature.levels), "level")
    else:
        line["scale"] = feature.scale
    return line if any(feature.inverse_scales) else line | {"note": _CONSTANT}


def report_choices(schema: Schema, *, chose_features: bool) -> None:
    if chose_features:
        logger.warning("Features: %s.", listing(schema.space.names))
    for column, reason in schema.definition.left_out.items():
        logger.warning("Left out %s: %s.", quoted(column), reason)
    if (target := schema.fitted_target) and "NA" in target.labels:
        logger.warning(
            "'NA' in %s is a label, and can be predicted. If it means unknown, empty those cells.",
            quoted(target.name),
        )
    for feature in schema.space.features:
        if not any(feature.inverse_scales):
            logger.warning("%s is %s.", quoted(feature.kind.name), _CONSTANT)
