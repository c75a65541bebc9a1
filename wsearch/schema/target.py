"""The target column: its cells to the numbers that prediction works on, and back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Floats
from wsearch.common.names import quoted
from wsearch.predict.outcomes import Outcomes
from wsearch.space.features import CategoryFeature, Feature, MeasuredFeature
from wsearch.space.protocols import Cells


@dataclass(eq=False, repr=False)
class Target:
    """Numbers are z-scored. Labels are their category codes."""

    feature: Feature
    dtype: Any  # Of the stored column

    @property
    def name(self) -> str:
        return self.feature.kind.name

    @cached_property
    def labels(self) -> list[str]:
        return (
            list(self.feature.levels.values()) if isinstance(self.feature, CategoryFeature) else []
        )

    @cached_property
    def _origin_and_unit(self) -> tuple[float, float]:
        if not isinstance(self.feature, MeasuredFeature):
            return 0.0, 1.0
        return self.feature.moments.means[0], math.sqrt(self.feature.moments.variance) or 1.0

    @property
    def origin(self) -> float:
        return self._origin_and_unit[0]

    @property
    def unit(self) -> float:
        return self._origin_and_unit[1]

    def check_size(self) -> None:
        limits.check(f"Labels of the target {quoted(self.name)}", len(self.labels), limits.LABELS)

    @cached_property
    def outcomes(self) -> Outcomes:
        if isinstance(self.feature, CategoryFeature):
            self.check_size()
            return Outcomes(len(self.labels))
        (origin, unit), moments = self._origin_and_unit, self.feature.moments
        core = moments.strays and moments.strays.core
        tame = 2 * max(abs(end - origin) for end in core) / unit if core else math.inf
        return Outcomes(0, (moments.low - origin) / unit, (moments.high - origin) / unit, tame)

    def encode(self, cells: Cells) -> Floats:
        """NaN where blank, and negative for a label that the index lacks."""
        origin, unit = self._origin_and_unit
        return (self.feature.encode(cells)[0] - origin) / unit

    def decode(self, values: Floats) -> Any:
        """Numbers in the column's units, or labels in its type. NaN gives a blank."""
        if not self.labels:
            origin, unit = self._origin_and_unit
            return values * unit + origin
        labels = pd.Series(self.labels, dtype="str")
        if self.dtype.kind in "biuf":
            labels = (labels == "True" if self.dtype.kind == "b" else labels).astype(self.dtype)
        if np.isnan(values).any():
            labels = labels.convert_dtypes(convert_string=False)
        return labels.array.take(np.nan_to_num(values, nan=-1).astype(np.int64), allow_fill=True)
