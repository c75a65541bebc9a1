import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import MIXED_KINDS, mixed_table


@pytest.mark.parametrize(("name", "kind"), MIXED_KINDS.items())
def test_two_random_rows_are_two_apart(name, kind):
    rows = mixed_table(200, blanks=0)
    distances, _ = wsearch.build(rows, features=[name], kinds={name: kind}).search(rows, 200)
    assert np.square(distances).mean() == pytest.approx(2)


def test_weight_four_makes_a_gap_count_double(index):
    distance = [index.query({"age": 200}, 1, weights={"age": w})["_distance"][0] for w in (1, 4)]
    assert distance[1] == pytest.approx(2 * distance[0])


def test_constant_column_adds_nothing_and_is_reported(caplog):
    index = wsearch.build(pd.DataFrame({"same": [0.1] * 1000, "x": range(2, 1002)}))
    assert "'same' is constant" in caplog.text
    assert index.query({"same": 0.2, "x": 5}, 1)["_distance"][0] == 0


def test_stored_blank_costs_its_expected_value():
    index = wsearch.build(pd.DataFrame({"x": [0, 2, None]}))
    assert index.query({"x": 1}, 3)["_distance"].tolist() == pytest.approx([1, 1, 1])


def test_levels_and_names_match_whatever_their_case_spaces_and_form():
    index = wsearch.build(pd.DataFrame({"Town ": ["Zo\u00eb", "zoe\u0308 ", "Oslo"]}))
    found = index.query({" TOWN": "ZO\u00cb"}, 2)
    assert found["Town"].tolist() == ["Zo\u00eb", "zoe\u0308 "]
    assert not found["_distance"].any()


def test_unknown_level_mismatches_all_and_names_the_closest(people, caplog):
    found = wsearch.build(people, features=["sex"]).query({"sex": "femal"}, 600)
    assert found["_distance"].nunique() == 1
    assert "closest level is 'female'" in caplog.text


def test_many_levels_take_one_axis():
    index = wsearch.build(
        pd.DataFrame({"zip": np.arange(30_000) % 10_000}), kinds={"zip": "category"}
    )
    assert index._rows.points.values.shape == (30_000, 1)
    assert index.query({"zip": "77"}, 3)["id"].tolist() == [77, 10_077, 20_077]


def test_geo_scale_is_in_kilometres_and_wraps():
    places = pd.DataFrame({"lat": [0, 0], "lon": [179.5, 10]})
    index = wsearch.build(places, kinds={"place": "geo:lat,lon"}, scales={"place": 1})
    for query in ({"lat": 0, "lon": -179.5}, {"place": "0,-179.5"}, {"place": (0, -179.5)}):
        assert index.query(query, 1)["_distance"][0] == pytest.approx(111.19, abs=0.01)


def test_time_without_a_zone_is_in_the_columns_zone():
    times = pd.date_range("2021-03-01", periods=24, freq="h", tz="Asia/Tokyo")
    index = wsearch.build(pd.DataFrame({"at": times}))
    assert index.query({"at": "2021-03-01 09:00"}, 1)["id"][0] == 9
    assert index.query({"at": "2021-03-01T01:00Z"}, 1)["id"][0] == 10


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=300), st.randoms())
def test_scale_does_not_depend_on_row_order(values, random):
    shuffled = random.sample(values, len(values))
    scales = [
        wsearch.build(pd.DataFrame({"x": each})).info()["scale"][1] for each in (values, shuffled)
    ]
    assert (
        scales[0] == scales[1] == pytest.approx(np.std(reference.tame(values)), rel=1e-9, abs=1e-6)
    )


@given(
    n_rows=st.sampled_from([9, 12, 150, 900]),
    n_distinct=st.sampled_from([3, 10, 1000]),
    strays=st.lists(
        st.tuples(
            st.sampled_from([-1e9, -40, -11, 10.5, 12, 300, 1e9]), st.sampled_from([1, 1, 3, 60])
        ),
        max_size=3,
    ),
)
def test_wild_cells_do_not_set_the_scale(n_rows, n_distinct, strays):
    values = np.r_[
        np.arange(n_rows) % n_distinct / min(n_rows, n_distinct), *([v] * n for v, n in strays)
    ]
    values = np.random.default_rng(0).permutation(values)
    scale = wsearch.build(pd.DataFrame({"x": values})).info()["scale"][1]
    assert scale == pytest.approx(reference.tame(values).std())


