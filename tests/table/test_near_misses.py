"""Tables that look like something they are not."""

import io
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import wsearch


@pytest.mark.parametrize("stored", ["3", "3.5", "3.50"])
@pytest.mark.parametrize("added", ["2.50", "2.0", "2", "2.5", "NA"])
def test_added_numbers_are_exported_as_written(build, tmp_path, stored, added):
    build(f"id,x,fee\n1,1,{stored}\n2,5,{stored}\n", features="x").save(tmp_path / "ix")
    (tmp_path / "more.csv").write_text(f"id,x,fee\n3,7,{added}\n")
    index = wsearch.load(tmp_path / "ix")
    index.add(tmp_path / "more.csv")
    index.export(out := io.BytesIO())
    assert out.getvalue().decode().split()[1:] == [f"1,1,{stored}", f"2,5,{stored}", f"3,7,{added}"]
    assert len(index.query({"x": 1}, where="fee>=3")) == 2


def test_a_frames_fractions_stay_numbers_when_a_file_is_added(tmp_path):
    index = wsearch.build(pd.DataFrame({"x": [1, 5], "fee": [1.5, 2.0]}), features="x")
    (tmp_path / "more.csv").write_text("x,fee\n7,2.50\n")
    index.add(tmp_path / "more.csv")
    assert index.records["fee"].tolist() == [1.5, 2.0, 2.5]


@pytest.mark.parametrize("record", ["Ann,35,170", "Ann,2021-03-14,tall"])
def test_a_second_header_above_one_record_is_refused(build, record):
    with pytest.raises(wsearch.InputError, match="second header row"):
        build(f"name,age,height\nName,Alter,Groesse\n{record}\n")


def test_two_records_may_mix_words_and_numbers(build):
    assert len(build("size,price\nXL,20\n42,25\n")) == 2


@pytest.mark.parametrize(
    ("name", "is_compared"),
    [("day", True), ("Age_years", True), ("load (kN)", True), ("n", False), ("page", False)],
)
def test_a_quantity_that_counts_up_is_no_row_counter(name, is_compared):
    index = wsearch.build(pd.DataFrame({name: range(1, 7), "x": [3, 1, 4, 1, 5, 9]}))
    assert (name in index.features) == is_compared


@pytest.mark.parametrize(
    ("months", "cell"),
    [(0, pd.Timedelta(days=2, seconds=3)), (1, {"months": 1, "days": 2, "nanoseconds": 3 * 10**9})],
)
def test_intervals_print_and_export(tmp_path, months, cell):
    cells = [(9, 9, 9), (months, 2, 3 * 10**9), None, (0, -1, 0)]
    waits = pa.array(cells, pa.month_day_nano_interval())[1:]
    index = wsearch.build(pa.table({"x": [1, 5, 9], "wait": waits}))
    found = index.query({"x": 1})
    assert "days" in str(found[["wait"]])
    assert found["wait"][0] == cell
    assert found["wait"].isna().tolist() == [False, True, False]
    index.export(tmp_path / "out.parquet")
    assert wsearch.build(tmp_path / "out.parquet").records["wait"][0] == cell


def test_one_query_on_a_table_keeps_a_kind_of_several_columns(folder, cli):
    query = "height=170", "weight=70", "--explain", "--format", "csv"
    shown = cli("query", "people.csv", "--kind", "s=Mahalanobis:height,weight", *query).stdout
    assert "_share_s" in shown.splitlines()[0].split(",")


def test_a_column_with_a_unit_is_no_row_counter(build):
    assert "rate" in build("rate,x\n" + "".join(f"{n}%,{n * n}\n" for n in range(6))).features


def test_percentages_ask_for_a_sheets_fractions(tmp_path):
    rates = pd.DataFrame({"rate": [0.07, 0.3, 0.59], "points": [7.5, 30, 59]})
    rates.to_excel(tmp_path / "t.xlsx", index=False)
    index = wsearch.build(tmp_path / "t.xlsx")
    for query in (
        {"rate": "7%"},
        {"rate": "0.7e1%"},
        {"rate": 0.07},
        {"points": "7.5%"},
        {"rate": "5%..8%"},
    ):
        assert index.query(query, 1)[["rate", "_distance"]].to_numpy().tolist() == [[0.07, 0]]
    assert index.query({"rate": 0}, where="rate<=30%")["rate"].tolist() == [0.07, 0.3]


