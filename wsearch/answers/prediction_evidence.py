"""`explain=True`: a row for each neighbour, with its influence and its adjustments."""

from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.points import Points
from wsearch.predict.model import Evidence
from wsearch.rows.interface import Rows
from wsearch.table.table import Table


def fetch(rows: Rows, positions: Ints) -> tuple[Points, Bools, Floats]:
    """These rows' values, which of those are filled, and their targets."""
    schema = rows.schema
    names = list(dict.fromkeys([*schema.space.columns, schema.target.name]))
    table = Table(pd.DataFrame(rows.columns_at(positions, names)))
    values, blank = schema.space.encode(table)
    filled = np.ones(values.shape, bool) if blank is None else ~blank[:, schema.space.owners]
    return schema.points(values), filled, schema.target.encode(table)


def with_evidence(rows: Rows, answers: dict[str, Any], parts: list[Evidence]) -> dict[str, Any]:
    """The most influential neighbours come first."""
    schema, none = rows.schema, np.empty(0, np.int64)
    target, names = schema.target, schema.space.names
    nothing = Evidence(none, none, np.empty(0), np.empty(0), np.empty((0, len(names))))
    heard = Evidence(*map(np.concatenate, zip(nothing, *parts, strict=True)))
    falling = -heard.influences.astype(np.float32)  # So that rounding reorders no tie
    order = np.lexsort((heard.positions, heard.distances, falling, heard.queries))
    queries, positions, distances, influences, moves = Evidence._make(each[order] for each in heard)
    ranks = np.arange(len(queries)) - np.searchsorted(queries, queries) + 1
    columns = {"_query": queries, "_rank": ranks, "_distance": distances, "_influence": influences}
    columns |= rows.columns_at(positions, schema.empty.columns)
    if not target.labels:
        moves = np.ascontiguousarray(moves.T) * target.unit + 0.0
        columns |= {
            f"_adjust_{name}": move
            for name, move in zip(names, moves, strict=True)
            if name != target.name
        }
        own = Table(pd.DataFrame({target.name: columns[target.name]})).numbers(target.name)
        columns["_adjusted"] = own + moves.sum(axis=0)
    return columns | {name: values.take(queries) for name, values in answers.items()}
