"""Wishes such as `..2200`, `15..17` and `max`, in place of a query's one value."""

import re
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Floats
from wsearch.common.names import fold
from wsearch.space.features import MeasuredFeature
from wsearch.space.kinds import Date, Log, Number, Ordinal
from wsearch.space.space import Space
from wsearch.table.cells import Table
from wsearch.table.parsing import text
from wsearch.table.record import Record

_WISH = r"(?i)[^.\s]\s*\.\.|\.\.\s*[^.\s]|^\s*(min|max)\s*$"
_is_wish = re.compile(_WISH).search


def encode_wishes(
    space: Space, cells: Table | Record, wanted: Bools
) -> tuple[Floats, Floats | None, Bools | None]:
    """As `Space.encode`, with the lower ends and then the upper, if there is any range."""
    wishes = {
        place: ends
        for place, feature in enumerate(space.features)
        if wanted[place] and (ends := _ends(feature, cells)) is not None
    }
    if not wishes:
        values, blank = space.encode(cells, wanted)
        return values, None, blank
    sides = []
    for side in (0, 1):
        written = {space.names[place]: ends[side] for place, ends in wishes.items()}
        own = {
            name: each.mask(each.str.lower().isin(["", "min", "max"]) & ~_levels(space, name, each))
            for name, each in written.items()
        }
        only = wanted if side == 0 else np.isin(np.arange(len(wanted)), list(wishes))
        sides.append((*space.encode(_with_columns(cells, own), only), written, own))
    lows, highs = sides[0][0], sides[0][0].copy()
    blank = np.zeros((len(cells), len(wanted)), bool) if sides[0][1] is None else sides[0][1]
    for place in wishes:
        feature, name, axes = (
            space.features[place],
            space.names[place],
            np.flatnonzero(space.owners == place),
        )
        assert isinstance(feature, MeasuredFeature)
        least, greatest = feature.moments.low, feature.moments.high
        both = []
        for (values, side_blank, written, own), open_end in zip(
            sides, (-np.inf, np.inf), strict=True
        ):
            named = written[name].str.lower().map({"": open_end, "min": least, "max": greatest})
            is_blank = np.zeros(len(cells), bool) if side_blank is None else side_blank[:, place]
            typed = np.where(is_blank, np.nan, values[:, axes[0]])
            both.append(np.where(own[name].isna(), named.to_numpy(float), typed))
        low, high = both
        if (wrong := (low > high) | (np.isnan(low) != np.isnan(high))).any():
            cells.refuse(
                name, int(wrong.argmax()), "is not a range from a lower to a higher value."
            )
        # Beyond the stored values an end makes no difference.
        low, high = (
            np.maximum(low, np.minimum(least, high)),
            np.minimum(high, np.maximum(greatest, low)),
        )
        blank[:, place] = np.isnan(low)
        lows[:, axes[1:]] = highs[:, axes[1:]] = 0  # The axis that marks stored blanks
        lows[:, axes[0]], highs[:, axes[0]] = np.nan_to_num(low), np.nan_to_num(high)
    return lows, highs if (lows != highs).any() else None, blank if blank.any() else None


def first_wish(space: Space, cells: Table | Record, name: str) -> int | None:
    """The first query that gives a wish for this column, in place of a value."""
    if name not in space.names:
        return None
    if (ends := _ends(space.features[space.names.index(name)], cells)) is None:
        return None
    low, high = ends
    is_named = low.str.lower().isin(["min", "max"]) & ~_levels(space, name, low)
    wishes = np.flatnonzero(is_named | (low.notna() & (low != high)))
    return int(wishes[0]) if len(wishes) else None


def _ends(feature: Any, cells: Table | Record) -> tuple[pd.Series, pd.Series] | None:
    """The text before and after `..`, which are alike for one value. None if no cell is a wish."""
    name = feature.kind.name
    if not isinstance(feature.kind, Number | Date | Log | Ordinal) or name not in cells.columns:
        return None
    if isinstance(cells, Record):
        if not (isinstance(value := cells.values[name], str) and _is_wish(value)):
            return None
        cells = cells.as_table(name)
    series = cells.frame[name]
    if series.dtype != "str" or not text.matches(cells.strings(name), _WISH).any():
        return None
    parts = series.str.partition("..")
    levels = {fold(level) for level in feature.kind.arguments}
    is_range = (parts[1] == "..") & (series.str.strip() != "..")
    if levels:
        is_range &= ~series.map(fold, na_action="ignore").isin(levels)
    low, high = (
        parts[side].str.strip().where(is_range, series.str.strip().replace("", None))
        for side in (0, 2)
    )
    return low, high


def _levels(space: Space, name: str, written: pd.Series) -> pd.Series:
    """Where an ordinal has a level called min or max, that level is meant."""
    return written.str.lower().isin([fold(level) for level in space.levels(name)])


def _with_columns(cells: Table | Record, columns: dict[str, pd.Series]) -> Table | Record:
    if isinstance(cells, Table):
        return cells.with_frame(cells.frame.assign(**columns))
    return cells.with_values({name: series.iloc[0] for name, series in columns.items()})
