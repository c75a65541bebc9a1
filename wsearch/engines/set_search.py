"""Exact search where some axes hold packed sets of tags, which no engine reads.

The engines search `Cohorts`, as if no row shared any but the commonest tags with the query. That
overstates the distance of the rows that do, which `Postings` then finds.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from wsearch.common.arrays import Floats, Ints, runs_of_about
from wsearch.common.packed_sets import SIZE
from wsearch.engines.cohorts import Cohorts
from wsearch.engines.masked import Masked
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.postings import Postings, Unpacked
from wsearch.engines.set_ranking import PAIRS_AT_ONCE, Ranking, SetPoints
from wsearch.engines.threads import run_in_chunks

# `scripts/benchmark tags` measures what a change to any of these costs.
_CELLS_AT_ONCE = 1 << 18
_PAIRS_A_CALL, _PAIRS_A_QUERY = 1000, 10  # As many can be measured as an engine takes to answer.
_SECONDS_A_QUERY = 1e-4  # On the posting lists


class PlainSearch(Protocol):
    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours: ...


class SetSearch:
    def __init__(
        self, points: Points, usual_weights: Floats, plain: Callable[[Points, Floats], PlainSearch]
    ) -> None:
        """`plain` makes the search of some points with no sets, for these usual weights."""
        self._rows, self._sets = SetPoints(points), points.axes.sets
        self._cohorts = Cohorts(self._rows)
        self._plain, self._usual_weights = plain, usual_weights[self._rows.plain_axes]
        self._searches: dict[int, PlainSearch] = {}

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if options.engine == "ivf":
            return self.search(batch, k, options._replace(engine="auto")).with_recall(1.0)
        found = Neighbours.unfilled(batch.size, k)

        def ranking(some: slice) -> Ranking:
            own = Neighbours(found.distances[some], found.positions[some])
            return Ranking(self._rows, batch.take(some), own)

        step = _CELLS_AT_ONCE // len(self._cohorts) + 1
        for start in range(0, batch.size, step):
            self._search_cohorts(ranking(slice(start, start + step)), options)
        search_postings = partial(self._search_postings, self._postings)
        run_in_chunks(
            lambda chunk: search_postings(ranking(chunk)),
            batch.size,
            seconds_each=_SECONDS_A_QUERY,
            threads=options.threads,
        )
        if len(unsure := self._unsure_blanks(ranking(slice(None)))):
            found.put(unsure, Masked(self._rows.points).search(batch.take(unsure), k, 1))
        return found

    @cached_property
    def _postings(self) -> list[Postings]:
        pairs = zip(self._sets, self._cohorts.n_common, strict=True)
        return [Postings(own.packing, self._rows.packed(own), first) for own, first in pairs]

    def _search_cohorts(self, ranking: Ranking, options: EngineOptions) -> None:
        """From the smallest sets up. Most cohorts are then too far to need a search."""
        counts, n_rows = self._cohorts.differences(ranking.batch.queries), self._cohorts.n_rows
        floors = np.vecdot(counts, ranking.tag_costs)
        is_large = n_rows > _PAIRS_A_CALL / ranking.batch.size + _PAIRS_A_QUERY
        for cohort in np.flatnonzero(is_large).tolist():
            if len(near := np.flatnonzero(floors[cohort] <= ranking.sq_reach())):
                plain = ranking.plain_queries(near, counts[cohort, near])
                distances, positions = self._nearest_in(cohort, plain, ranking.k, options)
                ranking.offer(near.repeat(positions.shape[1]), positions.ravel(), distances.ravel())
        cohorts, queries = np.nonzero((floors <= ranking.sq_reach()) & ~is_large[:, None])
        for run in runs_of_about(PAIRS_AT_ONCE, n_rows[cohorts]):
            own, askers, sizes = cohorts[run], queries[run], n_rows[cohorts[run]]
            repeated = counts[own, askers].repeat(sizes, axis=0)
            ranking.consider(askers.repeat(sizes), self._cohorts.rows(own), repeated)

    def _nearest_in(self, cohort: int, plain: Batch, k: int, options: EngineOptions) -> Neighbours:
        rows = self._cohorts.rows(np.array([cohort]))
        if cohort not in self._searches:
            self._searches[cohort] = self._plain(self._rows.plain.take(rows), self._usual_weights)
        distances, places = self._searches[cohort].search(plain, min(k, len(rows)), options)
        return Neighbours(distances, np.where(places < 0, -1, rows[places]))

    def _search_postings(self, all_postings: list[Postings], ranking: Ranking) -> None:
        asked = [Unpacked.of(own.packing, ranking.batch.queries[:, own.axes]) for own in self._sets]
        for number, postings in enumerate(all_postings):
            allowed = partial(ranking.most_differences, number)
            for queries, rows, fewest in postings.sharing(asked[number], ranking.k, allowed):
                counts = [
                    fewest if each is postings else each.fewest_differences(own, queries, rows)
                    for each, own in zip(all_postings, asked, strict=True)
                ]
                ranking.consider(queries, rows, np.column_stack(counts))

    def _unsure_blanks(self, ranking: Ranking) -> Ints:
        """Stored blanks that serve as queries, and may have a neighbour that is not blank.

        They have no posting lists. But no set is nearer to a blank than the variance.
        """
        floors = ranking.tag_costs * [own.packing.variance for own in self._sets]
        is_blank = ranking.batch.queries[:, [own.first + SIZE for own in self._sets]] < 0
        is_unsure = is_blank & (floors > 0) & (floors <= ranking.sq_reach()[:, None])
        return np.flatnonzero(is_unsure.any(axis=1))
