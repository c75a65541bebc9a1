"""Conditions such as `age>=40` or `origin in JFK,LGA`, as row masks. Nothing is evaluated."""

import contextlib
import csv
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import Names, closest, fold, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.query.comparisons import ORDERINGS, compare
from wsearch.table.options import ReadOptions
from wsearch.table.table import Table
from wsearch.table.values import is_nested, label_of, plain

logger = notice_logger(__name__)

# No pattern here may look far ahead from many places, or a long condition takes quadratic time.
_OPERATOR = re.compile(
    r"<=|>=|!=|==|<>|=>|=<|=|<|>|(?<!\s)\s+(?:(?:not\s+)?in|has)\b", re.IGNORECASE
)
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)(?!\w)""")
_MOST_OPERATORS = 20  # Within a column's name
_JOINER = re.compile(r"\s(?:and|or)\s|[&|]", re.IGNORECASE)
_COMPARISON = re.compile(r"[<>=]|\shas\s|\sin\s*[(\[]", re.IGNORECASE)
_SYNONYMS = {"==": "=", "<>": "!=", "=>": ">=", "=<": "<="}


class Condition(NamedTuple):
    column: str
    symbol: str
    literals: list[str]
    own: str | None = None  # What follows "query.", if that stands in place of a value


def rows_where(
    table: Table, condition: Condition, order: Sequence[str], options: ReadOptions
) -> Bools:
    """`order` lists the column's levels if it is ordinal. A blank cell meets only `column=`."""
    column, symbol, literals, _ = condition
    filled = _filled(table, column)
    if literals == [""] and symbol in ("=", "!="):
        return ~filled if symbol == "=" else filled
    if symbol in ORDERINGS and order:
        bound = order.index(Names(order).find(literals[0], quoted(column), noun="level"))
        kept = [level for rank, level in enumerate(order) if ORDERINGS[symbol](rank, bound)]
        return _has_label(table, column, kept)

    is_text = table.type_of(column) == "text"
    if is_text and not filled.any():
        return filled  # No cell shows whether the text is numbers or dates.
    met = _has_label(table, column, literals) if is_text and symbol not in ORDERINGS else None
    if met is None or not met.any():
        by_value = compare(table, column, symbol, literals, options)
        if by_value is None and met is None:
            raise InputError(
                f"Column {quoted(column)} holds text, which has no order. Use =, != or in, "
                f"or build with {option('kinds', {column: 'ordinal:low,middle,high'})}."
            )
        if by_value is None:
            _explain_no_label(table, column, literals[0])
        met = met if by_value is None else by_value
    elif (numeric := table.numeric_samples.get(column)) is not None and len(numeric):
        with contextlib.suppress(InputError):  # 1.5 is 1.50 too, even if both are kept as text.
            by_value = compare(table, column, symbol, literals, options)
            met = met if by_value is None else met | by_value
    assert met is not None
    return filled & (~met if symbol in ("!=", "not in") else met)


def rows_tagged(table: Table, condition: Condition, mark: str) -> Bools:
    """For `genres has Romance`."""
    lists, wanted = table.tags(condition.column, mark), condition.literals[0]
    met, tags = np.zeros(len(table), bool), list(lists.tags)
    if fold(wanted) in lists.tags:
        met[lists.owners[lists.places == tags.index(fold(wanted))]] = True
    elif tags:
        _explain_absent(condition.column, wanted, list(lists.tags.values()))
    return met


def parse_condition(condition: str, names: Names) -> Condition:
    limits.check("Characters in a condition", len(condition), limits.CONDITION_CHARACTERS)
    if condition.encode(errors="ignore").decode() != condition:
        raise InputError(f"The condition {quoted(condition)} is not Unicode text.")
    splits = list(itertools.islice(_OPERATOR.finditer(condition), _MOST_OPERATORS))
    if not splits:
        raise InputError(
            f"Cannot read the condition {quoted(condition)}. "
            "Write it like 'age>=40' or 'origin in JFK,LGA', in quotes at a shell."
        )
    # A name may itself hold an operator, as "height in cm" does.
    lefts = {split: _unquote(condition[: split.start()]) for split in splits}
    split = next((split for split in reversed(splits) if names.get(lefts[split])), splits[0])
    if lefts[split].lower().startswith("query.") and names.get(lefts[split]) is None:
        raise InputError(
            f"In {quoted(condition)}, put the stored column first, like 'sold<query.sold'."
        )
    column = names.find(lefts[split], f"the condition {quoted(condition)}")
    symbol, right = " ".join(split[0].lower().split()), condition[split.end() :].strip()
    symbol = _SYNONYMS.get(symbol, symbol)
    bare = _QUOTED.sub("x", right)
    if (joiner := _JOINER.search(bare)) and _COMPARISON.search(bare, joiner.end()):
        raise InputError(
            f"{quoted(condition)} holds two conditions. Give each on its own, or use 'in'."
        )
    if right.lower().startswith("query.") and len(right) > len("query."):
        return Condition(column, symbol, [], right[len("query.") :])
    if not symbol.endswith("in"):
        literals = [_unquote(right)]
    else:
        right = right[1:-1] if right[:1] + right[-1:] in ("()", "[]") else right
        mark = "'" if right.startswith("'") else '"'
        reader = csv.reader([" ".join(right.splitlines())], quotechar=mark, skipinitialspace=True)
        try:
            literals = next(reader, [])
        except csv.Error:
            raise InputError(
                f"A value in the condition {quoted(condition)} is over the limit of "
                f"{limits.CELL_CHARACTERS:,} characters."
            ) from None
    if not any(literals) and symbol not in ("=", "!="):
        raise InputError(f"The condition {quoted(condition)} needs a value after '{symbol}'.")
    return Condition(column, symbol, literals)


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text


def _filled(table: Table, column: str) -> Bools:
    series = table.frame[column]
    series = series if is_nested(series) else plain(series)
    filled: Bools = series.notna().to_numpy()
    return filled & (series.str.strip() != "").to_numpy() if series.dtype == "str" else filled


def _has_label(table: Table, column: str, wanted: list[str]) -> Bools:
    codes, labels = table.labels(column)
    keys = {fold(label_of(label)) for label in wanted}
    return np.array([*(fold(label) in keys for label in labels), False])[codes]


def _explain_no_label(table: Table, column: str, label: str) -> None:
    if "," in label:
        logger.warning("For a list of values, use 'in' or 'not in'.")
    _explain_absent(column, label, table.labels(column)[1])


def _explain_absent(column: str, label: str, known: list[str]) -> None:
    guess = closest(label, known, cutoff=0)
    logger.warning("No row has %s in %s. The closest is %s.", *map(quoted, (label, column, guess)))
