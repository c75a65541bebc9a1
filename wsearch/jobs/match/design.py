"""Who is a case, who is a control, and what is compared."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import as_list, counted, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.common.option_types import Where
from wsearch.jobs.comparison import Comparison, plain_filter, rows_meeting
from wsearch.jobs.match.outcome import column_of, is_filled
from wsearch.jobs.options import MatchOptions
from wsearch.query.row_filter import RowFilter
from wsearch.rows.local import LocalRows
from wsearch.table.values import plain

logger = notice_logger(__name__)


class Design(NamedTuple):
    comparison: Comparison
    cases: Ints  # Positions, in order of id, as are the next
    controls: Ints
    covariates: list[int]  # The features that neither define the cases nor are outcomes

    @classmethod
    def of(cls, rows: LocalRows, cases: Where, options: MatchOptions) -> Design:
        schema, picking = rows.schema, plain_filter(rows, cases, options)
        defining = [column_of(rows, each) for each in picking.conditions]
        masks = cases if isinstance(cases, list | tuple) else [cases]
        named = [str(each.name) for each in masks if isinstance(each, pd.Series)]
        outcomes = [column_of(rows, each) for each in as_list(options.get("effect"))]
        aside = {*defining, *named, *outcomes}
        kinds = schema.definition.kinds
        covariates = [place for place, kind in enumerate(kinds) if aside.isdisjoint(kind.columns)]
        comparison = Comparison.of(rows, options).without(
            [place for place in range(len(kinds)) if place not in covariates]
        )
        shared, _ = RowFilter.of(
            options.get("where"), rows.table.names, rows.row_labels, schema.reading(options)
        )
        positions = _by_id(rows, rows_meeting(rows, shared))
        is_case: Bools = np.isin(positions, rows_meeting(rows, picking), kind="table")
        if is_case.all() or not is_case.any():
            raise InputError(
                f"Matching needs both cases and controls, but {'all' if is_case.any() else 'none'} "
                f"of the {len(positions):,} rows are cases."
            )
        for column in dict.fromkeys(defining):
            if n_blank := int(np.count_nonzero(~is_filled(rows, column)[positions[~is_case]])):
                logger.warning(
                    "%s is blank for %s. To leave them out, pass %s.",
                    *(quoted(column), counted(n_blank, "control"), option("where", f"{column}!=")),
                )
        return cls(comparison, positions[is_case], positions[~is_case], covariates)


def _by_id(rows: LocalRows, positions: Ints) -> Ints:
    ids = plain(rows.table.frame[rows.schema.definition.id])
    if ids.is_monotonic_increasing:
        return positions
    ordered: Ints = ids.iloc[positions].sort_values(kind="stable").index.to_numpy()
    return ordered
