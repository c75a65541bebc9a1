"""What was fitted to the records is saved with them, and equals what a refit would give."""

import json

import numpy as np
import pandas as pd
import pytest

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table
from tests.space.test_wide_kinds import KINDS, films
from wsearch.rows.building import fitted_rows
from wsearch.schema.schema import Schema
from wsearch.space import fits
from wsearch.storage.folder import Folder


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = films(120).assign(
        wild=np.append(rng.normal(size=119), 1e9),
        colour=rng.choice(["Red", "red", "grün", None], 120),
        day=pd.date_range("2020-01-01", periods=120),
        hour=rng.integers(24, size=120),
    )
    kinds = KINDS | {"hour": "cyclic:24", "genres": "text"}
    return wsearch.build(frame, kinds=kinds, target="y", scales={"year": 3})._rows


def restored(rows, each_part, **changes):
    saved = json.loads(json.dumps(rows.schema.to_json()))
    saved["fitted"] |= changes
    return Schema.fit(rows.schema.definition, rows.schema.empty, each_part, saved)


def test_a_saved_fit_is_restored_to_the_bit_without_the_records(rows):
    schema = restored(rows, lambda function: pytest.fail("It measured the records."))
    pairs = zip(schema.space.features, rows.schema.space.features, strict=True)
    for ours, theirs in (*pairs, (schema.target.feature, rows.schema.target.feature)):
        np.testing.assert_equal(vars(ours.kind), vars(theirs.kind))
        np.testing.assert_equal(getattr(ours, "moments", 0), getattr(theirs, "moments", 0))
    np.testing.assert_equal(schema.space.inverse_scales, rows.schema.space.inverse_scales)
    np.testing.assert_equal(schema.space.encode(rows.table), rows.schema.space.encode(rows.table))
    assert schema.space.levels("colour") == rows.schema.space.levels("colour")


def test_a_fit_by_another_method_is_done_again(rows):
    each_part = lambda function: [function(rows.table)]  # noqa: E731
    schema = restored(rows, each_part, method=fits.METHOD + 1, features={"year": {"new": 1}})
    assert schema.to_json() == rows.schema.to_json()


def test_the_saved_fit_follows_every_change(tmp_path):
    mixed_table(80).to_csv(tmp_path / "t.csv", index=False)
    wsearch.build(tmp_path / "t.csv", kinds=MIXED_KINDS, target="y").save(tmp_path / "ix")
    for change in (len, lambda each: each.add(mixed_table(9, 1)), lambda each: each.remove([0, 5])):
        with wsearch.edit(tmp_path / "ix") as index:
            change(index)
        loaded = wsearch.load(tmp_path / "ix")._rows
        refitted = fitted_rows(loaded.schema.definition, loaded.table).schema.to_json()["fitted"]
        saved = Folder(tmp_path / "ix").manifest().definition["fitted"]
        assert saved == json.loads(json.dumps(refitted))
