"""Nearest neighbours, as `sklearn.neighbors.NearestNeighbors` gives them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from wsearch.common.errors import InputError
from wsearch.common.option_types import Weights
from wsearch.estimators.base import ROW, Estimator, check_answered


class WeightedNeighbors(Estimator):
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
            check_answered(np.isin(np.arange(self.n_samples_fit_), found["_query"]))
            distances, rows = (found[name].to_numpy().reshape(-1, k) for name in ("_distance", ROW))
        else:
            distances, rows = self.index_.search(self._queries(X), k, **options)
        check_answered(rows[:, 0] >= 0)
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
