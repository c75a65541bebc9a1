"""The stored rows that may vote on a prediction."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wsearch.common.arrays import Bools
from wsearch.predict.voters import Examples, LocalVoters
from wsearch.query.row_filter import RowFilter

if TYPE_CHECKING:
    from wsearch.rows.local import LocalRows


def local_voters(rows: "LocalRows", row_filter: RowFilter, used: Bools) -> LocalVoters | None:
    """None if no row that passes the filter has a target."""

    def gather() -> LocalVoters | None:
        positions, searcher = rows.subset(replace(row_filter, voting=True))
        if not len(searcher.points):
            return None
        some, blank = slice(None) if positions is None else positions, rows.encoded[1]
        values, owners = searcher.points.values, rows.schema.space.owners
        filled = np.broadcast_to(True, values.shape) if blank is None else ~blank[some][:, owners]
        examples = Examples(values, filled, rows.targets[some])
        return LocalVoters(searcher, used, examples, rows.schema.target.outcomes, positions)

    key = "voters", row_filter, used.tobytes()
    return rows.cache.get(key, gather, lambda voters: voters.n_bytes if voters else 0)
