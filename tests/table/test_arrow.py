"""Tables from Arrow and its relatives: read by name, and with no value changed."""

import datetime
import shutil
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wsearch
from wsearch.estimators import NadarayaWatsonRegressor

STREAMS = {
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "duckdb": lambda f: duckdb.from_arrow(pa.table(f)),
}
MOMENTS = st.datetimes(datetime.datetime(1, 1, 2), datetime.datetime(9999, 12, 30))
LEAVES = {
    pa.int8(): st.integers(-128, 127),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.bool_(): st.booleans(),
    pa.float32(): st.floats(width=32),
    pa.float64(): st.floats(),
    pa.string(): st.sampled_from(["", "1", "007", "2020-01-01", "NA", "é"]),
    pa.large_string(): st.text(max_size=3),
    pa.binary(): st.binary(max_size=3),
    pa.decimal128(38, 0): st.integers(-(10**37), 10**37).map(Decimal),
    pa.decimal128(19, 2): st.decimals(-(10**16), 10**16, places=2),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): MOMENTS,
    pa.timestamp("ns", "Asia/Tokyo"): st.integers(0, 2**62),
    pa.duration("ms"): st.integers(-(10**12), 10**12),
    pa.null(): st.none(),
}
TYPES = st.recursive(
    st.sampled_from(list(LEAVES)),
    lambda inner: st.one_of(
        inner.map(pa.list_),
        inner.map(lambda kind: pa.map_(pa.string(), kind)),
        st.tuples(inner, inner).map(lambda kinds: pa.struct(zip("ab", kinds, strict=True))),
    ),
    max_leaves=3,
)


def cells_of(kind):
    if pa.types.is_struct(kind):
        filled = st.fixed_dictionaries({field.name: cells_of(field.type) for field in kind})
    elif pa.types.is_map(kind):
        filled = st.lists(st.tuples(st.just("k"), cells_of(kind.item_type)), max_size=1)
    elif pa.types.is_list(kind):
        filled = st.lists(cells_of(kind.value_type), max_size=3)
    else:
        filled = LEAVES[kind]
    return st.none() | filled


@settings(max_examples=200)
@given(kind=TYPES, data=st.data())
def test_a_column_that_is_not_compared_comes_back_exactly(tmp_path, kind, data):
    check_round_trip(tmp_path, kind, data.draw(st.lists(cells_of(kind), min_size=4, max_size=4)))


@pytest.mark.parametrize("kind", LEAVES, ids=str)
@settings(max_examples=5)
@given(data=st.data())
def test_each_plain_type_comes_back_exactly(tmp_path, kind, data):
    """`TYPES` draws mostly nested types, and may never draw a given plain one."""
    filled, any_cell = LEAVES[kind], cells_of(kind)
    check_round_trip(tmp_path, kind, data.draw(st.tuples(filled, any_cell, filled, any_cell)))


@pytest.mark.parametrize("cells", [[None, None, None, [None] * 3], [[None] * 3, [], [None], None]])
def test_lists_of_blanks_come_back_exactly(tmp_path, cells):
    check_round_trip(tmp_path, pa.list_(pa.null()), cells)


def check_round_trip(tmp_path, kind, cells):
    table = pa.table({"id": range(4), "x": [1.0, 5, 2, 9], "c": pa.array(cells, kind)})
    pq.write_table(table[2:], tmp_path / "more.parquet")
    wsearch.build(table[:2], features="x").save(tmp_path / "ix", overwrite=True)
    with wsearch.edit(tmp_path / "ix") as index:
        index.add(tmp_path / "more.parquet")
    index = wsearch.load(tmp_path / "ix")
    for suffix in ("parquet", "csv", "json", "xlsx", "html"):
        index.export(tmp_path / f"out.{suffix}")
    back = pq.read_table(tmp_path / "out.parquet")["c"]
    assert (back.type, repr(back.to_pylist())) == (kind, repr(table["c"].to_pylist()))
    assert index.like(0, 1)["id"].tolist() == [2]


