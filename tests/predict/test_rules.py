"""Predictions under rules that depend on the query, judged by the plain definitions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import wsearch
import wsearch.distributed
from tests import reference

KINDS = {"a": "number", "b": "number"}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    rows["who"] = [f"p{n}" for n in rng.integers(n_rows // 4 if seed == 0 else 150, size=n_rows)]
    rows["day"] = rng.integers(200, size=n_rows)
    return rows.assign(y=np.sin(2 * rows["a"]) + rows["b"] + rng.normal(0, 0.2, n_rows))


ROWS, QUERIES = table(500, 0), table(30, 1)
QUERIES.loc[:2, "day"] = [-5, 1, 2]  # No row is earlier, or fewer than k are.


def pairs(column):
    return ROWS[column].to_numpy()[None], QUERIES[column].to_numpy()[:, None]


CASES = {
    "same": ({"same": "who"}, np.equal(*pairs("who"))),
    "others": ({"where": "who!=query.who"}, np.not_equal(*pairs("who"))),
    "earlier": ({"where": "day<query.day"}, np.less(*pairs("day"))),
    "within": ({"within": {"day": 3}}, np.abs(np.subtract(*pairs("day"))) <= 3),
    "distinct": ({"distinct": "who"}, True),
}


@pytest.fixture(scope="module")
def built():
    return wsearch.build(ROWS, features=["a", "b"], target="y")


@pytest.fixture(scope="module")
def tuned():
    index = wsearch.build(ROWS, features=["a", "b"], target="y")
    assert index.tune().settings.adjusted
    return index


def expected(truth, **settings):
    answered = np.isfinite(truth).any(axis=1)
    predictions = np.full(len(truth), np.nan)
    predictions[answered] = reference.nadaraya_watson(truth[answered], ROWS["y"], **settings)
    return predictions


@pytest.mark.parametrize("k", [None, 9])
@pytest.mark.parametrize("case", CASES)
def test_only_rows_that_pass_vote(built, case, k, engine):
    options, passes = CASES[case]
    truth = np.where(passes, reference.distances(ROWS, QUERIES, kinds=KINDS), np.inf)
    if case == "distinct":
        truth = reference.nearest_of_each(truth, ROWS["who"])
    found = built.predict(QUERIES, k=k, bandwidth=0.8, engine=engine, **options)
    np.testing.assert_allclose(found["_prediction"], expected(truth, bandwidth=0.8, k=k), atol=1e-6)


@pytest.mark.parametrize("k", [None, 9])
def test_a_range_is_measured_to_its_nearer_end(built, k):
    truth = reference.distances(
        ROWS, QUERIES.assign(a=0.0), kinds=KINDS, highs=QUERIES.assign(a=1.0)
    )
    found = built.predict(QUERIES.assign(a="0..1"), k=k, bandwidth=0.5, interval=0.9)
    np.testing.assert_allclose(found["_prediction"], expected(truth, bandwidth=0.5, k=k), atol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_tuned_voters_pass_the_rules_and_add_up(tuned, case):
    options, passes = CASES[case]
    heard = tuned.predict(QUERIES, explain=True, interval=0.9, **options)
    passes = np.broadcast_to(passes, (len(QUERIES), len(ROWS)))
    assert passes[heard["_query"], heard["id"]].all()
    sums = (heard["_influence"] * heard["_adjusted"]).groupby(heard["_query"]).sum()
    predicted = tuned.predict(QUERIES, **options)["_prediction"]
    assert predicted.notna().tolist() == passes.any(axis=1).tolist()
    np.testing.assert_allclose(sums, predicted.dropna(), atol=1e-5)


def test_intervals_are_calibrated_under_the_rules():
    rows, test = table(2000, 0), table(1500, 2)
    index = wsearch.build(rows, features=["a", "b"], target="y")
    found = index.predict(test, within={"day": 0}, interval=0.9)  # About ten rows pass.
    assert 0.87 <= test["y"].between(found["_lower"], found["_upper"]).mean() <= 0.94


@pytest.mark.parametrize("options", [{}, {"distinct": "who"}, {"where": "day>=100"}])
def test_like_leaves_the_row_out(built, options):
    truth = reference.distances(ROWS, ROWS[:20], kinds=KINDS)
    truth[np.arange(20), np.arange(20)] = np.inf
    truth[:, ROWS["day"] < 100 * ("where" in options)] = np.inf
    if "distinct" in options:
        truth = reference.nearest_of_each(truth, ROWS["who"])
    found = built.predict(like=list(range(20)), k=5, bandwidth=1, interval=0.9, **options)
    assert found["_query_id"].tolist() == list(range(20))
    np.testing.assert_allclose(found["_prediction"], expected(truth, bandwidth=1, k=5))


def test_shards_predict_as_one_machine(built, tuned, tmp_path):
    with Client(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as client:
        frame = dd.from_pandas(ROWS, npartitions=3)
        sharded = wsearch.distributed.build(frame, features=["a", "b"], target="y", client=client)
        with_model = wsearch.build(ROWS[:400], features=["a", "b"], target="y", groups="who")
        with_model.tune()
        with_model.save(tmp_path / "ix")
        with_model.add(ROWS[400:])
        with_model.save(tmp_path / "ix")
        loaded = wsearch.distributed.load(tmp_path / "ix", client=client)
        for there, here, options in [
            (sharded, built, {"same": "who", "interval": 0.8}),
            (sharded, built, {"distinct": "who", "interval": 0.8, "explain": True}),
            (sharded, built, {"where": "day<query.day", "bandwidth": 1}),
            (sharded, built, {"target": "b", "k": 5, "bandwidth": 1}),
            (loaded, with_model, {"where": "day<query.day", "interval": 0.9, "explain": True}),
        ]:
            answers = (index.predict(QUERIES, **options) for index in (there, here))
            pd.testing.assert_frame_equal(*answers, check_dtype=False, obj=str(options))
