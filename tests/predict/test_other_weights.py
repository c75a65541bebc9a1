"""Predictions under a caller's weights: smooth, quick, and with what tuning learned."""

import numpy as np
import pandas as pd
import pytest

import wsearch
from wsearch.predict import model
from wsearch.predict.reweighted import grid_centre

QUERY = {"a": 2, "b": 1, "c": 0.5, "d": 0, "shop": "x", "unused": 0}  # Its target is 40.


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(500, 5)), columns=[*"abcd", "unused"])
    rows["shop"] = rng.choice(list("xyz"), 500)
    sums = 10 * rows[list("abcd")].sum(axis=1) + 5 * (rows["shop"] == "x")
    return rows.assign(y=sums + rng.normal(size=500))


@pytest.fixture(scope="module")
def tuned(rows):
    index = wsearch.build(rows, target="y", weights={"unused": 0})
    assert index.tune().settings.adjusted
    return index


def value(index, query=QUERY, **weights):
    return index.predict(query, weights=weights)["_prediction"][0]


@pytest.mark.parametrize("factor", [0.2, 1.01, 5])
def test_other_weights_keep_the_adjustments(tuned, factor):
    assert value(tuned, a=factor * tuned.weights["a"]) == pytest.approx(40, abs=2)


def test_only_the_proportions_of_the_weights_matter(tuned):
    scaled = {name: 30 * weight for name, weight in tuned.weights.items()}
    assert value(tuned, **scaled) == pytest.approx(value(tuned))


@pytest.mark.parametrize("name", ["a", "shop", "unused"])
def test_a_weight_moves_the_prediction_smoothly_from_zero(tuned, name):
    weights = np.r_[0, np.geomspace(1e-6, 3, 60)]
    values = np.array([value(tuned, **{name: weight}) for weight in weights])
    assert values[1] == pytest.approx(values[0], abs=0.01)
    assert np.ptp(values) > 2
    assert np.abs(np.diff(values)).max() < 0.25 * np.ptp(values)


@pytest.mark.parametrize(("name", "other"), [("a", -2), ("a", None), ("shop", "y")])
def test_a_weight_of_zero_ignores_the_value(tuned, name, other):
    assert value(tuned, QUERY | {name: other}, **{name: 0}) == value(tuned, **{name: 0})


def test_a_blend_with_the_plain_mean_adds_up(tuned, rows):
    options = {"weights": {"unused": 2, "a": 0.03}, "interval": 0.9}
    found, heard = (tuned.predict(rows[:9], explain=each, **options) for each in (False, True))
    sums = (heard["_influence"] * heard["_adjusted"]).groupby(heard["_query"]).sum()
    np.testing.assert_allclose(sums, found["_prediction"], rtol=1e-5)
    assert not heard.duplicated(["_query", "id"]).any()
    assert found["_prediction"].between(found["_lower"], found["_upper"]).all()


@pytest.mark.parametrize(("wish", "low", "high"), [("1.9..2.1", 37, 42), ("1..", 29, 42)])
def test_a_range_keeps_the_adjustments(tuned, wish, low, high):
    found = tuned.predict(QUERY | {"a": wish}, interval=0.9)
    assert low < found["_prediction"][0] < high
    assert found["_lower"][0] < found["_prediction"][0] < found["_upper"][0]


def test_similar_weights_share_one_calibration(rows, monkeypatch):
    index, chosen, choose = wsearch.build(rows, target="y"), [], model.choose
    monkeypatch.setattr(model, "choose", lambda *given: chosen.append(1) or choose(*given))
    values = [value(index, a=weight) for weight in (1, 1.001, 0.5, 2)]
    assert len(chosen) == 1
    assert values[1] == pytest.approx(values[0], abs=0.05)


def test_a_centre_is_near_its_weights_and_is_its_own_centre(rng):
    for size in rng.integers(1, 9, 200):
        own, weights = np.exp(rng.normal(0, 3, (2, size + 1))) * (rng.random((2, size + 1)) < 0.8)
        own[0] = weights[-1] = 1
        centre = grid_centre(weights, own)
        ratios = weights[weights > 0] / centre[weights > 0]
        assert ratios.max() <= 9.001 * ratios.min()
        np.testing.assert_array_equal(centre > 0, weights > 0)
        np.testing.assert_array_equal(grid_centre(centre, own), centre)
