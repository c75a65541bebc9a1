"""scikit-learn estimators, thin over `Index`. Needs the `sklearn` extra.

Every column of X is a feature. A DataFrame may mix numbers, dates, text and blanks.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError, require_extra
from wsearch.index.index import Index, build
from wsearch.space.weights import Weights
from wsearch.table.options import ReadOptions
from wsearch.table.read import read_table
from wsearch.table.readers.arrow import is_stream

require_extra("sklearn", "sklearn")

from scipy.sparse import csr_matrix  # noqa: E402
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_array, check_consistent_length  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402

_ROW, _TARGET = "<row>", "<target>"


def _check_answered(answered: Any) -> None:
    """Arrays of labels and of row numbers have no room for a blank."""
    if not answered.all():
        raise InputError(f"Row {answered.argmin()} of X has nothing to compare: it is all blank.")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    weights: Weights
    kinds: Mapping[Any, str] | None
    scales: Mapping[Any, float] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if is_stream(X):
            X = read_table(X, ReadOptions()).frame
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _build(self, X: Any, targets: Any = None, target_kind: str = "number") -> Index:
        frame = pd.DataFrame(X).reset_index(drop=True).rename(columns=str)
        self._columns = list(frame.columns)
        kinds = dict(self.kinds or {})
        places = {
            name: text[4:].split(",") for name, text in kinds.items() if text.startswith("geo:")
        }
        owners = {column.strip(): name for name, columns in places.items() for column in columns}
        features = list(dict.fromkeys(owners.get(column, column) for column in self._columns))
        extra: dict[str, Any] = {_ROW: np.arange(len(frame))}
        if targets is not None:
            check_consistent_length(frame, targets)
            extra[_TARGET], kinds[_TARGET] = targets, target_kind
        return build(
            frame.assign(**extra),
            features=features,
            target=None if targets is None else _TARGET,
            id=_ROW,
            weights=self.weights,
            kinds=kinds,
            scales=self.scales,
        )

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if isinstance(X, np.ndarray) and not self.kinds:
            return X
        return pd.DataFrame(X).set_axis(self._columns, axis=1)


class WeightedNeighbors(_Estimator):
    """Like `NearestNeighbors`, on z-scored columns with priorities. The index is `index_`.

    Args:
        n_neighbors: How many neighbours to return.
        weights: The features' priorities, as for `wsearch.build`.
        kinds: Column kinds, as for `wsearch.build`.
        scales: Tolerances, as for `wsearch.build`.
        engine: "auto", "faiss", "tree", "scan", or the approximate "ivf".
        threads: By default, all cores.

    Example:
        >>> model = WeightedNeighbors(1, weights={"age": 3}).fit(people[["age", "sex"]])
        >>> model.index_.weights
        {'age': 3.0, 'sex': 1.0}
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = None,
        kinds: Mapping[Any, str] | None = None,
        scales: Mapping[Any, float] | None = None,
        engine: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights, self.kinds, self.scales = (
            n_neighbors,
            weights,
            kinds,
            scales,
        )
        self.engine, self.threads = engine, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows.

        Args:
            X: A frame or an array. Every column is a feature.
            y: Ignored.

        Returns:
            The estimator.

        Example:
            >>> model = WeightedNeighbors(2).fit([[0], [1], [5]])
            >>> model.n_samples_fit_
            3
        """
        self.index_ = self._build(self._checked(X, reset=True))
        self.n_samples_fit_ = len(self.index_)
        return self

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        weights: Weights = None,
    ) -> Any:
        """Find the nearest fitted rows.

        Args:
            X: The queries. By default, each fitted row, without itself.
            n_neighbors: Overrides the estimator's own.
            return_distance: Whether to return the distances too.
            weights: Priorities that override the fitted ones.

        Returns:
            Distances and row numbers, each of shape (n_queries, n_neighbors).

        Example:
            >>> model = WeightedNeighbors(2).fit([[0], [1], [5]])
            >>> model.kneighbors([[4]], return_distance=False)
            array([[2, 1]])
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if k > (most := self.n_samples_fit_ - (X is None)):
            raise InputError(f"Expected n_neighbors <= {most}, the rows there are, but got {k}.")
        options: dict[str, Any] = {
            "weights": weights,
            "engine": self.engine,
            "threads": self.threads,
        }
        if X is None:
            found = self.index_.like(range(self.n_samples_fit_), k, **options)
            _check_answered(np.isin(np.arange(self.n_samples_fit_), found["_query"]))
            distances, rows = (
                found[name].to_numpy().reshape(-1, k) for name in ("_distance", _ROW)
            )
        else:
            distances, rows = self.index_.search(self._queries(X), k, **options)
        _check_answered(rows[:, 0] >= 0)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Give the neighbours as a graph.

        Args:
            X: The queries. By default, each fitted row, without itself.
            n_neighbors: Overrides the estimator's own.
            mode: "connectivity" for ones, or "distance".

        Returns:
            A sparse matrix of shape (n_queries, n_samples_fit_).

        Example:
            >>> model = WeightedNeighbors(2).fit([[0], [1], [5]])
            >>> model.kneighbors_graph([[4]]).toarray()
            array([[0., 1., 1.]])
        """
        if mode not in ("connectivity", "distance"):
            raise InputError(f"mode must be 'connectivity' or 'distance', not {mode!r}.")
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return csr_matrix((values, rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_))


class _NadarayaWatson(_Estimator):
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
        _check_answered(codes.notna().to_numpy())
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
