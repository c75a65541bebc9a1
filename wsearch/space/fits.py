"""Fitted features as JSON, so that loading an index need not measure its records again."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from wsearch.space.features import CategoryFeature, Feature, MeasuredFeature
from wsearch.space.kinds import Kind, Measured
from wsearch.space.moments import Moments
from wsearch.space.tags import Tags
from wsearch.space.wild_cells import Strays

# Raise this when the same records would be fitted otherwise: older fits are then redone.
METHOD = 2
_MOST_LEVELS = 1000  # More would swell the manifest, so they are counted again.


def to_json(feature: Feature) -> dict[str, Any] | None:
    """None for a feature that is fitted again on loading. JSON keeps every bit of a float."""
    if isinstance(feature, CategoryFeature) and len(feature.levels) <= _MOST_LEVELS:
        return {
            "levels": feature.levels,
            "inverse_scales": feature.inverse_scales,
            "n_blank": feature.n_blank,
        }
    if isinstance(feature, MeasuredFeature) and not isinstance(feature.kind, Tags):
        kind, moments = feature.kind, feature.moments
        learned = (each.name for each in fields(kind) if not each.compare)
        return {
            "kind": {name: np.asarray(getattr(kind, name)).tolist() for name in learned},
            "moments": moments._replace(means=moments.means.tolist())._asdict()
            | {"strays": moments.strays and moments.strays._asdict()},
        }
    return None


def from_json(body: dict[str, Any], kind: Kind, tolerance: float | None) -> Feature:
    if not isinstance(kind, Measured):
        return CategoryFeature(kind, **body)
    moments = _frozen(body["moments"])
    moments["means"] = np.array(moments["means"])
    moments["strays"] = moments["strays"] and Strays(**_frozen(moments["strays"]))
    return MeasuredFeature(replace(kind, **_frozen(body["kind"])), Moments(**moments), tolerance)


def _frozen(body: dict[str, Any]) -> dict[str, Any]:
    """With tuples for JSON's lists."""
    return {name: tuple(each) if isinstance(each, list) else each for name, each in body.items()}
