"""Results are for reading, on a desktop and on a phone."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import wsearch


@pytest.mark.parametrize(("width", "height"), [(390, 720), (844, 390)])
def test_phone_shows_a_slider_and_the_first_neighbours_together(page, serve, ames, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(serve(ames))
    page.start_from(7)
    page.slider("Year_Built").press("End")
    page.shows(ames.like(7, 8, weights={"Year_Built": 100}))
    expect(page.slider("Year_Built")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#prediction strong")).to_be_in_viewport()
    expect(page.locator("tr.neighbour td:first-child").nth(2)).to_be_in_viewport(ratio=0.9)
    assert page.locator("#controls").bounding_box()["height"] > 250
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_wheel_and_swipe_scroll_and_change_nothing(page, serve, ames):
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(serve(ames))
    page.start_from(7)
    touchscreen = page.context.new_cdp_session(page.tab)

    def touch(control, right, down):
        control.evaluate("control => control.scrollIntoView({block: 'center'})")
        box, top = control.bounding_box(), page.locator("#controls").evaluate("c => c.scrollTop")
        x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
        for step in range(11):
            point = {"x": x + right * step / 10, "y": y + down * step / 10}
            event = {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
            touchscreen.send("Input.dispatchTouchEvent", event)
        touchscreen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return top

    def has_scrolled_from(top):
        expect(page.locator("#controls")).not_to_have_js_property("scrollTop", top)

    touch(page.slider("Lot_Area"), 150, 0)
    expect(page.weight("Lot_Area")).not_to_have_value("1")
    bookmark = page.bookmark()
    for control in (page.labelled("Lot_Area"), page.weight("Lot_Area")):
        control.click()
        top = page.locator("#controls").evaluate("controls => controls.scrollTop")
        page.mouse.wheel(0, 30)
        has_scrolled_from(top)
    middle = page.slider("Year_Built").input_value()
    has_scrolled_from(touch(page.slider("Year_Built"), 3, -100))
    expect(page.slider("Year_Built")).to_have_value(middle)
    assert page.bookmark() == bookmark


def test_columns_in_use_come_first_and_stay_put(page, serve, ames):
    page.open(serve(ames), Year_Built=1995, Latitude=42.05)
    page.is_current()
    headings = page.locator("#neighbours th")
    before = headings.all_text_contents()
    assert before[:5] == ["id", "Sale_Price", "distance", "Year_Built", "Latitude"]
    page.slider("Latitude").press("End")
    page.shows(ames.query({"Year_Built": 1995, "Latitude": 42.05}, 8, weights={"Latitude": 100}))
    assert headings.all_text_contents() == before
    for place, pattern in [(2, r"\d+,\d{3}"), (4, r"\d{4}"), (5, r"42\.\d{5,6}")]:
        cells = page.locator(f"tr.neighbour td:nth-child({place})")
        expect(cells).to_have_text([re.compile(f"^{pattern}$")] * 8)
        assert len(set(map(len, cells.all_text_contents()))) == 1
    headings.last.scroll_into_view_if_needed()
    for pinned in (0, 1):
        expect(headings.nth(pinned)).to_be_in_viewport(ratio=0.9)
    expect(headings.nth(3)).not_to_be_in_viewport()


def test_narrow_interval_gets_enough_digits(page, serve, people):
    people["pressure"] = 1013 + people["systolic_bp"] / 2000
    index = wsearch.build(people, features="age", target="pressure")
    page.open(serve(index), age=35)
    page.predicts(predicted := index.predict({"age": 35}, interval=0.9))
    lower, upper = predicted.iloc[0][["_lower", "_upper"]]
    expect(page.locator("#prediction")).to_contain_text(f"{lower:,.4f} to {upper:,.4f}")


def test_plot_draws_every_neighbour_by_any_level_and_offers_the_target(page, serve, rng):
    size = rng.normal(size=3000)
    planes = pd.DataFrame({"tailnum": [f"N{n % 1000}" for n in range(3000)], "size": size})
    index = wsearch.build(planes.assign(delay=size), kinds={"tailnum": "category"}, target="delay")
    page.open(serve(index), size=0.1, tailnum="N999")
    page.labelled("Across").select_option("tailnum")
    page.labelled("Up").select_option("delay")
    page.shows(index.query({"tailnum": "N999", "size": 0.1}, 8))
    expect(page.locator("svg .neighbour")).to_have_count(8)
    expect(page.locator("#plot")).to_contain_text("N0")


def test_category_target_shows_its_chances(page, serve, people):
    index = wsearch.build(people, features=["height", "weight"], target="sex")
    page.open(serve(index), height=190)
    expect(page.locator("#prediction strong")).to_have_text("male")
    expect(page.locator("#prediction")).to_contain_text(re.compile(r"male \d+% · female \d+%"))


def test_adjusted_neighbours_add_up_to_the_prediction(page, serve, people):
    index = wsearch.build(people, target="systolic_bp")
    index.tune()
    page.goto(serve(index))
    page.start_from(9)
    page.press("Explain")
    voters = index.predict(like=9, explain=True, interval=0.9)
    page.predicts(voters)
    html = page.locator("#comparables table").evaluate("table => table.outerHTML")
    lines = [re.findall(r">([^<]+)</t[hd]>", row) for row in html.split("</tr>")[:-1]]
    table = pd.DataFrame(lines[1:], columns=lines[0]).set_index("id")
    table = table.replace({"\N{MINUS SIGN}": "-", "%": ""}, regex=True).astype(float)
    assert table.index[0] == str(voters["id"][voters["_influence"].idxmax()])
    assert "age" in table
    assert table.loc[:, :"adjusted"].iloc[:, :-1].sum(axis=1).tolist() == pytest.approx(
        table["adjusted"].tolist(), abs=0.35
    )
    assert table["influence"][:-1].sum() == pytest.approx(100, abs=0.5)
    assert table["adjusted"]["all"] == pytest.approx(voters["_prediction"][0], abs=0.051)
