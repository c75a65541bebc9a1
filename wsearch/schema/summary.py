"""What an index makes of each column."""

import math
from typing import Any

import pandas as pd

from wsearch.common.names import Names, counted, listing, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.schema.defaults import SUGGESTED, suggested_for_levels
from wsearch.schema.options import Roles
from wsearch.schema.schema import Schema
from wsearch.schema.target import Target
from wsearch.space.features import CategoryFeature, Feature, MeasuredFeature

logger = notice_logger(__name__)

FEATURES_NOTICE = "Features: %s."
_CONSTANT = "constant, so it adds nothing"
_WIDEST_CLASSES = 10  # A target of whole numbers that span no more may hold class codes.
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
        column: {"role": "stored", "kind": schema.empty.type_of(column)}
        for column in schema.empty.columns
    }
    for column, reason in definition.left_out.items():
        lines[column] |= {"role": "left out", "note": reason}
    lines[definition.id] |= {
        "role": "id",
        "note": "row number, from 0" if definition.numbers_its_rows else None,
    }
    for feature, weight in zip(schema.space.features, definition.weights, strict=True):
        for column in feature.kind.columns:
            lines[column] |= {"note": f"part of {feature.kind.name}"}
        lines[feature.kind.name] = {"role": "feature", "weight": weight, **_describe(feature)}
        if unit := definition.units.get(feature.kind.name):
            lines[feature.kind.name].setdefault("note", f"in {unit}")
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
        if (strays := feature.moments.strays) and strays.core:
            line["note"] = f"{counted(strays.n_cells, 'wild cell')} left out of the scale"
    return line if any(feature.inverse_scales) else line | {"note": _CONSTANT}


def report_choices(schema: Schema, roles: Roles) -> None:
    """What `build` decided on its own, and what looks as if it were not meant."""
    definition = schema.definition
    if target := schema.fitted_target:
        target.check_size()
    if roles.get("features") is None:
        logger.warning(FEATURES_NOTICE, listing(schema.space.names))
    for column, reason in definition.left_out.items():
        logger.warning("Left out %s: %s.%s", quoted(column), reason, _suggestion(column, reason))
    if definition.numbers_its_rows and definition.id != "id":
        logger.warning("Rows are numbered from 0 in %s.", quoted(definition.id))
    for kind in definition.kinds:
        if why := definition.reasons.get(kind.name):
            advice = option(
                "kinds", {kind.name: "number" if kind.word == "category" else "category"}
            )
            what = (
                f"{quoted(kind.name)} is {'a category' if kind.word == 'category' else kind.word}"
            )
            logger.warning("%s, as %s. %s overrides this.", what, why, advice)
    if target:
        _report_target(target, roles)
    for feature in schema.space.features:
        if not any(feature.inverse_scales):
            logger.warning("%s is %s.", quoted(feature.kind.name), _CONSTANT)
        elif isinstance(feature, CategoryFeature):
            _report_lists(feature, roles)
    report_strays(schema)


def _suggestion(column: str, reason: str) -> str:
    word = SUGGESTED.get(reason)
    return f" To compare it, pass {option('kinds', {column: word})}." if word else ""


def _is_declared(name: str, roles: Roles) -> bool:
    return Names(map(str, roles.get("kinds") or ())).get(name) is not None


def _report_lists(feature: CategoryFeature, roles: Roles) -> None:
    name = feature.kind.name
    if not _is_declared(name, roles) and (word := suggested_for_levels([*feature.levels])):
        logger.warning(
            "%s looks like lists, but each cell is one label. To compare their items, pass %s.",
            *(quoted(name), option("kinds", {name: word})),
        )


def _report_target(target: Target, roles: Roles) -> None:
    name = quoted(target.name)
    if "NA" in target.labels:
        advice = option("missing", f"{target.name}=NA")
        logger.warning(
            "'NA' in %s is a label, and can be predicted. If it means unknown, pass %s.",
            name,
            advice,
        )
    if (
        isinstance(target.feature, MeasuredFeature)
        and target.dtype.kind in "iu"
        and not _is_declared(target.name, roles)
    ):
        moments = target.feature.moments
        is_two_valued = math.isclose(
            moments.variance, (moments.high - moments.means[0]) * (moments.means[0] - moments.low)
        )
        if moments.variance and (moments.high - moments.low <= _WIDEST_CLASSES or is_two_valued):
            advice = option("kinds", {target.name: "category"})
            logger.warning(
                "%s is predicted as a number. If its few values are classes, pass %s.", name, advice
            )


def report_strays(schema: Schema) -> None:
    features = [*schema.space.features, *([t.feature] if (t := schema.fitted_target) else [])]
    for feature in features:
        if isinstance(feature, MeasuredFeature) and (strays := feature.moments.strays):
            cells = [feature.kind.cell_at(value) for value in strays.values]
            logger.warning(
                "%s has %s far from all the others: %s. %s If that means a blank, pass %s.",
                quoted(feature.kind.name),
                counted(strays.n_cells, "cell"),
                listing(cells),
                "The scale leaves such cells out." if strays.core else "It may be a code.",
                option("missing", f"{feature.kind.name}={cells[0]}"),
            )
