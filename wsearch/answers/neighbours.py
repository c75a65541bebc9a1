"""A request to its neighbours, as arrays and as records."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.cache import LruCache
from wsearch.common.errors import InputError
from wsearch.common.notices import notice_logger
from wsearch.engines.options import EngineOptions, whole_number
from wsearch.engines.points import Batch, Neighbours
from wsearch.query.request import Request
from wsearch.rows.local import Rows

logger = notice_logger(__name__)

_headers: LruCache[tuple[str, ...], pd.Index] = LruCache(8)


def find(
    rows: Rows,
    request: Request,
    k: int,
    radius: float | None,
    options: EngineOptions,
    *,
    cells_each: int = 2,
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
    if excluded is None:
        found = rows.nearest(request, k, options)
    else:
        found = rows.nearest(request, k + 1, options)
        kept = np.argsort(found.positions == excluded[:, None], axis=1, kind="stable")[:, :k]
        found = Neighbours._make(np.take_along_axis(field, kept, axis=1) for field in found)
    if radius is not None:
        beyond = found.distances > radius
        found.distances[beyond], found.positions[beyond] = np.inf, -1
    report_recall(options)
    return found


def report_recall(options: EngineOptions) -> None:
    if options.measured_recalls:
        logger.warning(
            "Approximate search (ivf): measured recall %.3f, for a target of %g.",
            min(options.measured_recalls),
            options.recall,
        )


def as_records(
    rows: Rows,
    request: Request,
    found: Neighbours,
    options: EngineOptions,
    names: Sequence[str],
    *,
    explain: bool,
) -> pd.DataFrame:
    """`names` are the stored columns to return."""
    batch = request.batch
    queries, ranks = np.nonzero(found.positions >= 0)
    if n_alone := batch.size - request.n_idle - np.count_nonzero(ranks == 0):
        whose = "" if batch.size == 1 else f" for {n_alone:,} of the {batch.size:,} queries"
        logger.warning("No row matches%s.", whose)
    positions = found.positions[queries, ranks]
    columns = {"_query": queries, "_rank": ranks + 1, "_distance": found.distances[queries, ranks]}
    columns |= rows.columns_at(positions, names)
    if explain:
        shares = _shares(rows, batch.take(queries), positions)
        columns |= {
            f"_share_{name}": share
            for name, share in zip(rows.schema.space.names, shares.T, strict=True)
        }
    return frame_of(columns, len(positions), options)


def _shares(rows: Rows, pairs: Batch, positions: Ints) -> Floats:
    """Each feature's share of D^2 between each query and its row. All are 0 at distance 0."""
    points = rows.schema.points(rows.values_at(positions))
    costs = np.hstack(list(points.costs(pairs, np.arange(len(positions))[:, None])))
    by_feature = rows.schema.space.by_feature(costs)
    shares: Floats = by_feature / np.maximum(by_feature.sum(axis=1, keepdims=True), 1e-300)
    return shares


def frame_of(columns: dict[str, Any], n_rows: int, options: EngineOptions) -> pd.DataFrame:
    """A frame of these arrays. The usual constructor takes longer than a search."""
    names = tuple(columns)
    places = np.arange(len(names))[:, None]
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, place)
        for values, place in zip(columns.values(), places, strict=True)
    ]
    header = _headers.get(names, lambda: pd.Index(names)).view()
    frame = create_dataframe_from_blocks(blocks, pd.RangeIndex(n_rows), header)
    if options.measured_recalls:
        frame.attrs["recall"] = min(options.measured_recalls)
    return frame
