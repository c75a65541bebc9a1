"""How each feature enters the surface: as a curve, as levels, or as a few directions.

A term first places a row on its *lines*, (n_rows, n_lines), which are NaN for a blank. Its blocks
of regression columns follow from those. Terms work in the columns' own units and name their
levels, so they keep their meaning when rows come and go.
"""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.common.packed_sets import Packing

# `scripts/benchmark accuracy` measures what a change to any of these costs.
_KNOTS = 65
_PAIR_LEVELS = 12
_DIRECTIONS, _PAIR_DIRECTIONS = 24, 3
_ROWS_FOR_DIRECTIONS = 1000
_PACKED_TAGS = 128  # The commonest, which stand for all


class Source(NamedTuple):
    """Where a feature lies among the encoded axes."""

    place: int  # Among the index's features
    axes: Ints
    levels: list[str] | None = None  # For a category: the level of each code
    tags: tuple[str, ...] = ()  # For tags: that of each axis, or of each code
    packing: Packing | None = None  # For tags that have no axes of their own


class Prior(enum.IntEnum):
    """Blocks of one sort are expected to have effects of a similar size."""

    CONSTANT, LEVEL, LINE, WAVE, PAIR = range(5)


Blocks = list[tuple[Prior, Floats]]


@dataclass(eq=False)
class Curve:
    """A number, placed in [0, 1] half-way between its value and its rank. Flat beyond the ends."""

    knots: Floats
    places: Floats
    means: Floats  # Of the place, and then of each of its cosines
    spread: float
    n_pair_waves: int

    @classmethod
    def fit(cls, values: Floats, most_waves: int) -> Curve:
        known = np.sort(values[:, 0]) if len(values) else np.zeros(1)
        knots = np.unique(known[np.linspace(0, len(known) - 1, _KNOTS).round().astype(int)])
        ranks = np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")
        by_value, by_rank = ((a - a[0]) / ((a[-1] - a[0]) or 1) for a in (knots, ranks))
        places = (by_value + by_rank) / 2
        placed = np.interp(known, knots, places)[:, None]
        waves = _cosines(placed, max(min(most_waves, len(knots) - 1), 1))
        means = np.append(placed.mean(), waves.mean(axis=0))
        return cls(knots, places, means, float(placed.std()) or 1.0, max(most_waves // 3, 1))

    def lines(self, values: Floats, source: Source) -> Floats:
        placed: Floats = np.interp(values, self.knots, self.places) + 0 * values  # Keeps NaN
        return (placed - float(self.means[0])) / (2 * self.spread)

    def blocks(self, lines: Floats) -> tuple[Blocks, Floats]:
        """Its own blocks, and the columns that it brings to a pair. A blank is typical in each."""
        blank, order = np.isnan(lines), np.arange(1, len(self.means))
        lines = np.where(blank, 0, lines)
        waves = _cosines(lines * 2 * self.spread + self.means[0], len(order)) - self.means[1:]
        waves *= ~blank / order  # Quick waves are smaller, so that smooth curves are preferred.
        blocks = [(Prior.LINE, lines), (Prior.WAVE, blank * 1.0)]
        if len(self.knots) > 2:
            blocks.append((Prior.WAVE, waves / np.sqrt(order)))
        return blocks, waves[:, : self.n_pair_waves]


def _cosines(places: Floats, n_waves: int) -> Floats:
    return np.cos(np.pi * places * np.arange(1, n_waves + 1))


@dataclass(eq=False)
class Levels:
    """An effect for each common level of a category. Rare and unseen levels have none."""

    levels: list[str]  # A blank is the level "".
    means: Floats

    @classmethod
    def fit(cls, codes: Floats, levels: list[str], most_levels: int) -> Levels:
        present, counts = np.unique(np.nan_to_num(codes, nan=-1).astype(int), return_counts=True)
        common = np.argsort(-counts, kind="stable")[: np.clip((counts > 1).sum(), 1, most_levels)]
        names = [levels[code] if code >= 0 else "" for code in present[common]]
        return cls(names, counts[common] / len(codes))

    def lines(self, codes: Floats, source: Source) -> Floats:
        """The level's place in `levels`, or -1. It has no order, so it is no axis of distance."""
        assert source.levels is not None
        places = {level: float(place) for place, level in enumerate(self.levels)}
        present, which = np.unique(np.nan_to_num(codes, nan=-1).astype(int), return_inverse=True)
        names = (source.levels[c] if c >= 0 else "" if c == -1 else None for c in present.tolist())
        found: Floats = np.array([-1.0 if n is None else places.get(n, -1.0) for n in names])
        return found[which].reshape(-1, 1)

    def blocks(self, lines: Floats) -> tuple[Blocks, Floats]:
        centred = ((lines == np.arange(len(self.levels))) - self.means) * ~np.isnan(lines)
        return [(Prior.LEVEL, centred)], centred[:, : _PAIR_LEVELS if len(self.levels) > 2 else 1]


@dataclass(eq=False)
class Directions:
    """A feature of several axes: a slope along each of its main directions, and no curves."""

    centre: Floats
    directions: Floats  # (n_axes, n_lines), all on one scale, so that the feature keeps its shape
    tags: list[str] = field(default_factory=list)  # Their axes move as rows come and go.

    @classmethod
    def fit(cls, values: Floats, source: Source) -> Directions:
        values = values if len(values) else np.zeros((1, values.shape[1]))
        tags = source.tags
        if source.packing:
            values, tags = source.packing.expanded(values, _PACKED_TAGS), tags[:_PACKED_TAGS]
        centre = values.mean(axis=0)
        some = values[:: len(values) // _ROWS_FOR_DIRECTIONS + 1] - centre
        directions = np.linalg.eigh(some.T @ some)[1][:, ::-1][:, :_DIRECTIONS]
        spread = np.sqrt(np.square(some @ directions).sum(axis=1).mean())
        return cls(centre, directions / (2 * spread or 1), list(tags))

    def lines(self, values: Floats, source: Source) -> Floats:
        if source.packing:
            return self._packed_lines(values, source.tags, source.packing)
        if tuple(self.tags) != source.tags:
            axes = {tag: axis for axis, tag in enumerate(source.tags)}
            values = np.c_[values, 0 * values[:, 0]][:, [axes.get(tag, -1) for tag in self.tags]]
        return (values - self.centre) @ self.directions

    def _packed_lines(self, sets: Floats, tags: tuple[str, ...], packing: Packing) -> Floats:
        places = {tag: place for place, tag in enumerate(self.tags)}
        owners, codes = packing.unpack(sets)
        present, which = np.unique(codes, return_inverse=True)
        axes = np.array([places.get(tags[code], -1) for code in present.tolist()], np.int64)[which]
        owners, axes = owners[axes >= 0], axes[axes >= 0]
        sums = [np.bincount(owners, each[axes], len(sets)) for each in self.directions.T]
        lines = np.column_stack(sums) - self.centre @ self.directions
        return np.where(np.isnan(sets[:, :1]), np.nan, lines)

    def blocks(self, lines: Floats) -> tuple[Blocks, Floats]:
        known = np.nan_to_num(lines)
        blocks = [(Prior.LINE, known), (Prior.WAVE, np.isnan(lines[:, :1]) * 1.0)]
        return blocks, 2 * known[:, :_PAIR_DIRECTIONS]


Term = Curve | Levels | Directions


class Design:
    """Some rows as regression columns: a constant, and then each term's blocks."""

    def __init__(self, terms: list[Term], lines: list[Floats]) -> None:
        pairs = zip(terms, lines, strict=True)
        own, self.for_pairs = zip(*(term.blocks(each) for term, each in pairs), strict=True)
        self.n_rows = len(lines[0])
        self.blocks: Blocks = [(Prior.CONSTANT, np.ones((self.n_rows, 1)))]
        self.blocks += [block for blocks in own for block in blocks]
        self.basis = np.hstack([block for _, block in self.blocks])
        self.starts = np.cumsum([1, *(sum(b.shape[1] for _, b in each) for each in own)])[:-1]
        ordered = [at for at, term in enumerate(terms) if not isinstance(term, Levels)]
        self.lines = np.nan_to_num(np.hstack([self.basis[:, :0], *(lines[at] for at in ordered)]))
        self.line_terms = np.repeat(ordered, [lines[at].shape[1] for at in ordered]).astype(int)

    def product(self, first: int, second: int) -> Floats:
        """The columns of a pair of terms."""
        product: Floats = self.for_pairs[first][:, :, None] * self.for_pairs[second][:, None]
        return product.reshape(self.n_rows, -1)
