import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import MIXED_KINDS, mixed_table


def index_of(rows, targets, **options):
    return wsearch.build(pd.DataFrame(rows).assign(y=targets), target="y", **options)


def curve_error(**settings):
    rng = np.random.RandomState(28)
    x = rng.rand(45) * 2 * np.pi
    t = np.sin(x) + 0.1 * x**2 + rng.normal(0, 0.5, 45)
    grid = np.linspace(0, 2 * np.pi, 500)
    predicted = index_of({"x": x}, t, scales={"x": 1}).predict(grid[:, None], **settings)[
        "_prediction"
    ]
    return np.sqrt(np.mean((predicted - np.sin(grid) - 0.1 * grid**2) ** 2))


@pytest.mark.parametrize(
    ("k", "rmse"), [(1, 0.443526), (3, 0.224213), (9, 0.224959), (20, 0.513138)]
)
def test_curve_by_knn_mean(k, rmse, engine):
    assert curve_error(kernel="uniform", k=k, engine=engine) == pytest.approx(rmse, abs=1e-6)


@pytest.mark.parametrize(
    ("h", "rmse"), [(0.01, 0.432797), (0.36, 0.188689), (1, 0.391505), (4, 0.724700)]
)
def test_curve_by_gaussian_kernel(h, rmse):
    assert curve_error(bandwidth=h) == pytest.approx(rmse, abs=1e-6)


def test_curve_by_default():
    assert curve_error() <= 0.21


@pytest.mark.parametrize("kernel", reference.KERNELS)
@pytest.mark.parametrize("k", [None, 12])
def test_kernels_on_every_kind(kernel, k, engine):
    rows, queries = mixed_table(900), mixed_table(25, seed=1)
    truth = reference.distances(rows, queries, {"size": 2}, MIXED_KINDS)
    index = wsearch.build(rows, kinds=MIXED_KINDS, target="y")
    found = index.predict(
        queries, kernel=kernel, bandwidth=3.5, k=k, weights={"size": 2}, engine=engine
    )
    np.testing.assert_allclose(
        found["_prediction"], reference.nadaraya_watson(truth, rows["y"], kernel, 3.5, k)
    )


@given(st.sampled_from([1e-4, 0.02, 0.2, 1, 50]), st.sampled_from([0, 3, 1e4]), st.integers(0, 99))
def test_sum_over_all_rows_even_for_a_far_query(bandwidth, offset, seed):
    rng = np.random.default_rng(seed)
    rows, targets, queries = (
        rng.normal(size=(3000, 2)),
        rng.normal(size=3000),
        rng.normal(offset, 1, (6, 2)),
    )
    expected = reference.nadaraya_watson(
        reference.distances(rows, queries), targets, bandwidth=bandwidth
    )
    found = index_of(rows, targets).predict(queries, bandwidth=bandwidth)
    np.testing.assert_allclose(found["_prediction"], expected, atol=1e-6)


@pytest.mark.parametrize("n_values", [3, 30])
@pytest.mark.parametrize(
    "settings", [{"interval": 0.9}, {"k": 3, "kernel": "uniform"}, {"degree": 1}]
)
def test_order_never_changes_a_prediction(rng, settings, n_values):
    rows = pd.DataFrame(rng.integers(n_values, size=(4000, 3)), columns=list("abc"))
    rows["y"] = rows["a"] + rng.normal(size=4000)
    shuffled = rows.sample(frac=1, random_state=0)[["c", "y", "a", "b"]]
    first, second = (
        wsearch.build(each, target="y").predict(rows[:50], **settings) for each in (rows, shuffled)
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-8)


def test_all_rows_tied_at_the_kth_distance_count(rng, engine):
    rows, targets = rng.integers(20, size=(900, 2)), rng.normal(size=900)
    expected = reference.nadaraya_watson(
        reference.distances(rows, rows[:40]), targets, "uniform", k=4
    )
    found = index_of(rows, targets).predict(rows[:40], k=4, kernel="uniform", engine=engine)
    np.testing.assert_allclose(found["_prediction"], expected)


@pytest.mark.parametrize(
    "settings", [{"k": 2}, {"k": 2, "degree": 1}, {"k": 2, "kernel": "tricube"}]
)
def test_neighbours_all_at_zero_give_their_mean(settings):
    index = index_of({"x": [1, 1, 1, 9]}, [1, 2, 6, 50])
    assert index.predict({"x": 1}, **settings)["_prediction"][0] == pytest.approx(3)


def test_blank_target_is_searchable_but_never_votes():
    index = index_of({"x": [1, 2, 9]}, [None, 5, 7])
    assert index.query({"x": 1}, 1)["id"][0] == 0
    assert index.predict({"x": 1}, k=1)["_prediction"][0] == pytest.approx(5)


@pytest.mark.parametrize("targets", [[4], [4, 4], [4] * 30])
def test_tiny_and_constant_tables(targets):
    found = index_of({"x": range(len(targets))}, targets).predict(
        {"x": 0.4}, interval=0.5, degree=1
    )
    assert found["_prediction"][0] == pytest.approx(4)
    assert found["_lower"][0] <= 4 <= found["_upper"][0]


