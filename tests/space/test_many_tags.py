"""Columns with too many different tags for an axis each."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import EXACT_ENGINES
from wsearch.common.tags import tags_in
from wsearch.engines import set_search
from wsearch.estimators import WeightedNeighbors
from wsearch.space import tags as tags_kind
from wsearch.table.table import Table
from wsearch.table.values import label_of

FIXTURES = Path(__file__).parent.parent / "fixtures"
KINDS = {"topics": "tags", "cast": "tags", "x": "number", "town": "category"}


def posts(n_rows, seed=0, n_tags=40, longest=7, blanks=0.1):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, n_tags + 1) ** 0.8

    def lists(letter, most):
        codes = rng.choice(n_tags, (n_rows, most), p=shares / shares.sum())
        return [[f"{letter}{code}" for code in row[: rng.integers(most + 1)]] for row in codes]

    frame = pd.DataFrame(
        {
            "topics": lists("t", longest),
            "cast": lists("c", 2),
            "x": rng.integers(30, size=n_rows) / 10,
            "town": rng.choice(list("abc"), n_rows),
        }
    )
    y = frame["x"] + frame["topics"].map(lambda tags: 2 * ("t0" in tags))
    frame = frame.mask(rng.random(frame.shape) < blanks)
    return frame.assign(y=y, day=rng.integers(25, size=n_rows))


def packed(rows, **options):
    """As if the tags were many, so that small tables have rows that share several."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tags_kind, "_MOST_DENSE", 0)
        return wsearch.build(rows, features=list(KINDS), kinds=KINDS, target="y", **options)


@pytest.fixture(scope="module")
def many():
    """Rows, queries and their index, with 600 tags or more."""
    rows, queries = posts(700, n_tags=1500), posts(12, 1, n_tags=1500, longest=30, blanks=0)
    index = wsearch.build(rows, features=list(KINDS), kinds=KINDS, target="y")
    assert len(index.levels("topics")) > 600
    return rows, queries, index


@settings(max_examples=25, phases=[Phase.generate])
@given(
    shape=st.sampled_from([(25, 6, 3), (300, 12, 7), (300, 200, 7), (60, 200, 90)]),
    k=st.sampled_from([1, 6, 40]),
    weights=st.lists(st.sampled_from([0, 0, 0.05, 1, 9]), min_size=3, max_size=3),
    rule=st.sampled_from(["", "own weights", "where", "distinct", "radius", "range"]),
    seed=st.integers(0, 99),
)
def test_every_engine_agrees_with_the_reference(shape, k, weights, rule, seed):
    n_rows, n_tags, longest = shape
    rows, queries = posts(n_rows, seed, n_tags, longest), posts(9, seed + 1, 2 * n_tags, longest)
    queries["topics"] = [each if isinstance(each, list) else [] for each in queries["topics"]]
    weights = np.array([1, *weights])
    if rule == "own weights":
        weights = weights * np.random.default_rng(seed).uniform(0.1, 3, (9, 4))
    truth = reference.distances(rows, queries, weights * [1, 1, rule != "range", 1], KINDS)
    options = {"weights": weights}
    if rule == "range":
        highs = queries.assign(x=queries["x"] + 1)
        squares = reference.sq_deltas(rows, queries, "x", "number", highs=highs)
        truth = np.sqrt(truth**2 + weights[2] * squares)
        queries["x"] = queries["x"].map(lambda x: f"{x}..{x + 1}", "ignore")
    elif rule == "where":
        options["where"] = "day<query.day"
        truth[rows["day"].to_numpy() >= queries[["day"]].to_numpy()] = np.inf
    elif rule == "distinct":
        options["distinct"], truth = "day", reference.nearest_of_each(truth, rows["day"])
    elif rule == "radius":
        options["radius"] = radius = 1.000001 * np.quantile(truth, 0.05)
        truth[truth > radius] = np.inf
    index = packed(rows)
    # With k as large as the table nothing is pruned, so this shows the order of exact ties.
    whole = index.search(queries, n_rows, **options)
    for engine in EXACT_ENGINES:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(set_search, "_PAIRS_A_CALL", 0)  # Engines then get small cohorts too.
            found = index.search(queries, k, engine=engine, **options)
        reference.assert_nearest(found, truth, k)
        np.testing.assert_array_equal(found, [each[:, :k] for each in whole])


