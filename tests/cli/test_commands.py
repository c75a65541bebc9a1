import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from rich.cells import cell_len

import wsearch
from tests.conftest import WSEARCH, python
from wsearch.answers import batches
from wsearch.table.readers import decoding

pytestmark = pytest.mark.usefixtures("folder")
QUERY = ["age=35", "height=172", "weight=68"]


def frame(done):
    return pd.read_csv(io.StringIO(done.stdout))


def test_main_job(cli):
    cli("example", "demo.csv")
    built = cli(
        "build",
        "demo.csv",
        "--features",
        "age,height,weight",
        "--target",
        "systolic_bp",
        "-w",
        "height=3",
    )
    assert "indexes/demo: 5,000 rows" in built.stdout
    index, query = wsearch.load("indexes/demo"), {"age": 35, "height": 172, "weight": 68}
    pd.testing.assert_frame_equal(frame(cli("query", "indexes/demo", *QUERY)), index.query(query))
    predicted = frame(cli("predict", "indexes/demo", *QUERY, "--interval", "0.9"))
    pd.testing.assert_frame_equal(predicted, index.predict(query, interval=0.9))
    assert frame(cli("info", "indexes/demo")).set_index("column")["weight"]["height"] == 3


def test_every_way_to_give_weights_agrees(cli, index):
    Path("w.json").write_text('{"height": 3, "age": 0.5}', "utf-8-sig")
    expected = index.like(7, weights={"height": 3, "age": 0.5})["id"].tolist()
    for weights in (
        ["-w", "height=3", "-w", "0=0,5"],
        ["-w", "height=3,age=.5"],
        ["--weights", "w.json"],
        ["-w", '{"height": 3, "age": 0.5}'],
    ):
        found = json.loads(cli("query", "ix", "--like", "7", *weights, "--format", "json").stdout)
        assert [row["id"] for row in found] == expected


def test_table_file_or_stdin_can_stand_for_an_index(cli):
    expected = cli("query", "ix", *QUERY).stdout
    assert cli("query", "people.csv", *QUERY).stdout == expected
    piped = subprocess.run(
        [*WSEARCH, "query", "-", *QUERY], input=Path("people.csv").read_bytes(), capture_output=True
    )
    assert piped.stdout.decode() == expected


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_batch_in_many_parts_equals_one_call(cli, index, people, monkeypatch, suffix):
    monkeypatch.setattr(batches, "_CELLS_AT_ONCE", 2000)
    read = getattr(pd, f"read_{suffix}")
    cli(
        "query",
        "ix",
        "--input",
        "people.csv",
        "--output",
        f"near.{suffix}",
        "-k",
        "2",
        "--same",
        "sex",
    )
    found = read(f"near.{suffix}")
    pd.testing.assert_frame_equal(
        found.drop(columns="_query_id"), index.query(people, 2, same="sex")
    )
    assert (found["_query_id"].astype(int) == found["_query"] + 1).all()
    cli("predict", "ix", "--input", "people.csv", "--output", f"scored.{suffix}")
    pd.testing.assert_series_equal(
        read(f"scored.{suffix}")["_prediction"], index.predict(people)["_prediction"]
    )


def test_late_error_leaves_the_old_output(cli, monkeypatch):
    monkeypatch.setattr(batches, "_CELLS_AT_ONCE", 2000)
    Path("bad.csv").write_text(Path("people.csv").read_text() + "9,male,old,1,1,no,1\n")
    Path("out.csv").write_text("precious")
    assert "line 602" in cli("query", "ix", "-i", "bad.csv", "-o", "out.csv", fails=True).stderr
    assert [file.read_text() for file in Path().glob("*out*")] == ["precious"]


def test_changes_and_export(cli, people):
    people[:2].assign(id=[2, 900], age=99).to_csv("more.csv", index=False)
    assert "Added 1 row and replaced 1" in cli("add", "ix", "more.csv", "--replace").stderr
    assert "now has 599" in cli("remove", "ix", "1", "3").stderr
    cli("export", "ix", "all.csv")
    assert (
        cli("query", "all.csv", *QUERY, "-k", "599").stdout
        == cli("query", "ix", *QUERY, "-k", "599").stdout
    )


def test_tune_prints_weights_that_can_be_passed_back(cli):
    cli("build", "people.csv", "--target", "systolic_bp", "-o", "ix", "--force", "-w", "height=3")
    done = cli("tune", "ix", "--keep", "height")
    assert json.loads(done.stdout) == wsearch.load("ix").weights
    assert json.loads(done.stdout)["height"] == 3
    assert "never saw" in done.stderr
    assert (
        cli("predict", "ix", *QUERY, "-w", done.stdout).stdout
        == cli("predict", "ix", *QUERY).stdout
    )


