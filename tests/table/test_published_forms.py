"""Generated tables in the forms that published ones take: headers, notes, units and codes."""

import openpyxl
import pandas as pd
import pytest

import wsearch

BODY = "Birch,41,7.5\nCedar,37,2.25\nBirch,58,4.0\nLarch,23,9.75\n"
CLEAN = "wood,age,girth\n" + BODY
NOTE = "Some trees on private land are left out of this list"


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (f"wood,age,girth\n{NOTE}\n{BODY}", "note"),
        (f"wood,age,girth\n{NOTE},,\n{BODY}", "note"),
        (f"wood,age,girth\n----,---,-----\n{BODY}", "dashed row"),
        (f"wood,age,girth\n,years,m\n{BODY}", "units"),
        (f",Measures,\n{CLEAN}", "title"),
        (f"Tree,Measures,Measures\n{CLEAN}", "title"),
        (CLEAN.replace("Larch", "wood,age,girth\nLarch"), "repeated header"),
        (CLEAN + "(4 rows)\n", "note"),
        ("wood,age,girth\n" + BODY.replace("\n", ",\n"), ""),
        ("Trees\n" + CLEAN.replace(",", ";").replace(".", ","), "title"),
    ],
)
def test_rows_that_are_no_records_are_skipped(build, caplog, content, notice):
    pd.testing.assert_frame_equal(build(content).records, build(CLEAN).records)
    assert notice in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "1,2.5\n7,3.5\n",
        "p,x,s\ne,x,s\np,b,s\np,x,y\n",
        "Al,1995\nBo,1987\n",
        "2020-01-05,a\n2020-02-01,b\n",
    ],
)
def test_a_record_is_never_taken_for_the_header(build, content):
    with pytest.raises(wsearch.InputError, match="header=False"):
        build(content)
    index = build(content, header=False)
    assert (len(index), index.columns[:3]) == (content.count("\n"), ["id", "0", "1"])


@pytest.mark.parametrize(
    "header", ["land,2019,2020", "land,2020,2015", "0,1,2", "land,1/22/20,1/23/20"]
)
def test_numbers_and_dates_can_name_columns(build, header):
    assert build(f"{header}\n{BODY}").columns[1:] == header.split(",")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4\n" + "u,v,5,6,w\n" * 20, "line 4"),
        ("a,b\nc,d\ne,f\n" + "u,v,5,6,w\n" * 20, "line 4"),
        (CLEAN.replace("Cedar,37,2.25", "Cedar"), "line 3"),
        (CLEAN.replace(",", "  "), "separator='space'"),
        (CLEAN.replace("37", "Unknown"), "missing='Unknown'"),
        ("x,y\n3 km,1\n4 km,2\n5 mi,3\n", "line 4.*not in km"),
        ("x,y\n3 km,1\n4 km,2\n5,3\n", "line 4.*not in km"),
        ("<html><table><tr><td>1</table></html>", "web page"),
    ],
)
def test_what_is_unclear_is_refused(build, content, message):
    with pytest.raises(wsearch.InputError, match=message):
        build(content)


def test_a_record_with_only_a_name_is_kept(build):
    assert len(build(CLEAN + "\nScots Pine,,\n")) == 5
    assert len(build("title,year\nThe Day It Rained Twice,\nA Long Way From Home,1999\n")) == 2


@pytest.mark.parametrize(
    ("mark", "separator"), [(" \t ", "space"), ("\t", "tab"), ("~", "~"), ("§", "§")]
)
def test_separator(build, mark, separator):
    found = build(CLEAN.replace(",", mark), separator=separator)
    pd.testing.assert_frame_equal(found.records, build(CLEAN).records)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"24,000 km"', '"7,500 km"', "0"], [24_000, 7500, 0]),
        (["1 year", "2 Years", "null"], [1, 2]),
        (["1.5kg", "-2kg"], [1.5, -2]),
        (["£1.1M", "£250K", "£2bn", "£0"], [1_100_000, 250_000, 2e9, 0]),
        (["5'11", "6'", "6' 2"], [71, 72, 74]),
        (["3", "#DIV/0!", "#NULL!", "4"], [3, 4]),
        (["1Story", "2Story"], ["1Story", "2Story"]),
        (["10 Elm", "4 Oak"], ["10 Elm", "4 Oak"]),
        (["18.00.00", "19.30.00"], ["18.00.00", "19.30.00"]),
        (["20200229T013000"], [pd.Timestamp("2020-02-29 01:30")]),
        (
            ["14-Mar-55", "March 2, 49".replace(",", "")],
            [pd.Timestamp("1955-03-14"), pd.Timestamp("2049-03-02")],
        ),
        (
            [f"2021-03-14 10:00:00 {zone}" for zone in ("UTC+02:00", "GMT+0200", "UTC+2")],
            [pd.Timestamp("2021-03-14 08:00Z")] * 3,
        ),
        (["TRUE", "NA", "FALSE"], ["TRUE", "FALSE"]),
        (["NO", "NA", "SE"], ["NO", "NA", "SE"]),
    ],
)
def test_cells(build, cells, expected):
    index = build("x,y\n" + "".join(f"{cell},7\n" for cell in cells))
    assert index.records["x"].dropna().tolist() == expected


