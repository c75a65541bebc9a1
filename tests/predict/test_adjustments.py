"""The learned model, and explanations that add up."""

import numpy as np
import pandas as pd
import pytest

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table


@pytest.fixture(scope="module")
def rows():
    table = mixed_table(700)
    return table.assign(y=np.exp(table["y"].fillna(5) / 2))


@pytest.fixture(scope="module")
def tuned(rows):
    index = wsearch.build(rows[:600], kinds=MIXED_KINDS, target="y")
    assert index.tune().settings.adjusted
    return index


@pytest.mark.parametrize(
    "options", [{}, {"degree": 1}, {"k": 7}, {"weights": {"size": 9}}, {"weights": {"size": 0.004}}]
)
def test_adjusted_targets_add_up_to_the_prediction(tuned, rows, options):
    queries = rows[600:620]
    heard = tuned.predict(queries, explain=True, **options)
    moves = heard[[f"_adjust_{name}" for name in MIXED_KINDS]]
    assert (heard["_influence"] >= 0).all()
    np.testing.assert_allclose(heard["_influence"].groupby(heard["_query"]).sum(), 1)
    np.testing.assert_allclose(heard["y"] + moves.sum(axis=1), heard["_adjusted"])
    sums = (heard["_influence"] * heard["_adjusted"]).groupby(heard["_query"]).sum()
    np.testing.assert_allclose(sums, tuned.predict(queries, **options)["_prediction"], rtol=1e-6)


def test_query_keeps_the_plain_weighted_distance(tuned, rows):
    plain = wsearch.build(rows[:600], kinds=MIXED_KINDS, target="y", weights=tuned.weights)
    pd.testing.assert_frame_equal(tuned.query(rows[600:]), plain.query(rows[600:]))


def test_the_model_keeps_its_meaning_when_rows_change(rows, tmp_path):
    index = wsearch.build(rows[:600], kinds=MIXED_KINDS, target="y")
    index.tune()
    before = index.predict(rows[600:])["_prediction"]
    index.add(rows[:1].assign(town="a new first level", size=90, y=index.records["y"].max()))
    index.save(tmp_path / "ix")
    after = wsearch.load(tmp_path / "ix").predict(rows[600:])["_prediction"]
    assert (after / before - 1).abs().median() < 1e-3


def test_labels_are_learned_and_may_come_and_go(rng):
    rows = pd.DataFrame(rng.normal(size=(700, 6)), columns=list("abcdef"))
    score = rows.sum(axis=1) + rng.normal(size=700)
    labelled = rows.assign(y=pd.qcut(score, 3, labels=list("lmh")).astype(str))
    index = wsearch.build(labelled[:600], target="y")
    assert index.tune().settings.adjusted
    found = index.predict(labelled[600:])
    assert (found["_prediction"] == labelled["y"][600:]).mean() > 0.65
    index.add(labelled[:30].assign(a=lambda rows: rows["a"] + 20, y="other"))
    grown = index.predict(labelled[600:])
    np.testing.assert_allclose(grown.filter(like="_p_").sum(axis=1), 1)
    assert (grown["_p_h"] - found["_p_h"]).abs().mean() < 0.02
    assert (index.predict(labelled[600:].assign(a=20))["_prediction"] == "other").all()
    index.remove(index.records.query("y in ('m', 'other')")["id"].tolist())
    odds = found["_p_h"] / (found["_p_h"] + found["_p_l"])
    assert (index.predict(labelled[600:])["_p_h"] - odds).abs().mean() < 0.03


@pytest.mark.parametrize("target", ["weight", "smoker", "systolic_bp"])
def test_any_column_can_be_predicted(people, target):
    features = ["age", "height", "weight"]
    index = wsearch.build(people, features=features)
    own = wsearch.build(people, features=[f for f in features if f != target], target=target)
    pd.testing.assert_frame_equal(index.predict(people[:9], target=target), own.predict(people[:9]))


def test_the_command_shows_comparables_that_add_up(folder, cli):
    cli("tune", "ix")
    shown = cli("predict", "ix", "--like", 100, "--explain", "--format", "table").stdout
    answer, grid = shown.split("\n\n")
    *lines, estimate = (line.split() for line in grid.splitlines()[2:])
    assert len(lines) == 11
    assert "100" not in [line[0] for line in lines]
    total = sum(float(line[-2]) * float(line[-1][:-1]) / 100 for line in lines)
    assert total == pytest.approx(float(estimate[-2]), rel=0.01)
    assert estimate[-2] == answer.splitlines()[2].split()[0]


@pytest.mark.parametrize("setting", [{"k": 64}, {"kernel": "gaussian"}, {"bandwidth": 1.0}])
def test_a_notice_says_that_a_setting_turns_the_adjustments_off(tuned, rows, setting, caplog):
    plain = wsearch.build(rows[:600], kinds=MIXED_KINDS, target="y", weights=tuned.weights)
    expected = plain.predict(rows[600:], **setting)
    tuned.predict(rows[600:])
    assert "adjustments" not in caplog.text
    pd.testing.assert_frame_equal(tuned.predict(rows[600:], **setting), expected)
    assert "adjustments are not applied" in caplog.text


def test_giving_the_tuned_k_changes_no_prediction(rows):
    labels = pd.qcut(rows["y"].rank(method="first"), 10, labels=list("abcdefghij")).astype(str)
    index = wsearch.build(rows.assign(y=labels)[:600], kinds=MIXED_KINDS, target="y")
    settings = index.tune().settings
    assert settings.k
    assert not settings.adjusted
    for options in ({}, {"where": "size>0"}, {"weights": {"size": 1.5 * index.weights["size"]}}):
        expected = index.predict(rows[600:], **options)
        pd.testing.assert_frame_equal(index.predict(rows[600:], k=settings.k, **options), expected)
    assert len(index.predict(rows[600:601], k=3, explain=True)) == 3
