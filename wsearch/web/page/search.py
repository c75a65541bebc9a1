"""A search as the page holds it. Whatever the user can type is still text."""

from typing import Literal

from pydantic import BaseModel, Field

from wsearch.web.bodies import MOST_CONDITIONS, UnicodeBody


class QueryField(BaseModel):
    """A feature in use, or another stored column whose value a rule needs."""

    name: str
    values: dict[str, str]  # By column
    weight: str | None = None  # None if it is no feature


class Rule(BaseModel):
    type: Literal["where", "within", "same", "distinct"]
    column: str = ""
    text: str = ""


class Search(UnicodeBody):
    version: str  # Of the snapshot that the page shows
    source: str | None = None  # The id of the record that the values came from
    fields: list[QueryField]
    rules: list[Rule] = Field([], max_length=MOST_CONDITIONS)
    k: str = "8"
    learned: bool = False  # Whether the tuned copy answers
    explained: bool = False  # Whether the neighbours behind the prediction are shown
