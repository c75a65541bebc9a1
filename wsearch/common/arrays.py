"""The array types that the layers hand to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def places_by_label(labels: Ints) -> list[Ints]:
    """For each label from 0 to the largest, where it occurs, in order."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
