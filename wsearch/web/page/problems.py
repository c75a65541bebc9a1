"""Which controls a refusal is about, and what to say beside them."""

import re
from collections.abc import Callable
from functools import partial

from wsearch.common.errors import InputError
from wsearch.web.page.question import Question, filled, k_of, weight_of
from wsearch.web.page.search import QueryField, Rule

# The library's advice names its own options, which nobody can pass from a page.
_ADVICE = re.compile(
    r"(?<=\.) (?:(?:If|Pass|To|Build)\b[^`]*|Use )`(\w+)=.*$|,? or build with `\w+=.*(?=\.$)"
)
_OWN_ADVICE = {
    "decimal": " Write it with no mark between the thousands, as in 200000.",
    "date_format": " Write it as year-month-day, as in 2021-03-31.",
}


def in_own_words(message: str) -> str:
    return _ADVICE.sub(lambda advice: _OWN_ADVICE.get(advice[1], ""), message)


def problems_of(question: Question) -> dict[str, str]:
    """Try each control alone. The keys are the page's names for them."""
    search = question.search
    trials: dict[str, Callable[[], object]] = {"k": partial(k_of, search)}
    for field in question.features:
        trials[f"weight:{field.name}"] = partial(weight_of, field)
        trials[f"value:{field.name}"] = partial(_check_values, question, field)
    return _failures(trials) or _failures(
        {
            f"rule:{place}": partial(_check_rule, question, rule)
            for place, rule in enumerate(search.rules if any(question.weights.values()) else ())
        }
    )


def _check_values(question: Question, field: QueryField) -> None:
    notation = question.view.notation
    if values := {column: notation.read(column, text) for column, text in filled(field).items()}:
        notation.check(values, field.name)


def _check_rule(question: Question, rule: Rule) -> None:
    question.neighbours(question.call([rule]), k=1)


def _failures(trials: dict[str, Callable[[], object]]) -> dict[str, str]:
    failures = {}
    for control, trial in trials.items():
        try:
            trial()
        except InputError as error:
            failures[control] = in_own_words(str(error))
    return failures