def test_many_tags_are_saved_added_to_and_explained(many, tmp_path):
    rows, queries, index = many
    wsearch.build(rows[:50], features=list(KINDS), kinds=KINDS, target="y").save(tmp_path / "ix")
    grown = wsearch.load(tmp_path / "ix")
    grown.add(rows[50:])
    grown.save(tmp_path / "ix")
    truth = reference.distances(rows, queries, None, KINDS)
    for each in (index, wsearch.load(tmp_path / "ix")):
        reference.assert_nearest(each.search(queries, 8), truth, 8)
    reference.assert_nearest(index.search(queries, 8, engine="ivf"), truth, 8)
    found = index.query(queries.loc[0, list(KINDS)].to_dict(), 5, explain=True)
    own = reference.sq_deltas(rows, queries[:1], "topics", "tags")[0, found["id"]]
    np.testing.assert_allclose(found["_share_topics"], own / found["_distance"] ** 2)
    tagged = rows.index[rows["topics"].map(lambda tags: "t3" in tags, "ignore").eq(True)]
    assert sorted(index.query({"x": 0}, 700, where="topics has T3")["id"]) == list(tagged)


def test_vectors_and_estimators_give_the_same_distances(many):
    rows, queries, index = many
    truth = reference.distances(rows, queries, None, KINDS)
    sq_distances, _ = index.to_faiss().search(index.transform(queries).astype("f4"), 4)
    np.testing.assert_allclose(sq_distances, np.sort(truth)[:, :4] ** 2, rtol=1e-4)
    model = WeightedNeighbors(n_neighbors=3, kinds=KINDS).fit(rows[list(KINDS)])
    reference.assert_nearest(model.kneighbors(queries[list(KINDS)]), truth, 3)


@pytest.mark.parametrize("options", [{"k": 7, "bandwidth": 1.0}, {"bandwidth": 0.7}])
def test_predictions_are_the_textbook_ones(many, options):
    rows, queries, index = many
    truth = reference.distances(rows, queries, None, KINDS)
    expected = reference.nadaraya_watson(truth, rows["y"], **options)
    np.testing.assert_allclose(index.predict(queries, **options)["_prediction"], expected, 1e-6)


def test_a_vast_tie_of_tags_votes_without_being_ranked(monkeypatch):
    rng, widths, search = np.random.default_rng(0), [], set_search.SetSearch.search
    sets = [
        {f"t{n}" for n in row[: 1 + row[0] % 3]} for row in rng.integers(5000, size=(40_000, 3))
    ]
    rows = pd.DataFrame({"topics": ["|".join(s) for s in sets], "y": rng.normal(size=len(sets))})
    index = wsearch.build(rows, kinds={"topics": "tags"}, target="y")

    def watched(self, batch, k, options):
        widths.append(k)
        return search(self, batch, k, options)

    monkeypatch.setattr(set_search.SetSearch, "search", watched)
    found = index.predict(rows[:70], k=128, kernel="uniform")["_prediction"]
    differences = (np.array([len(own ^ other) for other in sets]) for own in sets[:70])
    expected = [rows["y"][each <= np.sort(each)[127]].mean() for each in differences]
    np.testing.assert_allclose(found, expected)
    assert max(widths) < 500


def test_tuning_learns_what_a_common_tag_does():
    rows = posts(400, n_tags=200, blanks=0.02)
    index = packed(rows[:300])
    index.tune()
    errors = index.predict(rows[300:])["_prediction"].to_numpy() - rows["y"][300:]
    assert index.settings.adjusted
    assert errors.std() < 0.4 * rows["y"].std()


def test_an_index_tuned_on_few_tags_opens_and_outlives_many_more():
    index = wsearch.load(FIXTURES / "tuned-tags")
    expected = json.loads((FIXTURES / "tuned-tags.json").read_text())
    queries = pd.DataFrame(expected["queries"])
    assert index.predict(queries)["_prediction"].tolist() == pytest.approx(expected["predictions"])
    index.add(
        pd.DataFrame({"topics": ["|".join(f"n{n}" for n in range(600))], "x": [9.0], "y": [np.nan]})
    )
    assert index.predict(queries)["_prediction"].tolist() == pytest.approx(expected["predictions"])


def test_a_large_table_is_packed_sooner_unless_it_was_saved_unpacked(monkeypatch, tmp_path):
    monkeypatch.setattr(tags_kind, "_LARGE", 1000)
    monkeypatch.setattr(tags_kind, "_MOST_DENSE_IF_LARGE", 50)
    old = wsearch.load(FIXTURES / "tuned-tags")
    old.save(tmp_path / "old")
    wsearch.build(old.records, kinds={"topics": "tags"}).save(tmp_path / "new")
    assert wsearch.load(tmp_path / "new")._rows.schema.axes.sets
    assert not wsearch.load(tmp_path / "old")._rows.schema.axes.sets


def test_one_long_cell_does_not_widen_a_large_table(monkeypatch):
    monkeypatch.setattr(tags_kind, "_SPARE_ROOM", 1000)
    rows, long = posts(300), [f"t{n}" for n in range(900)]
    rows.at[7, "topics"], rows.at[200, "topics"] = long, long[5:]
    index = packed(rows)
    assert len(index._rows.schema.axes) < 30
    queries = rows.loc[[7, 200, 0, 0]].reset_index(drop=True)
    queries.at[3, "topics"] = long[:64] + [f"unseen {n}" for n in range(500)]
    truth = reference.distances(rows, queries, None, KINDS)
    for k in (3, 300):
        reference.assert_nearest(index.search(queries, k), truth, k)
    queries.at[2, "topics"] = long[:65]
    with pytest.raises(wsearch.InputError, match=r"row 2.*65 known tags, over the limit of 64"):
        index.search(queries)


