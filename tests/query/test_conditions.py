from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import wsearch
from tests import reference
from tests.conftest import MIXED_KINDS, mixed_table

ROWS, QUERIES = mixed_table(1500), mixed_table(30, seed=1, blanks=0)
TRUTH = reference.distances(ROWS, QUERIES, kinds=MIXED_KINDS)


@pytest.fixture(scope="module")
def mixed():
    return wsearch.build(ROWS, kinds=MIXED_KINDS, target="y")


@pytest.mark.parametrize(
    ("where", "mask"),
    [
        ("size>=73", ROWS["size"] >= 73),
        (["SIZE < 50", "cut != Good"], (ROWS["size"] < 50) & ROWS["cut"].isin(["fair", "ideal"])),
        ("cut>=good", ROWS["cut"].isin(["good", "ideal"])),
        ("town in town 1, town 2", ROWS["town"].isin(["town 1", "town 2"])),
        ("hour in (1, 2)", ROWS["hour"].isin([1, 2])),
        ("cut not in ['fair', 'good']", ROWS["cut"] == "ideal"),
        ("joined<=31 Jan 2020", ROWS["joined"] <= "2020-01-31"),
        ("income>$100,000", ROWS["income"] > 1e5),
        ("size=", ROWS["size"].isna()),
        (["joined<=2020-03", "cut<>fair"], (ROWS["joined"] < "2020-04") & (ROWS["cut"] > "fair")),
        ("id=7", ROWS.index == 7),
        ("size>1000", ROWS["size"] > 1000),
        (ROWS["y"] > 6, ROWS["y"] > 6),
    ],
)
def test_filter_gives_k_rows_whenever_k_match(mixed, engine, where, mask):
    found = mixed.search(QUERIES, 8, where=where, engine=engine)
    reference.assert_nearest(found, np.where(mask, TRUTH, np.inf), 8)
    assert ((found.positions < 0) == np.isinf(found.distances)).all()


def test_same_and_radius(mixed, engine):
    shared = [
        (ROWS["town"] == town) & (ROWS["cut"] == cut)
        for town, cut in QUERIES[["town", "cut"]].values
    ]
    found = mixed.search(QUERIES, 6, same=["town", "cut"], radius=2.5, engine=engine)
    reference.assert_nearest(found, np.where(np.array(shared) & (TRUTH <= 2.5), TRUTH, np.inf), 6)


def test_same_column_need_not_be_a_feature(index):
    assert set(index.query({"age": 30, "sex": "MALE"}, 50, same="sex")["sex"]) == {"male"}
    assert set(
        index.query({"age": 30, "systolic_bp": "120.0"}, 3, same="systolic_bp")["systolic_bp"]
    ) == {120}


def test_no_match_is_empty_with_a_notice(index, caplog):
    found = index.query({"age": 30}, where="smoker=noo", explain=True)
    assert found.empty
    assert "_distance" in found
    assert "closest is 'no'" in caplog.text
    assert "No row matches" in caplog.text


def test_date_alone_stands_for_its_whole_day():
    times = pd.date_range("2021-03-01", periods=72, freq="h")
    index = wsearch.build(
        pd.DataFrame({"height in cm": range(72), "at": times}), features="height in cm"
    )
    assert (
        len(index.query({"height in cm": 0}, 99, where=["at<=2021-03-02", "height in cm>=8"])) == 40
    )


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("d in 2022,2021-03", [0, 2]),
        ("d in 2021-04-01,2022-06-01 10:00", [1, 2]),
        ("b in 1700000000000000001,5.5", [0]),
        ("b>1700000000000000001", [1]),
        ("t>2020-01-01 00:00:00.000000001", [2]),
        ("t=2020-01-01 00:00:00.000000001", [1]),
        ("m<=12345678901234567.88", [0, 2]),
        ("kept in 1.5,2", [0, 1]),
    ],
)
def test_each_value_is_compared_at_its_own_precision(where, ids):
    frame = pd.DataFrame(
        {
            "d": pd.to_datetime(["2021-03-31 23:00", "2021-04-01 09:00", "2022-06-01 10:00"]),
            "b": [1700000000000000001, 1700000000000000002, 5],
            "t": np.datetime64("2020-01-01", "ns") + np.arange(3),
            "m": [Decimal("12345678901234567.88"), Decimal("12345678901234567.89"), Decimal(1)],
            "kept": ["1.50", "2", "3"],
            "x": 0,
        }
    )
    assert wsearch.build(frame, features="x").query({"x": 0}, where=where)["id"].tolist() == ids


def test_long_conditions_are_read_or_refused(index):
    many = ",".join(f'"Made in k{n}"' for n in range(20_000))
    assert len(index.like(1, where=f"sex in {many},male")) == 5
    assert len(index.like(1, where=f"age{' ' * 20_000}>30")) == 5
    with pytest.raises(wsearch.InputError, match="limit of 1,000,000"):
        index.like(1, where=f"sex in {many * 4}")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("age", "Cannot read"),
        ("agee>1", "Did you mean 'age'"),
        ("age>old", "not a number"),
        ("age>__import__('os').getpid()", "not a number"),
        ("sex=male and age>4", "two conditions"),
        ("sex!='male' and sex=='female'", "two conditions"),
        ('sex!="male"|sex=="female"', "two conditions"),
        ("sex in ['male'] and age in [4, 5]", "two conditions"),
        ({"sex": "male"}, "as text"),
        ("sex>m", "no order"),
        ("age>", "needs a value"),
        ([True, False], "600 rows"),
    ],
)
def test_bad_condition_is_explained(index, where, message):
    with pytest.raises(wsearch.InputError, match=message):
        index.query({"age": 30}, where=where)
