"""A slider dragged in Chromium: from each move until an answer that includes it is painted."""

import shutil
import time

import numpy as np
from playwright.sync_api import sync_playwright

import wsearch

from . import tables
from .harness import duration, heading, row
from .http import serving

MOVES_A_SECOND = 30
N_MOVES = 75  # Each to a weight that the server has not seen
CARDS = ("neighbours", "prediction")
CASES = [
    (
        ("modeldata", "ames", "Sale_Price"),
        {"Gr_Liv_Area": 1500, "Year_Built": 1995, "Lot_Area": 9000, "Garage_Cars": 2},
    ),
    (
        ("nycflights13", "flights", "arr_delay"),
        {"dep_delay": 25, "distance": 1100, "month": 7, "sched_dep_time": 1730},
    ),
]

# The page numbers its searches, and each card holds the number of the one that it shows.
WATCH = """cards => {
  const first = Number(document.getElementById(cards[0]).dataset.shows);
  const moves = [];
  window.waits = cards.map(() => []);
  addEventListener("input", (event) => moves.push((window.lastMove = event.timeStamp)), true);
  cards.forEach((id, place) => {
    const card = document.getElementById(id);
    const afterPaint = (then) => requestAnimationFrame(() => setTimeout(then));
    new MutationObserver(() => {
      const answered = card.dataset.shows - first;
      afterPaint(() => {
        window.settled = performance.now();
        for (const time of moves.slice(waits[place].length, answered))
          waits[place].push((performance.now() - time) / 1000);
      });
    }).observe(card, { attributeFilter: ["data-shows"] });
  });
}"""


def settle(page):
    for card in CARDS:
        page.wait_for_selector(f"#{card}[aria-busy=false]")


def drag(page, feature):
    """Each card's seconds for each move, and the last's until all is shown. No move waits."""
    slider = page.get_by_label(f"Weight of {feature}", exact=True)
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    settle(page)
    page.evaluate(WATCH, CARDS)
    y, start = box["y"] + box["height"] / 2, time.perf_counter()
    for move, share in enumerate(np.linspace(0.06, 0.96, N_MOVES)):
        time.sleep(max(0, start + move / MOVES_A_SECOND - time.perf_counter()))
        page.mouse.move(box["x"] + share * box["width"], y)
        if move == 0:
            page.mouse.down()
    page.mouse.up()
    settle(page)
    page.wait_for_timeout(200)
    return page.evaluate("[waits, (settled - lastMove) / 1000]")


def measure(label, page, feature, find):
    waits, last = drag(page, feature)
    weight = float(page.get_by_label(f"Exact weight of {feature}").input_value())
    shown = page.locator("tr.neighbour td:first-child span").all_text_contents()
    assert shown == find(weights={feature: weight})["id"].astype(str).tolist()
    quantiles = (q for each in waits for q in np.quantile(each, [0.5, 0.9]))
    row(*label, *map(duration, [*quantiles, last]))
    page.close()


def measure_table(browser, folder, table, query):
    package, name, target = table
    index = wsearch.build(tables.real(package, name), target=target)
    index.save(folder, overwrite=True)
    feature = next(iter(query))
    with serving(folder) as port:
        (page := browser.new_page()).goto(f"http://127.0.0.1:{port}/")
        for column, value in query.items():
            page.get_by_role("button", name=f"{column} number", exact=True).click()
            page.get_by_label(column, exact=True).fill(str(value))
            page.get_by_label("Add a feature").click()
        page.keyboard.press("Escape")
        label = name, f"{len(query)} typed values"
        measure(label, page, feature, lambda weights: index.query(query, 8, weights=weights))

        (page := browser.new_page()).goto(f"http://127.0.0.1:{port}/")
        page.get_by_label("Find a record by id or name").fill("100")
        page.keyboard.press("Enter")
        label = name, f"a record, all {len(index.features)} features"
        measure(label, page, feature, lambda weights: index.like(100, 8, weights=weights))


def main(scratch):
    heading(
        f"Dragging a slider on the page, {MOVES_A_SECOND} moves a second",
        "Table",
        "Query",
        "Neighbours, median",
        "90th percentile",
        "Prediction, median",
        "90th percentile",
        "Interval, after the last move",
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for table, query in CASES:
            measure_table(browser, scratch / "served", table, query)
