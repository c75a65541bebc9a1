"""The neighbours of stored rows."""

import pandas as pd

from wsearch.answers.neighbours import _records
from wsearch.query.options import QueryOptions
from wsearch.query.request import read_request
from wsearch.rows.local import LocalRows


def like(rows: LocalRows, ids: object, k: int | None, options: QueryOptions) -> pd.DataFrame:
    positions, id_column = rows.positions_of(ids), rows.schema.definition.id
    request = read_request(rows.schema, rows.row_labels, rows.as_queries(positions), options)
    frame = _records(rows, request, k, options, excluded=positions)
    if len(positions) > 1:
        own = rows.columns_at(positions[frame["_query"]], [id_column])
        frame.insert(1, "_query_id", own[id_column])
    return frame
