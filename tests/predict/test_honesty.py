"""Intervals and scores that hold when rows repeat, lack values or belong together."""

import numpy as np
import pandas as pd
import pytest

import wsearch


def clean(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return rows.assign(y=rows["a"] + np.sin(2 * rows["b"]) + rng.normal(0, 0.5, n_rows))


def panel(n_people, seed):
    """Six nearly equal rows for each person, who also has an effect of their own."""
    rng, people = np.random.default_rng(seed), clean(n_people, seed)
    rows = people.loc[people.index.repeat(6)] + rng.normal(0, 0.05, (6 * n_people, 4))
    rows["person_id"] = rows.index + 10_000 * seed
    return rows.assign(day=pd.Timestamp("2020") + pd.to_timedelta(np.arange(len(rows)) % 6, "D"))


def built(rows, tuned=False, **options):
    index = wsearch.build(rows.reset_index(drop=True), features=list("abc"), target="y", **options)
    assert not tuned or index.tune()
    return index


def coverage(index, test):
    found = index.predict(test, interval=0.9)
    return test["y"].between(found["_lower"], found["_upper"]).mean()


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("times", [1.3, 2, 5])
def test_copies_do_not_vouch_for_each_other(times, tuned):
    rows, test = clean(800), clean(2000, 1)
    index = built(rows.iloc[np.arange(int(800 * times)) % 800], tuned)
    assert 0.87 <= coverage(index, test) <= 0.94
    errors = index.predict(test)["_prediction"] - test["y"]
    assert errors.std() < 1.05 * (built(rows).predict(test)["_prediction"] - test["y"]).std()
    assert tuned or index.evaluate().scores["rmse"]["wsearch"] > 0.8 * errors.std()


def test_twins_in_a_census_are_real(rng):
    rows = pd.DataFrame(rng.integers(7, size=(6000, 3)), columns=list("abc"))
    effects = rng.normal(size=(7, 7, 7))[rows["a"], rows["b"], rows["c"]]
    rows["y"] = (3 * effects + rng.normal(size=6000)).round()
    errors = built(rows[:4000]).predict(rows[4000:])["_prediction"] - rows["y"][4000:]
    assert errors.std() < 1.2


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize(("groups", "least"), [(None, 0.84), ("person_id", 0.87)])
def test_intervals_hold_for_new_people(groups, least, tuned):
    assert least <= coverage(built(panel(300, 0), tuned, groups=groups), panel(400, 1)) <= 0.96


def test_tuned_intervals_hold_for_new_firms_that_resemble_stored_ones():
    def firms(n_firms, seed):
        rng, firm = np.random.default_rng(seed), np.arange(7 * n_firms) // 7
        values = rng.normal(size=(n_firms, 3))[firm] + rng.normal(0, 0.1, (len(firm), 3))
        rows = pd.DataFrame(values, columns=list("abc")).assign(year=np.arange(len(firm)) % 7)
        own = rng.normal(size=n_firms)[firm] + rng.normal(0, 0.3, len(firm))
        return rows.assign(y=4 * rows["a"] + rows["year"] + own)

    index = built(firms(120, 0), tuned=True)
    assert index.settings.adjusted
    assert 0.84 <= coverage(index, firms(300, 1)) <= 0.96


@pytest.mark.parametrize("tuned", [False, True])
def test_blanks_that_matter(rng, tuned):
    rows, lacks = clean(7000), rng.random(7000) < 0.25
    rows = rows.assign(c=rows["c"].mask(lacks), y=rows["y"] + lacks * rng.normal(0, 1.5, 7000))
    index = built(rows[:2500], tuned)
    for which in (lacks, ~lacks):
        assert 0.86 <= coverage(index, rows[2500:][which[2500:]]) <= 0.94


@pytest.mark.parametrize("tuned", [False, True])
def test_blanks_that_only_queries_have(tuned):
    index, test = built(clean(2000), tuned), clean(1500, 1)
    for column in "ac":
        assert coverage(index, test.assign(**{column: np.nan})) >= 0.87


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("weights", [None, {"a": 3}])
def test_a_query_gets_the_same_answer_alone(rng, weights, tuned):
    index, test = built(clean(400), tuned), clean(12, 1)
    test = test.mask((rng.random(test.shape) < 0.4) & (test.columns != "b"))
    options = {"interval": 0.9, "weights": weights}
    alone = pd.concat(index.predict(test[n : n + 1], **options) for n in range(len(test)))
    pd.testing.assert_frame_equal(index.predict(test, **options), alone)


@pytest.mark.parametrize("tuned", [False, True])
def test_a_wild_target_affects_only_its_neighbours(tuned):
    rows, test, widths = clean(2000), clean(300, 1), []
    for each in (rows, rows.assign(y=rows["y"].mask(rows.index == 7, 99999999))):
        found = built(each, tuned).predict(test, interval=0.9)
        widths.append((found["_upper"] - found["_lower"]).median())
    assert widths[1] < 1.1 * widths[0]


def test_a_tie_of_most_rows_is_exact(rng):
    rows = pd.DataFrame(rng.integers(400, size=(3000, 2)), columns=["a", "b"]).astype(str) + "x"
    rows["y"] = rng.normal(size=3000)
    index, options = wsearch.build(rows, target="y"), {"k": 50, "bandwidth": 1}
    heard = index.predict(rows[:3], explain=True, **options)
    sums = (heard["_influence"] * heard["y"]).groupby(heard["_query"]).sum()
    np.testing.assert_allclose(index.predict(rows[:3], **options)["_prediction"], sums)


def test_evaluate_scores_new_groups_and_later_rows():
    scores = built(panel(200, 0)).evaluate().scores
    assert scores["tested_on"].unique().tolist() == ["random rows", "new person_id", "later day"]
    assert scores["rmse"]["wsearch, new person_id"] > 3 * scores["rmse"]["wsearch"]


@pytest.mark.parametrize("options", [{"groups": "person_id"}, {"time": "day"}])
def test_evaluate_parts_the_rows_as_told(options):
    result = built(panel(100, 0)).evaluate(**options)
    training, test = result.training.table.frame, result.test.frame
    assert len(result.scores) == 3
    if "groups" in options:
        assert not set(training["person_id"]) & set(test["person_id"])
    else:
        assert training["day"].max() < test["day"].min()


@pytest.mark.parametrize("tuned", [False, True])
def test_the_indexed_table_is_scored_without_itself(tuned):
    rows = clean(400)
    index = built(rows, tuned)
    result, fresh = index.evaluate(rows), index.evaluate(clean(2000, 1))
    assert "without itself" in result.tested_on
    assert result.scores["rmse"]["wsearch"] > 0.9 * fresh.scores["rmse"]["wsearch"]
    if not tuned:
        own = index.predict(like=list(range(400)))
        np.testing.assert_allclose(result.predictions["_prediction"], own["_prediction"])


def test_groups_and_time_are_checked_and_kept(tmp_path):
    rows = panel(40, 0).assign(word="x")
    with pytest.raises(wsearch.InputError, match="Did you mean 'person_id'"):
        built(rows, groups="persn_id")
    with pytest.raises(wsearch.InputError, match="no order"):
        built(rows, time="word")
    rows.to_csv(tmp_path / "t.csv", index=False)
    index = wsearch.build(tmp_path / "t.csv", features="a", target="y", groups="person_id")
    index.tune(time="day")
    index.save(tmp_path / "ix")
    assert wsearch.load(tmp_path / "ix").evaluate().tested_on == "new person_id and later day"
