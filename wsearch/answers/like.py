"""The neighbours of stored rows: of each, or of all of them together."""

import numpy as np
import pandas as pd

from wsearch.answers import neighbours
from wsearch.common.arrays import Ints
from wsearch.engines import masked
from wsearch.query.options import LikeOptions
from wsearch.query.request import Request, read_request
from wsearch.rows.local import LocalRows


def like(rows: LocalRows, wanted: object, k: int | None, options: LikeOptions) -> pd.DataFrame:
    positions, id_column = rows.positions_of(wanted), rows.schema.definition.id
    queries = rows.as_queries(positions)
    request = read_request(rows.schema, rows.row_labels, queries, options, positions)
    if options.get("blend") and len(positions) > 1:
        matches = _blended(rows, request, positions, k, options.get("radius"))
        return neighbours.as_records(rows, request, matches, options, is_blend=True)
    matches = neighbours.find(rows, request, k, options, excluded=positions)
    frame = neighbours.as_records(rows, request, matches, options)
    if len(positions) > 1:
        own = rows.columns_at(positions[matches.queries], [id_column])
        frame.insert(1, "_query_id", own[id_column])
    return frame


def _blended(
    rows: LocalRows, request: Request, own: Ints, k: int | None, radius: float | None
) -> neighbours.Matches:
    """By mean D^2 to all the rows, whose rules must all hold. One answer repays no engine."""
    k = neighbours.checked_k(k, radius, len(rows)) or len(rows)
    subset, searcher = rows.subset(request.row_filter)
    points = searcher.points
    positions = np.arange(len(rows)) if subset is None else subset
    places = masked.passing(points, request.batch)
    places = places[~np.isin(positions[places], own)]
    distances = np.sqrt(masked.sq_distances(points, request.batch, places))
    best = masked.nearest(points, places, distances, k)
    best = best if radius is None else best[distances[best] <= radius]
    return neighbours.Matches(
        np.zeros(len(best), np.int64), distances[best], positions[places[best]]
    )