@pytest.mark.parametrize("convert", STREAMS.values(), ids=STREAMS)
def test_streams_are_read_by_name(convert, people):
    index = wsearch.build(convert(people), features=["age", "weight", "sex"], target="systolic_bp")
    queries = people[["sex", "weight", "age"]][:5]
    pd.testing.assert_frame_equal(index.records, people)
    pd.testing.assert_frame_equal(index.predict(convert(queries)), index.predict(queries))
    weights = pd.DataFrame({"sex": [0.0], "weight": 2.0, "age": 9.0})
    np.testing.assert_array_equal(
        index.search(queries, weights=convert(weights)), index.search(queries, weights=weights)
    )
    model = NadarayaWatsonRegressor().fit(convert(people[index.features]), people["systolic_bp"])
    np.testing.assert_allclose(
        model.predict(convert(queries[index.features])), index.predict(queries)["_prediction"]
    )


def test_polars_types(tmp_path):
    frame = pl.DataFrame(
        {
            "grade": pl.Series(
                ["low, ish", "high", "mid"], dtype=pl.Enum(["low, ish", "mid", "high"])
            ),
            "shop": pl.Series(["a", "b", None], dtype=pl.Categorical),
            "notes": [{"words": ["x", "y"]}, None, {"words": []}],
        }
    )
    wsearch.build(frame).save(tmp_path)
    found = wsearch.load(tmp_path).query({"grade": "low, ish"})
    assert found["id"].tolist() == [0, 2, 1]
    assert found["notes"][0] == {"words": ["x", "y"]}


