"""Commands, snippets and downloads give what is on screen, learned models included."""

import contextlib
import copy
import io
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import wsearch
from tests.web.conftest import serving
from tests.web.page import run_in_python


@pytest.fixture
def run_in_shell(cli, tmp_path_factory):
    """Bash splits the commands into words, and they run here, in an empty folder."""

    def run(commands):
        script = f"wsearch() {{ printf '%s\\0' \"$@\" END; }}\n{commands}"
        with contextlib.chdir(empty := tmp_path_factory.mktemp("elsewhere")):
            words = subprocess.check_output(["bash", "-c", script], text=True)
            printed = [cli(*line.split("\0")).stdout for line in words.split("\0END\0")[:-1]]
        assert not list(empty.iterdir())
        return [pd.read_csv(io.StringIO(each)) for each in printed if each.startswith("_")]

    return run


@pytest.fixture
def check_copies(page, run_in_shell):
    def check(found, predicted):
        page.shows(found)
        page.predicts(predicted)
        names = run_in_python(page.copied("Python"))
        for neighbours, prediction in [
            (names["neighbours"], names["prediction"]),
            [page.downloaded("CSV")] * 2,
            [page.downloaded("Excel")] * 2,
            run_in_shell(page.copied("command")),
        ]:
            assert neighbours["id"].tolist() == found["id"].tolist()
            for column in ("_prediction", "_lower", "_upper"):
                assert prediction[column][0] == pytest.approx(predicted[column].iloc[0])

    return check


def test_copies_of_a_table_with_decimal_commas_work_in_another_folder(
    page, folder, people, check_copies
):
    people["dose"] = (people["weight"] / 50).round(3)
    people.to_csv("doses.csv", sep=";", decimal=",", index=False)
    index = wsearch.build(people, features=["age", "dose"], target="systolic_bp")
    roles = ["--features", "age,dose", "--target", "systolic_bp", "--decimal", ","]
    with serving("doses.csv", *roles) as address:
        page.goto(address)
        page.start_from(3)
        dose = people["dose"][2]
        expect(page.labelled("dose")).to_have_value(str(dose).replace(".", ","))
        page.labelled("age").fill("70")
        page.weight("dose").fill("5")
        query = {"age": 70, "dose": dose, "id": 3}
        options = {"weights": {"dose": 5}, "where": "id!=query.id"}
        predicted = index.predict(query, interval=0.9, **options)
        check_copies(index.query(query, 8, **options), predicted)


def test_rules_and_ranges_apply_to_the_screen_and_to_every_copy(page, folder, people, check_copies):
    index = wsearch.build(people, target="systolic_bp")
    with serving("people.csv", "--target", "systolic_bp") as address:
        page.open(address, age="..40", height=172, weight="max")
        page.add_rule("within", "height", "2%")
        page.add_rule("distinct", "age")
        page.add_rule("where", text="systolic_bp<query.systolic_bp+5")
        expect(page.problem_beside(page.labelled("Where"))).to_contain_text("own value")
        page.add("systolic_bp", 120)
        query = {"age": "..40", "height": 172, "weight": "max", "systolic_bp": 120}
        rules = {"within": {"height": "2%"}, "distinct": "age"}
        rules["where"] = "systolic_bp<query.systolic_bp+5"
        predicted = index.predict(query, interval=0.9, **rules)
        check_copies(index.query(query, 8, **rules), predicted)
        page.press("Learn weights")
        expect(page.locator("#learned code")).to_contain_text("--tune -o")
        index.tune()
        predicted = index.predict(query, interval=0.9, **rules)
        check_copies(index.query(query, 8, **rules), predicted)


def test_tags_text_vectors_and_whitened_columns(page, serve, films, check_copies):
    page.goto(serve(films))
    page.start_from(3)
    page.shows(films.like(3, 8))
    expect(page.locator("tr.query")).to_contain_text(", ".join(films.get(3)["genres"].iloc[0]))
    page.labelled("plot").fill("[1, 2]")
    expect(page.problem_beside(page.labelled("plot"))).to_be_visible()
    page.press("Undo changes")
    edits = {"title": "Flim number 7", "genres": "war, drama", "fun": "0.5"}
    for column, text in edits.items():
        page.labelled(column).fill(text)
    page.add_rule("where", text="genres has war")
    query = films.get(3).iloc[0].drop("rating").to_dict() | edits
    where = ["genres has war", "id!=query.id"]
    predicted = films.predict(query, where=where, interval=0.9)
    check_copies(films.query(query, 8, where=where), predicted)


def test_what_was_learned_predicts_and_the_command_stores_it(
    page, serve, served_folder, people, check_copies
):
    tuned = copy.copy(index := wsearch.build(people, target="systolic_bp"))
    report = tuned.tune()
    me = {"sex": "male", "age": 61, "height": 172, "weight": 90, "smoker": "no"}
    page.open(serve(index), **me)
    page.press("Learn weights")
    expect(page.locator("#learned")).to_contain_text(f"{report.after:.4g} after")
    expect(page.locator("#learned")).to_contain_text("That model makes this prediction")
    expect(page.locator("#learned code")).to_have_text(f"wsearch tune {served_folder}")
    page.reload()
    assert wsearch.load(served_folder).weights == index.weights
    check_copies(tuned.query(me, 8), predicted := tuned.predict(me, interval=0.9))

    expect(page.locator("#learned")).to_be_hidden()  # The copied command has stored it.
    assert wsearch.load(served_folder).weights == tuned.weights
    page.predicts(predicted)


def test_learning_keeps_zeros_and_without_a_gain_keeps_the_sliders(page, serve, people):
    page.open(serve(wsearch.build(people, target="systolic_bp")), age=35, height=172)
    page.weight("height").fill("0")
    page.press("Learn weights")
    expect(page.locator("#learned")).to_contain_text("This search differs")
    expect(page.weight("height")).to_have_value("0")

    page.goto("about:blank")
    flat = people.assign(y=5.5)  # Every weight predicts this without error.
    page.open(serve(wsearch.build(flat, features=["age", "height"], target="y")), age=35, height=1)
    page.weight("age").fill("7")
    page.weight("height").fill("0")
    page.press("Learn weights")
    expect(page.locator("#status")).to_contain_text("no clear gain")
    assert [page.weight(name).input_value() for name in ("age", "height")] == ["7", "0"]


def test_text_stays_text_in_the_page_the_snippets_and_the_downloads(page, serve, run_in_shell):
    name, cell = "<b>a=$(touch x)'", "=<img src=x>`touch x`'\"\x1b"
    ids = [2**62 + n for n in range(4)]
    frame = pd.DataFrame({name: [cell, cell, "b", "b"], "-n": [1, 2, 3, 4], "id": ids})
    page.goto(serve(index := wsearch.build(frame)))
    page.press("Try a stored record")
    page.shows(index.like(ids[0]))
    page.labelled("-n").fill("2.2")
    page.weight(name).fill("3")
    page.add_rule("where", text=f"{name}!={cell}x")
    page.add_rule("same", name)
    page.shows(found := index.query({name: cell, "-n": 2.2}, where=f"id!={ids[0]}", same=name))
    assert page.locator("main img, main b").count() == 0
    command = page.copied("command")
    assert command.isprintable()
    for neighbours in (*run_in_shell(command), page.downloaded("CSV")):
        assert neighbours[["id", name]].to_numpy().tolist() == [[ids[1], f"'{cell}"]]
    assert page.downloaded("Excel")[name][0].startswith("=<img")
    assert run_in_python(page.copied("Python"))["neighbours"]["id"].equals(found["id"])
