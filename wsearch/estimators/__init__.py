"""scikit-learn estimators, thin over `Index`. Needs the `sklearn` extra.

Every column of X is a feature. A DataFrame may mix numbers, dates, text and blanks.
"""

from wsearch.common.errors import require_extra

require_extra("sklearn", "sklearn")

from wsearch.estimators.imputer import NeighborsImputer  # noqa: E402
from wsearch.estimators.nadaraya_watson import (  # noqa: E402
    NadarayaWatsonClassifier,
    NadarayaWatsonRegressor,
)
from wsearch.estimators.neighbors import WeightedNeighbors  # noqa: E402

__all__ = [
    "NadarayaWatsonClassifier",
    "NadarayaWatsonRegressor",
    "NeighborsImputer",
    "WeightedNeighbors",
]
