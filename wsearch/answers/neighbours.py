"""Queries to their neighbours, as arrays and as records."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsearch.answers.frames import frame_of, report_recall
from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import option
from wsearch.common.notices import notice_logger
from wsearch.engines.options import whole_number
from wsearch.engines.points import Neighbours, lower_recall
from wsearch.query.options import QueryOptions, SearchOptions
from wsearch.query.read_queries import Queries
from wsearch.query.request import Request, read_request
from wsearch.rows.interface import Rows
lazy from wsearch.answers.explanations import explanations

logger = notice_logger(__name__)

USUAL_WITHIN_RADIUS = 100  # Rows, for sizing the parts of a batch that has no k
_FIRST_K, _GROWTH = 16, 8  # With no k, a query that fills its slots is asked again with more.


class Matches(NamedTuple):
    """One entry for each neighbour, by query and then by rank."""

    queries: Ints
    distances: Floats
    positions: Ints
    recall: float | None = None

    @classmethod
    def of(cls, found: Neighbours, which: Ints | None = None) -> Matches:
        filled = found.positions >= 0
        queries = np.nonzero(filled)[0]
        queries = queries if which is None else which[queries]
        return cls(queries, found.distances[filled], found.positions[filled], found.recall)

    @property
    def ranks(self) -> Ints:
        """From 0."""
        return np.arange(len(self.queries)) - self.queries.searchsorted(self.queries)


def search(rows: Rows, queries: Queries, k: int | None, options: SearchOptions) -> Neighbours:
    request = read_request(rows.schema, rows.row_labels, queries, options)
    radius = options.get("radius")
    if (k := checked_k(k, radius, len(rows))) is not None:
        found = _nearest(rows, request, k, radius, 2)
        if found.recall is not None:
            report_recall(found.recall, request.engine.recall)
        return found
    matches = find(rows, request, None, options)
    width = int(matches.ranks.max(initial=-1)) + 1
    _check_cells(request.batch.size * width * 2)
    found = Neighbours.unfilled(request.batch.size, width)
    for array, filled in zip(found, matches[1:3], strict=True):
        array[matches.queries, matches.ranks] = filled
    return found


def query(rows: Rows, queries: Queries, k: int | None, options: QueryOptions) -> pd.DataFrame:
    request = read_request(rows.schema, rows.row_labels, queries, options)
    return as_records(rows, request, find(rows, request, k, options), options)


def checked_k(k: int | None, radius: float | None, n_rows: int) -> int | None:
    if radius is None and type(k) is int and 0 < k <= n_rows:
        return k
    if radius is not None and not (isinstance(radius, numbers.Real) and radius >= 0):
        raise InputError(f"radius must be a number, 0 or more, not {radius!r}.")
    if k is None and radius is None:
        raise InputError(f"To get all the rows within a distance, give it as {option('radius')}.")
    return None if k is None else min(whole_number("k", k), n_rows)


def find(
    rows: Rows,
    request: Request,
    k: int | None,
    options: Mapping[str, Any],
    excluded: Ints | None = None,
) -> Matches:
    """`excluded` gives one position for each query that is not to be its neighbour."""
    radius, width = options.get("radius"), len(rows.schema.returned(options.get("columns"))) + 3
    if (k := checked_k(k, radius, len(rows))) is None:
        matches = _all_within(rows, request, float(options["radius"]), width)
    else:
        # A key for each row could leave it out too, but would need a tree of its own.
        n_asked = min(k + (excluded is not None), len(rows))
        matches = Matches.of(_nearest(rows, request, n_asked, radius, width))
    report_recall(matches.recall, request.engine.recall)
    if excluded is None:
        return matches
    others = _only(matches, matches.positions != excluded[matches.queries])
    return others if k is None else _only(others, others.ranks < k)


def _only(matches: Matches, which: Any) -> Matches:
    queries, distances, positions, recall = matches
    return Matches(queries[which], distances[which], positions[which], recall)


def _check_cells(n_cells: int) -> None:
    advice = "Ask for fewer neighbours, or send fewer queries at a time."
    limits.check("Cells in the result", n_cells, limits.RESULT_CELLS, advice)


def _nearest(
    rows: Rows, request: Request, k: int, radius: float | None, cells_each: int
) -> Neighbours:
    n_queries = len(request.batch.queries)
    if k > limits.K or n_queries * k * cells_each > limits.RESULT_CELLS:
        limits.check("k", k, limits.K)
        _check_cells(n_queries * k * cells_each)
    if n_queries == 0:
        return Neighbours.allocate(0, k)
    found = rows.nearest(request, k)
    if radius is not None:
        beyond = found.distances > radius
        found.distances[beyond], found.positions[beyond] = np.inf, -1
    return found


def _all_within(rows: Rows, request: Request, radius: float, cells_each: int) -> Matches:
    request = request._replace(batch=request.batch._replace(radius=radius))
    left, k, parts, recall = np.arange(request.batch.size), _FIRST_K, [], None
    while True:
        found = _nearest(rows, request.take(left), k := min(k, len(rows)), radius, 2)
        is_full = (found.positions[:, -1] >= 0) & (k < len(rows))
        found.positions[is_full] = -1
        parts.append(Matches.of(found, left)[:3])
        _check_cells(cells_each * sum(len(part[0]) for part in parts))
        left, k, recall = left[is_full], k * _GROWTH, lower_recall(recall, found.recall)
        if not len(left):
            queries, distances, positions = map(np.concatenate, zip(*parts, strict=True))
            matches = Matches(queries, distances, positions, recall)
            return _only(matches, np.argsort(matches.queries, kind="stable"))


def as_records(
    rows: Rows, request: Request, matches: Matches, options: QueryOptions, *, is_blend: bool = False
) -> pd.DataFrame:
    n_queries, ranks = 1 if is_blend else request.batch.size - request.n_idle, matches.ranks
    if n_alone := n_queries - np.count_nonzero(ranks == 0):
        whose = "" if n_queries == 1 else f" for {n_alone:,} of the {n_queries:,} queries"
        logger.warning("No row matches%s.", whose)
    columns = {"_query": matches.queries, "_rank": ranks + 1, "_distance": matches.distances}
    columns |= rows.columns_at(matches.positions, rows.schema.returned(options.get("columns")))
    if options.get("explain"):
        columns |= explanations(
            rows, request, None if is_blend else matches.queries, matches.positions
        )
    return frame_of(columns, rows.cache, matches.recall)
