"""The methods of `Index` that work on a whole table."""

from typing import TYPE_CHECKING, Unpack

import pandas as pd

from wsearch.common.keywords import takes_keywords
from wsearch.common.option_types import Where
from wsearch.index.searchable import Searchable
from wsearch.jobs.options import (
    DuplicateOptions,
    JobOptions,
    MatchOptions,
    OutlierOptions,
    Progress,
)
from wsearch.rows.local import LocalRows
from wsearch.table.read import Source
lazy from wsearch.jobs.duplicates import duplicates
lazy from wsearch.jobs.fill.run import fill
lazy from wsearch.jobs.match.run import match
lazy from wsearch.jobs.outliers import outliers

if TYPE_CHECKING:
    from wsearch.jobs.match.result import Matched


class Jobs(Searchable[LocalRows]):
    """A base of `Index`, apart so that each file stays short."""

    @takes_keywords
    def match(
        self, cases: Where, *, progress: Progress | None = None, **options: Unpack[MatchOptions]
    ) -> Matched:
        """Pair each case with the controls that are most like it.

        By default no control is used twice, as many cases are matched as the rules allow, and the
        total distance is then the least possible. In `where`, `query.NAME` is the case's value.

        Args:
            cases: A condition such as "treat=1", several, or a mask. The other rows are controls.
                Its column is not compared.
            progress: Called as `progress(done, total)` as cases are settled.

        Returns:
            An object with the `pairs`, the `unmatched` ids, the `records`, the `balance`, and the
            methods `effect` and `plot`. It prints as a summary.

        Example:
            >>> matched = index.match("smoker=yes", same="sex", within={"age": 2})
            >>> matched.balance["smd_after"].abs().lt(0.1).to_dict()
            {'age': True, 'height': True, 'weight': True}
        """
        return match(self._rows, cases, options, progress)

    @takes_keywords
    def fill(
        self,
        table: Source | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[JobOptions],
    ) -> pd.DataFrame:
        """Predict each blank in a feature from the row's other features. The index is unchanged.

        Args:
            table: Other rows to fill from the stored ones. By default, the stored rows.
            progress: Called as `progress(done, total)` after each feature.

        Returns:
            The rows with their blanks filled. For each feature, `attrs["filled"]` has the count,
            and the `error` on known cells beside the `baseline` of the mean or commonest level.

        Example:
            >>> filled = index.fill([{"age": 35, "height": 190, "weight": None}])
            >>> bool(filled["weight"][0] > people["weight"].mean())
            True
        """
        return fill(self._rows, table, options, progress)

    @takes_keywords
    def duplicates(
        self, *, progress: Progress | None = None, **options: Unpack[DuplicateOptions]
    ) -> pd.DataFrame:
        """Group the rows that lie within a radius of each other. Nothing is deleted.

        With no radius it lists the closest pairs, to help in choosing one.

        Args:
            progress: Called as `progress(done, total)` as rows are searched.

        Returns:
            The rows that have a duplicate, labelled by position, with their `_group` (from 0) and
            the `_distance` to the nearest other row in it.

        Example:
            >>> _ = index.add(index.get(880).assign(id=9001))
            >>> int(index.duplicates(radius=0).set_index("id")["_group"][[880, 9001]].nunique())
            1
        """
        return duplicates(self._rows, options, progress)

    @takes_keywords
    def outliers(
        self, *, progress: Progress | None = None, **options: Unpack[OutlierOptions]
    ) -> pd.DataFrame:
        """Rank the rows by their local outlier factor.

        Args:
            progress: Called as `progress(done, total)` as rows are searched.

        Returns:
            The rows, labelled by position, by falling `_score`. A score near 1 is ordinary.
            `_feature` names the feature that sets the row furthest from its neighbours.

        Example:
            >>> _ = index.add(index.get(880).assign(id=9001, height=1.72))
            >>> index.outliers(k=20)["_feature"].iloc[0]
            'height'
        """
        return outliers(self._rows, options, progress)
