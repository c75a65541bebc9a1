"""Search one set of rows: drop the axes that no query uses, merge twins, and call the planner."""

from functools import partial

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.cache import LruCache
from wsearch.engines.options import EngineOptions
from wsearch.engines.planner import SMALL_BATCH, Planner
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.twins import Twins


def _n_bytes(points: Points) -> int:
    """The most that these rows take, together with the engines built on them."""
    return 3 * points.values.nbytes + 16 * len(points)


class View:
    """The rows as seen along some of the axes. `points` holds each set of twins once."""

    def __init__(self, points: Points, used: Bools, usual_weights: Floats) -> None:
        self.used, self.axes = used, np.flatnonzero(used)
        self.n_rows = len(points)
        points = points.project(self.axes)
        self.twins = Twins.find(points.values)
        self.points = points.take(self.twins.firsts) if self.twins else points
        self.planner = Planner(self.points, usual_weights[self.axes])

    def search(self, batch: Batch, k: int, options: EngineOptions) -> Neighbours:
        batch = batch.project(self.axes)
        if not self.twins:
            return self.planner.search(batch, k, options)
        return self.twins.search(partial(self.planner.search, options=options), batch, k)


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
        if self._whole and batch.size < SMALL_BATCH and options.engine != "ivf":
            return self._whole.search(batch, k, options)  # Its engines are warm.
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
