"""What `predict --input` writes, and what it says about the queries."""

import json

import numpy as np
import pandas as pd

import wsearch

SUBJECTS = "id,age,height,note,weight\n007,31,170.50,0012,70\n8,,NA,x,80\n9,40,160,,60\n"


def test_a_files_numbers_stay_as_written_in_csv_and_are_numbers_elsewhere(cli, index, tmp_path):
    index.save(folder := tmp_path / "index")
    (subjects := tmp_path / "subjects.csv").write_text(SUBJECTS)
    assert "007,31,170.50,0012," in cli("predict", folder, "--input", subjects).stdout
    first, second, _ = json.loads(cli("predict", folder, "-i", subjects, "--format", "json").stdout)
    assert [first[name] for name in ("id", "age", "height", "note")] == ["007", 31, 170.5, "0012"]
    assert second["height"] is None
    cli("predict", folder, "-i", subjects, "-o", tmp_path / "scored.parquet")
    assert pd.read_parquet(tmp_path / "scored.parquet")["age"].sum() == 71


def test_codes_and_columns_that_are_not_compared_stay_as_written(tmp_path):
    stored = pd.DataFrame({"zip": [10001, 94110] * 5, "acct": 5, "x": range(10), "y": range(10)})
    index = wsearch.build(stored, features=["zip", "x"], target="y")
    (subjects := tmp_path / "subjects.csv").write_text("zip,acct,x,y\n02134,000123,4,5\n")
    scored = next(index.predict_in_parts(subjects, typed=True))
    assert scored.loc[0, list(stored)].tolist() == ["02134", "000123", 4, 5]


def test_a_range_keeps_its_column_as_text(index, tmp_path):
    (subjects := tmp_path / "subjects.csv").write_text("age,height,weight\n30..40,170,70\n")
    scored = next(index.predict_in_parts(subjects, typed=True))
    assert scored.loc[0, ["age", "height"]].tolist() == ["30..40", 170]


def test_an_extreme_value_is_blamed_rather_than_its_nearest_rows_oddities(rng, caplog):
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["assets", "age", "y"])
    table.loc[0, ["assets", "age"]] = 12, 3.5
    assert wsearch.build(table, target="y").predict({"assets": 12, "age": -1})["_far"].all()
    assert "because of 'assets'" in caplog.text


def test_names_and_rare_tags_get_their_kinds_suggested(rng, caplog):
    words = np.char.add("w", rng.integers(9000, size=(600, 3)).astype(str))
    table = pd.DataFrame({"keys": list(map("; ".join, words)), "x": rng.normal(size=600)})
    wsearch.build(table)
    assert "'tags'" in caplog.text
    wsearch.build(table, features=["keys"]).query({"keys": "w1"})
    assert "by spelling" in caplog.text
