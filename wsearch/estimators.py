"""scikit-learn estimators, thin over `Index`. Needs the `sklearn` extra.

Every column of X is a feature. A DataFrame may mix numbers, dates, text and blanks.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError, require_extra
from wsearch.index.index import Index, build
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
    weights: Any
    kinds: Any
    scales: Any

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
    """Like `NearestNeighbors`, on z-scored columns with priorities. The index is `index_`."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = None,
        kinds: Any = None,
        scales: Any = None,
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
        self.index_ = self._build(self._checked(X, reset=True))
        self.n_samples_fit_ = len(self.index_)
        return self

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        weights: Any = None,
    ) -> Any:
        """Distances and row numbers. With no X, each fitted row's neighbours without itself."""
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
        """A sparse (n_queries, n_samples_fit_) matrix of ones, or of distances."""
        if mode not in ("connectivity", "distance"):
            raise InputError(f"mode must be 'connectivity' or 'distance', not {mode!r}.")
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return csr_matrix((values, rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_))


class _NadarayaWatson(_Estimator):
    """Settings left as None are chosen by leave-one-out. `tune` learns the weights too."""

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        bandwidth: float | None = None,
        kernel: str | None = None,
        degree: int | None = None,
        weights: Any = None,
        kinds: Any = None,
        scales: Any = None,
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
    """A kernel-weighted mean of the neighbours' targets, or a local linear fit to them."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, self._targets(y, np.float64), "number")

    def predict(self, X: Any) -> Any:
        return self._predict(X)["_prediction"].to_numpy(copy=True)

    def predict_interval(self, X: Any, level: float = 0.9) -> Any:
        """Lower and upper bounds, (n_queries, 2)."""
        return self._predict(X, level)[["_lower", "_upper"]].to_numpy()


class NadarayaWatsonClassifier(ClassifierMixin, _NadarayaWatson):  # type: ignore[misc]
    """A kernel-weighted vote of the neighbours' labels."""

    def fit(self, X: Any, y: Any) -> Self:
        y = self._targets(y, None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes, "category")

    def predict(self, X: Any) -> Any:
        codes = self._predict(X)["_prediction"]
        _check_answered(codes.notna().to_numpy())
        return self.classes_[codes.to_numpy()]

    def predict_proba(self, X: Any) -> Any:
        return self._predict(X)[[f"_p_{code}" for code in range(len(self.classes_))]].to_numpy(
            copy=True
        )
