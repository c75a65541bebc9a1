import io

import pandas as pd
import pytest


def test_match_prints_the_balance_and_writes_its_files(cli, folder):
    rules = "--cases smoker=yes --effect systolic_bp --same sex --within age=3"
    files = "-o rows.csv --pairs pairs.csv --plot balance.png"
    done = cli("match", "people.csv", *rules.split(), *files.split())
    balance = pd.read_csv(io.StringIO(done.stdout))
    assert balance["feature"].tolist() == ["sex=female", "sex=male", "age", "height", "weight"]
    assert "Effect on 'systolic_bp'" in done.stderr
    assert len(pd.read_csv("rows.csv")) == 2 * len(pd.read_csv("pairs.csv"))
    assert (folder / "balance.png").read_bytes().startswith(b"\x89PNG")


def test_match_lists_only_the_features_that_it_compares(cli, folder, people):
    people.assign(site="A").to_csv("study.csv", index=False)
    notices = cli("match", "study.csv", "--cases", "smoker=yes", "--effect", "systolic_bp").stderr
    assert "Compared 'sex', 'age', 'height', 'weight'" in notices
    assert "'smoker'" not in notices
    assert "'site' is constant" in notices
    assert "Features: " in cli("outliers", "study.csv").stderr


def test_fill_reports_each_column(cli, folder, people):
    people.assign(age=people["age"].astype("Int64").mask(people.index < 9)).to_csv(
        "gaps.csv", index=False
    )
    done = cli("fill", "gaps.csv")
    assert pd.read_csv(io.StringIO(done.stdout)).dtypes.equals(people.dtypes)
    assert "Filled 9 blanks in 'age'. On known cells: RMSE" in done.stderr


def test_a_table_for_people_is_short_and_a_pipe_gets_everything(cli, folder):
    assert len(cli("outliers", "ix").stdout.splitlines()) == 601
    assert len(cli("outliers", "ix", "--top", 3).stdout.splitlines()) == 4
    done = cli("outliers", "ix", "--format", "table")
    assert len(done.stdout.splitlines()) == 22
    assert "The first 20 of 600 rows" in done.stderr


def test_no_duplicates_gives_only_the_header(cli, folder):
    done = cli("duplicates", "people.csv", "--radius", 0)
    assert done.stdout.splitlines() == [
        "_group,_distance,id,sex,age,height,weight,smoker,systolic_bp"
    ]
    assert "Found 0 rows" in done.stderr


@pytest.mark.parametrize("job", ["fill", "duplicates", "outliers", "match --cases smoker=yes"])
def test_the_table_is_never_overwritten(cli, folder, job):
    assert "being read" in cli(*job.split(), "people.csv", "-o", "people.csv", fails=True).stderr
