"""A table as people save it gives the clean table's answer, or a message that names the cause."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from wsearch.table.readers import decoding

HEADER = ["id", "owner", "land", "sold", "area", "price"]
ROWS = [
    ["001", "Åsa Lind", "NA", "2022-05-17", "61.5", "1250300.5"],
    ["002", "D'Arcy, Jo", "None", "2021-10-03", "88.25", "2400.0"],
    ["010", "鈴木 一郎", "JP", "2023-01-28", "45.0", "98000.75"],
    ["011", "Ivo Kos", "NA", "2020-12-09", "120.5", "310500.25"],
    ["020", "Li Wen", "CN", "2022-08-30", "73.0", "77000.0"],
]


def text(separator=",", end="\n", header=HEADER, **respell):
    rows = [
        [respell.get(name, str)(cell) for name, cell in zip(HEADER, row, strict=True)]
        for row in ROWS
    ]
    quote = lambda cell: f'"{cell}"' if separator in cell else cell  # noqa: E731
    return "".join(separator.join(map(quote, row)) + end for row in [header, *rows])


def comma(cell):
    return cell.replace(".", ",")


def dated(pattern):
    return lambda cell: pd.Timestamp(cell).strftime(pattern)


SAME = {
    "BOM and CRLF": text(end="\r\n").encode("utf-8-sig"),
    "CR": text(end="\r"),
    "no last newline": text().rstrip(),
    "UTF-16 tabs": text("\t", "\r\n").encode("utf-16"),
    "pipes": text("|"),
    "decimal commas": text(";", area=comma, price=comma),
    "quoted decimal commas": text(area=comma, price=comma),
    "sep line": "sep=;\n" + text(";"),
    "dollars": text(price=lambda cell: f"${float(cell):,.2f}"),
    "euros": text(
        ";", area=comma, price=lambda cell: comma(f"{float(cell):_.2f} €").replace("_", ".")
    ),
    "spaced thousands": text(price=lambda cell: f"{float(cell):_}".replace("_", "\u202f")),
    "padded numbers": text(area=lambda cell: f" {cell} "),
    "header spaces": text(header=[f" {name} " for name in HEADER]),
    "day first": text(sold=dated("%d/%m/%Y")),
    "month first": text(sold=dated("%m/%d/%y")),
    "dotted": text(sold=dated("%d.%m.%Y")),
    "month names": text(sold=dated("%B %d, %Y")),
    "short month names": text(sold=dated("%d-%b-%y")),
    "Japanese dates": text(sold=dated("%Y年%m月%d日")),
    "midnight": text(sold=dated("%m/%d/%Y 12:00 AM")),
}
NOTICED = {
    "title row": "Sales,,,,,\n,,,,,\n" + text(),
    "2 title rows": "Sales, by owner\nSpring\n\n" + text(),
    "empty rows": text().replace("\n010", "\n\n,,,,,\n010"),
    "totals row": text() + "Total,,,,,1738201.5\n",
    "note": text() + "\nSource: the land registry,,,,,\n",
    "note or total": text() + "Exported today\n",
}


@pytest.mark.parametrize("name", [*SAME, *NOTICED])
def test_variant_reads_as_the_clean_file(build, name, caplog):
    clean = build(text()).records
    assert clean["id"].tolist() == [row[0] for row in ROWS]
    assert clean["land"].tolist() == [row[2] for row in ROWS]
    pd.testing.assert_frame_equal(build((SAME | NOTICED)[name]).records, clean)
    assert name in SAME or name in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1.5,2.5\n3.5,1\n", "header=False"),
        (text().replace("120.5", "big"), "line 5: 'big' in column 'area' is not a number"),
        (text().replace("120.5", "inf"), "line 5: 'inf' in column 'area' is not a finite"),
        (text().replace("1250300.5", "1,x"), "line 2: 7 fields"),
        (text().replace(",JP", ""), "line 4: 5 fields"),
        (text().replace("Ivo", '"Ivo'), "line 5: a quote"),
        (text().replace("Ivo", '"Ivo').replace("Wen", 'Wen"'), "line 5: a quote"),
        (text().replace("77000", '"77000'), "line 6: a quote"),
        (text().replace("2020-12-09", "2020-13-09"), "line 5.*not a date"),
        ('a,b\n"x\ny",1\nz,2\nw,3\nv,oops\n', "line 6: 'oops'"),
        ("d,x\n01/02/2020,1\n03/04/2020,2\n", "column 'd'.*date_format="),
        ("a;b\n1.234;x\n2.500;y\n", "decimal="),
        ('a,b\n"1,234",x\n"2,500",y\n', "decimal="),
        ("a,b\n$1,x\n€2,y\n", "line 3"),
        (text().replace("鈴木 一郎", "x").encode("cp1252"), "encoding="),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding="),
        ("a,b\n" + "x" * 200_000 + ",1\n", "limit"),
        (",".join(f"c{n}" for n in range(5000)) + "\n", "limit"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_bad_or_unclear_file_names_the_cause(build, content, message):
    with pytest.raises(wsearch.InputError, match=message):
        build(content)


def test_options_settle_unclear_files(build):
    assert build("d,x\n01/02/2020,1\n", date_format="%d/%m/%Y").records["d"][0].month == 2
    assert build("a;b\n1.234;x\n", decimal=",").records["a"][0] == 1234
    assert build("a;b\n1.234;x\n", decimal=".").records["a"][0] == 1.234
    assert build("幅,x\n1,2\n".encode("cp932"), encoding="cp932").features == ["幅", "x"]
    assert build("a,b\nx,y\n1,2\n", skip_rows=1).features == ["x", "y"]


def test_unclear_column_matters_only_when_used(build):
    index = build("d,x\n01/02/2020,1\n03/04/2020,2\n", features=["x"])
    assert index.query({"x": 1}, 1)["d"][0] == "01/02/2020"
    for condition in ("d>2020-01-01", "d=2020-02-01"):
        with pytest.raises(wsearch.InputError, match="date_format="):
            index.query({"x": 1}, where=condition)


def test_markers_are_blanks_only_among_numbers_and_dates(build):
    records = build("x,d,t\n1,2020-01-01,NA\nNA,n/a,null\n-,2020-01-02,-\n2,?,a\n").records
    assert records.isna().sum().tolist() == [0, 2, 2, 0]


def test_long_and_padded_codes_stay_exact(build):
    records = build(
        "id,card,zip,x\n9223372036854775807,12345678901234567891,02134,1\n,,90210,2\n"
    ).records
    assert (records["id"][0], records["card"][0], records["zip"][0]) == (
        2**63 - 1,
        "12345678901234567891",
        "02134",
    )


def test_a_company_called_total_is_a_row(build):
    assert len(build("firm,staff,sites\nShell,90,4\nEni,30,7\nTotal,100,5\n")) == 3
    assert len(build("firm,staff,sites\nShell,90,4\nEni,30,7\nTotal,120,11\n")) == 2


def test_blocks_may_end_anywhere(build, monkeypatch):
    content = "id,note,x\r\n" + "".join(f'{n},"a\r\n""b"", é",{n}\r\n' for n in range(200))
    whole = build(content).records
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 67)
    pd.testing.assert_frame_equal(build(content).records, whole)
    with pytest.raises(wsearch.InputError, match="line 302"):
        build(content.replace('",150\r', '",oops\r'))


def test_other_formats(build, tmp_path):
    clean = build(text(), "r[1].csv").records
    clean.to_parquet(tmp_path / "t.parquet")
    clean.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    for index in (
        build(gzip.compress(text("\t").encode()), "t.tsv.gz"),
        wsearch.build(tmp_path / "t.parquet"),
        wsearch.build(tmp_path / "t.xlsx"),
    ):
        pd.testing.assert_frame_equal(index.records, clean)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz", "t.json"])
def test_file_that_is_not_what_its_name_says(build, name):
    with pytest.raises(wsearch.InputError, match=name):
        build(text(), name)


def test_csv_output_escapes_formulas_and_nothing_else(tmp_path):
    cells = ["=1+1", "@x", "+x", "-x", "-5", "it's"]
    index = wsearch.build(pd.DataFrame({"=t": cells, "x": -np.arange(6)}), features=["x"])
    index.export(tmp_path / "o.csv")
    index.export(tmp_path / "o.json")
    assert (tmp_path / "o.csv").read_text().split() == [
        "id,'=t,x",
        "0,'=1+1,0",
        "1,'@x,-1",
        "2,'+x,-2",
        "3,'-x,-3",
        "4,-5,-4",
        "5,it's,-5",
    ]
    assert [row["=t"] for row in json.loads((tmp_path / "o.json").read_text())] == cells


@given(
    cells=st.lists(st.text("ab,;\t\"'=-\r\n é1", min_size=1, max_size=6), min_size=1, max_size=8),
    number=st.floats(-1e50, 1e50),
    suffix=st.sampled_from(["csv", "tsv", "json", "jsonl", "parquet"]),
)
def test_export_reads_back_exactly(tmp_path, cells, number, suffix):
    frame = pd.DataFrame({"t": cells, "x": number})
    wsearch.build(frame, kinds={"t": "category"}).export(tmp_path / f"o.{suffix}")
    back = wsearch.build(tmp_path / f"o.{suffix}", kinds={"t": "category", "x": "number"}).records
    assert back["t"].astype(str).tolist() == cells
    assert back["x"].astype(float).tolist() == [number] * len(cells)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\n1.200 €\tx\n950 €\ty\n", "decimal="),
        ("a;b\nR$ 1.200;x\nR$ 950;y\n", "decimal="),
        ("a,b\n100 USD,x\n100 JPY,y\n", "not in USD"),
        ("a,b\n45%,x\n0.5,y\n", "no % sign"),
        ("d,x\n21-03-14,1\n21-04-23,2\n", "start or end with its year"),
        ('a,b\n"Big" Al,1\n', "line 2: a quote"),
    ],
)
def test_cells_that_could_be_misread_are_refused(build, content, message):
    with pytest.raises(wsearch.InputError, match=message):
        build(content)


def test_stored_codes_never_merge(build):
    records = build("x,icd,version\n1,001.0,1.1\n2,250.0,1.10\n", features=["x"]).records
    assert records[["icd", "version"]].values.tolist() == [["001.0", "1.1"], ["250.0", "1.10"]]


def test_summary_rows_and_spaces_after_separators(build):
    content = 'id, t, x\na, "p, q", 1\nb, r, 2\nSubtotal, , 3\nc, s, 6\nTotal, , 9\nAverage, , 3\n'
    assert build(content).records.values.tolist() == [
        ["a", "p, q", 1],
        ["b", "r", 2],
        ["c", "s", 6],
    ]


def test_index_remembers_how_its_table_was_read(build, tmp_path):
    content = "p;d;day\n1.200;01/02/2021;x\n1,2;02/01/2021;y\n"
    build(content, decimal=",", date_format="%d/%m/%Y").save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    for query, row in (({"p": "1.200"}, 0), ({"p": "1.2"}, 1), ({"d": "02/01/2021"}, 1)):
        assert index.query(query, 1).loc[0, ["id", "_distance"]].tolist() == [row, 0]
    assert build("d,x\n20210103,1\n", date_format="%Y%m%d").records["d"][0].day == 3


def test_a_sheets_own_numbers_ignore_the_decimal_mark(tmp_path):
    pd.DataFrame({"x": [1.125, 2.125], "t": ["1,5", "2"]}).to_excel(
        tmp_path / "t.xlsx", index=False, startcol=1
    )
    assert wsearch.build(tmp_path / "t.xlsx", decimal=",").records.values.tolist() == [
        [0, 1.125, 1.5],
        [1, 2.125, 2],
    ]
