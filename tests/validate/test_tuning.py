import numpy as np
import pandas as pd
import pytest

import wsearch
from wsearch.plot import plot_evaluation
from wsearch.validate.descent import Problem, vote_with_slopes
from wsearch.validate.regression import Response, Ridge


@pytest.fixture
def signal(rng):
    rows = pd.DataFrame(rng.normal(size=(700, 4)), columns=["a", "b", "noise", "more noise"])
    return rows.assign(y=np.sin(2 * rows["a"]) + rows["b"] ** 2 / 2 + rng.normal(0, 0.1, 700))


@pytest.mark.parametrize("scale", ["plain", "log", "logit"])
def test_gradient_matches_finite_differences(rng, scale):
    problem = Problem(scale, 0.7, None, None, None)
    targets, heights, own = rng.random((5, 12)), rng.normal(size=(5, 12)), rng.normal(size=5)

    def at(point):
        predicted, *slopes = vote_with_slopes(
            problem, point[12:], np.tile(point[:12], (5, 1)), targets, heights, own
        )
        value = np.log(predicted / (1 - predicted)) if scale == "logit" else predicted
        return value, np.hstack(slopes)

    point = rng.random(15)
    numeric = [(at(point + step)[0] - at(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(15)]
    np.testing.assert_allclose(at(point)[1], np.transpose(numeric), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("size", [1, 4])
def test_leaving_a_group_out_equals_fitting_without_it(rng, size):
    basis, z = np.c_[np.ones(200), rng.normal(size=(200, 60))], rng.normal(size=200)

    def fit(rows):
        blocks = [(0, basis[rows, :1]), (1, basis[rows, 1:])]
        return Ridge(blocks, np.ones(2), Response(z[rows], False), 1)

    whole = fit(slice(None))
    roots, pulls = whole.leaving_out(np.arange(200) // size)
    without = basis @ np.concatenate(fit(slice(size, None)).coefficients)
    np.testing.assert_allclose(whole.fitted - roots @ pulls[0], without, atol=1e-3)


def test_auc_and_percentage_error(signal):
    from sklearn.metrics import roc_auc_score

    labelled = signal.assign(y=np.where(signal["y"] > 0.5, "yes", "no"))
    result = wsearch.build(labelled, target="y").evaluate()
    auc = roc_auc_score(result.actual, result.predictions["_p_yes"])
    assert result.scores["auc"][["wsearch", "constant"]].tolist() == pytest.approx([auc, 0.5])
    result = wsearch.build(signal.assign(y=signal["y"] + 9), target="y").evaluate()
    shares = (result.predictions["_prediction"] / result.actual - 1).abs()
    assert result.scores["median_error_%"]["wsearch"] == pytest.approx(100 * shares.median())


def test_tuning_finds_the_signal_is_seeded_and_is_saved(signal, tmp_path):
    index, steps = wsearch.build(signal, target="y"), []
    result = index.tune(progress=lambda done, total: steps.append(done / total))
    assert result.improved
    assert result.after < 0.6 * result.before
    assert min(index.weights["a"], index.weights["b"]) > 10 * index.weights["noise"]
    assert steps == sorted(steps)
    assert steps[-1] == 1
    assert wsearch.build(signal, target="y").tune() == result
    index.save(tmp_path / "ix")
    pd.testing.assert_frame_equal(
        wsearch.load(tmp_path / "ix").predict(signal[:5]), index.predict(signal[:5])
    )


def test_pinned_and_zero_weights_stay(signal):
    index = wsearch.build(signal, target="y", weights={"b": 3, "noise": 0})
    assert index.tune(keep=["B"]).improved
    assert (index.weights["b"], index.weights["noise"]) == (3, 0)


def test_old_settings_stay_when_nothing_is_gained(signal):
    index = wsearch.build(signal.assign(y=1.0), target="y", weights={"a": 2})
    assert not index.tune().improved
    assert (index.weights["a"], index.settings) == (2, None)


def test_noise_is_no_improvement():
    rng = np.random.default_rng(4)  # Here the learned model does beat the old one, by chance.
    noise = pd.DataFrame(rng.normal(size=(300, 5))).assign(y=rng.normal(size=300))
    result = wsearch.build(noise, target="y").tune()
    assert result.after < result.before
    assert not result.improved


def test_tuning_labels(signal):
    index = wsearch.build(signal.assign(y=np.where(signal["a"] > 0.3, "high", "low")), target="y")
    result = index.tune()
    assert result.metric == "log loss"
    assert result.after < 0.7 * result.before
    scores = index.evaluate().scores
    assert scores["accuracy"]["wsearch"] > 0.95 > scores["accuracy"]["constant"]


def test_evaluation_never_scores_stored_rows(signal, rng):
    scores = wsearch.build(signal.assign(y=rng.normal(size=700)), target="y").evaluate().scores
    assert (scores["r2"] < 0.1).all()


def test_evaluation_tunes_again_without_the_test_rows(signal):
    index = wsearch.build(signal, target="y")
    index.tune()
    result = index.evaluate()
    assert result.training.schema.named_weights != index.weights
    assert len(result.training) + len(result.test) == len(index)
    assert result.scores["rmse"].is_monotonic_increasing


def test_evaluation_on_a_test_table(signal):
    index = wsearch.build(signal[:500], target="y")
    errors = index.predict(signal[500:])["_prediction"] - signal["y"][500:]
    scores = index.evaluate(signal[500:]).scores.loc["wsearch"]
    assert scores[["rmse", "mae"]].tolist() == pytest.approx(
        [np.sqrt((errors**2).mean()), errors.abs().mean()]
    )


@pytest.mark.parametrize(("target", "has_curve"), [("systolic_bp", True), ("sex", False)])
def test_plot_has_its_panels(people, tmp_path, target, has_curve):
    result = wsearch.build(
        people.rename(columns={"age": "$age$"}), features=["$age$"], target=target
    ).evaluate()
    plot_evaluation(result, tmp_path / "p.svg")
    drawn = (tmp_path / "p.svg").read_text()
    for title in (
        "Error against k",
        "Error against bandwidth",
        "Predicted against actual",
        "Weights",
    ):
        assert title in drawn
    assert ("The fitted curve" in drawn) == has_curve


def test_test_file_is_read_with_its_own_options(tmp_path):
    index = wsearch.build(pd.DataFrame({"x": [1, 1000], "y": [1, 9]}), target="y")
    (tmp_path / "t.csv").write_text("x;y\n1.000;8\n")
    assert index.evaluate(tmp_path / "t.csv", decimal=",").predictions["_prediction"][0] > 5
