"""What Python callers pass as weights and conditions. Naming these types imports nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

lazy import pandas as pd
lazy from numpy.typing import ArrayLike

lazy from wsearch.common.arrays import Bools

# By name or position, or with one row for each query
type Weights = (
    Mapping[Any, float]
    | Sequence[Mapping[Any, float]]
    | pd.Series
    | pd.DataFrame
    | ArrayLike
    | None
)
type Mask = Bools | pd.Series | Sequence[bool]  # One boolean for each stored row
type Where = str | Mask | Sequence[str | Mask] | None
