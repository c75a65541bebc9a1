"""Why each neighbour is as far as it is."""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.query.request import Request
from wsearch.rows.interface import Rows
from wsearch.space.kinds import Geo
from wsearch.table.table import Table


def explanations(
    rows: Rows, request: Request, queries: Ints | None, positions: Ints
) -> dict[str, Floats]:
    """Each feature's share of D^2, and each place's km. With no `queries`, all are blended."""
    space, points = rows.schema.space, rows.schema.points(rows.values_at(positions))
    each = np.arange(len(positions))
    if queries is None:
        costs = [cost.mean(axis=0) for cost in points.costs(request.batch, each[None])]
    else:
        costs = [cost[:, 0] for cost in points.costs(request.batch.take(queries), each[:, None])]
    by_feature = space.by_feature(np.column_stack(costs))
    shares = by_feature / np.maximum(
        by_feature.sum(axis=1, keepdims=True), 1e-300
    )  # 0 at distance 0
    columns = {f"_share_{name}": share for name, share in zip(space.names, shares.T, strict=True)}
    for kind in rows.schema.definition.kinds:
        cells = request.cells
        if (
            isinstance(kind, Geo)
            and cells
            and queries is not None
            and set(kind.columns) <= set(cells.columns)
        ):
            stored = Table(pd.DataFrame(rows.columns_at(positions, list(kind.columns))))
            gaps = (
                np.array(kind.coordinates(stored)) - np.array(kind.coordinates(cells))[:, queries]
            )
            chords = np.minimum(np.linalg.norm(gaps, axis=0), 2)
            columns[f"_km_{kind.name}"] = 2 * np.arcsin(chords / 2) / kind.unit
    return columns
