"""No record is lost to the header or taken for padding, and no header row is stored."""

import openpyxl
import pytest

import wsearch
from wsearch.table.readers import decoding

FILMS = "title,year,mins\nUp,2009,96\n{}Heat,1995,170\nAlien,1979,117\n"


def lines(content):
    return content.replace("¦", "\n") + "\n"


@pytest.mark.parametrize(
    "content", ["0,1,yes¦3,5,no¦2,8,yes¦7,1,no", "1,2,3¦4,1,9¦2,8,3¦7,1,5", "0,1,Al¦3,5,Bo¦2,8,Cy"]
)
def test_a_record_that_counts_up_is_no_header(build, content):
    with pytest.raises(wsearch.InputError, match="header=False"):
        build(lines(content))


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2¦4,1,9¦2,8,3",
        "0,1,y¦4,1,9¦2,8,3",
        "1,2,3¦4.5,1.5,9.1¦2.5,8.5,3.1",
        "state,10%,25%,50%¦Ohio,3,5,9¦Utah,2,6,8",
        "address¦12 Main St¦14 Oak Ave",
    ],
)
def test_headers_that_are_clear(build, content):
    assert build(lines(content)).columns[1:] == content.split("¦")[0].split(",")


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("height,mass¦unknown,unknown¦172,77¦167,75¦96,32", "unknown"),
        ("note,pts,reb¦,DNP,DNP¦home,12,7¦away,3,9", "DNP"),
        ("name,score,score,score¦Ann,absent,absent,absent¦Bo,1,2,3¦Cy,4,4,1", "absent"),
    ],
)
def test_a_first_record_of_words_is_kept(build, content, word):
    with pytest.raises(wsearch.InputError, match=f"missing='{word}'"):
        build(lines(content))
    assert len(build(lines(content), missing=word)) == content.count("¦")
    assert len(build(lines("¦".join(content.split("¦")[:3])), missing=word)) == 2


def test_second_header_rows(build):
    census = lines("GEO_ID,NAME,B01_E¦Geography,Area,Estimate!!Total¦g1,Ash,50¦g2,Elm,70¦g3,Oak,9")
    with pytest.raises(wsearch.InputError, match=r"second header row.*skip_rows=1"):
        build(census)
    assert len(build(census, skip_rows=1)) == 3
    typed = build(lines("name;mfr;cal;fat¦String;Categorical;Int;Int¦Bran;N;70;1¦Oat;Q;120;5"))
    assert typed.records["cal"].tolist() == [70, 120]
    sports = build(
        lines(
            ",,,Rushing,Rushing,Receiving,Receiving,-additional¦Rk,Player,Age,Att,Yds,Rec,Yds,-9999"
            "¦1,Al,24,300,1500,20,150,AlAa00¦2,Bo,27,250,1100,45,380,BoBb00"
        )
    )
    assert (len(sports), sports.records["Yds.1"].tolist()) == (2, [150, 380])


@pytest.mark.parametrize("merged", [["A1:A2", "B1:C1", "D1:E1"], ["B1:C1", "D1:E1"]])
def test_merged_cells_show_a_header_of_two_rows(tmp_path, merged):
    book = openpyxl.Workbook()
    book.active.append(["Town", "Sales", None, "Cost", None])
    for row in ([None, 2020, 2021, 2020, 2021], ["Ash", 5, 6, 3, 4], ["Elm", 9, 7, 2, 8]):
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    index = wsearch.build(tmp_path / "t.xlsx")
    assert (len(index), index.features[:3]) == (2, ["Town", "Sales 2020", "Sales 2021"])


@pytest.mark.parametrize(
    "content",
    [
        lines("gram,catalase¦+,+¦-,+¦-,-¦++,-"),
        lines("rating,price,rooms¦Good,100,3¦Poor,50,2¦Good,120,4¦Average,80,3"),
        FILMS.format("") + "Dune: Part Three,,\n",
        FILMS.format("") + "Notes on a Scandal,,\n",
        FILMS.format("") + "Total,1990,\n",
        FILMS.format("Dr. Strangelove or How I Learned to Stop Worrying,,\n"),
        FILMS.format("The curious incident of the dog in the night,,\n"),
    ],
)
def test_records_that_look_like_padding_are_kept(build, content):
    assert len(build(content)) == content.count("\n") - 1


@pytest.mark.parametrize("row", ["Star Wars: A New Hope", "Total,1990", "+"])
def test_a_short_row_between_records_is_an_error(build, row):
    with pytest.raises(wsearch.InputError, match="line 3"):
        build(FILMS.format(row + "\n"))


@pytest.mark.parametrize(
    "footer",
    ["-,-,-\n", "\nAuthor: Al,,\nOffice: Oslo,,\n", "Total,383\n", "Total,,383\nAuthor: Al,,\n"],
)
def test_plain_footers_are_skipped(build, footer):
    assert len(build(FILMS.format("") + footer)) == 3


@pytest.mark.parametrize(("total", "n_rows"), [(700, 100), (12, 101)])
def test_a_total_is_checked_across_blocks(build, monkeypatch, total, n_rows):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 67)
    assert len(build("firm,staff\n" + "Eni,7\n" * 100 + f"Total,{total}\n")) == n_rows


def test_quoted_lines_do_not_decide_the_separator(build):
    content = 'name,n,note¦A,1,"x; y¦¦p"¦B,2,"u, v, w¦t¦w"¦C,4,"a, b¦d, e¦f"¦D,4,"a¦b"'
    assert build(lines(content)).records["n"].tolist() == [1, 2, 4, 4]


@pytest.mark.parametrize("n_records", [2, 60])
def test_a_title_above_a_file_without_a_header(build, n_records):
    content = "|1x3 Cross validator\n" + "25, Private, 226802\n" * n_records
    with pytest.raises(wsearch.InputError, match="skip_rows"):
        build(content, header=False)
    assert build(content, header=False, skip_rows=1).records["1"][0] == "Private"


def test_unquoted_row_names(build):
    content = "mpg\tcyl\nMazda\t21\t6\nFiat\t32\t4\n"
    with pytest.raises(wsearch.InputError, match=r"row name.*skip_rows=0"):
        build(content)
    assert build(content, skip_rows=0).records["mpg"].tolist() == [21, 32]