def test_merged_cells_of_an_open_document_fill_their_rows(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    twice = 'table:number-columns-repeated="2"'
    rows = [
        row(*map(cell, ["x", "y", "city"])),
        row(cell(4, twice), cell("Oslo", 'table:number-rows-spanned="2"')),
        row(cell(2), cell(3), "<table:covered-table-cell/>"),
        row(cell(9, twice), cell("Rome")),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheet = f'<table:table table:name="S">{"".join(rows)}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:document-content>"
        )
    assert wsearch.build(tmp_path / "t.ods").records["city"].tolist() == ["Oslo", "Oslo", "Rome"]


def test_a_kind_that_features_leave_out_is_named(people, caplog):
    kinds = {"size": "mahalanobis:height,weight", "sex": "category"}
    wsearch.build(people, features="age", kinds=kinds)
    assert "despite a kind: 'size'. Add" in caplog.text


def test_a_files_own_blank_is_a_blank_among_words_too(build):
    lines = ["sex,country,mass", "male,NA,3", "NA,DE,NA", "female,FR,4", "male,DE,9", "NA,DE,1"]
    index = build("\n".join(lines))
    assert index.records["sex"].isna().tolist() == [False, True, False, False, True]
    assert index.records["country"][0] == "NA"
    assert index.query({"sex": "NA", "mass": 9})["_distance"][0] == 0
    assert build("\n".join(lines).replace("DE,NA", "DE,5")).records["sex"].count() == 5


def test_north_america_stays_among_regions_in_capitals(build):
    assert build("region,x\nNA,1\nEMEA,NA\nAPAC,4\nEMEA,2").records["region"][0] == "NA"


@pytest.mark.parametrize("form", ["3/14/{:02}", "14-Mar-{:02}", "14.03.{:02} 10:30"])
def test_two_digit_years_stay_together(build, tmp_path, form):
    years = list(range(1935, 2006))
    build("born\n" + "\n".join(form.format(year % 100) for year in years)).save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    index.add([{"born": form.format(36)}, {"born": "2036-03-14"}])
    assert index.records["born"].dt.year.tolist() == [*years, 1936, 2036]
    assert index.query({"born": form.format(40)})["_distance"][0] == 0
    assert len(index.query({"born": "1950-01-01"}, 9, where=f"born<'{form.format(37)}'")) == 3


@pytest.mark.parametrize("years", [range(2027, 2057), range(1935, 1970), range(1926, 2026)])
def test_two_digit_years_that_show_no_century_need_a_first_year(build, years):
    table = "day\n" + "\n".join(f"3/14/{year % 100:02}" for year in years)
    with pytest.raises(wsearch.InputError, match="date:1925"):
        build(table)
    index = build(table, kinds={"day": f"date:{years[0]}"})
    assert index.records["day"].dt.year.tolist() == list(years)
    assert index.query({"day": f"3/14/{years[-1] % 100}"})["_distance"][0] == 0


def test_each_column_has_its_own_first_year(build):
    lines = [f"3/14/{year % 100},3/14/{(year + 30) % 100:02}" for year in range(1910, 1990)]
    index = build("\n".join(["born,died", *lines]))
    assert (index.records["died"].dt.year - index.records["born"].dt.year == 30).all()
    assert len(index.query({"born": "3/14/42"}, 9, where="died<query.born")) == 2


@pytest.mark.parametrize("first", [1935, 1955])
def test_a_date_format_does_not_change_the_century(build, first):
    years = list(range(first, 1990))
    table = "born\n" + "\n".join(f"1/2/{year % 100}" for year in years)
    assert build(table, date_format="%d/%m/%y").records["born"].dt.year.tolist() == years


def test_two_digit_years_on_one_side_of_1950_are_read_as_ever(build):
    index = build("due\n" + "\n".join(f"3/14/{year}" for year in range(25, 50)))
    assert index.records["due"].dt.year.tolist() == list(range(2025, 2050))
