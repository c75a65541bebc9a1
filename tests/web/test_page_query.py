"""The query is what the user chose."""

import pandas as pd
from playwright.sync_api import expect

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table

HOUSE = {"Gr_Liv_Area": 1500, "Year_Built": 1995, "Neighborhood": "Gilbert", "Garage_Cars": 2}


def test_only_the_features_that_were_added_are_compared(page, serve, ames):
    page.goto(serve(ames))
    for name, value in HOUSE.items():
        page.add(name.replace("_", " ").lower(), value)
    page.shows(ames.query(HOUSE, 8))
    page.predicts(ames.predict(HOUSE, interval=0.9))
    expect(page.locator(".field")).to_have_count(4)
    page.press("Remove Year_Built")
    page.shows(ames.query(HOUSE | {"Year_Built": None}, 8))
    page.press("Clear all")
    expect(page.locator(".field")).to_have_count(0)
    expect(page.locator("#neighbours")).to_be_hidden()


def test_record_is_found_by_name_and_can_be_edited_and_left(page, serve, people):
    people["name"] = [f"Person {number}" for number in people["id"]]
    people.loc[[40, 41], "name"] = ["Ada Lovelace Jr", "Ada Lovelace"]
    index = wsearch.build(people, features=["age", "height", "weight"], target="systolic_bp")
    page.open(serve(index), age=60, height=180)
    page.labelled("Find a record by id or name").fill("ada lovelace")
    expect(page.locator("#find button")).to_contain_text(["42 Ada Lovelace", "41 Ada Lovelace Jr"])
    page.keyboard.press("Enter")
    page.shows(index.like(42, 8, weights={"weight": 0}))
    expect(page.locator("#source")).to_contain_text("From record 42 Ada Lovelace")
    page.press("Use all its features")
    page.shows(index.like(42, 8))

    own = index.get(42)[index.features].iloc[0].to_dict()
    page.labelled("age").fill(str(own["age"] + 1))
    page.shows(index.query(own | {"age": own["age"] + 1}, 8, where="id!=42"))
    expect(page.locator("#source")).to_contain_text("with changes")
    page.press("Undo changes")
    page.shows(index.like(42, 8))
    page.press("Back to my query")
    page.shows(index.query({"age": 60, "height": 180}, 8))
    expect(page.locator("#source")).to_be_hidden()


def test_typed_text_is_read_as_the_command_line_reads_it_or_is_marked(page, serve, people):
    people["seen"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(people["id"], "D")
    index = wsearch.build(people, features=["age", "weight", "seen"])
    page.open(serve(index), age=35, weight="68,5", seen="2021-03-01")
    page.shows(found := index.query({"age": 35, "weight": 68.5, "seen": "2021-03-01"}, 8))
    expect(page.locator("tr.query")).to_contain_text("68.5")
    age, seen, weight = page.labelled("age"), page.labelled("seen"), page.weight("age")
    for control, wrong, reason in [
        (age, "35 years", "its column has no unit."),
        (age, "forty", "'forty' in column 'age' is not a number."),
        (seen, "02/31/2021", "Write it as year-month-day"),
        (weight, "-3", "0 or more"),
        (weight, "", "0 or more"),
        (weight, "0,5", "such as 0.5"),
        (page.labelled("Neighbours"), "2.5", "whole number"),
    ]:
        right = control.input_value()
        control.fill(wrong)
        expect(page.problem_beside(control)).to_contain_text(reason)
        expect(page.locator(".problem")).not_to_contain_text("`")
        expect(page.locator("#neighbours")).to_have_attribute("aria-busy", "true")
        expect(page.labelled("Copy command")).to_be_disabled()
        control.fill(right)
        page.shows(found)
        expect(page.locator(".problem")).to_have_count(0)


def test_mistakes_get_the_pages_own_words_once_typing_pauses(page, serve, index):
    page.clock.install()
    page.open(serve(index), height="1" * 20)
    page.shows(index.query({"height": "1" * 20}, 8))
    expect(page.locator("#prediction")).to_contain_text("Nothing stored is similar")
    page.labelled("height").fill("")
    expect(page.locator("#welcome")).to_be_visible()
    page.labelled("height").fill("170")
    page.add_rule("where")
    page.is_current()

    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 3600)
    with page.expect_response(lambda reply: reply.status == 400):
        page.labelled("Where").fill("systolic_bp<200,000")
    expect(page.locator(".problem")).to_have_count(0)
    page.clock.resume()
    expect(page.problem_beside(page.labelled("Where"))).to_contain_text("as in 200000")
    expect(page.locator("main")).not_to_contain_text("decimal")


def test_rules_take_what_they_need_from_an_edited_record(page, serve):
    table = mixed_table(400, blanks=0)
    kinds = {"place": MIXED_KINDS["place"]}
    index = wsearch.build(table, features=["size", "place"], kinds=kinds)
    page.goto(serve(index))
    page.start_from(7)
    page.add_rule("within", "place", "6000km")
    page.add_rule("where", text="joined<query.joined+365d")
    page.add_rule("same", "cut")
    rules = {"within": {"place": "6000km"}, "same": "cut", "where": ["joined<query.joined+365d"]}
    page.shows(found := index.like(7, 8, explain=True, **rules))
    expect(page.locator("tr.neighbour").first).to_contain_text(f"{found['_km_place'][0]:.3f}")
    page.labelled("size").fill("40")
    page.press("Remove place")
    rules["where"].append("id!=7")
    edited = table.iloc[7].replace({table["size"][7]: 40})
    page.shows(index.query(edited, 8, weights={"place": 0}, **rules))
    page.labelled("Within").fill("far")
    expect(page.problem_beside(page.labelled("Within"))).to_contain_text("like 2km")


def test_neighbours_follow_a_drag(page, serve, index):
    page.goto(serve(index))
    page.start_from(1)
    box = page.slider("height").bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + box["width"] / 2, y)
    page.mouse.down()
    for share in (0.9, 0):
        page.mouse.move(box["x"] + share * box["width"], y, steps=12)
        weight = float(page.weight("height").input_value())
        assert weight > 20 if share else weight == 0
        page.shows(index.like(1, 8, weights={"height": weight}))  # The button is still down.
    page.mouse.up()
    page.go_back()  # A whole drag is one step.
    page.shows(index.like(1, 8))
