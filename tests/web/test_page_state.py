"""One state, always true: history, bookmarks, a changing index and a failing server."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

import wsearch
from tests.web.conftest import serving
from tests.web.page import Page

ME = {"age": 35, "height": 172}


def test_back_returns_from_a_neighbour_and_selecting_selects(page, serve, index):
    page.open(serve(index), **ME)
    page.shows(found := index.query(ME, 8))
    page.locator("tr.neighbour td:nth-child(2) span").first.dblclick()
    assert page.evaluate("getSelection().toString()").strip() == str(found["systolic_bp"][0])
    page.shows(found)
    page.labelled(f"Search from record {found['id'][1]}").press("Enter")
    page.shows(theirs := index.like(found["id"][1], 8, weights={"weight": 0}))
    page.go_back()
    page.shows(found)
    expect(page.labelled("age")).to_have_value("35")
    page.go_forward()
    page.shows(theirs)


def test_token_opens_a_refused_tab_and_a_bookmark_opens_in_a_new_one(page, serve, index):
    address = serve(index)
    page.goto(address.partition("#")[0])
    expect(page.locator("#error")).to_contain_text("needs its token")
    page.open(address, **ME)
    expect(page.locator("#error")).to_be_hidden()
    page.add_rule("where", text="smoker=yes")
    page.labelled("Neighbours").fill("3")
    page.weight("age").fill("9")
    page.labelled("Up").select_option("weight")
    bookmark = page.bookmark()
    assert "token" not in bookmark
    other = Page(page.context.new_page())
    other.goto(bookmark)
    other.shows(index.query(ME, 3, where="smoker=yes", weights={"age": 9}))
    expect(other.labelled("Up")).to_have_value("weight")


def test_page_follows_tune_add_and_a_new_build(page, serve, people):
    index = wsearch.build(people, target="systolic_bp")
    page.open(serve(index), **ME)
    page.weight("height").fill("7")
    page.is_current()
    assert index.tune().weights["age"] != 1
    serve(index)
    expect(page.weight("age")).to_have_value(f"{index.weights['age']:.15g}")
    page.shows(index.query(ME, 8, weights={"height": 7}))

    index.add(people[:1].assign(id=999, **ME))
    serve(index)
    expect(page.locator("#about")).to_contain_text("601 rows")
    page.shows(index.query(ME, 8, weights={"height": 7}))

    serve(index := wsearch.build(people, features=["height", "sex"], target="weight"))
    expect(page.locator("#prediction h2")).to_have_text("Predicted weight")
    expect(page.locator("#status")).to_contain_text("cannot use age")
    page.predicts(index.predict({"height": 172}, weights={"height": 7}, interval=0.9))


def test_bookmark_gives_the_saved_search_or_says_what_no_longer_applies(page, serve, people):
    index = wsearch.build(people, features=["age", "height", "weight"], target="systolic_bp")
    page.goto(serve(index))
    page.start_from(5)
    bookmark, saved = page.bookmark(), index.get(5)[index.features].iloc[0].to_dict()

    def reopen(index):
        page.goto("about:blank")
        serve(index)
        page.goto(bookmark)
        expect(page.locator("#status")).to_contain_text("different state of the index")

    reopen(wsearch.build(people, features=index.features, weights={"age": 50}))
    page.shows(index.like(5, 8))
    index.add(index.get(5).assign(age=99), replace=True)
    reopen(index)
    page.shows(index.query(saved, 8, where="id!=5"))
    expect(page.locator("#source")).to_contain_text("with changes")
    index.remove(5)
    reopen(index)
    page.shows(index.query(saved, 8))
    expect(page.locator("#status")).to_contain_text("Record 5 is not in the index now")
    reopen(other := wsearch.build(people[10:], features=["age", "sex"]))
    page.shows(other.query({"age": saved["age"]}, 8))
    expect(page.locator("#status")).to_contain_text("cannot use height, weight")
    for damaged in ('{"fields":[7]}', '{"fields":null}', "null", '{"like":3', '{"k":8}'):
        page.goto(f"{bookmark.partition('#')[0]}#search={damaged}")
        expect(page.locator("#status")).to_contain_text("could not be read")


def test_slow_reply_shows_as_busy_and_never_overwrites_a_newer_one(page, serve, index):
    page.open(serve(index), **ME)
    page.is_current()
    held = []
    page.route("**/neighbours", lambda route: route.continue_() if held else held.append(route))
    for weight in ("100", "0.01"):
        page.weight("age").fill(weight)
    for card in ("#neighbours", "#prediction", "#map"):
        expect(page.locator(card)).to_have_css("opacity", "0.4")
    held[0].continue_()
    page.shows(index.query(ME, 8, weights={"age": 0.01}))
    expect(page.locator("#neighbours")).to_have_css("opacity", "1")


def test_stopped_server_is_reported_in_view_and_a_restart_recovers(page, folder, index):
    page.set_viewport_size({"width": 390, "height": 720})
    with serving("ix", "--token", "a b&c") as address:
        page.open(address, **ME)
        page.is_current()
        page.locator("#map").scroll_into_view_if_needed()
    expect(page.locator("#error")).to_contain_text("does not answer")
    expect(page.locator("#error")).to_be_in_viewport()
    page.weight("age").fill("30")
    with serving("ix", "--token", "a b&c", port=urlsplit(address).port):
        page.shows(index.query(ME, 8, weights={"age": 30}))
        expect(page.locator("#error")).to_be_hidden()
