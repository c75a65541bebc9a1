"""`Index.fill` as a transformer."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from wsearch.common.option_types import Weights
from wsearch.estimators.base import Estimator
from wsearch.jobs.fill.run import Filler


class NeighborsImputer(OneToOneFeatureMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Like `KNNImputer`, for numbers, dates and text. It chooses its own settings for each column.

    Args:
        weights: The features' priorities, as for `wsearch.build`.
        kinds: Column kinds, as for `wsearch.build`.
        scales: Tolerances, as for `wsearch.build`.
        threads: By default, all cores.

    Example:
        >>> X = people[["sex", "height", "weight"]].copy()
        >>> X.loc[:9, "sex"] = None
        >>> int(NeighborsImputer().fit_transform(X)["sex"].isna().sum())
        0
    """

    def __init__(
        self,
        *,
        weights: Weights = None,
        kinds: Mapping[Any, str] | None = None,
        scales: Mapping[Any, float] | None = None,
        threads: int | None = None,
    ) -> None:
        self.weights, self.kinds, self.scales, self.threads = weights, kinds, scales, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows that blanks are to be filled from.

        Args:
            X: A frame or an array, which may have blanks itself.
            y: Ignored.

        Returns:
            The estimator.

        Example:
            >>> len(NeighborsImputer().fit([[0, 1], [1, 2], [5, 6]]).index_)
            3
        """
        self.index_ = self._build(self._checked(X, reset=True))
        self._filler = Filler(self.index_._rows, {"threads": self.threads})
        return self

    def transform(self, X: Any) -> Any:
        """Fill the blanks. A column that was all blank in `fit` stays so.

        Args:
            X: A frame or an array with the fitted columns.

        Returns:
            A pandas frame for a frame, and an array for an array.

        Example:
            >>> model = NeighborsImputer().fit([[x, 2 * x] for x in range(0, 200, 2)])
            >>> model.transform([[51, float("nan")]])
            array([[ 51., 102.]])
        """
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        frame = pd.DataFrame(X)
        filled = self._filler.fill(frame.set_axis(self._columns, axis=1).reset_index(drop=True))
        if isinstance(X, np.ndarray):
            return filled.to_numpy(np.float64, na_value=np.nan, copy=True)
        return filled.set_axis(frame.index).set_axis(frame.columns, axis=1)