@pytest.mark.parametrize("suffix", ["arrow", "feather", "jsonl"])
def test_other_file_types(people, tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    people.to_json(path, orient="records", lines=True) if suffix == "jsonl" else people.to_feather(
        path
    )
    pd.testing.assert_frame_equal(wsearch.build(path).records, people)


def test_decimals_are_exact_as_ids_and_as_features(tmp_path):
    ids = pa.array([Decimal(1234567890123456789 + n) for n in range(2)], pa.decimal128(38, 0))
    amounts = pa.array([Decimal("12345678901234567.89"), Decimal("0.10")], pa.decimal128(19, 2))
    index = wsearch.build(pa.table({"id": ids, "amount": amounts}))
    (tmp_path / "more.csv").write_text('id,amount\n7,"$1,000.25"\n')
    index.add(tmp_path / "more.csv")
    assert index.like(1234567890123456790, 1)["id"].tolist() == [7]
    index.export(tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().split()[1::2] == [
        "1234567890123456789,12345678901234567.89",
        "7,1000.25",
    ]


def test_categoricals_stay_and_forget_removed_rows(tmp_path):
    frame = pd.DataFrame(
        {"who": pd.Categorical(["Secret Name", "b", "b"]), "band": pd.cut([1, 5, 9], 3)}
    )
    index = wsearch.build(frame)
    index.add(pd.DataFrame({"who": ["c"], "band": frame["band"][:1]}))
    index.remove(0)
    index.save(tmp_path / "ix")
    assert b"Secret Name" not in next((tmp_path / "ix").glob("*.arrow")).read_bytes()
    index = wsearch.load(tmp_path / "ix")
    assert [kind.word for kind in index.kinds] == ["category", "ordinal"]
    assert index.records["who"].cat.categories.tolist() == ["b", "c"]


def test_parquet_folder(tmp_path):
    frame = pd.DataFrame(
        {"x": [1.0, 2, 4], "city": ["New York", None, "a/b"], "zip": ["02134", "10001", "10001"]}
    )
    frame.to_parquet(folder := tmp_path / "t", partition_cols=["city", "zip"], index=False)
    part = next(folder.rglob("*.parquet"))
    for stray in ("_temporary", ".ipynb_checkpoints"):
        (folder / stray).mkdir()
        shutil.copy(part, folder / stray)
    for stray in ("._p.parquet", "README.md"):
        (folder / stray).write_text("not Parquet")
    records = wsearch.build(folder).records.drop(columns="id")
    pd.testing.assert_frame_equal(records.sort_values("x", ignore_index=True), frame)


def test_far_dates_and_saved_labels(tmp_path):
    frame = pd.DataFrame(
        {"until": np.array(["9999-12-31", "2020-01-01"], "M8[us]")},
        pd.RangeIndex(100, 102, name="lot"),
    )
    frame.to_parquet(tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert wsearch.build(tmp_path / "t.parquet").get(100)["until"].item().year == 9999


@pytest.mark.parametrize(
    "wrap", [lambda X: pd.DataFrame(X, copy=False), lambda X: pa.table(list(X.T), ["a", "b"])]
)
def test_the_callers_array_is_not_shared(wrap, rng):
    X = np.asfortranarray(rng.normal(size=(50, 2)))
    index, before = wsearch.build(wrap(X)), X.copy()
    X[:] = 0
    np.testing.assert_array_equal(index.records.iloc[:, 1:], before)


@pytest.mark.parametrize("name", ["c", "id"])
def test_decimals_are_decimals_after_loading(tmp_path, name):
    cells = pa.array([Decimal(10**18 + n) for n in range(4)], pa.decimal128(38, 0))
    table = pa.table({name: cells, "x": [1.0, 5, 2, 9]})
    wsearch.build(table[:2]).save(tmp_path)
    index = wsearch.load(tmp_path)
    index.add(table[2:])
    assert pa.array(index.records[name]).to_pylist() == cells.to_pylist()


def test_every_parquet_file_of_a_folder_is_read(tmp_path):
    pq.write_table(pa.table({"x": [1.0, 5]}), tmp_path / "000000_0")
    assert len(wsearch.build(tmp_path)) == 2
    pq.write_table(pa.table({"x": [2.0]}), tmp_path / "part-1.parquet")
    (tmp_path / "LICENSE").write_text("not Parquet")
    assert wsearch.build(tmp_path).records["x"].tolist() == [1, 5, 2]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "0.json").write_text("{}")
    with pytest.raises(wsearch.InputError, match="Delta"):
        wsearch.build(tmp_path)


@pytest.mark.parametrize("later", [pd.RangeIndex(50, 56, 2), pd.Index([9, 3, 4])])
def test_the_labels_of_each_file_are_kept(tmp_path, later):
    for number, labels in enumerate([pd.RangeIndex(10, 13), later]):
        frame = pd.DataFrame({"x": [1.0, 5, 2]}, labels.rename("k"))
        frame.to_parquet(tmp_path / f"{number}.parquet")
    index = wsearch.build(tmp_path)
    assert (index.records["k"].tolist(), index.features) == ([10, 11, 12, *later], ["x"])


def test_a_partition_column_of_blanks(tmp_path):
    (folder := tmp_path / "year=2020" / "city=__HIVE_DEFAULT_PARTITION__").mkdir(parents=True)
    pq.write_table(pa.table({"x": [1.0, 5]}), folder / "0.parquet")
    records = wsearch.build(tmp_path).records
    assert (records["year"].tolist(), records["city"].count()) == ([2020, 2020], 0)


def test_named_columns_are_never_read_by_position():
    import dask.dataframe as dd

    frame = pd.DataFrame({"a": [1.0, 5, 2], "b": [9.0, 3, 4]})
    index, swapped = wsearch.build(frame), frame[["b", "a"]]
    rows = list(swapped.itertuples(index=False))
    for queries in (swapped.to_records(index=False), rows, [row for _, row in swapped.iterrows()]):
        assert index.query(queries, 1)["_distance"].tolist() == [0, 0, 0]
    assert index.query(rows[1], 1)["_distance"].tolist() == [0]
    with pytest.raises(wsearch.InputError, match=r"wsearch\.distributed"):
        wsearch.build(dd.from_pandas(frame))
    with pytest.raises(wsearch.InputError, match="named columns"):
        index.query(pl.from_pandas(swapped).lazy())


def test_categorical_labels_are_ids():
    frame = pd.DataFrame({"x": [1.0, 5, 2, 9]}).groupby(pd.Categorical(list("abcd"))).mean()
    assert wsearch.build(frame).like("a", 1)["id"].tolist() == ["c"]


def test_types_that_arrow_or_parquet_lack(tmp_path):
    with pytest.raises(wsearch.InputError, match="Int128"):
        wsearch.build(pl.DataFrame({"x": pl.Series([1, 2], dtype=pl.Int128)}))
    with pytest.raises(wsearch.InputError, match=r"\.json.*'v'"):
        wsearch.build([{"x": 1, "v": {}}]).export(tmp_path / "o.parquet")