def test_queries_must_be_in_the_columns_unit(build, tmp_path):
    build("far,fee,n\n10 km,€1M,1\n90 km,€5K,4\n").save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    for query in ({"far": "90 KM"}, {"far": 90}, {"fee": "5K"}):
        assert index.query(query, 1).loc[0, ["id", "_distance"]].tolist() == [1, 0]
    for query in ({"far": "90 mi"}, {"fee": "$5K"}, {"n": "4 km"}):
        with pytest.raises(wsearch.InputError, match="its column"):
            index.query(query)


def test_files_from_r(build):
    index = build('"land"\t"x"\n"a"\t"NA"\t1\n"b"\tNA\t2\n"c"\t"SE"\t4\n')
    assert index.columns == ["id", "rownames", "land", "x"]
    assert index.records["land"].fillna("blank").tolist() == ["NA", "blank", "SE"]


def test_roles_and_their_reasons(build, caplog):
    rows = "".join(
        f"{n + 1},{n % 3},{70 + n},{10_000 + n * n},{n * n},{n % 2 * 2}\n" for n in range(6)
    )
    index = build("Rk,id,ID#,Zip Code,x,x\n" + rows, target="x.1")
    assert [(kind.name, str(kind)) for kind in index.kinds] == [
        ("Zip Code", "category"),
        ("x", "number"),
    ]
    assert index.like(1, 1)[["row", "id"]].values.tolist() == [[0, 0]]
    for notice in ("row counter", "repeats", "postal code", "{'x.1': 'category'}", "id='ID#'"):
        assert notice in caplog.text


def test_missing_cells_are_remembered(build, tmp_path, caplog):
    content = "id,t,dose\n0,10.5,0\n1,-200.0,3\n2,12,0\n3,-200,5\n4,19,n.d.\n"
    build(content, features="t")
    assert "missing='t=-200'" in caplog.text
    build(content, missing=[-200, "dose=0", "N.D."]).save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    index.add(pd.DataFrame({"id": [-200], "t": [-200], "dose": [0]}))
    assert index.records.count().tolist() == [6, 3, 2]
    for query in ({"t": -200, "dose": 5}, [[-200, 5]]):
        assert index.query(query, 1).loc[0, ["id", "_distance"]].tolist() == [3, 0]


def test_columns_that_are_not_compared_are_exported_as_written(build, tmp_path):
    content = (
        "id,x,code,share,price,r,py,day,when,money\n"
        "1,1,12e1,10%,19.90,1,1.0,2021-03-04,14/03/2021,$5\n"
        "2,5,3e2,25%,5.00,NA,1.5e-05,,15/03/2021,$7.50\n"
        "3,2,7,1%,0.25,2.5,12345678901.5,2021-03-05,16/03/2021,$1\n"
    )
    build(content, features="x").save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    index.export(tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == content
    assert [index.records[name].dtype.kind for name in ("price", "r", "py", "day")] == list("fffM")
    assert index.query({"x": 1}, where=["share>5", "when>2021-03-14"])["id"].tolist() == [2]


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["secret"])
    book.active.sheet_state = "hidden"
    for name, rows in {
        "Trees": [["Trees by plot"], ["plot", "age"], ["A", 5], [None, 9], ["B", 7]],
        "Other": [["z"], [3], [9]],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Trees"].merge_cells("A1:B1")
    book["Trees"].merge_cells("A3:A4")
    book.active = 1
    book.save(path := tmp_path / "t.xlsx")
    assert wsearch.build(path).records["plot"].tolist() == ["A", "A", "B"]
    assert [wsearch.build(path, sheet=sheet).features for sheet in ("other", 2)] == [["z"]] * 2
    with pytest.raises(wsearch.InputError, match="'Trees', 'Other'"):
        wsearch.build(path, sheet=0)


def test_text_stays_text_in_workbooks_and_pages(tmp_path):
    cells = ["=1+1", "<b>&</b>", "http://a.example", "007"]
    frame = pd.DataFrame({"=t": cells, "x": 1.5, "n": 2**60 + 1, "d": pd.Timestamp("2020-02-03")})
    index = wsearch.build(frame, features="x")
    index.export(tmp_path / "o.xlsx")
    index.export(tmp_path / "o.html")
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert [(c.value, c.data_type, c.hyperlink) for c in sheet["B"]] == [
        (c, "s", None) for c in ["=t", *cells]
    ]
    assert [cell.value for cell in sheet[2]][2:] == [1.5, str(2**60 + 1), frame["d"][0]]
    assert "<td>&lt;b&gt;&amp;&lt;/b&gt;</td>" in (tmp_path / "o.html").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 100_000, "too deeply"),
        ('[{"a": ' + "[" * 200 + "]" * 200 + "}]", "too deeply"),
        ('[{"a": "\\ud83d"}]', "not Unicode"),
        ("[" + ",".join(f'{{"k{n}": 1}}' for n in range(12_000)) + "]", "limit"),
    ],
    ids=range(4),
)
def test_json_that_cannot_be_a_table(build, content, message):
    with pytest.raises(wsearch.InputError, match=message):
        build(content, "t.json")