def test_wrong_units_are_far_and_named(index, caplog):
    assert not index.predict({"age": 35, "height": 172})["_far"][0]
    assert index.predict({"age": 35, "height": 1.72}, weights={"height": 0.001})["_far"][0]
    assert "because of 'height'" in caplog.text


def test_empty_region_inside_the_range_is_far(rng):
    x = rng.normal(size=2000)
    assert index_of({"a": x, "b": x}, x).predict(np.array([[2, -2], [1, 1]]))["_far"].tolist() == [
        True,
        False,
    ]


def test_same_equals_where_and_no_match_is_blank(index, caplog):
    query = {"age": 50, "weight": 70}
    settings = {"k": 20, "bandwidth": 0.5}  # Open ones are chosen over all groups for `same`.
    same = index.predict(query | {"sex": "male"}, same="sex", **settings)
    pd.testing.assert_frame_equal(same, index.predict(query, where="sex=male", **settings))
    assert index.predict(query, where="age>200")["_prediction"].isna().all()
    assert "no prediction" in caplog.text


def test_own_weights_for_each_query(index, people, rng):
    weights = rng.uniform(0.1, 5, (3, 3))
    together = index.predict(people[:3], weights=weights)
    pd.testing.assert_frame_equal(
        together,
        pd.concat([index.predict(people[n : n + 1], weights=weights[n]) for n in range(3)]),
    )


@pytest.mark.parametrize("settings", [{}, {"degree": 1}, {"bandwidth": 0.5}])
@pytest.mark.parametrize("features", [["age", "height"], ["sex", "smoker"]])
def test_influences_add_up_to_the_prediction(people, settings, features):
    index = wsearch.build(people, features=features, target="systolic_bp")
    heard = index.predict(people[:4], explain=True, where="age>25", **settings)
    sums = (
        heard.assign(part=heard["_influence"] * heard["_adjusted"])
        .groupby("_query")[["_influence", "part"]]
        .sum()
    )
    np.testing.assert_allclose(sums["_influence"], 1)
    np.testing.assert_allclose(
        sums["part"], index.predict(people[:4], where="age>25", **settings)["_prediction"]
    )


def test_local_plane_never_runs_wild(rng):
    x = rng.normal(size=300)
    index = index_of(
        {"a": x, "b": 2 * x, "c": x + 1e-9 * rng.normal(size=300)}, 3 * x + rng.normal(0, 0.1, 300)
    )
    found = index.predict(np.array([[1, 2, 1], [1, -2, 1.1], [1e6, 0, 0]]), degree=1)["_prediction"]
    assert found[0] == pytest.approx(3, abs=0.1)
    assert found.abs().max() <= index.records["y"].abs().max() + 1e-9


def test_tied_vote_goes_to_the_nearest_row():
    found = index_of({"x": [0, 1, 9]}, ["a", "z", "a"]).predict({"x": 0.6}, k=2, kernel="uniform")
    assert found.loc[0, ["_prediction", "_p_a", "_p_z"]].tolist() == ["z", 0.5, 0.5]


@pytest.mark.parametrize("labels", [[2, 10], [False, True]])
@pytest.mark.parametrize("settings", [{}, {"bandwidth": 0.5}, {"degree": 1}])
def test_labels_keep_their_type(labels, settings):
    index = index_of({"x": range(200)}, np.repeat(labels, 100), kinds={"y": "category"})
    found = index.predict(np.array([[20], [180]]), **settings)
    assert found["_prediction"].tolist() == labels
    np.testing.assert_allclose(found.filter(like="_p_").sum(axis=1), 1)


@pytest.mark.parametrize(
    "options", [{}, {"weights": {"a": 0.01, "b": 9}}, {"weights": {"a": 0}}, {"where": "b>0"}]
)
def test_intervals_hold_for_cheap_and_dear_alike(rng, options):
    rows = pd.DataFrame(rng.normal(size=(8000, 2)), columns=["a", "b"])
    rows["y"] = np.exp(0.7 * rows["a"] + 0.3 * rows["b"] + rng.normal(0, 0.3, 8000))
    test = rows[4000:].query(options.get("where", "b==b"))
    found = wsearch.build(rows[:4000], target="y").predict(test, interval=0.9, **options)
    held = test["y"].between(found["_lower"], found["_upper"])
    assert 0.88 <= held.mean() <= 0.93
    assert held.groupby(pd.qcut(found["_prediction"], 5)).mean().min() >= 0.83


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": 90}, "between 0 and 1"),
        ({"bandwidth": 0}, "above 0"),
        ({"k": 0}, "at least 1"),
        ({"kernel": "gausian"}, "Did you mean 'gaussian'"),
        ({"degree": 2}, "degree must be"),
    ],
)
def test_bad_setting_is_explained(index, options, message):
    with pytest.raises(wsearch.InputError, match=message):
        index.predict({"age": 30}, **options)
