"""Cells so far from all the others, as typos and codes are, that they must not set the scale.

Cells are wild if an empty gap of over 10 times the range of all the other cells lies between,
they are at most 1% of the column (or one cell, or one repeated value in under half of it), and
the others hold at least 10 distinct values.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.space.protocols import Cells, EachPart

_GAP = 10
_FEWEST_DISTINCT = 10
_FEWEST_FOR_A_CODE = 3  # Distinct values beside a repeated one, to suspect it of being a code
_MILDEST_CODE = -9


class Strays(NamedTuple):
    """Values that stand apart. If not wild they still count, but may be codes for a blank."""

    values: tuple[float, ...]
    n_cells: int
    core: tuple[float, float] | None  # The range of the other cells, if these are wild


def find_strays(
    filled: Callable[[Cells], Floats], each_part: EachPart, n_cells: int, low: float, high: float
) -> Strays | None:
    """`filled` gives a part's values, of which the table has `n_cells`, from `low` to `high`."""
    most = max(n_cells // 100, 1)

    def tails(cells: Cells) -> tuple[Floats, Ints] | None:
        values = filled(cells)
        may_be_code = low <= _MILDEST_CODE and low % 1 == 0 and (values[values < 0] == low).all()
        if not may_be_code and _rules_out_gaps(values, most, low, high):
            return None
        distinct, counts = np.unique(values, return_counts=True)
        depth = most + _FEWEST_DISTINCT + 1
        return np.delete(distinct, slice(depth, -depth)), np.delete(counts, slice(depth, -depth))

    parts = each_part(tails)
    if not all(parts):
        return None
    values, places = np.unique(np.concatenate([p[0] for p in parts if p]), return_inverse=True)
    counts = np.bincount(places, np.concatenate([p[1] for p in parts if p])).astype(np.int64)
    return _strays_among(values, counts, n_cells, most)


def _rules_out_gaps(values: Floats, most: int, low: float, high: float) -> bool:
    """A quick proof for ordinary columns: a gap in the column is no wider in a sample of it."""
    sample = values[:: max(len(values) // (5 * most + 50), 1)]
    sample = np.sort(np.append(sample[(sample != low) & (sample != high)], (low, high)))
    if len(sample) < 2 * most + 3:
        return False
    gaps, edge = np.diff(sample), most + 1  # No wild cell lies between sample[edge] and [~edge].
    above = gaps[-edge:] <= _GAP * (sample[~edge:-1] - sample[edge])
    below = gaps[:edge] <= _GAP * (sample[~edge] - sample[1 : edge + 1])
    return bool(above.all() and below.all())


def _strays_among(values: Floats, counts: Ints, n_cells: int, most: int) -> Strays | None:
    """From the lowest and highest distinct values. Of several wild sets, the largest."""
    n_below, n_above = (np.append(0, each.cumsum()) for each in (counts, counts[::-1]))
    deepest = [
        min(max(int((ends <= most).sum()) - 1, 1), len(values) - 1) for ends in (n_below, n_above)
    ]
    cuts = _cuts(values, deepest[0], deepest[1]), _cuts(-values[::-1], deepest[1], deepest[0])
    found = []
    for lows, highs in itertools.product(*cuts):
        core, n_stray = values[lows : len(values) - highs], int(n_below[lows] + n_above[highs])
        is_one_value = lows + highs == 1 and 2 * n_stray < n_cells
        if len(core) < _FEWEST_FOR_A_CODE or not (0 < n_stray <= most or is_one_value):
            continue
        reach = _GAP * (core[-1] - core[0])
        strays = np.delete(values, slice(lows, len(values) - highs))
        if (np.maximum(core[0] - strays, strays - core[-1]) > reach).all():
            if len(core) >= _FEWEST_DISTINCT:
                found.append(Strays(tuple(strays.tolist()), n_stray, (core[0], core[-1])))
            elif is_one_value and n_stray > 1:
                found.append(Strays(tuple(strays.tolist()), n_stray, None))
    is_lone_negative = (
        len(values) > _FEWEST_FOR_A_CODE and values[0] <= _MILDEST_CODE < 0 <= values[1]
    )
    if is_lone_negative and counts[0] > 1 and values[0] % 1 == 0:
        found.append(Strays((float(values[0]),), int(counts[0]), None))
    return max(found, key=lambda each: (bool(each.core), each.n_cells), default=None)


def _cuts(values: Floats, deepest: int, deepest_opposite: int) -> list[int]:
    """How many of the lowest values could be cut off, given the narrowest that the rest can be."""
    firsts = values[1 : deepest + 1]
    is_wide = firsts - values[:deepest] > _GAP * (values[~deepest_opposite] - firsts)
    return [0, *(np.flatnonzero(is_wide) + 1).tolist()]
