"""A space's axes, in the terms that engines use."""

import numpy as np

from wsearch.engines.axis_costs import Axes, AxisType, SetAxes
from wsearch.space.features import SetFeature
from wsearch.space.space import Space


def axes_of(space: Space) -> Axes:
    types, sets = np.where(space.is_code, AxisType.CODE, AxisType.NUMBER), []
    for feature, first in zip(space.features, space.first_axes, strict=True):
        if isinstance(feature, SetFeature):
            sets.append(own := SetAxes(first, feature.packing))
            types[own.axes] = AxisType.SET
    return Axes(types, space.inverse_scales, tuple(sets))
