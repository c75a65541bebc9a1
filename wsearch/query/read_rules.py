"""`query.NAME`, `within`, `same` and `distinct` as a caller writes them, to a `RuleSet`."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import Names, as_list, listing, option, quoted
from wsearch.query.conditions import Condition, parse_condition
from wsearch.query.keys import Key
from wsearch.query.options import Matching
from wsearch.query.ranges import first_wish
from wsearch.query.rules import Circle, Rule, RuleSet
from wsearch.schema.schema import Schema
from wsearch.space.kinds import Cyclic, Geo, Measured
from wsearch.table import values
from wsearch.table.inference import inferred
from wsearch.table.options import ReadOptions
from wsearch.table.record import Record
from wsearch.table.table import Table

_OFFSET = re.compile(r"(.*?)\s*([+-])\s*([^+-]*(?:(?<=\d[eE])[+-]\d+)?)")
_KILOMETRES = {"km": 1.0, "m": 0.001, "mi": 1.609344, "mile": 1.609344, "miles": 1.609344}
_DAYS = re.compile(r"(?i)\s*d(ays?)?$")
_DAY_SECONDS = 86_400


class _Asked(NamedTuple):
    """A rule whose column is not yet known to hold numbers, dates or text."""

    column: str
    symbol: str
    own: str
    amount: object = None
    sign: int = 1


class AskedRules:
    """Read in two steps, since a query's cells can show what a column of text holds."""

    def __init__(
        self, schema: Schema, conditions: list[str], options: Matching, reading: ReadOptions
    ) -> None:
        self._schema, self._reading, names = schema, reading, schema.empty.names
        self._asked = [self._relative(parse_condition(each, names), each) for each in conditions]
        same = (self._column(name, "same") for name in as_list(options.get("same")))
        self._asked += [_Asked(column, "=", column) for column in same]
        self._circles: list[Circle] = []
        if not isinstance(within := options.get("within") or {}, Mapping):
            raise InputError(
                f"within takes a gap for each column, like {option('within', {'area': '20%'})}."
            )
        for name, gap in within.items():
            self._add_within(name, gap)
        distinct = options.get("distinct")
        self._distinct = None if distinct is None else self._column(distinct, "distinct")

    @property
    def columns(self) -> list[str]:
        """Those of the query's own that the rules use."""
        of_circles = (column for circle in self._circles for column in circle.kind.columns)
        return list(dict.fromkeys([*(asked.own for asked in self._asked), *of_circles]))

    def rule_set(self, cells: Table | Record, *, leaves_out: bool) -> RuleSet:
        if missing := [column for column in self.columns if column not in cells.columns]:
            raise InputError(f"A rule needs the query's own value for {listing(missing)}.")
        for column in self.columns:
            if (row := first_wish(self._schema.space, cells, column)) is not None:
                cells.refuse(column, row, "is a range, but a rule needs the query's one value.")
        distinct = None if self._distinct is None else self._key(self._distinct, None)
        rules = tuple(self._rule(asked, cells) for asked in self._asked)
        return RuleSet(rules, tuple(self._circles), distinct, leaves_out and distinct is not None)

    def _column(self, name: object, where: str) -> str:
        names = self._schema.empty.names
        if isinstance(name, list | tuple):
            raise InputError(f"{where} takes one column's name, not {quoted(name)}.")
        if names.get(name) is None and Names(self._schema.space.names).get(name):
            raise InputError(
                f"{quoted(name)} is a feature of several columns, but {where} needs one column."
            )
        return names.find(name, where)

    def _relative(self, condition: Condition, text: str) -> _Asked:
        names, rest = self._schema.empty.names, condition.own or ""
        if condition.symbol.endswith("in") or condition.symbol == "has":
            raise InputError(f"In {quoted(text)}, compare with query.{rest} by =, !=, < or >.")
        own, amount, sign = rest, None, 1
        if names.get(rest.strip("`")) is None and (parts := _OFFSET.fullmatch(rest[:2000])):
            own, amount, sign = parts[1], parts[3], 1 if parts[2] == "+" else -1
        if names.get(own.strip("`")) is None and names.get(re.split(r"[*/+]", own)[0].strip("` ")):
            raise InputError(
                f"In {quoted(text)}, the query's value takes only one + or -, with a number, "
                "a percentage or days, like +20% or -365d."
            )
        own = names.find(own.strip("`"), f"the condition {quoted(text)}")
        return _Asked(condition.column, condition.symbol, own, amount, sign)

    def _add_within(self, name: object, gap: object) -> None:
        round_kinds = {
            k.name: k for k in self._schema.definition.kinds if isinstance(k, Geo | Cyclic)
        }
        column = Names([*self._schema.empty.columns, *round_kinds]).find(name, "within")
        if gap is None or isinstance(gap, bool) or str(gap).lstrip().startswith(("-", "(")):
            raise InputError(
                f"The gap for {quoted(column)} in within must be 0 or more, not {quoted(gap)}."
            )
        if kind := round_kinds.get(column):
            self._circles.append(Circle(kind, self._gap_around(kind, gap)))
        else:
            self._asked += [
                _Asked(column, ">=", column, gap, -1),
                _Asked(column, "<=", column, gap),
            ]

    def _gap_around(self, kind: Measured, gap: object) -> float:
        if not isinstance(kind, Geo):
            return self._number(kind.name, gap, gap, "a plain number")
        number, unit = re.findall(r"(?is)^(.*?)\s*(km|miles?|mi|m|)\s*$", str(gap)[:200])[0]
        return (
            self._number(kind.name, number, gap, "a distance, like 2km")
            * _KILOMETRES[unit.lower() or "km"]
        )

    def _rule(self, asked: _Asked, cells: Table | Record) -> Rule:
        needs_order = asked.symbol not in ("=", "!=") or asked.amount is not None
        key = self._key(asked.column, (cells, asked.own) if needs_order else None)
        own = self._key(asked.own, (cells, asked.own) if needs_order else None)
        sorts = [
            {"date": "dates", "rank": "levels"}.get(each.form, "numbers") for each in (key, own)
        ]
        units = [self._schema.definition.units.get(each.column) for each in (key, own)]
        units_differ = all(units) and units[0] != units[1] and key.form != "date"
        if "label" not in (key.form, own.form) and (sorts[0] != sorts[1] or units_differ):
            held, other = units if sorts[0] == sorts[1] else sorts
            raise InputError(
                f"{quoted(key.column)} holds {held}, but query.{own.column} holds {other}."
            )
        if asked.amount is None:
            return Rule(key, asked.symbol, asked.own)
        amount = str(asked.amount).strip()
        is_time = key.form == "date" or self._schema.empty.frame[key.column].dtype.kind == "m"
        if is_time and isinstance(asked.amount, datetime.timedelta | np.timedelta64):
            amount = f"{pd.Timedelta(asked.amount) / pd.Timedelta(days=1)}d"
        if key.form == "date" or (is_time and _DAYS.search(amount[:200])):
            days = _DAYS.sub("", amount[:200])
            seconds = self._number(key.column, days, amount, "days, like 365d") * _DAY_SECONDS
            return Rule(key, asked.symbol, asked.own, asked.sign * seconds)
        is_percentage = amount.endswith("%") and key.form != "rank"
        number = (
            asked.amount
            if isinstance(asked.amount, int | float)
            else amount[: len(amount) - is_percentage]
        )
        offset = self._number(key.column, number, amount, "a number in its units, or a percentage")
        return Rule(key, asked.symbol, asked.own, asked.sign * offset, is_percentage)

    def _number(self, column: str, number: object, written: object, wanted: str) -> float:
        try:
            amount = float(
                Record({column: number}, replace(self._reading, missing=()), {}).numbers(column)[0]
            )
        except InputError:
            amount = math.nan
        if math.isnan(amount) or "%" in str(number):
            raise InputError(f"A gap in {quoted(column)} must be {wanted}, not {quoted(written)}.")
        return amount

    def _key(self, column: str, ordered_like: tuple[Table | Record, str] | None) -> Key:
        """`ordered_like` is the query's column, if the rule needs an order."""
        stored = self._schema.empty
        series, held = stored.frame[column], stored.type_of(column)
        if levels := self._schema.ranked_levels(column):
            return Key(column, "rank", levels) if ordered_like else Key(column, "label")
        is_long = values.is_decimal(series) or str(series.dtype).lower().startswith("uint64")
        if held == "text" or (is_long and not ordered_like):
            return _key_of_text(column, *ordered_like) if ordered_like else Key(column, "label")
        if held == "date":
            return Key(column, "date")
        if series.dtype.kind in "iu" and not is_long:
            return Key(column, "whole")
        return Key(column, "float32" if values.plain(series).dtype == "float32" else "float")


def _key_of_text(column: str, cells: Table | Record, own: str) -> Key:
    """Numbers and dates that are stored as they were written are known by the query's."""
    table = cells if isinstance(cells, Table) else cells.as_table(own)
    typed = Table(inferred(table, own).to_frame(own))
    if typed.type_of(own) != "text":
        return Key(column, "date" if typed.type_of(own) == "date" else "float")
    if not pd.notna(typed.frame[own]).any():
        return Key(column, "label")  # Every query fails, whatever the column holds.
    raise InputError(
        f"Column {quoted(column)} holds text, which has no order or gaps. Use {option('same')}, "
        f"= or !=, or build with {option('kinds', {column: 'ordinal:low,middle,high'})}."
    )
