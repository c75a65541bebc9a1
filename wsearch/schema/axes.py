"""A space's axes, in the terms that engines use."""

import numpy as np

from wsearch.engines.axis_costs import Axes, AxisType
from wsearch.space.space import Space


def axes_of(space: Space) -> Axes:
    return Axes(np.where(space.is_code, AxisType.CODE, AxisType.NUMBER), space.inverse_scales)
