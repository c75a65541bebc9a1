"""Queries to their neighbours, as arrays and as records."""

import numbers

import numpy as np
import pandas as pd

from wsearch.answers.frames import frame_of, report_recall
from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.notices import notice_logger
from wsearch.engines.options import whole_number
from wsearch.engines.points import Batch, Neighbours
from wsearch.query.cells import Queries
from wsearch.query.options import QueryOptions, SearchOptions
from wsearch.query.request import Request, read_request
from wsearch.rows.interface import Rows

logger = notice_logger(__name__)

USUAL_WITHIN_RADIUS = 100  # Rows, for sizing the parts of a batch that has no k


def search(rows: Rows, queries: Queries, k: int, options: SearchOptions) -> Neighbours:
    request = read_request(rows.schema, rows.row_labels, queries, options)
    return _find(rows, request, k, options.get("radius"), cells_each=2)


def query(rows: Rows, queries: Queries, k: int, options: QueryOptions) -> pd.DataFrame:
    return _records(rows, read_request(rows.schema, rows.row_labels, queries, options), k, options)


def _find(
    rows: Rows,
    request: Request,
    k: int,
    radius: float | None,
    cells_each: int,
    excluded: Ints | None = None,
) -> Neighbours:
    """`excluded` gives one position for each query that is not to be its neighbour."""
    n_queries = request.batch.size
    k = min(whole_number("k", k), len(rows) - (excluded is not None))
    limits.check("k", k, limits.K)
    limits.check(
        "Cells in the result",
        n_queries * k * cells_each,
        limits.RESULT_CELLS,
        "Ask for fewer neighbours, or send fewer queries at a time.",
    )
    if radius is not None and not (isinstance(radius, numbers.Real) and radius >= 0):
        raise InputError(f"radius must be a number, 0 or more, not {radius!r}.")
    if n_queries == 0 or k == 0:
        return Neighbours.allocate(n_queries, k)
    found = rows.nearest(request, k + (excluded is not None))
    if excluded is not None:
        found = found.reordered(
            np.argsort(found.positions == excluded[:, None], 1, "stable")[:, :k]
        )
    if radius is not None:
        beyond = found.distances > radius
        found.distances[beyond], found.positions[beyond] = np.inf, -1
    report_recall(found.recall, request.engine.recall)
    return found


def _records(
    rows: Rows, request: Request, k: int, options: QueryOptions, excluded: Ints | None = None
) -> pd.DataFrame:
    batch, names = request.batch, rows.schema.returned(options.get("columns"))
    found = _find(rows, request, k, options.get("radius"), len(names) + 3, excluded)
    queries, ranks = np.nonzero(found.positions >= 0)
    if n_alone := batch.size - request.n_idle - np.count_nonzero(ranks == 0):
        whose = "" if batch.size == 1 else f" for {n_alone:,} of the {batch.size:,} queries"
        logger.warning("No row matches%s.", whose)
    positions = found.positions[queries, ranks]
    columns = {"_query": queries, "_rank": ranks + 1, "_distance": found.distances[queries, ranks]}
    columns |= rows.columns_at(positions, names)
    if options.get("explain"):
        shares = _shares(rows, batch.take(queries), positions)
        columns |= {
            f"_share_{name}": share
            for name, share in zip(rows.schema.space.names, shares.T, strict=True)
        }
    return frame_of(columns, rows.cache, found.recall)


def _shares(rows: Rows, pairs: Batch, positions: Ints) -> Floats:
    """Each feature's share of D^2 between each query and its row. All are 0 at distance 0."""
    points = rows.schema.points(rows.values_at(positions))
    costs = np.hstack(list(points.costs(pairs, np.arange(len(positions))[:, None])))
    by_feature = rows.schema.space.by_feature(costs)
    shares: Floats = by_feature / np.maximum(by_feature.sum(axis=1, keepdims=True), 1e-300)
    return shares
