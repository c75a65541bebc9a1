"""A kind fitted to a table. Each is scaled so that two random rows are 2 apart in delta^2."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Bools, Floats
from wsearch.common.names import closest, fold, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.common.packed_sets import Packing
from wsearch.space.kinds import Kind, Measured
from wsearch.space.moments import Moments
from wsearch.space.protocols import Cells, EachPart
from wsearch.space.tags import Tags

logger = notice_logger(__name__)

BLANK_CODE = -1.0
_UNSEEN_CODE = -2.0  # No stored row has it, so it mismatches them all.
_MOST_NOTICES = 3
_LIKE_NAMES = 500  # A category with more levels than this probably holds names.
_OUTLYING_SCALES = 3


@dataclass(eq=False, repr=False)
class MeasuredFeature:
    """A stored blank sits at the mean, and at 1 on an extra axis where every query is at 0.

    That axis is scaled to cost the variance, so the blank costs its expected value.
    """

    kind: Measured
    moments: Moments
    tolerance: float | None  # In the column's own units, in place of the standard deviation

    @property
    def n_blank(self) -> int:
        return self.moments.n_blank

    @property
    def scale(self) -> float:
        """In the column's own units."""
        return self.tolerance or math.sqrt(self.moments.variance) / self.kind.unit

    @cached_property
    def inverse_scales(self) -> list[float]:
        spread = math.sqrt(self.moments.variance)
        scale = self.tolerance * self.kind.unit if self.tolerance else spread
        inverse = min(1 / scale, limits.MAGNITUDE) if spread else 0.0
        return [inverse] * len(self.moments.means) + [spread * inverse] * bool(self.n_blank)

    def encode(self, cells: Cells) -> list[Floats]:
        """One array for each axis. The first is NaN where the cell is blank."""
        return self.kind.coordinates(cells) + [np.zeros(len(cells))] * bool(self.n_blank)

    @property
    def blank(self) -> list[float]:
        """Where a stored blank sits."""
        return [*self.moments.means] + [1.0] * bool(self.n_blank)

    def is_outlying(self, first_axis: Floats) -> Bools:
        beyond = np.maximum(self.moments.low - first_axis, first_axis - self.moments.high)
        return beyond * self.inverse_scales[0] > _OUTLYING_SCALES


@dataclass(eq=False, repr=False)
class SetFeature(MeasuredFeature):
    """Tags of very many sorts. They cost what their coordinates would, but are packed."""

    kind: Tags

    @property
    def packing(self) -> Packing:
        assert self.kind.packing is not None
        return self.kind.packing

    def admitting(self, cells: Cells) -> SetFeature:
        if self.kind.name not in cells.columns:
            return self
        kind = self.kind.admitting(lambda function: [function(cells)])
        return self if kind is self.kind else replace(self, kind=kind)

    @property
    def expanded(self) -> MeasuredFeature:
        """With an axis for each tag."""
        return MeasuredFeature(self.kind, self.moments, self.tolerance)

    @cached_property
    def inverse_scales(self) -> list[float]:
        return self.expanded.inverse_scales[:1] * self.packing.width

    def encode(self, cells: Cells) -> list[Floats]:
        return self.kind.packed(cells)

    @property
    def blank(self) -> list[float]:
        return self.packing.blank


@dataclass(eq=False, repr=False)
class CategoryFeature:
    """One axis of codes, however many levels there are. Codes follow the levels' sorted order."""

    kind: Kind
    levels: dict[str, str]  # Folded, to the table's commonest spelling
    inverse_scales: list[float]
    n_blank: int

    @property
    def blank(self) -> list[float]:
        return [BLANK_CODE]

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {"": math.nan} | {key: float(code) for code, key in enumerate(self.levels)}

    def encode(self, cells: Cells) -> list[Floats]:
        places, labels = cells.labels(self.kind.name)
        codes = [self._codes.get(fold(label), _UNSEEN_CODE) for label in labels]
        unseen = [label for label, code in zip(labels, codes, strict=True) if code == _UNSEEN_CODE]
        for label in unseen[:_MOST_NOTICES]:
            guess = closest(label, self.levels.values(), cutoff=0)
            logger.warning(
                "No row has %s in %s, so it mismatches every row. The closest level is %s.",
                *map(quoted, (label, self.kind.name, guess)),
            )
        if unseen and len(self.levels) > _LIKE_NAMES:
            advice = option("kinds", {self.kind.name: "text"})
            logger.warning("To compare %s by spelling, pass %s.", quoted(self.kind.name), advice)
        if len(unseen) > _MOST_NOTICES:
            more = len(unseen) - _MOST_NOTICES
            logger.warning("%s has %d more such levels.", quoted(self.kind.name), more)
        return [np.array([*codes, math.nan])[places]]


Feature = MeasuredFeature | CategoryFeature


def fit_feature(kind: Kind, tolerance: float | None, each_part: EachPart) -> Feature:
    if isinstance(kind, Measured):
        kind = kind.fitted(each_part)
        if isinstance(kind, Tags) and kind.packing:
            return SetFeature(kind, kind.moments(each_part), tolerance)
        return MeasuredFeature(kind, kind.moments(each_part), tolerance)

    def count_levels(cells: Cells) -> list[tuple[str, int]]:
        places, labels = cells.labels(kind.name)
        counts = np.bincount(places + 1, minlength=len(labels) + 1)
        return list(zip(["", *labels], counts.tolist(), strict=True))

    spelled: Counter[str] = Counter()
    for label, count in itertools.chain(*each_part(count_levels)):
        spelled[label] += count
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for label, count in spelled.most_common():
        key = fold(label)
        counts[key] += count
        spellings.setdefault(key, label)
    n_blank = counts.pop("")
    limits.check(f"Levels of {quoted(kind.name)}", len(counts), limits.LEVELS)
    n_pairs = counts.total() ** 2
    n_mismatched = n_pairs - sum(count**2 for count in counts.values())
    mismatch = math.sqrt(2 * n_pairs / n_mismatched) if n_mismatched else 0.0
    return CategoryFeature(
        kind, {key: spellings[key] for key in sorted(counts)}, [mismatch], n_blank
    )
