"""A definition fitted to a table: all that is needed to read a query, and no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.common.errors import InputError
from wsearch.common.names import as_list, option
from wsearch.common.option_types import Weights
from wsearch.engines.axis_costs import Axes
from wsearch.engines.points import Points, Vectors
from wsearch.engines.searcher import Searcher
from wsearch.schema.axes import axes_of
from wsearch.schema.definition import Definition
from wsearch.schema.target import Target
from wsearch.space import fits
from wsearch.space.features import Feature, fit_feature
from wsearch.space.kinds import Kind, Ordinal
from wsearch.space.protocols import EachPart
from wsearch.space.space import Space
from wsearch.space.tags import Tags
from wsearch.space.weights import resolve_weights
from wsearch.space.wide_kinds import Vector
from wsearch.table.options import READING_KEYWORDS, ReadOptions
from wsearch.table.table import Table
from wsearch.table.values import plain


@dataclass(eq=False, repr=False)
class Schema:
    definition: Definition
    space: Space
    fitted_target: Target | None
    empty: Table  # The stored columns, with their types

    @classmethod
    def fit(
        cls,
        definition: Definition,
        empty: Table,
        each_part: EachPart,
        saved: Mapping[str, Any] | None = None,
    ) -> Schema:
        """`saved` is from `to_json` for the same records. What it knows is not measured again."""
        known = (saved or {}).get("fitted", {})
        known = known if known.get("method") == fits.METHOD else {}

        def feature(kind: Kind, tolerance: float | None, body: dict[str, Any] | None) -> Feature:
            if body is None:
                return fit_feature(kind, tolerance, each_part)
            return fits.from_json(body, kind, tolerance)

        target = None
        if kind := definition.target:
            dtype = plain(empty.frame[kind.name]).dtype
            target = Target(feature(kind, None, known.get("target")), dtype)
        bodies, scales = known.get("features", {}), definition.scales
        features = [feature(k, scales.get(k.name), bodies.get(k.name)) for k in definition.kinds]
        return cls(definition, Space(features), target, empty)

    def to_json(self) -> dict[str, Any]:
        """The definition, and what was fitted to the records."""
        fitted = {
            "method": fits.METHOD,
            "features": {each.kind.name: fits.to_json(each) for each in self.space.features},
            "target": self.fitted_target and fits.to_json(self.fitted_target.feature),
        }
        return self.definition.to_json() | {"fitted": fitted}

    @cached_property
    def weights(self) -> Floats:
        return np.array(self.definition.weights)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(self.space.names, self.definition.weights, strict=True))

    @cached_property
    def _usual_reading(self) -> ReadOptions:
        return ReadOptions(
            date_format=self.definition.date_format,
            missing=self.definition.missing,
            usual_decimal=self.definition.decimal,
            day_leads=tuple(self.definition.day_leads.items()),
            units=tuple(self.definition.units.items()),
        )

    def reading(self, given: Mapping[str, object]) -> ReadOptions:
        """The options that settled the table's cells settle later ones too, unless overridden."""
        usual = self._usual_reading
        return usual if READING_KEYWORDS.isdisjoint(given) else ReadOptions.given(given).over(usual)

    @cached_property
    def takes_matrices(self) -> bool:
        """Whether an array of queries is already the matrix of axes."""
        return self.space.is_plain and not self.definition.missing

    def ranked_levels(self, column: str) -> tuple[str, ...]:
        """The levels of an ordinal feature or an ordered Categorical. Other columns have none."""
        ordinals = (k for k in self.definition.kinds if isinstance(k, Ordinal) and k.name == column)
        return next((kind.arguments for kind in ordinals), tuple(self.empty.ranked_levels(column)))

    @cached_property
    def list_columns(self) -> list[str]:
        return [kind.name for kind in self.definition.kinds if isinstance(kind, Tags | Vector)]

    def tag_mark(self, column: str) -> str:
        """What parts the tags in this column, if its kind says."""
        kinds = self.definition.kinds
        return next((k.mark for k in kinds if isinstance(k, Tags) and k.name == column), "")

    @property
    def date_columns(self) -> list[str]:
        return [column for column in self.empty.columns if self.empty.type_of(column) == "date"]

    @property
    def target(self) -> Target:
        if self.fitted_target is None:
            raise InputError(
                f"This index has no target to predict. Build it with {option('target')}."
            )
        return self.fitted_target

    def returned(self, columns: Sequence[str] | str | None) -> list[str]:
        """The stored columns that a caller asked for: by default, all."""
        if columns is None:
            return self.empty.columns
        return list(dict.fromkeys(self.empty.names.find(c, "columns") for c in as_list(columns)))

    def redefined(self, **changes: Any) -> Schema:
        """With changes to the definition that leave the scaling as it is."""
        return replace(self, definition=replace(self.definition, **changes))

    def weighted(self, weights: Weights) -> Schema:
        """With these weights overriding its own, and no tuned settings that depend on the old."""
        if weights is None:
            return self
        resolved = resolve_weights(self.space, weights, self.weights)[0]
        if not resolved.any():
            raise InputError("Nothing is left to compare: every weight is 0.")
        settings = self.definition.settings
        return self.redefined(
            weights=tuple(resolved.tolist()), settings=settings and settings.reopened()
        )

    @cached_property
    def axes(self) -> Axes:
        return axes_of(self.space)

    def points(self, narrow: Floats, vectors: Vectors | None = None) -> Points:
        return Points(narrow, self.axes, vectors=vectors)

    def searcher(self, points: Points) -> Searcher:
        return Searcher(points, self.weights[self.space.owners])
