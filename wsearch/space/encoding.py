"""Cells to the matrix of axes."""

from typing import TYPE_CHECKING

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.errors import InputError
from wsearch.common.names import listing, quoted
from wsearch.space.features import Feature
from wsearch.space.protocols import Cells

if TYPE_CHECKING:
    from wsearch.space.space import Space

_BLOCK_ROWS = 4096


def encode(
    space: "Space", cells: Cells, wanted: Bools | None = None
) -> tuple[Floats, Bools | None]:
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
    values = np.empty((len(cells), len(columns)))
    for start in range(0, len(cells), _BLOCK_ROWS):  # Block by block, to write in the cache
        rows = slice(start, start + _BLOCK_ROWS)
        for axis, column in enumerate(columns):
            values[rows, axis] = column[rows]
    if not np.isnan(values.sum()):
        return values, None
    blank = np.isnan(values[:, space.first_axes])
    np.copyto(values, space.blank, where=blank[:, space.owners])
    return values, blank


def _is_given(feature: Feature, cells: Cells) -> bool:
    given = [column in cells.columns for column in feature.kind.columns]
    if any(given) and not all(given):
        raise InputError(f"{quoted(feature.kind.name)} needs {listing(feature.kind.columns)}.")
    return given[0]
