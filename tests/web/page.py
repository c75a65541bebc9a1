"""What a user does on the page, and what they see."""

import io
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

PATIENCE_SECONDS = 60  # Only a failure waits this long.
IDS = "tr.neighbour td:first-child span"


class Page:
    """Anything that is not defined here is Playwright's."""

    def __init__(self, tab):
        self.tab = tab

    def __getattr__(self, name):
        return getattr(self.tab, name)

    def labelled(self, label):
        return self.get_by_label(label, exact=True)

    def press(self, name):
        self.get_by_role("button", name=name, exact=True).click()

    def open(self, address, **values):
        self.goto(address)
        for name, value in values.items():
            self.add(name, value)

    def add(self, name, value=None):
        self.labelled("Add a feature").fill(name)
        self.keyboard.press("Enter")
        control = self.locator("#fields .value :focus")
        if value is not None:
            is_list = control.evaluate("control => control.tagName") == "SELECT"
            (control.select_option if is_list else control.fill)(str(value))

    def add_rule(self, type, column=None, text=None):
        self.labelled("Add a rule").select_option(type)
        if column:
            self.locator(".rule select").last.select_option(column)
        if text:
            self.locator(".rule input").last.fill(text)

    def start_from(self, id):
        self.labelled("Find a record by id or name").fill(str(id))
        self.keyboard.press("Enter")
        expect(self.locator("#source strong")).to_have_text(f"From record {id}")

    def weight(self, name):
        return self.labelled(f"Exact weight of {name}")

    def slider(self, name):
        return self.labelled(f"Weight of {name}")

    def is_current(self):
        for card in ("#neighbours", "#prediction"):
            expect(self.locator(card)).to_have_attribute("aria-busy", "false")

    def shows(self, found, id="id"):
        expect(self.locator(IDS)).to_have_text([str(each) for each in found[id]])
        self.is_current()

    def predicts(self, predicted):
        self.is_current()
        text = self.locator("#prediction strong").text_content()
        n_decimals = len(text.partition(".")[2])
        assert text == f"{predicted['_prediction'].iloc[0]:,.{n_decimals}f}"

    def problem_beside(self, control):
        expect(control).to_have_attribute("aria-invalid", "true")
        return self.locator(".row", has=control).locator(".problem")

    def bookmark(self):
        self.is_current()
        self.evaluate("document.activeElement.blur()")
        return self.evaluate("location.href")

    def copied(self, language):
        self.is_current()
        with self.expect_response(f"**/{language.lower()}") as reply:
            self.press(f"Copy {language}")
        expect(self.locator("#copied pre")).to_have_text(reply.value.json())
        return self.locator("#copied pre").text_content()

    def downloaded(self, format):
        self.is_current()
        with self.expect_download() as download:
            self.press(f"Download {format}")
        content = io.BytesIO(Path(download.value.path()).read_bytes())
        return (
            pd.read_csv(content) if format == "CSV" else pd.read_excel(content, engine="openpyxl")
        )


def run_in_python(code):
    """The names that the code defines."""
    exec(code, names := {})
    return names
