"""Mean and variance that come out the same however the rows are ordered or partitioned.

A last-digit change in a scale can reorder nearly tied neighbours, so ordinary sums will not do.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.space.protocols import Cells, EachPart
from wsearch.space.wild_cells import Strays, find_strays

_BLOCK = 1 << 15
_ROUNDING = 8 * np.finfo(np.float64).eps  # What a few float64 operations can leave, relatively

Blocks = Callable[[Cells], Iterable[list[Floats]]]


class Moments(NamedTuple):
    means: Floats  # One for each coordinate, over the filled cells
    variance: float  # Summed over the coordinates; exactly 0 if they never change
    n_blank: int
    low: float  # The range of the first coordinate
    high: float
    n_filled: int
    strays: Strays | None = None  # If they are wild, the means and the variance are without them.


def measure(coordinates: Callable[[Cells], list[Floats]], each_part: EachPart) -> Moments:
    """`coordinates` gives one or more arrays for a part, all NaN in the same rows."""
    return measure_blocks(lambda cells: [coordinates(cells)], each_part)


def measure_blocks(blocks: Blocks, each_part: EachPart) -> Moments:
    """`blocks` gives a part's coordinates for some rows at a time, in at least one block."""
    whole = _moments(blocks, each_part)
    if len(whole.means) > 1 or not whole.variance:
        return whole

    def filled(cells: Cells) -> Floats:
        firsts = [_filled(block)[0] for block in blocks(cells)]
        return firsts[0] if len(firsts) == 1 else np.concatenate(firsts)

    strays = find_strays(filled, each_part, whole.n_filled, whole.low, whole.high)
    if strays is None or strays.core is None:
        return whole._replace(strays=strays)
    low, high = strays.core

    def tame(cells: Cells) -> Iterator[list[Floats]]:
        values = filled(cells)
        yield [values[(low <= values) & (values <= high)]]

    core = _moments(tame, each_part)
    return whole._replace(means=core.means, variance=core.variance, strays=strays)


def _is_constant(extremes: Floats) -> bool:
    """0.1 + 0.2 and 0.3 are one value. Two whole numbers are not."""
    size = np.abs(extremes).max()
    are_exact = size < 2**53 and not (extremes % 1).any()
    return bool(np.ptp(extremes) <= (0 if are_exact else _ROUNDING * size))


def _moments(blocks: Blocks, each_part: EachPart) -> Moments:
    def each_block[Result](function: Callable[[list[Floats]], Result]) -> list[Result]:
        return [*itertools.chain(*each_part(lambda cells: [*map(function, blocks(cells))]))]

    def first_pass(block: list[Floats]) -> tuple[int, int, list[list[float]], list[list[float]]]:
        filled = _filled(block)
        ends = [[float(each.min()), float(each.max())] if len(each) else [] for each in filled]
        sums = [partial_sums(values, end) for values, end in zip(filled, ends, strict=True)]
        return len(filled[0]), len(block[0]), ends, sums

    counts, sizes, ends, sums = zip(*each_block(first_pass), strict=True)
    n_filled, n_blank = sum(counts), sum(sizes) - sum(counts)
    extremes = [np.concatenate(parts) for parts in zip(*ends, strict=True)]
    low, high = (extremes[0].min(), extremes[0].max()) if n_filled else (0.0, 0.0)
    if n_filled == 0 or all(map(_is_constant, extremes)):
        levels = np.array([values.min() if n_filled else 0.0 for values in extremes])
        return Moments(levels, 0.0, n_blank, low, high, n_filled)
    means = np.array([math.fsum(np.concatenate(parts)) for parts in zip(*sums, strict=True)])
    means /= n_filled

    def second_pass(block: list[Floats]) -> list[float]:
        triples = zip(_filled(block), extremes, means, strict=True)
        return [part for values, end, mean in triples for part in partial_sums(values, end, mean)]

    variance = math.fsum(np.concatenate(each_block(second_pass))) / n_filled
    return Moments(means, variance, n_blank, low, high, n_filled)


def _filled(coordinates: list[Floats]) -> list[Floats]:
    blank = np.isnan(coordinates[0])
    return [values[~blank] for values in coordinates] if blank.any() else coordinates


def partial_sums(
    values: Floats, ends: Floats | list[float], about: float | None = None
) -> list[float]:
    """Numbers whose exact sum is that of the values, or of their squared gaps from `about`.

    Adding and subtracting a large power of two splits each term into a coarse part, which sums
    with no rounding at all, and a remainder so small that its rounding does not show.
    """
    if not len(values):
        return []
    largest = np.abs(ends).max() if about is None else np.square(np.subtract(ends, about)).max()
    pivot = math.ldexp(4.0 * _BLOCK, math.frexp(largest)[1])
    sums = []
    for start in range(0, len(values), _BLOCK):
        terms = values[start : start + _BLOCK] - (about or 0.0)
        if about is not None:
            terms *= terms
        coarse = terms + pivot
        coarse -= pivot
        terms -= coarse
        sums += [float(coarse.sum()), float(terms.sum())]
    return sums