def test_build_tune_and_evaluate(cli):
    assert "tuned" in cli("build", "people.csv", "--target", "systolic_bp", "--tune").stdout
    scores = frame(cli("evaluate", "indexes/people", "--plot", "p.png"))
    assert scores["method"].tolist() == ["wsearch", "plain k-NN", "constant"]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_table_shows_the_query_lines_up_wide_text_and_acts_on_nothing(cli):
    Path("t.csv").write_text("name,x,y\n山田 太郎,1,5\n[red]\x1b[2J\u202e,2,6\nAl,3,9\n", "utf-8")
    lines = cli(
        "query", "t.csv", "x=1.5", "y=5", "--explain", "--format", "table"
    ).stdout.splitlines()
    assert lines[2].split() == ["query", "1.5", "5"]
    assert "█" in lines[3]
    assert "[red]\\x1b[2J\\u202e" in lines[4]
    assert len({cell_len(line) for line in lines[3:]}) == 1


@pytest.mark.parametrize("place", [["Place=42.06, -93.64"], ["lat=42.06", "lon=-93.64"]])
def test_table_shows_the_query_s_place_under_its_columns(cli, place):
    Path("places.csv").write_text("id,lat,lon\n1,42,-93\n2,43,-94\n")
    done = cli("query", "places.csv", "--kind", "place=geo:lat,lon", *place, "--format", "table")
    assert done.stdout.splitlines()[2].split() == ["query", "42.06", "-93.64"]


def test_several_likes_and_chosen_columns(cli, index):
    found = frame(cli("query", "ix", "--like", "100", "--like", "200", "--columns", "id,age"))
    assert list(found) == ["_query", "_query_id", "_rank", "_distance", "id", "age"]
    assert found.groupby("_query_id")["id"].agg(list)[200] == index.like(200)["id"].tolist()


def test_rules(cli, index):
    rules = ["--where", "age<query.age", "--within", "weight=5%", "--distinct", "age"]
    expected = index.like(
        7, None, radius=1, where="age<query.age", within={"weight": "5%"}, distinct="age"
    )
    found = cli(
        "query",
        "ix",
        "--like",
        "id=7",
        "--like",
        f"age={index.get(7)['age'].item()}",
        "-k",
        "all",
        "--radius",
        "1",
        *rules,
    )
    pd.testing.assert_frame_equal(frame(found), expected)
    found = cli("query", "ix", "--like", "7", "--like", "id=9", "--blend")
    pd.testing.assert_frame_equal(frame(found), index.like([7, 9], blend=True))
    pd.testing.assert_frame_equal(
        frame(cli("query", "ix", "age=..30", "height=max")),
        index.query({"age": "..30", "height": "max"}),
    )


def test_reading_options_and_the_flags_that_messages_name(cli):
    Path("t.data").write_text("1.5  7 a\n-200 8\tb\n 2.5 9 a\n")
    assert "--separator space" in cli("build", "t.data", fails=True).stderr
    assert "--no-header" in cli("build", "t.data", "--separator", "space", fails=True).stderr
    cli("build", "t.data", "--separator", "space", "--no-header", "--missing", "-200")
    assert cli("export", "indexes/t").stdout.split()[:3] == ["id,0,1,2", "0,1.5,7,a", "1,,8,b"]


def test_query_numbers_lead_to_the_rows_of_the_file(cli):
    Path("q.csv").write_text("age,height,weight\n30,170,70\n\n,,\n-,-,-\n40,180,80\n\n")
    done = cli("query", "ix", "-i", "q.csv", "-k", "1")
    assert frame(done)["_query"].tolist() == [0, 4]
    assert done.stderr.count("nothing to compare") == 1
    assert "No row" not in done.stderr
    predicted = frame(cli("predict", "ix", "-i", "q.csv"))["_prediction"]
    assert predicted.notna().tolist() == [True, False, False, False, True]


