"""Cells to the matrix of axes."""

from typing import Any, NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from wsearch.common.arrays import Bools, Floats, Floats32
from wsearch.common.errors import InputError
from wsearch.common.names import listing, quoted
from wsearch.common.vectors import Vectors
from wsearch.space.features import Feature
from wsearch.space.protocols import Cells
from wsearch.space.wide_kinds import Vector
lazy from wsearch.space.space import Space

_BLOCK_CELLS = 1 << 16
_FEWEST_BLOCK_ROWS = 4096
_WORTH_THREADS_CELLS = 1 << 22


class Encoded(NamedTuple):
    """Stored rows."""

    narrow: Floats  # (n_rows, n_axes), less the axes that `vectors` holds
    blank: Bools | None  # Which features are blank, or None if none is
    vectors: Vectors | None = None


def encode(space: Space, cells: Cells, wanted: Bools | None = None) -> tuple[Floats, Bools | None]:
    """The axes, (n_rows, n_axes), and which features are blank, or None if none is.

    A feature that is absent or not `wanted` counts as blank. Blanks get their stored form.
    """
    columns: list[Floats] = []
    for place in space.order:
        feature = space.features[place]
        if (wanted is None or wanted[place]) and _is_given(feature, cells):
            columns += feature.encode(cells)
        else:
            columns += [np.broadcast_to(np.nan, len(cells))] * len(feature.inverse_scales)
    values = side_by_side(columns, len(cells))
    if not np.isnan(values.sum()):
        return values, None
    blank = np.isnan(values[:, space.first_axes])
    np.copyto(values, space.blank, where=blank[:, space.owners])
    return values, blank


def encode_stored(space: Space, cells: Cells) -> Encoded:
    """As `encode`, with the widest vector feature held apart if float32 holds it exactly."""
    vectors = _widest_vectors(space, cells)
    if vectors is None:
        return Encoded(*encode(space, cells))
    columns: list[Floats] = []
    blank = np.empty((len(cells), len(space.features)), bool)
    for place in space.order:
        feature = space.features[place]
        if place == space.owners[vectors.first_axis]:
            columns += [np.zeros(len(cells))] * (len(feature.inverse_scales) - vectors.width)
            blank[:, place] = vectors.rows < 0
        else:
            columns += (own := feature.encode(cells))
            blank[:, place] = np.isnan(own[0])
    narrow = side_by_side(columns, len(cells))
    is_blank = blank[:, np.delete(space.owners, vectors.axes)]
    np.copyto(narrow, np.delete(space.blank, vectors.axes), where=is_blank)
    return Encoded(narrow, blank if blank.any() else None, vectors)


def _widest_vectors(space: Space, cells: Cells) -> Vectors | None:
    kinds = (feature.kind for feature in space.features if isinstance(feature.kind, Vector))
    if (kind := max(kinds, key=lambda each: each.width, default=None)) is None:
        return None
    vectors = kind.read(cells)
    if (
        _as_float32(vectors.numbers[:8]) is None
        or (numbers := _as_float32(vectors.numbers)) is None
    ):
        return None
    vectors = vectors._replace(
        first_axis=space.first_axes[space.places[kind.name]], numbers=numbers
    )
    return vectors._replace(blank=space.blank[vectors.axes])


def _as_float32(numbers: NDArray[Any]) -> Floats32 | None:
    """None if that would round any."""
    with np.errstate(over="ignore", under="ignore"):
        rounded = numbers.astype(np.float32, copy=False)
    return rounded if rounded is numbers or np.array_equal(rounded, numbers) else None


def side_by_side(columns: list[NDArray[Any]], n_rows: int) -> Floats:
    values = np.empty((n_rows, len(columns)))
    step = max(_BLOCK_CELLS // max(len(columns), 1), _FEWEST_BLOCK_ROWS)

    def fill(starts: range) -> None:  # Block by block, to write in the cache
        for rows in (slice(start, start + step) for start in starts):
            for axis, column in enumerate(columns):
                values[rows, axis] = column[rows]

    starts = range(0, n_rows, step)
    if values.size < _WORTH_THREADS_CELLS:
        fill(starts)
        return values
    with ThreadPoolExecutor(2) as pool:  # Most of the time goes on touching fresh memory.
        list(pool.map(fill, (starts[: len(starts) // 2], starts[len(starts) // 2 :])))
    return values


def _is_given(feature: Feature, cells: Cells) -> bool:
    given = [column in cells.columns for column in feature.kind.columns]
    if any(given) and not all(given):
        raise InputError(f"{quoted(feature.kind.name)} needs {listing(feature.kind.columns)}.")
    return given[0]
