from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import KNNImputer

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table

STEPS = np.arange(0, 200, 2)
DAYS = pd.Series(pd.date_range("2021-01-01", periods=200)[STEPS])


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([6, 40, 300]), st.sampled_from([0.05, 0.4]))
def test_only_blanks_change_and_types_stay(seed, n_rows, blanks):
    frame = mixed_table(n_rows, seed, blanks).drop(columns="y")
    index = wsearch.build(frame, kinds=MIXED_KINDS, features=list(MIXED_KINDS))
    before, filled = index.records.copy(), index.fill()
    pd.testing.assert_frame_equal(filled.mask(before.isna()), before)
    pd.testing.assert_frame_equal(index.records, before)
    for columns in (list(kind.columns) for kind in index.kinds):
        assert len(filled[columns].dropna()) == (n_rows if len(before[columns].dropna()) else 0)
    assert (filled[["size", "hour"]].dropna() % 1 == 0).all(axis=None)
    pd.testing.assert_frame_equal(index.fill(before), filled)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(STEPS * 3, dtype="Int16"),
        pd.Series(STEPS * 3, dtype="int64[pyarrow]"),
        pd.Series(STEPS / 10, dtype="float32"),
        pd.Series(STEPS / 100),
        DAYS,
        DAYS.dt.tz_localize("Europe/Paris"),
        DAYS.astype("date32[pyarrow]"),
        pd.Series(np.where(STEPS < 60, "low", "high")),
        pd.Series(np.where(STEPS < 60, "low", "high"), dtype="category"),
        pd.Series(pd.cut(STEPS, 3, labels=["s", "m", "l"])),
        pd.Series(STEPS > 60, dtype="boolean"),
        pd.Series(pd.to_timedelta(STEPS // 40, "h")),
        pd.Series([Decimal(int(n)) for n in STEPS // 40], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_plain_pattern_is_recovered_in_the_columns_type(column):
    frame = pd.DataFrame({"x": STEPS, "value": column.mask(STEPS == 100 - 4)})
    index = wsearch.build(frame, features=["x", "value"])
    filled = index.fill()["value"]
    assert filled.dtype == index.records["value"].dtype
    assert filled[48] == column[48]


def test_beats_knn_imputer_and_reports_its_true_error(rng):
    whole = pd.DataFrame(rng.normal(size=(2000, 4)), columns=list("abcd"))
    whole["e"] = 10 * whole["a"] + 4 * whole["b"] ** 2 + rng.normal(size=2000)
    hidden = rng.random(2000) < 0.3
    frame = whole.assign(e=whole["e"].mask(hidden))
    filled = wsearch.build(frame).fill()
    ours, theirs = (
        np.sqrt(np.square(each - whole["e"])[hidden].mean())
        for each in (filled["e"], KNNImputer().fit_transform(frame)[:, 4])
    )
    report = filled.attrs["filled"]["e"]
    assert ours < 0.7 * theirs
    assert report["filled"] == hidden.sum()
    assert report["error"] == pytest.approx(ours, rel=0.25)
    assert report["baseline"] == pytest.approx(whole["e"].std(), rel=0.15)


def test_another_file_is_filled_and_keeps_its_other_columns(people, tmp_path):
    (tmp_path / "new.csv").write_text(
        "code,sex,height,weight\n007,,195,95\n008,female,,55\n009,,,\n"
    )
    filled = wsearch.build(people, features=["sex", "height", "weight"]).fill(tmp_path / "new.csv")
    assert filled["code"].tolist() == ["007", "008", "009"]
    assert filled["sex"][0] == "male"
    assert filled["height"][1] < 170
    assert filled["weight"][2] == round(people["weight"].mean(), 1)


def test_target_is_neither_filled_nor_used(people):
    people.loc[:20, ["systolic_bp", "age"]] = np.nan
    filled, without = (
        wsearch.build(people, target="systolic_bp").fill(),
        wsearch.build(people.drop(columns="systolic_bp")).fill(),
    )
    assert filled.pop("systolic_bp").isna().sum() == 21
    pd.testing.assert_frame_equal(filled, without)


def test_a_lone_feature_gets_its_mean():
    assert wsearch.build(pd.DataFrame({"x": [1, 5, None]})).fill()["x"].tolist() == [1, 5, 3]
