"""Regression and classification by the votes of neighbours."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from wsearch.common.errors import InputError
from wsearch.common.option_types import Weights
from wsearch.estimators.base import Estimator, check_answered


class _NadarayaWatson(Estimator):
    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        bandwidth: float | None = None,
        kernel: str | None = None,
        degree: int | None = None,
        weights: Weights = None,
        kinds: Mapping[Any, str] | None = None,
        scales: Mapping[Any, float] | None = None,
        tune: bool = False,
        random_state: int = 0,
        threads: int | None = None,
    ) -> None:
        self.n_neighbors, self.bandwidth, self.kernel, self.degree = (
            n_neighbors,
            bandwidth,
            kernel,
            degree,
        )
        self.weights, self.kinds, self.scales = weights, kinds, scales
        self.tune, self.random_state, self.threads = tune, random_state, threads

    def _fit(self, X: Any, targets: Any, target_kind: str) -> Self:
        self.index_ = self._build(self._checked(X, reset=True), targets, target_kind)
        if self.tune:
            self.index_.tune(
                keep=list(self.weights) if isinstance(self.weights, dict) else (),
                seed=self.random_state,
            )
        self.weights_ = self.index_.weights
        return self

    def _predict(self, X: Any, interval: float | None = None) -> pd.DataFrame:
        queries = self._queries(X)
        return self.index_.predict(
            queries,
            k=self.n_neighbors,
            bandwidth=self.bandwidth,
            kernel=self.kernel,
            degree=self.degree,
            interval=interval,
            threads=self.threads,
        )

    def _targets(self, y: Any, dtype: Any) -> Any:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


class NadarayaWatsonRegressor(RegressorMixin, _NadarayaWatson):  # type: ignore[misc]
    """A kernel-weighted mean of the neighbours' targets, or a local linear fit to them.

    Settings left as None are chosen by leave-one-out.

    Args:
        n_neighbors: How many neighbours vote.
        bandwidth: In units of distance. Without `n_neighbors`, every row votes.
        kernel: "gaussian", "epanechnikov", "tricube" or "uniform".
        degree: 0 for a weighted mean, 1 for a local linear fit.
        weights: The features' priorities, as for `wsearch.build`.
        kinds: Column kinds, as for `wsearch.build`.
        scales: Tolerances, as for `wsearch.build`.
        tune: Whether `fit` learns the weights that are not named in a dict.
        random_state: Seeds that tuning.
        threads: By default, all cores.

    Example:
        >>> X, y = people[["sex", "age", "weight"]], people["systolic_bp"]
        >>> round(NadarayaWatsonRegressor().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]), 1)
        0.5
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows with their targets.

        Args:
            X: A frame or an array. Every column is a feature.
            y: A number for each row.

        Returns:
            The estimator.

        Example:
            >>> model = NadarayaWatsonRegressor(2, kernel="uniform").fit([[0], [1], [5]], [2, 4, 9])
            >>> len(model.index_)
            3
        """
        return self._fit(X, self._targets(y, np.float64), "number")

    def predict(self, X: Any) -> Any:
        """Predict a number for each row.

        Args:
            X: A frame or an array with the fitted columns.

        Returns:
            An array of shape (n_queries,).

        Example:
            >>> model = NadarayaWatsonRegressor(2, kernel="uniform").fit([[0], [1], [5]], [2, 4, 9])
            >>> model.predict([[0.4]]).round(6)
            array([3.])
        """
        return self._predict(X)["_prediction"].to_numpy(copy=True)

    def predict_interval(self, X: Any, level: float = 0.9) -> Any:
        """Bound each prediction.

        Args:
            X: A frame or an array with the fitted columns.
            level: The share of true values that the intervals should hold.

        Returns:
            Lower and upper bounds, of shape (n_queries, 2).

        Example:
            >>> model = NadarayaWatsonRegressor().fit(people[["age"]], people["systolic_bp"])
            >>> model.predict_interval(people[["age"]][:3]).shape
            (3, 2)
        """
        return self._predict(X, level)[["_lower", "_upper"]].to_numpy()


class NadarayaWatsonClassifier(ClassifierMixin, _NadarayaWatson):  # type: ignore[misc]
    """A kernel-weighted vote of the neighbours' labels.

    Settings left as None are chosen by leave-one-out.

    Args:
        n_neighbors: How many neighbours vote.
        bandwidth: In units of distance. Without `n_neighbors`, every row votes.
        kernel: "gaussian", "epanechnikov", "tricube" or "uniform".
        degree: 0 for a weighted mean, 1 for a local linear fit.
        weights: The features' priorities, as for `wsearch.build`.
        kinds: Column kinds, as for `wsearch.build`.
        scales: Tolerances, as for `wsearch.build`.
        tune: Whether `fit` learns the weights that are not named in a dict.
        random_state: Seeds that tuning.
        threads: By default, all cores.

    Example:
        >>> X, y = people[["height", "weight"]], people["sex"]
        >>> round(NadarayaWatsonClassifier().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]), 1)
        0.9
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows with their labels.

        Args:
            X: A frame or an array. Every column is a feature.
            y: A label for each row.

        Returns:
            The estimator.

        Example:
            >>> model = NadarayaWatsonClassifier(1).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.classes_.tolist()
            ['a', 'b']
        """
        y = self._targets(y, None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes, "category")

    def predict(self, X: Any) -> Any:
        """Predict a label for each row.

        Args:
            X: A frame or an array with the fitted columns.

        Returns:
            An array of shape (n_queries,).

        Example:
            >>> model = NadarayaWatsonClassifier(1).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.predict([[4]]).tolist()
            ['b']
        """
        codes = self._predict(X)["_prediction"]
        check_answered(codes.notna().to_numpy())
        return self.classes_[codes.to_numpy()]

    def predict_proba(self, X: Any) -> Any:
        """Give each label's probability.

        Args:
            X: A frame or an array with the fitted columns.

        Returns:
            An array of shape (n_queries, n_labels), in the order of `classes_`.

        Example:
            >>> model = NadarayaWatsonClassifier(1).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.predict_proba([[4]])
            array([[0., 1.]])
        """
        return self._predict(X)[[f"_p_{code}" for code in range(len(self.classes_))]].to_numpy(
            copy=True
        )
