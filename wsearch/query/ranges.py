"""Wishes such as `..2200`, `15..17` and `max`, in place of a query's one value."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.names import fold
from wsearch.space.features import MeasuredFeature
from wsearch.space.kinds import Date, Kind, Log, Measured, Number, Ordinal
from wsearch.space.space import Space
from wsearch.table.parsing import dates, text
from wsearch.table.record import Record
from wsearch.table.table import Table

_WISH = r"(?i)[^.\s]\s*\.\.|\.\.\s*[^.\s]|^\s*(min|max)\s*$"
_is_wish = re.compile(_WISH).search
_WORDS = ("", "min", "max")
_TYPED = len(_WORDS)


class _End(NamedTuple):
    """What each query has on one side of `..`. One value is on both sides."""

    words: Ints  # A place in `_WORDS`, or `_TYPED`
    typed: pd.Series  # Blank where there is a word
    in_range: Bools  # Whether the query has a `..`

    def values(self, unbounded: float, least: float, greatest: float, typed: Floats) -> Floats:
        named = np.array([unbounded, least, greatest, np.nan])[self.words]
        return np.where(self.words == _TYPED, typed, named)


def encode_wishes(
    space: Space, cells: Table | Record, wanted: Bools
) -> tuple[Floats, Floats | None, Bools | None]:
    """As `Space.encode`, with the lower ends and then the upper, if there is any range."""
    wishes = {
        place: ends
        for place, feature in enumerate(space.features)
        if wanted[place] and (ends := _ends(feature.kind, cells)) is not None
    }
    if not wishes:
        values, blank = space.encode(cells, wanted)
        return values, None, blank
    sides = [
        _with_columns(cells, {space.names[at]: ends[side].typed for at, ends in wishes.items()})
        for side in (0, 1)
    ]
    lows, blank = space.encode(sides[0], wanted)
    highs = lows.copy()
    blank = np.zeros((len(cells), len(wanted)), bool) if blank is None else blank
    for place, (first, last) in wishes.items():
        feature, axis = space.features[place], int((space.owners == place).argmax())
        assert isinstance(feature, MeasuredFeature)
        least, greatest = feature.moments.low, feature.moments.high
        low = first.values(
            -np.inf, least, greatest, np.where(blank[:, place], np.nan, lows[:, axis])
        )
        high = last.values(np.inf, least, greatest, _upper_ends(feature.kind, sides[1], last))
        if (wrong := (low > high) | (np.isnan(low) != np.isnan(high))).any():
            problem = "is not a range from a lower to a higher value."
            cells.refuse(feature.kind.name, int(wrong.argmax()), problem)
        blank[:, place] = np.isnan(low)
        lows[:, space.owners == place] = highs[:, space.owners == place] = 0
        # Beyond the stored values an end makes no difference.
        lows[:, axis] = np.nan_to_num(np.maximum(low, np.minimum(least, high)))
        highs[:, axis] = np.nan_to_num(np.minimum(high, np.maximum(greatest, low)))
    return lows, highs if (lows != highs).any() else None, blank if blank.any() else None


def _upper_ends(kind: Measured, cells: Table | Record, last: _End) -> Floats:
    """As in a condition, a day or a month that ends a range counts to its last moment."""
    ends, name = kind.coordinates(cells)[0].copy(), kind.name
    if not isinstance(kind, Date):
        return ends
    table = cells if isinstance(cells, Table) else cells.as_table(name)
    periods, times = dates.periods(table.strings(name)), replace(table, zones={}).clock_times(name)
    for period in ("D", "M"):
        starts = times.astype(f"M8[{period}]")
        # A `date_format` may give a time of day that has no colon to show it.
        is_whole = last.in_range & (periods == period) & (times == starts)
        # Among plain dates the last day is its midnight, so that the next stays a whole day off.
        days = (starts[is_whole] + np.timedelta64(1, period)).astype("M8[D]")
        days -= np.timedelta64(int(not kind.has_times), "D")
        seconds = table.with_frame(pd.DataFrame({name: days})).seconds(name)
        ends[is_whole] = np.nextafter(seconds, -np.inf) if kind.has_times else seconds
    return ends


def first_wish(space: Space, cells: Table | Record, name: str) -> int | None:
    """The first query that gives a wish for this column, in place of a value."""
    if name not in space.places or not (
        ends := _ends(space.features[space.places[name]].kind, cells)
    ):
        return None
    low, high = ends
    has_word = (low.words != _TYPED) | (high.words != _TYPED)
    wishes = np.flatnonzero(has_word | low.in_range)
    return int(wishes[0]) if len(wishes) else None


def _ends(kind: Kind, cells: Table | Record) -> tuple[_End, _End] | None:
    """None if no cell is a wish. An ordinal's level is a level, even if it looks like one."""
    name = kind.name
    if not isinstance(kind, Number | Date | Log | Ordinal) or name not in cells.columns:
        return None
    if isinstance(cells, Record):
        if not (isinstance(value := cells.values[name], str) and _is_wish(value)):
            return None
        cells = cells.as_table(name)
    if cells.frame[name].dtype != "str":
        return None
    strings = pa.chunked_array(cells.strings(name)).combine_chunks()
    if not any(text.matches(some, _WISH).any() for some in (strings[:100], strings[100:])):
        return None
    whole = pc.utf8_trim_whitespace(strings).fill_null("")
    is_as_typed = np.asarray(pc.is_in(whole, pa.array(["", ".."], whole.type)))
    if levels := {fold(level) for level in kind.arguments}:
        codes, labels = cells.labels(name)
        is_as_typed = is_as_typed | np.array([*(fold(x) in levels for x in labels), False])[codes]
    parts = pc.split_pattern(whole, "..", max_splits=1)
    pieces, starts = pc.utf8_trim_whitespace(parts.values), np.asarray(parts.offsets)
    in_range = (np.diff(starts) > 1) & ~is_as_typed

    def end(places: Ints) -> _End:
        written = pieces.take(places)
        words = pa.array([None if word in levels else word for word in _WORDS], written.type)
        found = np.asarray(pc.index_in(pc.ascii_lower(written), words).fill_null(_TYPED))
        typed = pc.if_else(is_as_typed, strings, pc.if_else(found == _TYPED, written, None))
        return _End(np.where(is_as_typed, _TYPED, found), cells.series(typed), in_range)

    return end(starts[:-1]), end(starts[1:] - 1)


def _with_columns(cells: Table | Record, columns: dict[str, pd.Series]) -> Table | Record:
    if isinstance(cells, Table):
        return cells.with_frame(cells.frame.assign(**columns))
    return cells.with_values({name: series.iloc[0] for name, series in columns.items()})
