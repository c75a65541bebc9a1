"""Conditions such as `age>=40` or `origin in JFK,LGA`, as row masks. Nothing is evaluated."""

import csv
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wsearch.arrays import Bools, Ints, places_by_label
from wsearch.errors import InputError
from wsearch.names import Names, closest, fold, quoted
from wsearch.notices import notice_logger
from wsearch.table.cells import Sort, Table, label_of
from wsearch.table.options import ReadOptions
from wsearch.table.record import Record

logger = notice_logger(__name__)

_OPERATOR = re.compile(r"<=|>=|!=|==|<>|=>|=<|=|<|>|\s+not\s+in\b|\s+in\b", re.IGNORECASE)
_QUOTED = re.compile(r"""(?<!\w)(['"`]).*?\1(?!\w)""")
_JOINER = re.compile(r"\s(?:and|or)\s|[&|]", re.IGNORECASE)
_COMPARISON = re.compile(r"[<>=]|\sin\s*[(\[]", re.IGNORECASE)
_SYNONYMS = {"==": "=", "<>": "!=", "=>": ">=", "=<": "<="}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def rows_where(
    table: Table, condition: str, ranks: Mapping[str, Sequence[str]], options: ReadOptions
) -> Bools:
    """`ranks` lists the levels of ordinal columns. A blank cell meets only `column=`."""
    column, symbol, literals = _parse(condition, table.names)
    filled = _filled(table, column)
    if literals == [""] and symbol in ("=", "!="):
        return ~filled if symbol == "=" else filled
    if symbol in _ORDERINGS and column in ranks:
        order = list(ranks[column])
        bound = order.index(Names(order).find(literals[0], quoted(condition), noun="level"))
        kept = [level for rank, level in enumerate(order) if _ORDERINGS[symbol](rank, bound)]
        return _has_label(table, column, kept)

    is_text = table.sort_of(column) == "text"
    if is_text and symbol not in _ORDERINGS:
        met = _has_label(table, column, literals)
        if not met.any():
            _explain_no_label(table, column, literals[0])
    elif is_text and not filled.any():
        return filled  # No cell shows whether the text is numbers or dates.
    else:
        cells, values = _comparable(table, column, literals, options)
        met = _ORDERINGS[symbol](cells, values[0]) if symbol in _ORDERINGS else cells.isin(values)
        met = met.to_numpy(bool, na_value=False)
    return filled & (~met if symbol in ("!=", "not in") else met)


def _parse(condition: str, names: Names) -> tuple[str, str, list[str]]:
    splits = list(_OPERATOR.finditer(condition))
    if not splits:
        raise InputError(
            f"Cannot read the condition {quoted(condition)}. "
            "Write it like 'age>=40' or 'origin in JFK,LGA', in quotes at a shell."
        )
    # A name may itself hold an operator, as "height in cm" does.
    lefts = {split: _unquote(condition[: split.start()]) for split in splits}
    split = next((split for split in reversed(splits) if names.get(lefts[split])), splits[0])
    column = names.find(lefts[split], f"the condition {quoted(condition)}")
    symbol, right = " ".join(split[0].lower().split()), condition[split.end() :].strip()
    symbol = _SYNONYMS.get(symbol, symbol)
    bare = _QUOTED.sub("x", right)
    if (joiner := _JOINER.search(bare)) and _COMPARISON.search(bare, joiner.end()):
        raise InputError(
            f"{quoted(condition)} holds two conditions. Give each its own --where, or use 'in'."
        )
    if not symbol.endswith("in"):
        literals = [_unquote(right)]
    else:
        right = right[1:-1] if right[:1] + right[-1:] in ("()", "[]") else right
        mark = "'" if right.startswith("'") else '"'
        literals = next(
            csv.reader([" ".join(right.splitlines())], quotechar=mark, skipinitialspace=True), []
        )
    if not any(literals) and symbol not in ("=", "!="):
        raise InputError(f"The condition {quoted(condition)} needs a value after '{symbol}'.")
    return column, symbol, literals


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text


