import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.nonparametric.kernel_regression import KernelReg

from tests.conftest import MIXED_KINDS, mixed_table
from wsearch.estimators import (
    NadarayaWatsonClassifier,
    NadarayaWatsonRegressor,
    NeighborsImputer,
    WeightedNeighbors,
)


@parametrize_with_checks(
    [WeightedNeighbors(), NadarayaWatsonRegressor(), NadarayaWatsonClassifier(), NeighborsImputer()]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_seuclidean_and_weighted_minkowski(rng):
    X, queries, w = (
        rng.normal(size=(200, 3)) * [1, 10, 100],
        rng.normal(size=(9, 3)),
        np.array([1, 3, 0.5]),
    )
    pairs = [
        (
            WeightedNeighbors(),
            NearestNeighbors(metric="seuclidean", metric_params={"V": X.var(axis=0)}),
        ),
        (
            WeightedNeighbors(weights=w, scales=dict.fromkeys(range(3), 1)),
            NearestNeighbors(metric_params={"w": w}),
        ),
    ]
    for ours, theirs in pairs:
        ours.fit(X), theirs.fit(X)
        np.testing.assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))
        np.testing.assert_allclose(
            *(each.kneighbors_graph(mode="distance").toarray() for each in (ours, theirs))
        )


@pytest.mark.parametrize(("reg_type", "degree"), [("lc", 0), ("ll", 1)])
def test_kernel_reg(rng, reg_type, degree):
    X, queries, bw = rng.normal(size=(300, 2)), rng.uniform(-1, 1, (20, 2)), [0.4, 0.7]
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, 300)
    ours = NadarayaWatsonRegressor(bandwidth=1, degree=degree, scales=dict(enumerate(bw))).fit(X, y)
    np.testing.assert_allclose(
        ours.predict(queries), KernelReg(y, X, "cc", reg_type, bw).fit(queries)[0], atol=1e-7
    )


def test_plain_vote(rng):
    X, y = rng.normal(size=(300, 2)), rng.integers(12, size=300)
    ours = NadarayaWatsonClassifier(7, kernel="uniform", scales={0: 1, 1: 1}).fit(X, y)
    np.testing.assert_allclose(
        ours.predict_proba(X), KNeighborsClassifier(7).fit(X, y).predict_proba(X)
    )


def test_mixed_frame_in_a_parallel_grid_search():
    X = mixed_table(400, blanks=0.03)
    y = X.pop("y")
    pipeline = Pipeline([("model", NadarayaWatsonRegressor(kinds=MIXED_KINDS))])
    search = GridSearchCV(
        pipeline, {"model__weights": [{"size": 0}, {"size": 30}]}, n_jobs=2, cv=3
    ).fit(X, y)
    assert search.best_params_ == {"model__weights": {"size": 30}}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_tuning_and_intervals(people):
    X, y = people[["sex", "age", "weight"]], people["systolic_bp"]
    model = NadarayaWatsonRegressor(tune=True, weights={"sex": 2}).fit(X[:400], y[:400])
    lower, upper = model.predict_interval(X[400:]).T
    assert model.weights_["sex"] == 2
    assert y[400:].between(lower, upper).mean() > 0.8


def test_imputer_fills_a_mixed_frame_and_keeps_its_labels_and_types():
    X = mixed_table(300).drop(columns="y").set_axis(np.arange(300) % 7)
    model = NeighborsImputer(kinds=MIXED_KINDS).fit(X[:200])
    filled = model.transform(X[200:])
    assert not filled.isna().any(axis=None)
    assert filled.mask(X[200:].isna().to_numpy()).equals(X[200:])
    assert pickle.loads(pickle.dumps(model)).transform(X[200:]).equals(filled)
