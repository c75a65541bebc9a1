"""What cells and columns are taken for, and that later rows are read as the first were."""

import json

import pandas as pd
import pytest

import wsearch

DAYS = "x,d\n1,12/25/2021\n5,01/02/2021\n2,03/04/2021\n"


@pytest.mark.parametrize(
    ("cells", "marker"),
    [
        (["1.5e+00", "-9.990e+02", "3.0e+00"], -999),
        (["$5", "$0", "$7.50"], "a=0"),
        (["12 kmpl", "0 kmpl", "9.5 kmpl"], "a=0"),
        (["12", '"99,999"', "40"], 99999),
        (['"1,5"', '"-99,90"', "4"], -99.9),
    ],
)
def test_missing_matches_the_number(build, cells, marker):
    index = build("a,b\n" + "".join(f"{cell},x\n" for cell in cells), missing=marker)
    assert index.records["a"].isna().tolist() == [False, True, False]


def test_missing_spares_codes_and_words(build):
    records = build("a,b,x\n007,7 Elm,1\n012,Oak,2\n", missing=7).records
    assert records[["a", "b"]].count().tolist() == [2, 2]


@pytest.mark.parametrize("features", [["x", "d"], ["x"]])
def test_the_order_of_day_and_month_is_remembered(build, tmp_path, features):
    build(DAYS, features=features).save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    index.remove(0)
    index.add([{"x": 9, "d": "01/02/2021"}])
    with pytest.raises(wsearch.InputError, match="month first"):
        index.add([{"x": 3, "d": "01/02/2021"}, {"x": 4, "d": "25/12/2021"}])
    for condition in ("d=2021-01-02", "d=01/02/2021"):
        assert index.query({"x": 5}, where=condition)["id"].tolist() == [1, 3]
    with pytest.raises(wsearch.InputError, match=r"month first.*date_format"):
        index.query({"x": 5}, where="d<25/12/2021")


def test_queries_follow_the_order_of_the_index(build, tmp_path):
    index = build(DAYS, features="d")
    (tmp_path / "q.csv").write_text("d\n03/04/2021\n")
    for query in ({"d": "03/04/2021"}, tmp_path / "q.csv"):
        assert index.query(query, 1).loc[0, ["id", "_distance"]].tolist() == [2, 0]
    index.add([{"x": 1, "d": "25/12/2021"}], date_format="%d/%m/%Y")
    assert index.records["d"][3] == index.records["d"][0]


def test_stored_text_is_not_added_in_another_order(build):
    with pytest.raises(wsearch.InputError, match="month first"):
        build(DAYS, features="x").add([{"x": 1, "d": "01/02/2021"}], date_format="%d/%m/%Y")


@pytest.mark.parametrize(
    ("first", "added"),
    [
        (["TRUE", "NA", "FALSE"], "NA"),
        ([" a", "b", "c"], " d"),
        (["19.90", "5.00"], "3.1"),
        (["19.90", "5.00"], "3.10"),
        (["1.5", "2.5"], "NA"),
    ],
)
def test_stored_cells_come_back_as_written(build, tmp_path, first, added):
    content = "id,x,c\n" + "".join(f"{n},{n * n},{cell}\n" for n, cell in enumerate(first))
    index = build(content, features="x")
    (tmp_path / "more.csv").write_text(f"id,x,c\n9,3,{added}\n")
    index.add(tmp_path / "more.csv")
    index.export(tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == f"{content}9,3,{added}\n"


def test_one_leading_space_is_kept(build):
    assert build("x,c\n1, a\n5,b\n", features="x").records["c"].tolist() == [" a", "b"]


def test_a_long_whole_number_beside_a_fraction(build, tmp_path):
    cells = [2**53 + 1, 1.5, None]
    index = build(json.dumps([{"x": 1, "v": cell} for cell in cells]), "t.json", features="x")
    index.export(tmp_path / "o.json")
    assert [row["v"] for row in json.loads((tmp_path / "o.json").read_text())] == cells


def test_ranks_numbers_and_zip_codes():
    other = [7, 3, 9, 4, 1]
    names = ["MLS#", "#", "ZIP_CD", "# rooms", "rank"]
    index = wsearch.build(pd.DataFrame({"Rk": [1, 2, 2, 2, 3], **dict.fromkeys(names, other)}))
    kinds = {kind.name: kind.word for kind in index.kinds}
    assert kinds == {"ZIP_CD": "category", "# rooms": "number", "rank": "number"}


def test_counts_beside_labels_are_a_category(build):
    assert build("size,x\n2 bed,1\n3 bed,5\nStudio,2\n").kinds[0].word == "category"