def _filled(table: Table, column: str) -> Bools:
    series = table.frame[column]
    filled: Bools = series.notna().to_numpy()
    return filled & (series.str.strip() != "").to_numpy() if series.dtype == "str" else filled


def _has_label(table: Table, column: str, wanted: list[str]) -> Bools:
    codes, labels = table.labels(column)
    keys = {fold(label_of(label)) for label in wanted}
    return np.array([*(fold(label) in keys for label in labels), False])[codes]


def _explain_no_label(table: Table, column: str, label: str) -> None:
    table.inferred(column)  # Raises if it is text only because a number or date is unclear.
    if "," in label:
        logger.warning("For a list of values, use 'in' or 'not in'.")
    guess = closest(label, table.labels(column)[1], cutoff=0)
    logger.warning("No row has %s in %s. The closest is %s.", *map(quoted, (label, column, guess)))


def _comparable(
    table: Table, column: str, literals: list[str], options: ReadOptions
) -> tuple[pd.Series, list[Any]]:
    """A number or date column, and the literals read as its cells are."""
    cells = Table(table.frame[[column]], options=options).inferred(column)
    if cells.dtype.kind not in "iufM":
        raise InputError(
            f"Column {quoted(column)} holds text, which has no order. Use =, != or in, "
            f"or build with --kind {column}=ordinal:low,middle,high."
        )
    if cells.dtype.kind == "M" and all(re.fullmatch(r"\d{4}(-\d\d)?", each) for each in literals):
        unit = "M" if "-" in literals[0] else "Y"  # A month or a year stands for all its days.
        cells = cells.dt.tz_localize(None).dt.to_period(unit).dt.to_timestamp()
        literals = [f"{literal}-01-01"[:10] for literal in literals]
    given = Table(
        pd.DataFrame({column: literals}, dtype="str"),
        options=options,
        zones={column: getattr(cells.dtype, "tz", None)},
    )
    values = given.typed(column, "date" if cells.dtype.kind == "M" else "number")
    if values.isna().any():
        raise InputError(f"To find blanks in {quoted(column)}, write '{column}='.")
    if cells.dtype.kind == "M":
        if cells.dt.tz is None and values.dt.tz is not None:
            values = values.dt.tz_convert(None)
        if not any(":" in literal for literal in literals):
            cells = cells.dt.normalize()  # A date with no time stands for the whole day.
    elif cells.dtype.kind == "f":
        values = values.astype(cells.dtype)
    return cells, values.tolist()


def group_rows(cells: Table | Record, sorts: Mapping[str, Sort]) -> dict[tuple[Any, ...], Ints]:
    """The rows that have each combination of values in these columns. A blank's key is None."""
    columns = [_keys(cells, column, sort) for column, sort in sorts.items()]
    groups = np.zeros(len(cells), np.int64)
    for codes, keys in columns:
        groups, _ = pd.factorize(groups * (len(keys) + 1) + codes + 1)
    return {
        tuple(
            keys[codes[rows[0]]] if codes[rows[0]] >= 0 else None for codes, keys in columns
        ): rows
        for rows in places_by_label(groups)
        if len(rows)
    }


def _keys(cells: Table | Record, column: str, sort: Sort) -> tuple[Ints, list[Any]]:
    """Each row's place among the distinct values, or -1, and those values."""
    if sort == "date":
        codes, seconds = pd.factorize(cells.seconds(column))
        return codes, seconds.tolist()
    codes, labels = cells.labels(column)
    keys = [fold(label) or None for label in labels]
    if sort == "number" and not all(re.fullmatch(r"0|-?[1-9]\d*", label) for label in labels):
        codes, values = pd.factorize(cells.numbers(column))
        keys = [label_of(value) for value in values]
    merged, distinct = pd.factorize(np.array(keys, object))
    return np.append(merged, -1)[codes], distinct.tolist()
