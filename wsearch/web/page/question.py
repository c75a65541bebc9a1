"""A search as calls to the library, from which the screen, snippets and downloads all come."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.space.weights import amount
from wsearch.web.bodies import MOST_NEIGHBOURS
from wsearch.web.page.search import QueryField, Rule, Search
from wsearch.web.page.view import View

INTERVAL = 0.9


class Call(NamedTuple):
    """`like` is a stored record's id. Without one, the query is `texts`, which read as `values`."""

    like: Any
    texts: dict[str, str]
    values: dict[str, Any]
    options: dict[str, Any]


class Question:
    def __init__(self, view: View, search: Search) -> None:
        self.view, self.search = view, search
        self.index = view.snapshot.learned().index if search.learned else view.snapshot.index
        self.source = None if search.source is None else view.records.get(search.source)
        self.features = [field for field in search.fields if field.weight is not None]

    @cached_property
    def is_edited(self) -> bool:
        """Whether the values differ from the source's, or there is no source."""
        return self.source is None or any(
            text != self.source.texts.get(column)
            for field in self.search.fields
            for column, text in field.values.items()
        )

    @cached_property
    def weights(self) -> dict[str, float]:
        """Those of the features that have a value."""
        return {field.name: weight_of(field) for field in self.features if filled(field)}

    def call(self, rules: Sequence[Rule]) -> Call:
        index, options = self.index, _options_of(rules)
        like, texts = None, {}
        if self.source and not self.is_edited:
            like, given = self.source.id, self.source.texts
        else:
            if self.source:  # A house with one more room is still not its own neighbour.
                options.setdefault("where", []).append(f"{index.id}!=query.{index.id}")
            given = texts = self._texts(self.view.notation.needed_by(options))
        # A value that the source or a rule brings along is not compared.
        brought = (kind.name for kind in index.kinds if any(map(given.get, kind.columns)))
        weights, usual = dict.fromkeys(brought, 0.0) | self.weights, index.weights
        if changed := {name: each for name, each in weights.items() if each != usual.get(name)}:
            options = {"weights": changed} | options
        values = {column: self.view.notation.read(column, texts[column]) for column in texts}
        return Call(like, texts, values, options)

    def _texts(self, for_rules: list[str]) -> dict[str, str]:
        """The features' values, and those that the rules need, as typed or else from the source."""
        known = dict(self.source.texts) if self.source else {}
        for field in self.search.fields:
            if not (self.source and field.name == self.index.id):
                known |= field.values
        columns = [*(column for field in self.features for column in field.values), *for_rules]
        return {column: known[column] for column in columns if known.get(column, "").strip()}

    @property
    def is_as_scored(self) -> bool:
        """Whether this is the kind of query on which `tune` measured its error."""
        call = self.call(self.search.rules)
        lacks = any(each and name not in self.weights for name, each in self.index.weights.items())
        has_rules = _options_of(self.search.rules)
        return not ("weights" in call.options or has_rules or (lacks and not self.source))

    @cached_property
    def query_call(self) -> Call:
        call = self.call(self.search.rules)
        return call._replace(options={"k": k_of(self.search)} | call.options)

    @cached_property
    def predict_call(self) -> Call:
        call = self.call(self.search.rules)
        if self.view.has_interval:
            call.options["interval"] = INTERVAL
            if self.search.explained:
                call.options["explain"] = True
        return call

    def neighbours(self, call: Call, **more: Any) -> pd.DataFrame:
        if call.like is None:
            return self.index.query(call.values, **call.options, **more)
        return self.index.like(call.like, **call.options, **more)

    def prediction(self, **changes: Any) -> pd.DataFrame:
        call = self.predict_call
        query = {"queries": call.values} if call.like is None else {"like": call.like}
        return self.index.predict(**query, **call.options | changes)


def filled(field: QueryField) -> dict[str, str]:
    return {column: text for column, text in field.values.items() if text.strip()}


def weight_of(field: QueryField) -> float:
    try:
        return amount(field.weight, "weight", field.name)
    except InputError:
        raise InputError("A weight is a number, 0 or more, such as 0.5 or 3.") from None


def k_of(search: Search) -> int:
    text = search.k.strip()
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MOST_NEIGHBOURS):
        raise InputError(f"Give a whole number from 1 to {MOST_NEIGHBOURS}.")
    return int(text)


def _options_of(rules: Sequence[Rule]) -> dict[str, Any]:
    """Rules that are not filled in yet do nothing."""
    options: dict[str, Any] = {}
    for rule in rules:
        if rule.type == "where" and rule.text.strip():
            options.setdefault("where", []).append(rule.text)
        elif rule.type == "same" and rule.column:
            options.setdefault("same", []).append(rule.column)
        elif rule.type == "within" and rule.column and rule.text.strip():
            if rule.column in options.setdefault("within", {}):
                raise InputError(f"{quoted(rule.column)} has two gaps to stay within. Remove one.")
            options["within"][rule.column] = rule.text
        elif rule.type == "distinct" and rule.column:
            if "distinct" in options:
                raise InputError("Only one column can be distinct. Remove the other.")
            options["distinct"] = rule.column
    return options
