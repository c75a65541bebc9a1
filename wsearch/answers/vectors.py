"""Rows as vectors whose plain L2 distance is the weighted distance, for use in other tools."""

from typing import Any

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.engines.embedding import Embedding
from wsearch.query.read_queries import Queries, check_complete, query_cells
from wsearch.rows.local import LocalRows
from wsearch.space.weights import Weights, resolve_weights


def transform(rows: LocalRows, table: Queries, weights: Weights) -> Floats:
    cells = query_cells(rows.schema, table, (), rows.schema.reading({}))
    embedding, space = _embedding(rows, weights), rows.schema.space
    check_complete(rows.schema, cells, space.by_feature(embedding.weights) > 0)
    return np.ascontiguousarray(embedding.apply(space.encode(cells)[0]))


def to_faiss(rows: LocalRows, weights: Weights) -> Any:
    from wsearch.engines.flat import flat_index

    return flat_index(_embedding(rows, weights))[0]


def _embedding(rows: LocalRows, weights: Weights) -> Embedding:
    space = rows.schema.space
    by_axis = resolve_weights(space, weights, rows.schema.weights)[0, space.owners]
    return Embedding(rows.points, by_axis, space.origin, space.codes)
