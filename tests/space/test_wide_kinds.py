"""Tags, text, vectors and whitened columns."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import wsearch
from tests import reference
from tests.conftest import EXACT_ENGINES
from wsearch.estimators import WeightedNeighbors
from wsearch.space.ngrams import spelling_vectors

GENRES = ["Romance", "Comedy", "Drama", "Sci-Fi", "時代劇"]
NAMES = ["Casablanca", "The Third Man", "Metropolis", "七人の侍", "Сталкер", "M", "Vertigo"]
KINDS = {
    "genres": "tags",
    "title": "text",
    "plot": "vector",
    "look": "vector:cosine",
    "stats": "mahalanobis:a,b,c",
    "year": "number",
}


def films(n_rows, seed=0, blanks=0.1, genres=GENRES):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "genres": [rng.choice(genres, rng.integers(4)).tolist() for _ in range(n_rows)],
            "title": rng.choice(NAMES, n_rows),
            "plot": rng.normal(size=(n_rows, 6)).tolist(),
            "look": rng.normal(size=(n_rows, 3)).tolist(),
            "year": rng.integers(1920, 2020, n_rows),
        }
    )
    frame[["a", "b", "c"]] = rng.normal(size=(n_rows, 3)) @ [[9, 1, 0], [5, 1, 0], [0, 0.1, 0.01]]
    y = frame["plot"].str[0] + frame["genres"].map(lambda tags: "Drama" in tags)
    return frame.mask(rng.random(frame.shape) < blanks).assign(y=y)


def true_distances(rows, queries, weights=None):
    def spelled(title):
        return spelling_vectors([title.lower()])[:, 0].tolist()

    rows, queries = (
        each.assign(title=each["title"].astype(object).map(spelled, "ignore"))
        for each in (rows, queries)
    )
    return reference.distances(rows, queries, weights, KINDS | {"title": "vector"})


@settings(max_examples=12)
@given(
    n_rows=st.sampled_from([30, 400]),
    k=st.sampled_from([1, 12]),
    weights=st.lists(st.sampled_from([0, 1, 7.5]), min_size=5, max_size=5),
    same=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_engine_agrees_with_the_reference(n_rows, k, weights, same, seed):
    rows = films(n_rows, seed)
    queries = films(9, seed + 1, genres=[*GENRES, "Western", "Noir", "DRAMA"]).fillna(
        {"year": 1950}
    )
    weights = dict(zip(KINDS, [*weights, 1], strict=True))
    truth = true_distances(rows, queries, weights)
    if same:
        truth[~(rows["year"].to_numpy() < queries[["year"]].to_numpy())] = np.inf
    index = wsearch.build(rows, kinds=KINDS, target="y")
    for engine in EXACT_ENGINES:
        where = "year<query.year" if same else None
        found = index.search(queries, k, weights=weights, where=where, engine=engine)
        reference.assert_nearest(found, truth, k)


def test_each_kind_is_one_share_and_a_row_is_at_0_from_itself():
    rows = films(80, blanks=0)
    index = wsearch.build(rows, kinds=KINDS, target="y")
    found = index.query(rows.iloc[5].drop("y").to_dict(), 3, explain=True)
    assert found["_distance"].iloc[0] == 0
    assert {name for name in found if name.startswith("_share_")} == {f"_share_{n}" for n in KINDS}
    assert index.like(5, 2)["_distance"].tolist() == found["_distance"].tolist()[1:]


def test_they_are_saved_added_to_and_read_from_text(tmp_path):
    rows, queries = films(90), films(5, 1, blanks=0)
    written = {n: rows[n].map(json.dumps, "ignore") for n in ("genres", "plot", "look")}
    rows.assign(**written)[60:].to_csv(tmp_path / "more.csv", index=False)
    wsearch.build(rows[:60], kinds=KINDS, target="y").save(tmp_path / "films")
    index = wsearch.load(tmp_path / "films")
    index.add(tmp_path / "more.csv")
    reference.assert_nearest(index.search(queries, 7), true_distances(rows, queries), 7)


def test_tuning_finds_the_features_that_matter():
    rows = films(400, blanks=0.02)
    index = wsearch.build(rows[:300], kinds=KINDS, target="y")
    index.tune()
    errors = index.predict(rows[300:])["_prediction"].to_numpy() - rows["y"][300:]
    assert errors.std() < 0.6 * rows["y"].std()


def test_a_tuned_model_outlives_new_tags_and_a_new_whitening():
    rows = films(300, blanks=0).assign(y=lambda each: each["y"] + each["a"] / 10)
    index = wsearch.build(rows[:250], kinds=KINDS, target="y")
    index.tune()
    before = index.predict(rows[250:])["_prediction"]
    index.add(films(2, 7, blanks=0).assign(genres=[["Action"], ["Noir"]], y=0.0))
    assert np.std(index.predict(rows[250:])["_prediction"] - before) < 0.05 * before.std()


def test_lists_are_tags_or_vectors_by_default():
    rows = films(30)[["genres", "plot"]].assign(ragged=[[1] * (n % 3 + 1) for n in range(30)])
    summary = wsearch.build(rows).info().set_index("column")
    assert summary.loc[["genres", "plot"], "kind"].tolist() == ["tags", "vector"]
    assert summary.loc["ragged", "role"] == "left out"


@pytest.mark.parametrize(
    "cell",
    [
        "comedy|ROMANCE|Comedy",
        "Comedy, Romance",
        "['Comedy', 'Romance']",
        "['Comedy' 'Romance']",
        "[Comedy, Romance]",
        {"Comedy", "Romance"},
    ],
)
def test_order_case_and_repeats_of_tags_do_not_count(cell):
    rows = pd.DataFrame({"genres": ["Drama", "Romance|Comedy", "Comedy"]})
    found = wsearch.build(rows, kinds={"genres": "tags"}).query({"genres": cell}, 1)
    assert (found["genres"].item(), found["_distance"].item()) == ("Romance|Comedy", 0)


def test_has_tests_for_a_whole_tag(caplog):
    rows = pd.DataFrame({"tags": ["a, b/c", "c/d", "cd", None], "x": [1, 2, 3, 5]})
    index = wsearch.build(rows, kinds={"tags": "tags:/"})
    assert index.query({"x": 0}, where="tags has C")["x"].tolist() == [1, 2]
    assert index.query({"x": 0}, where=["tags has c", "tags has 'a, b'"])["x"].tolist() == [1]
    assert index.query({"x": 0}, where="tags has cdd").empty
    assert "The closest is 'cd'" in caplog.text


@pytest.mark.parametrize(
    "typed", ["casablnca", "Teh Third  Man", "Metroppolis", "七人侍", "Стакер"]
)
def test_text_finds_a_misspelled_name(typed):
    index = wsearch.build(pd.DataFrame({"title": NAMES}), kinds={"title": "text"})
    best = max(NAMES, key=lambda name: len(set(name.lower()) & set(typed.lower())))
    assert index.query({"title": typed}, 1)["title"].item() == best


def test_spelling_vectors_never_change():
    """They are worked out anew on loading, and tuned models depend on them."""
    assert np.flatnonzero(spelling_vectors(["aж"])).tolist() == [5, 67, 99, 109, 111, 114, 127]


@pytest.mark.parametrize("is_singular", [False, True])
def test_mahalanobis_ranks_as_scipy_does(is_singular):
    rows = films(300, blanks=0)[["a", "b", "c"]]
    rows = rows.assign(d=rows["a"] - 3 * rows["c"], e=0.1) if is_singular else rows
    index = wsearch.build(rows[20:], kinds={"stats": "mahalanobis:" + ",".join(rows)})
    truth = cdist(
        rows.iloc[:20, :3],
        rows.iloc[20:, :3],
        "mahalanobis",
        VI=np.linalg.inv(rows.iloc[20:, :3].cov()),
    )
    np.testing.assert_array_equal(index.search(rows[:20], 9).positions, truth.argsort()[:, :9])


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("[1, 2, 3]", "has 3 numbers, not 2"),
        ("[1 ...]", "not a list of finite numbers"),
        ("[1, NaN]", "not a list of finite numbers"),
        (str([0] * 5000), "over the limit of 4,096"),
    ],
    ids=["longer", "cut short", "NaN", "huge"],
)
def test_a_bad_vector_is_refused_by_its_line(tmp_path, cell, problem):
    path = tmp_path / "v.csv"
    pd.DataFrame({"v": [cell, "[1,2]", "[0. 1e-3]"], "x": [4, 2, 7]}).to_csv(path, index=False)
    with pytest.raises(wsearch.InputError, match=f"line 2.*{problem}"):
        wsearch.build(path, kinds={"v": "vector"})


def test_build_suggests_a_kind(caplog):
    rows = films(60, blanks=0)
    wsearch.build(
        pd.DataFrame(
            {
                "genres": rows["genres"].str.join("|"),
                "name": [f"Film number {n}" for n in range(60)],
                "plot": rows["plot"].map(json.dumps),
            }
        )
    )
    for name, word in {"genres": "tags", "name": "text", "plot": "vector"}.items():
        assert f"kinds={{'{name}': '{word}'}}" in caplog.text


def test_the_estimators_take_them():
    rows = films(60, blanks=0)
    model = WeightedNeighbors(n_neighbors=3, kinds=KINDS).fit(rows.drop(columns="y"))
    found = model.kneighbors(rows.drop(columns="y")[:4])
    reference.assert_nearest(found, true_distances(rows, rows[:4]), 3)


def test_a_query_that_lacks_part_of_a_feature_is_told(caplog):
    index = wsearch.build(films(30), features=["year", "stats"], kinds={"stats": KINDS["stats"]})
    index.query({"year": 1950, "a": None, "b": None, "c": None})
    assert "is ignored" not in caplog.text
    index.query({"year": 1950, "a": 1, "b": None, "c": 0})
    assert "no value for 'b', so all of 'stats' is ignored" in caplog.text
