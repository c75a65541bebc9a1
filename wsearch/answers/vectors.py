"""Rows as vectors whose plain L2 distance is the weighted distance, for use in other tools."""

from typing import Any

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Floats
from wsearch.common.option_types import Weights
from wsearch.engines.embedding import Embedding
from wsearch.engines.points import Points
from wsearch.query.read_queries import Queries, check_complete, query_cells
from wsearch.rows.local import LocalRows
from wsearch.schema.axes import axes_of
from wsearch.space.space import Space
from wsearch.space.weights import resolve_weights
lazy from wsearch.engines.flat import flat_index


def transform(rows: LocalRows, table: Queries, weights: Weights) -> Floats:
    cells = query_cells(rows.schema, table, (), rows.schema.reading({}))
    space = _expanded(rows, len(cells))
    no_points = Points(np.empty((0, len(space.owners))), axes_of(space))
    embedding = _embedding(rows, space, no_points, weights)
    check_complete(rows.schema, cells, space.by_feature(embedding.weights) > 0)
    return np.ascontiguousarray(embedding.apply(space.encode(cells)[0]))


def to_faiss(rows: LocalRows, weights: Weights) -> Any:
    space = _expanded(rows, len(rows))
    points = rows.points
    if points.axes.sets:
        points = Points(space.encode(rows.table)[0], axes_of(space))
    return flat_index(_embedding(rows, space, points, weights))[0]


def _expanded(rows: LocalRows, n_vectors: int) -> Space:
    if not rows.schema.axes.sets:
        return rows.schema.space
    space, advice = rows.schema.space.expanded, "Each different tag takes an axis here."
    limits.check("Cells in the vectors", n_vectors * len(space.owners), limits.RESULT_CELLS, advice)
    return space


def _embedding(rows: LocalRows, space: Space, points: Points, weights: Weights) -> Embedding:
    by_axis = resolve_weights(space, weights, rows.schema.weights)[0, space.owners]
    return Embedding(points, by_axis, space.origin, space.codes)