def test_a_typo_keeps_its_value_and_is_named(people, caplog):
    typo = people.assign(weight=people["weight"].mask(people["id"] == 9, 375_000))
    index = wsearch.build(typo)
    assert "'375000'" in caplog.text
    assert "missing='weight=375000'" in caplog.text
    assert index.get(9)["weight"].item() == 375_000
    assert index.like(1)["id"].tolist() == wsearch.build(people).like(1)["id"].tolist()


def test_rounding_is_no_variation_but_whole_numbers_are():
    frame = pd.DataFrame({"rate": [0.3, 0.1 + 0.2], "n": [10**15, 10**15 + 1]})
    assert wsearch.build(frame).info()["scale"][1:].tolist() == [0, 0.5]


def test_too_many_labels_are_refused_at_once():
    with pytest.raises(wsearch.InputError, match="Labels of the target"):
        wsearch.build(pd.DataFrame({"x": 1, "y": range(3000)}), target="y", kinds={"y": "category"})


def test_transform_and_faiss_agree_with_the_reference():
    rows, queries = mixed_table(300), mixed_table(9, seed=1, blanks=0)
    index = wsearch.build(rows, kinds=MIXED_KINDS, target="y", weights={"size": 3})
    sq_distances, positions = index.to_faiss().search(index.transform(queries), 4)
    truth = reference.distances(rows, queries, {"size": 3}, MIXED_KINDS)
    np.testing.assert_allclose(
        sq_distances, np.take_along_axis(truth, positions, 1) ** 2, rtol=1e-4
    )


def test_transform_is_the_z_score_times_root_weight(people):
    vectors = wsearch.build(people, features=["age", "height"], weights={1: 4}).transform(people)
    np.testing.assert_allclose(
        [vectors.mean(axis=0), vectors.std(axis=0)], [[0, 0], [1, 2]], atol=1e-12
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"hieght": 3}}, "Did you mean 'height'"),
        ({"weights": {"age": -1}}, "weight of 'age'"),
        ({"weights": {"age": np.inf}}, "finite"),
        ({"weights": {"age": "lots"}}, "lots"),
        ({"weights": {9: 1}}, "position 9"),
        ({"weights": np.ones((2, 2))}, "shape"),
        ({"features": ["age"], "weights": {"age": 0}}, "Nothing is left"),
        ({"kinds": {"age": "cyclic"}}, "cyclic:24"),
        ({"kinds": {"age": "numbr"}}, "Did you mean 'number'"),
        ({"kinds": {"sex": "ordinal:male,other"}}, "'female'.*not one of its levels"),
        ({"kinds": {"p": "geo:height,age"}}, "within 90 degrees"),
        ({"scales": {"age": 0}}, "above 0"),
        ({"scales": {"sex": 1}}, "category"),
        ({"features": ["age"], "target": "age"}, "is the target"),
        ({"id": "sex"}, "already on row"),
    ],
)
def test_bad_definition_is_explained(people, options, message):
    with pytest.raises(wsearch.WsearchError, match=message):
        wsearch.build(people, **options)


def test_a_level_goes_by_its_commonest_spelling():
    frame = pd.DataFrame({"x": [1, 2, 3, 9], "y": ["ADELIE", "Adelie", "Adelie", "Gentoo"]})
    predicted = wsearch.build(frame, target="y").predict({"x": 1}, k=2)
    assert predicted["_prediction"].tolist() == ["Adelie"]


def test_na_as_a_target_label_is_noticed(caplog):
    wsearch.build(pd.DataFrame({"x": [1, 2, 3], "y": ["a", "NA", "b"]}), target="y")
    assert "'NA' in 'y' is a label" in caplog.text
