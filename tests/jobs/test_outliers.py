import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import LocalOutlierFactor

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([1, 5, 20]))
def test_equals_scikit_learn(seed, k):
    values, weights = np.random.default_rng(seed).lognormal(size=(300, 3)), np.array([1, 3, 0.5])
    ranked = wsearch.build(values).outliers(k=k, weights=weights)
    theirs = LocalOutlierFactor(k).fit(values / values.std(axis=0) * np.sqrt(weights))
    assert ranked["_score"].is_monotonic_decreasing
    np.testing.assert_allclose(
        ranked["_score"].sort_index(), -theirs.negative_outlier_factor_, 1e-6
    )


def test_repeated_rows_stay_finite_and_a_common_one_is_ordinary(rng):
    values = np.r_[rng.integers(6, size=(3000, 2)), [[40, 40]] * 1000, [[3, -30]] * 2]
    ranked = wsearch.build(values).outliers()
    assert np.isfinite(ranked["_score"]).all()
    assert ranked.index[:2].tolist() == [4000, 4001]
    assert ranked["_score"][3000] == pytest.approx(1)


@pytest.mark.parametrize(("feature", "cell"), [("size", 400), ("joined", pd.Timestamp("1950"))])
def test_names_the_feature_among_every_kind(feature, cell):
    frame = mixed_table(400)
    frame.loc[7, feature] = cell
    ranked = wsearch.build(frame, kinds=MIXED_KINDS, target="y").outliers()
    assert ranked[["id", "_feature"]].iloc[0].tolist() == [7, feature]


def test_a_blank_is_no_outlier(people, caplog):
    people.loc[3, "height"] = people.loc[4, ["age", "height", "weight"]] = np.nan
    ranked = wsearch.build(people, features=["age", "height", "weight"]).outliers()
    assert ranked["_score"][3] < 1.5
    assert 4 not in ranked.index
    assert "Left out 1 row" in caplog.text


def test_where_and_progress(index):
    steps = []
    ranked = index.outliers(where="sex=male", progress=lambda *step: steps.append(step))
    assert set(ranked["sex"]) == {"male"}
    assert steps[-1] == (len(ranked), len(ranked))


def test_identical_rows_are_refused():
    with pytest.raises(wsearch.InputError, match="two different rows"):
        wsearch.build(np.ones((5, 2))).outliers()
