"""Search one set of rows: drop the axes that no query uses, merge twins, and call the planner."""

from functools import cached_property, partial

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.cache import LruCache
from wsearch.engines.options import EngineOptions
from wsearch.engines.planner import SMALL_BATCH, Planner
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.set_search import SetSearch
from wsearch.engines.twins import Twins
from wsearch.engines.zero_ties import beginnings, search_from_the_top


def _n_bytes(points: Points) -> int:
    """The most that these rows take, together with the engines built on them."""
    n_keys = points.keys.values.size if points.keys else 0
    return 24 * (points.n_cells + n_keys) + 16 * len(points)


class View:
    """The rows as seen along some of the axes. `points` holds each set of twins once."""

    def __init__(self, points: Points, used: Bools, usual_weights: Floats) -> None:
        self.used, self.axes = used, np.flatnonzero(used)
        self.n_rows = len(points)
        points = points.project(self.axes)
        self.twins = Twins.among(points)
        self.points = points.take(self.twins.firsts) if self.twins else points
        self._is_direct = bool(used.all()) and not self.twins
        self._usual_weights = usual_weights[self.axes]
        self.planner: Planner | SetSearch = (
            SetSearch(self.points, self._usual_weights, View.whole)
            if points.axes.sets
            else Planner(self.points, self._usual_weights)
        )

    @classmethod
    def whole(cls, points: Points, usual_weights: Floats) -> View:
        return cls(points, np.ones(points.n_axes, bool), usual_weights)

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        if self._is_direct and batch.highs is None:
            return self.planner.search(batch, k, options)
        batch = batch.project(self.axes)
        if not self.twins:
            return self.search_points(batch, k, options)
        return self.twins.search(partial(self.search_points, options=options), batch, k)

    def search_points(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        """Among `points`, for a batch that has only this view's axes."""
        if batch.highs is None or batch.size < SMALL_BATCH or self.points.axes.sets:
            return self.planner.search(batch, k, options)
        searches = [
            (len(each.points), partial(each.search, options=options)) for each in self._beginnings
        ]
        return search_from_the_top(
            searches, partial(self.planner.search, options=options), batch, k
        )

    @cached_property
    def _beginnings(self) -> list[Planner]:
        return [Planner(points, self._usual_weights) for points in beginnings(self.points)]


class Searcher:
    """Safe to share between threads: at worst two of them build the same engine."""

    def __init__(self, points: Points, usual_weights: Floats) -> None:
        self.points = points
        self._usual_weights = np.where(usual_weights > 0, usual_weights, 1.0)
        self._views = LruCache(2 * self.n_bytes)
        self._whole: View | None = None

    @property
    def n_bytes(self) -> int:
        return _n_bytes(self.points)

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        """The k nearest rows to each query. k is at least 1 and at most the number of rows."""
        if (
            self._whole
            and len(batch.queries) < SMALL_BATCH
            and batch.highs is None
            and options.engine != "ivf"
        ):
            return self._whole.search(batch, k, options)  # Its engines are warm.
        if self._whole and np.count_nonzero(batch.weights) == batch.weights.size:
            return self._whole.search(batch, k, options)  # A small job would notice a reduction.
        return self.view(batch.weights.max(axis=0) > 0).search(batch, k, options)

    def view(self, used: Bools) -> View:
        if not used.all():
            return self._views.get(
                used.tobytes(), lambda: self._new_view(used), lambda view: _n_bytes(view.points)
            )
        if self._whole is None:
            self._whole = self._new_view(used)
        return self._whole

    def _new_view(self, used: Bools) -> View:
        return View(self.points, used, self._usual_weights)
