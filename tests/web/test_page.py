"""The page in a real browser. With WSEARCH_REQUIRE_BROWSER set, lacking one is a failure."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import wsearch
from tests.conftest import python
from tests.web.conftest import serving

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("WSEARCH_BROWSER") or shutil.which("chromium")
    if not path:
        outcome = pytest.fail if os.environ.get("WSEARCH_REQUIRE_BROWSER") else pytest.skip
        outcome("no chromium on PATH; install it or set WSEARCH_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request),
    )
    yield page
    page.close()
    assert not problems


def shows(page, found):
    expect(page.locator("tr.neighbour td:nth-child(3)")).to_have_text(
        [str(id) for id in found["id"]]
    )


def weight(page, name):
    return float(page.get_by_label(f"Exact weight of {name}").input_value())


def test_neighbours_follow_a_drag_and_the_address_keeps_the_state(page, address, index):
    page.goto(address)
    shows(page, index.like(1, 8))
    expect(page.locator("#prediction")).to_contain_text("90% interval")
    box = page.get_by_label("Weight of height", exact=True).bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + box["width"] / 2, y)
    page.mouse.down()
    for share in (0.9, 0):
        page.mouse.move(box["x"] + share * box["width"], y, steps=12)
        assert weight(page, "height") > 20 if share else weight(page, "height") == 0
        shows(
            page, index.like(1, 8, weights={"height": weight(page, "height")})
        )  # Button still down
    page.mouse.up()
    page.locator("#where").fill("smoker=yes")
    page.locator("#k").fill("3")
    page.wait_for_url("**%22k%22%3A3*")
    page.reload()
    shows(page, index.like(1, 3, weights={"height": 0}, where="smoker=yes"))


def test_late_reply_never_overwrites_a_newer_one(page, address, index):
    page.goto(address)
    shows(page, index.like(1, 8))
    held = []
    page.route("**/api/query", lambda route: held.append(route) if not held else route.continue_())
    for value in ("100", "0.01"):
        page.get_by_label("Exact weight of age").fill(value)
    page.wait_for_timeout(200)
    held[0].continue_()
    page.wait_for_timeout(300)
    shows(page, index.like(1, 8, weights={"age": 0.01}))


def test_keyboard_at_phone_width(page, address, index):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(address)
    page.get_by_label("Weight of age", exact=True).press("End")
    shows(page, found := index.like(1, 8, weights={"age": 100}))
    page.get_by_label("Search from neighbour 2").press("Enter")
    shows(page, index.like(found["id"][1], 8, weights={"age": 100}))
    page.get_by_label("height", exact=True).fill("1.7")
    expect(page.locator("#prediction")).to_contain_text("Nothing stored is similar")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_learn_button_and_token(page, folder):
    with serving("people.csv", "--target", "systolic_bp", "--token", "a b&c") as address:
        page.goto(address)
        page.get_by_text("Learn weights").click()
        expect(page.locator("#status")).to_contain_text("held-out", timeout=60_000)
        assert (
            weight(page, "age")
            == wsearch.build("people.csv", target="systolic_bp").tune().weights["age"]
        )
        assert "token" not in page.url


def test_text_stays_text_in_the_page_the_snippets_and_the_download(page, folder):
    name, cell = "<b>a=$(touch x)'", "=<img src=x>`touch x`'\"\n"
    frame = pd.DataFrame(
        {name: [cell, cell, "b", "b"], "-n": [1, 2, 3, 4], "id": [2**62 + n for n in range(4)]}
    )
    (index := wsearch.build(frame)).save("odd")
    with serving("odd") as address:
        page.goto(address)
        shows(page, index.like(2**62))
        page.get_by_label("-n", exact=True).fill("2.2")
        page.get_by_label(f"Exact weight of {name}").fill("3")
        shows(page, found := index.query({name: cell, "-n": 2.2}, weights={name: 3}))
        assert page.locator("main img, main b").count() == 0
        snippets = []
        for button in ("Copy command", "Copy Python"):
            page.get_by_text(button).click()
            snippets.append(page.locator("#copied").text_content())
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        downloaded = Path(download.value.path()).read_text()
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.run(
        ["bash", "-c", snippets[0]], capture_output=True, text=True, env=os.environ | path
    )
    assert printed.stdout == downloaded, printed.stderr
    assert pd.read_csv(io.StringIO(downloaded))[name][0] == f"'{cell}"
    assert (
        json.loads(python(snippets[1] + "print(list(neighbours['id']))").stdout.splitlines()[-1])
        == found["id"].tolist()
    )
    assert not Path("x").exists()
