"""DataFrames and arrays of every sort."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import wsearch

COLUMNS = {
    "object floats": pd.Series([1.234, 2.345, 9.5], dtype=object),
    "decimals": [Decimal("1.234"), Decimal("2.345"), Decimal(9)],
    "float levels": pd.Categorical([2.0, 1.0, 2.5]),
    "date levels": pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-02", "2021-01-01"])),
    "object booleans": pd.Series([True, False, None], dtype=object),
    "durations": pd.to_timedelta([1, 2, 3], unit="h"),
    "float32": np.array([0.1, 0.2, 0.3], "f4"),
    "big-endian": np.array([1, 2, 3], ">f8"),
    "unsigned": pd.array([2**63 + 5, 1, None], dtype="UInt64"),
    "bytes": [b"\xff", b"a", b"b"],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_stored_row_is_at_zero_from_itself(name, tmp_path):
    frame = pd.DataFrame({"c": COLUMNS[name], "comma": ["1,5", "2,5", "3,5"]})
    wsearch.build(frame).save(tmp_path)
    index = wsearch.load(tmp_path)
    for query in (frame[:1], index.get(0).iloc[0], frame.iloc[0]):
        assert index.query(query, 1).loc[0, ["id", "_distance"]].tolist() == [0, 0]
    assert name not in ("object floats", "decimals") or index.records["c"][0] == COLUMNS[name][0]


def test_masked_cells_are_blank():
    assert wsearch.build(np.ma.masked_equal([[1], [-999]], -999)).records["0"].count() == 1


def test_mask_in_another_order_is_refused(people):
    shuffled = people.sample(frac=1, random_state=0)
    index = wsearch.build(shuffled)
    assert set(index.query({"age": 30}, where=shuffled["sex"] == "male")["sex"]) == {"male"}
    with pytest.raises(wsearch.InputError, match="order"):
        index.query({"age": 30}, where=shuffled.sort_values("age")["sex"] == "male")


def test_key_that_is_both_a_name_and_another_position_is_refused(rng):
    with pytest.raises(wsearch.InputError, match="write it as text"):
        wsearch.build(rng.normal(size=(9, 4)), target=0, weights={1: 9})


@pytest.mark.parametrize("id", [5, 5.0])
def test_adding_keeps_long_ids_and_fine_times(id):
    times = pd.to_datetime(["2020-01-01", "2020-01-02"]).as_unit("s")
    ids = np.array([2**60 + 1, 2**60 + 3], "uint64")
    index = wsearch.build(pd.DataFrame({"id": ids, "t": times}))
    index.add(pd.DataFrame({"id": [id], "t": pd.to_datetime(["2020-01-01 00:00:00.750"])}))
    assert index.records["id"].tolist() == [*ids, 5]
    assert index.records["t"][2].microsecond == 750_000