def test_a_long_query_file_has_one_order_of_day_and_month(cli, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 64)
    wsearch.build(pd.DataFrame({"d": pd.date_range("2021", periods=365)})).save("days")
    unclear = "01/02/2021,x\n" * 30
    Path("q.csv").write_text(f"d,t\n{unclear}25/12/2021,x\n{unclear}")
    assert set(frame(cli("query", "days", "-i", "q.csv", "-k", "1"))["d"]) == {
        "2021-02-01",
        "2021-12-25",
    }
    Path("q.csv").write_text(f"d,t\n25/12/2021,x\n{unclear}12/25/2021,x\n")
    assert "line 33" in cli("query", "days", "-i", "q.csv", fails=True).stderr


def test_stdout_that_lacks_unicode_or_room():
    Path("t.csv").write_text("名,x\na,1\nb,2\n", "utf-8")
    done = subprocess.run(
        [*WSEARCH, "build", "t.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (done.returncode, b"\\u540d" in done.stdout) == (0, True)
    command = f"ulimit -f 4; {shlex.join(WSEARCH)} export ix > out.csv"
    done = subprocess.run(
        ["bash", "-c", command], env=os.environ | {"PYTHONUNBUFFERED": "1"}, capture_output=True
    )
    assert (done.returncode, b"File too large" in done.stderr) == (1, True)


def test_local_cluster_is_not_started_for_a_csv(cli):
    done = cli("query", "people.csv", *QUERY, "--scheduler", "local")
    assert "No cluster" in done.stderr
    assert done.stdout == cli("query", "ix", *QUERY).stdout


def test_verbose_gives_the_engine_and_reason(cli):
    assert "Engine: faiss (too small" in cli("query", "ix", *QUERY, "--verbose").stderr
    assert "Engine: scan (asked for)" in cli("query", "ix", *QUERY, "-v", "--engine", "scan").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build nope.csv", "no file nope.csv"),
        ("build people.csv -o ix", "--force"),
        ("build people.csv -o . --force", "not an index"),
        ("build people.csv -o ix --force --features agee", "Did you mean 'age'"),
        ("build -", "--output"),
        ("example people.csv", "--force"),
        ("query nope age=1", "no index"),
        ("query ix", "Give one query"),
        ("query ix age 3", "name=value"),
        ("query ix age=1 age=2", "twice"),
        ("query ix age=1 -k 0", "at least 1"),
        ("query ix age=1 -w age=-1", "0 or more"),
        ("query ix age=1 -w {age:1}", "not JSON"),
        ("query ix age=1 -w nope.json", "Cannot read nope.json"),
        ("query ix age=1 --target age", "applies to a table"),
        ("query ix age=1 -o out.txt", ".parquet"),
        ("query ix -i people.csv -o people.csv", "being read"),
        ("export ix ix/manifest.json", "being read"),
        ("predict people.csv age=1", "--target"),
        ("remove ix 9999", "9999"),
        ("add . people.csv", "not an index"),
        ("serve ix --host 0.0.0.0 --no-token", "needs a token"),
        ("query ix sex=male", "use --where."),
        ("query ix age=old", "pass --missing old."),
        ("build people.csv --missing agee=0", "Did you mean 'age'"),
        ("query ix age=1 --columns hieght", "Did you mean 'height'"),
    ],
)
def test_mistake_gets_one_message_and_changes_nothing(cli, folder, command, message):
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    done = cli(*command.split(), fails=True)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert message in done.stderr
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", "pandas faiss numba numpy"),
        ("query --help", "pandas faiss numba numpy"),
        ("--version", "pandas faiss numba numpy"),
        ("query big.csv age=35", "numba llvmlite"),
        ("query big.csv -i big.csv -o out.csv", "numba faiss"),
        ("predict big.csv age=35 height=172 --target systolic_bp --interval 0.9", "numba"),
        (
            "predict big.csv age=35 height=172 weight=68 --target systolic_bp --interval 0.9",
            "numba",
        ),
    ],
)
def test_heavy_imports_wait_until_they_pay(command, absent):
    wsearch.example().to_csv("big.csv", index=False)
    code = f"""
import atexit, sys
atexit.register(lambda: print("loaded:", [m for m in {absent.split()} if m in sys.modules]))
sys.argv[1:] = {command.split()}
from wsearch.cli import main
main()
"""
    assert python(code).stdout.endswith("loaded: []\n")


@pytest.mark.parametrize("k", ["3", "12"])
def test_wide_table_fits_the_terminal_with_the_queried_column_in_view(cli, rng, monkeypatch, k):
    pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("column ").to_csv("wide.csv", index=False)
    cli("build", "wide.csv")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = cli("query", "indexes/wide", "column 39=1", "-k", k, "--explain").stdout
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert "column 39" in shown
    assert shown.count("100%") == int(k)
