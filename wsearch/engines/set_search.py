"""Exact search where some axes hold packed sets of tags, which no engine reads.

Rows whose sets are equally large form a *cohort*. To a query that shares no tag with them, their
sets all cost the same, so that cost is one ordinary axis and any engine can search the cohort.
That overstates the distance of the rows that do share a tag, which `Postings` then finds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints, places_by_label
from wsearch.common.packed_sets import SIZE
from wsearch.engines.axis_costs import SetAxes
from wsearch.engines.best_so_far import BestSoFar
from wsearch.engines.masked import Masked
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.postings import Postings
from wsearch.engines.rules import numbered_groups
from wsearch.engines.threads import run_in_chunks

_CELLS_AT_ONCE = 1 << 18
_SECONDS_A_QUERY = 1e-4  # Roughly, on the posting lists


class PlainSearch(Protocol):
    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours: ...


class SetSearch:
    def __init__(
        self, points: Points, usual_weights: Floats, plain: Callable[[Points, Floats], PlainSearch]
    ) -> None:
        """`plain` makes the search of some rows with no sets, for these usual weights."""
        self.points, self._sets = points, points.axes.sets
        self._plain_axes, axes = points.axes.without_sets()
        self._plain_points = replace(points.project(self._plain_axes), axes=axes)
        self._plain, self._usual_weights = plain, usual_weights[self._plain_axes]
        self._searches: dict[int, PlainSearch] = {}
        self._cohorts, self._sizes = _cohorts_of(points)

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if options.engine == "ivf":
            return self.search(batch, k, options._replace(engine="auto")).with_recall(1.0)
        best, everyone = BestSoFar(batch.size, k, batch.radius, self._groups), np.arange(batch.size)
        for some in np.array_split(everyone, batch.size * len(self._cohorts) // _CELLS_AT_ONCE + 1):
            self._search_cohorts(batch.take(some), some, best, options)
        for own, postings in zip(self._sets, self._postings, strict=True):
            work = partial(self._search_postings, own, postings, batch, best)
            run_in_chunks(work, batch.size, seconds_each=_SECONDS_A_QUERY, threads=options.threads)
        if len(unsure := self._unsure_blanks(batch, best.sq_reach(everyone))):
            best.found.put(unsure, Masked(self.points).search(batch.take(unsure), k, 1))
        return best.found

    @cached_property
    def _groups(self) -> Ints:
        if self.points.keys is None or self.points.keys.groups is None:
            return np.arange(len(self.points))
        return numbered_groups(self.points.keys.groups)

    @cached_property
    def _postings(self) -> list[Postings]:
        return [Postings(own.packing, _columns(self.points, own.axes)) for own in self._sets]

    def _search_cohorts(
        self, batch: Batch, which: Ints, best: BestSoFar, options: EngineOptions
    ) -> None:
        """From the smallest sets up. Most cohorts are then too far to need a search."""
        counts = np.array(
            [
                own.packing.differences(_bare(sizes, own.packing.width), batch.queries[:, own.axes])
                for own, sizes in zip(self._sets, self._sizes, strict=True)
            ]
        )
        floors = (counts * [self._unit_costs(own, batch)[:, None] for own in self._sets]).sum(0)
        plain, k = batch.project(self._plain_axes), best.found.positions.shape[1]
        set_axes = self._plain_axes.searchsorted([own.first for own in self._sets])
        reach = best.sq_reach(which)
        for cohort, rows in enumerate(self._cohorts):
            if not len(near := np.flatnonzero(floors[:, cohort] <= reach)):
                continue
            some = plain.take(near)
            for ends in (some.queries, *([] if some.highs is None else [some.highs])):
                ends[:, set_axes] = np.sqrt(counts[:, near, cohort].T)
            if cohort not in self._searches:
                points = self._plain_points.take(rows)
                self._searches[cohort] = self._plain(points, self._usual_weights)
            distances, places = self._searches[cohort].search(some, min(k, len(rows)), options)
            positions = np.where(places < 0, -1, rows[places])
            best.offer(which[near].repeat(places.shape[1]), positions.ravel(), distances.ravel())
            reach = best.sq_reach(which)

    def _search_postings(
        self, own: SetAxes, postings: Postings, whole: Batch, best: BestSoFar, chunk: slice
    ) -> None:
        batch, which = whole.take(chunk), np.arange(chunk.start, chunk.stop)
        units, plain = self._unit_costs(own, batch), batch.project(self._plain_axes)

        def allowed() -> Floats:
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return np.where(units > 0, best.sq_reach(which) / units, -1)

        step = _CELLS_AT_ONCE // len(self._plain_axes)
        for askers, rows, fewest in postings.sharing(batch.queries[:, own.axes], allowed):
            for some in (slice(at, at + step) for at in range(0, len(rows), step)):
                queries, positions = askers[some], rows[some]
                floors = fewest[some] * units[queries]
                if len(self._plain_axes) > len(self._sets):
                    floors += self._plain_costs(plain, queries, positions)
                near = np.flatnonzero(floors <= best.sq_reach(which)[queries])
                queries, positions = queries[near], positions[near]
                if batch.rules and (keys := self.points.keys):
                    passing = batch.rules.take(queries).passed_by(keys.take(positions))
                    queries, positions = queries[passing], positions[passing]
                if len(queries):
                    costs = self.points.costs(batch.take(queries), positions[:, None])
                    best.offer(which[queries], positions, np.sqrt(sum(costs))[:, 0])

    def _plain_costs(self, plain: Batch, queries: Ints, positions: Ints) -> Floats:
        """The other axes' part of D^2 for these pairs, summed in whatever order is quick."""
        highs = None if plain.highs is None else plain.highs.take(queries, axis=0)
        asked = plain.queries.take(queries, axis=0)
        gaps = self._plain_points.gaps(asked, positions[:, None], highs)[:, 0]
        weights = plain.weights.take(queries, axis=0) if len(plain.weights) > 1 else plain.weights
        costs: Floats = np.einsum("pa,pa,pa->p", gaps, gaps, weights)
        return costs

    def _unit_costs(self, own: SetAxes, batch: Batch) -> Floats:
        """What one differing tag costs each query."""
        first = own.first
        units = batch.weights[:, first] * self.points.axes.inverse_scales[first] ** 2
        return np.broadcast_to(units, batch.size)

    def _unsure_blanks(self, batch: Batch, sq_reach: Floats) -> Ints:
        """Stored blanks that serve as queries, and may have a neighbour that is not blank.

        They have no posting lists. But no set is nearer to a blank than the variance.
        """
        is_unsure = np.zeros(batch.size, bool)
        for own in self._sets:
            floors = self._unit_costs(own, batch) * own.packing.variance
            is_blank = batch.queries[:, own.first + SIZE] < 0
            is_unsure |= is_blank & (floors > 0) & (floors <= sq_reach)
        return np.flatnonzero(is_unsure)


def _columns(points: Points, axes: slice) -> Floats:
    return points.project(np.arange(points.n_axes)[axes]).values


def _cohorts_of(points: Points) -> tuple[list[Ints], Floats]:
    """Each cohort's rows, from the smallest sets up, and its sizes: (n_sets, n_cohorts)."""
    sets, labels = points.axes.sets, np.zeros(len(points), np.int64)
    sizes = points.project(np.array([own.first + SIZE for own in sets])).values
    for column in sizes.T:
        labels = pd.factorize(labels << 32 | (column + 1).astype(np.int64))[0]
    cohorts = places_by_label(labels)
    sizes = sizes[[rows[0] for rows in cohorts]]
    totals = np.where(sizes < 0, [own.packing.mean_size for own in sets], sizes).sum(axis=1)
    order = np.argsort(totals, kind="stable")
    return [cohorts[each] for each in order], sizes[order].T


def _bare(sizes: Floats, width: int) -> Floats:
    """(1, n_sets, width): packed sets of these sizes, which share a tag with no other."""
    sets = np.zeros((1, len(sizes), width))
    sets[..., SIZE] = sizes
    return sets
