"""The kinds that take many axes: text, vectors and correlated columns."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.names import counted, fold
from wsearch.common.vectors import Vectors
from wsearch.space.kinds import Measured
from wsearch.space.moments import Moments, measure, measure_blocks, partial_sums
from wsearch.space.ngrams import spelling_vectors
from wsearch.space.protocols import Cells, EachPart

_FLAT = 1e-12  # A direction with less than this share of the variance is rounding.
_CACHED_ROWS = 256  # Vectors that stay in the cache while they are worked on
_MEASURED_CELLS = 1 << 22  # Expanded to float64 at once


class Text(Measured):
    word = "text"
    reads = "text"

    def coordinates(self, cells: Cells) -> list[Floats]:
        codes, labels = cells.labels(self.name)
        texts = [" ".join(fold(label).split()) for label in labels] + [""]
        vectors = spelling_vectors(texts)
        vectors[:, [not text for text in texts]] = np.nan
        return list(vectors.take(codes, axis=1))


@dataclass(frozen=True)
class Vector(Measured):
    width: int = field(default=0, compare=False)

    word = "vector"
    usage = " or vector:cosine"
    reads = "text"

    def arguments_fit(self) -> bool:
        return self.arguments in ((), ("cosine",))

    def fitted(self, each_part: EachPart) -> Vector:
        """The commonest length, so that an error names the row that differs."""

        def count_lengths(cells: Cells) -> Ints:
            lengths = cells.vectors(self.name)[0]
            if (long := lengths > limits.VECTOR).any():
                problem = f"is over the limit of {limits.VECTOR:,} numbers."
                cells.refuse(self.name, int(long.argmax()), problem)
            return np.bincount(lengths[lengths > 0], minlength=limits.VECTOR + 1)

        return replace(self, width=max(int(np.sum(each_part(count_lengths), axis=0).argmax()), 1))

    def read(self, cells: Cells) -> Vectors:
        """With NaN for a blank's coordinates. The numbers are the table's own, of whatever type."""
        lengths, items = cells.vectors(self.name)
        if (wrong := (lengths > 0) & (lengths != self.width)).any():
            own = counted(int(lengths[wrong.argmax()]), "number")
            cells.refuse(self.name, int(wrong.argmax()), f"has {own}, not {self.width:,}.")
        numbers: Any = items.reshape(-1, self.width) if len(items) else np.zeros((1, self.width))
        rows, divisors = (
            np.where(lengths > 0, (lengths > 0).cumsum() - 1, -1),
            np.ones(len(numbers)),
        )
        for start in range(0, len(numbers), _CACHED_ROWS):
            block = numbers[some := slice(start, start + _CACHED_ROWS)]
            if not max(float(block.max()), -float(block.min())) <= limits.MAGNITUDE:
                is_sound = (np.abs(block, dtype=np.float64) <= limits.MAGNITUDE).all(axis=1)
                row = int((rows == start + is_sound.argmin()).argmax())
                cells.refuse(self.name, row, "is not a list of finite numbers.")
            if self.arguments:
                divisors[some] = np.sqrt(np.square(block, dtype=np.float64).sum(axis=1))
        rows[divisors[rows] == 0] = -1  # A vector of zeros has no direction, so it is a blank.
        divisors[divisors == 0] = 1
        return Vectors(0, numbers, rows, divisors, np.full(self.width, np.nan))

    def coordinates(self, cells: Cells) -> list[Floats]:
        return _by_axis(self.read(cells))

    def moments(self, each_part: EachPart) -> Moments:
        def blocks(cells: Cells) -> Iterator[list[Floats]]:
            vectors, step = self.read(cells), _MEASURED_CELLS // self.width
            for start in range(0, max(len(cells), 1), step):
                yield _by_axis(vectors.take(slice(start, start + step)))

        return measure_blocks(blocks, each_part)


def _by_axis(vectors: Vectors) -> list[Floats]:
    axes = np.empty((vectors.width, len(vectors.rows)))
    for start in range(0, len(vectors.rows), _CACHED_ROWS):
        some = slice(start, start + _CACHED_ROWS)
        axes[:, some] = vectors.coordinates(some).T
    return list(axes)


@dataclass(frozen=True)
class Mahalanobis(Measured):
    """Whitened columns. A row with a blank in any of them is blank, as a place is."""

    centre: tuple[float, ...] = field(default=(), compare=False)
    whitening: tuple[list[float], ...] = field(default=(), compare=False)  # A row for each axis

    word = "mahalanobis"
    usage = ":hits,runs,walks, naming two or more columns"
    names_columns = True

    def arguments_fit(self) -> bool:
        return len(set(self.arguments)) == len(self.arguments) > 1

    def _numbers(self, cells: Cells) -> Floats:
        numbers = np.array([cells.numbers(column) for column in self.columns])
        numbers[:, np.isnan(numbers).any(axis=0)] = np.nan
        return numbers

    def fitted(self, each_part: EachPart) -> Mahalanobis:
        moments = measure(lambda cells: list(self._numbers(cells)), each_part)

        def products(cells: Cells) -> list[list[float]]:
            gaps = self._numbers(cells) - moments.means[:, None]
            gaps = gaps[:, ~np.isnan(gaps[0])]
            each = (first * second for first, second in itertools.product(gaps, gaps))
            return [partial_sums(terms, terms) for terms in each]

        parts = zip(*each_part(products), strict=True)
        sums = np.reshape(
            [math.fsum(np.concatenate(each)) for each in parts], (len(self.columns), -1)
        )
        covariance = sums / max(moments.n_filled, 1)
        spreads = np.sqrt(covariance.diagonal())
        spreads[spreads <= 4 * np.spacing(np.abs(moments.means))] = np.inf  # Constant
        variances, directions = np.linalg.eigh(covariance / spreads / spreads[:, None])
        kept = variances > _FLAT * len(variances)
        # Turned back, so that each axis stays near its column as rows come and go
        whitening = directions[:, kept] / np.sqrt(variances[kept]) @ directions[:, kept].T / spreads
        return replace(self, centre=tuple(moments.means), whitening=tuple(whitening.tolist()))

    def coordinates(self, cells: Cells) -> list[Floats]:
        # Not by BLAS, whose rounding varies with the batch: a row must be at 0 from itself.
        gaps = self._numbers(cells) - np.array(self.centre)[:, None]
        return [
            sum(map(np.multiply, row[1:], gaps[1:], strict=True), row[0] * gaps[0])
            for row in self.whitening
        ]