@pytest.mark.parametrize("way", ["held out", "new table", "stored table"])
def test_a_test_row_may_have_far_more_tags_than_any_training_row(way, monkeypatch):
    rows = posts(150, n_tags=200, blanks=0)
    rows.at[7, "topics"], rows.at[7, "day"] = [f"t{n}" for n in range(200)], 99
    stored = rows[10:] if way == "new table" else rows
    test = None if way == "held out" else rows[:10]
    dense = wsearch.build(stored, features=list(KINDS), kinds=KINDS, target="y")
    expected = dense.evaluate(test, time="day").predict({"k": 5, "bandwidth": 2.0})
    monkeypatch.setattr(tags_kind, "_MOST_DENSE", 0)
    evaluation = packed(stored).evaluate(test, time="day")
    assert evaluation.test.frame["day"].max() == 99
    assert evaluation.scores["rmse"].notna().all()
    pd.testing.assert_frame_equal(evaluation.predict({"k": 5, "bandwidth": 2.0}), expected)


def test_a_stored_row_with_very_many_tags_serves_as_a_query(monkeypatch):
    monkeypatch.setattr(tags_kind, "_SPARE_ROOM", 1000)
    rows = posts(150, n_tags=200, blanks=0).assign(x=np.random.default_rng(0).normal(size=150))
    rows.at[7, "topics"] = [f"t{n}" for n in range(200)]
    pair = packed(rows), wsearch.build(rows, features=list(KINDS), kinds=KINDS, target="y")
    for job in (
        lambda index: index.like(7),
        lambda index: index.like([7, 8], blend=True),
        lambda index: index.predict(like=7, k=5, bandwidth=2.0),
    ):
        pd.testing.assert_frame_equal(*map(job, pair))


def test_a_far_query_is_predicted_and_blamed_on_its_tags(many, caplog):
    index = many[2]
    assert index.predict({"topics": index.levels("topics")[:60], "x": 1})["_far"].all()
    assert "mainly because of 'topics'" in caplog.text


def test_jobs_give_what_they_would_with_an_axis_for_each_tag():
    rows = posts(150).assign(x=np.random.default_rng(0).normal(size=150))
    pair = packed(rows), wsearch.build(rows, features=list(KINDS), kinds=KINDS, target="y")
    for job in (
        lambda index: index.outliers(k=5),
        lambda index: index.duplicates(radius=1.5).set_index("id"),
        lambda index: index.duplicates(pairs=9),
        lambda index: index.like([3, 4, 9], blend=True, explain=True),
        lambda index: index.match("day<10").pairs,
        lambda index: index.match("day<10").balance,
    ):
        pd.testing.assert_frame_equal(*map(job, pair))
    assert len(pair[0].match("day<10", propensity=1).pairs) > 30


def test_fill_takes_the_tags_of_similar_rows():
    rows = posts(200, blanks=0)
    rows["topics"] = [[town, f"{town}!", f"own {n}"] for n, town in enumerate(rows["town"])]
    filled = packed(rows.mask(rows.isin(rows[:4][["topics"]]) | rows.isin(rows[4:8][["x"]]))).fill()
    assert [tags[0] for tags in filled["topics"][:4]] == rows["town"][:4].tolist()
    assert filled["x"].notna().all()
    report = filled.attrs["filled"]["topics"]
    assert report["error"] < report["baseline"]


PIECES = [*"|,;/[]{}'\" \t\\", "a", "A", "b c", "É", "3", ".0", "\u3000", '["a", "B"]', "['a,b']"]


@given(
    cells=st.lists(
        st.none() | st.lists(st.sampled_from(PIECES), max_size=7).map("".join), min_size=1
    ),
    mark=st.sampled_from(["", "/", ", "]),
    as_lists=st.booleans(),
)
@settings(max_examples=150)
def test_a_column_is_read_as_each_of_its_cells_is(cells, mark, as_lists):
    column = pd.Series(cells, dtype="str")
    if as_lists:
        listed = [(cell and [*cell.split("/"), None]) or None for cell in cells]
        column = pd.Series(listed, dtype=pd.ArrowDtype(pa.list_(pa.string())))
        cells = [each and json.dumps(each) for each in listed]
    lists = Table(column.to_frame("t")).tags("t", mark)
    for row, cell in enumerate(cells):
        expected = tags_in(label_of(cell or ""), mark)
        assert {[*lists.tags][at] for at in lists.places[lists.owners == row]} == set(expected)
        assert lists.sizes[row] == (len(expected) if (cell or "").strip() else -1)
