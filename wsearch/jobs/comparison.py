"""The stored rows as a job compares them: which rows, along which axes, and with what weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wsearch.answers.neighbours import checked_k
from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, listing, option, quoted
from wsearch.common.notices import notice_logger
from wsearch.common.option_types import Where
from wsearch.engines.options import EngineOptions, whole_number
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.rules import Rules
from wsearch.engines.searcher import View
from wsearch.jobs.options import Progress
from wsearch.query.request import read_request
from wsearch.query.row_filter import RowFilter
from wsearch.rows.local import LocalRows
from wsearch.space.features import CategoryFeature, SetFeature
from wsearch.space.weights import resolve_weights

logger = notice_logger(__name__)

_SLOTS_AT_ONCE = 1 << 21


@dataclass(eq=False, repr=False)
class Comparison:
    rows: LocalRows
    weights: Floats  # One for each feature
    engine: EngineOptions

    @classmethod
    def of(cls, rows: LocalRows, options: Mapping[str, Any]) -> Comparison:
        schema = rows.schema
        weights = resolve_weights(schema.space, options.get("weights"), schema.weights)[0]
        engine = EngineOptions.checked(None, options.get("threads"), None)
        return cls(rows, weights, engine).without([])

    def without(self, features: list[int]) -> Comparison:
        weights = self.weights.copy()
        weights[features] = 0
        if not weights.any():
            names = listing(self.rows.schema.space.names)
            raise InputError(f"Nothing is left to compare: each of {names} is set aside.")
        return replace(self, weights=weights)

    @cached_property
    def axes(self) -> Ints:
        """Those that have a weight. Points and batches here have no others."""
        return np.flatnonzero(self.weights[self.rows.schema.space.owners])

    @cached_property
    def owners(self) -> Ints:
        return self.rows.schema.space.owners[self.axes]

    @property
    def blank(self) -> Bools:
        """Which features of each stored row are blank."""
        blank = self.rows.encoded.blank
        return (
            np.broadcast_to(False, (len(self.rows), len(self.weights))) if blank is None else blank
        )

    def coordinates(self, feature: int) -> Floats:
        """One feature's axes for all stored rows, less the one that only marks a blank."""
        space = self.rows.schema.space
        axes, fitted = np.flatnonzero(space.owners == feature), space.features[feature]
        has_mark = fitted.n_blank > 0 and not isinstance(fitted, CategoryFeature | SetFeature)
        return self.rows.points.project(axes).values[:, : len(axes) - has_mark]

    def points(self, positions: Ints) -> Points:
        return self.rows.points.take(positions).project(self.axes)

    def view(self, points: Points) -> View:
        return View.whole(points, self.weights[self.owners])

    def batch(self, values: Floats, blank: Bools) -> Batch:
        """Rows, with all their axes, as queries that ignore the features they leave blank."""
        weights = self.weights[self.owners][None]
        if blank.any():
            weights = np.multiply(weights, ~blank[:, self.owners], order="C")
        return Batch(values.take(self.axes, axis=1), weights)

    def queries(self, positions: Ints) -> Batch:
        return self.batch(self.rows.values_at(positions), self.blank[positions])

    def with_rules(
        self, askers: Ints, candidates: Ints, options: Mapping[str, Any]
    ) -> tuple[Rules | None, Points]:
        """The rules that some rows bring as queries, and other rows with the keys for them."""
        rows, points = self.rows, self.points(candidates)
        if all(options.get(name) is None for name in ("where", "same", "within")):
            return None, points
        asked: Any = {**options, "weights": self.weights}
        request = read_request(rows.schema, rows.row_labels, rows.table.take(askers), asked)
        positions, searcher = rows.subset(request.row_filter)
        if keys := searcher.points.keys:
            places = candidates if positions is None else positions.searchsorted(candidates)
            points = points.with_keys(keys.take(places))
        return request.batch.rules, points

    def others(self, view: View, batch: Batch, own: Ints, k: int) -> Neighbours:
        """The k nearest points to each query, or all there are, less the one at `own`."""
        found = view.search(batch, min(k + 1, view.n_rows), self.engine)
        if (found.positions[:, 0] == own).all():
            return Neighbours(found.distances[:, 1:], found.positions[:, 1:])
        return found.reordered(np.argsort(found.positions == own[:, None], 1, "stable")[:, :-1])

    def selected(self, options: Mapping[str, Any]) -> Ints:
        """The rows that meet `where` and have something to compare."""
        positions = rows_meeting(self.rows, plain_filter(self.rows, options.get("where"), options))
        if n_blank := len(positions) - len(kept := self.comparable(positions)):
            logger.warning("Left out %s with nothing to compare.", counted(n_blank, "row"))
        if not len(kept):
            raise InputError(f"No row is left to compare. Check {option('where')}.")
        return kept

    def comparable(self, positions: Ints) -> Ints:
        """Less the rows in which every feature with a weight is blank."""
        if self.rows.encoded.blank is None:
            return positions
        return positions[~self.blank[np.ix_(positions, np.flatnonzero(self.weights))].all(axis=1)]


def rows_meeting(rows: LocalRows, row_filter: RowFilter) -> Ints:
    """The positions of those that pass what all queries share."""
    positions = rows.subset(replace(row_filter, rules=None)).positions
    return np.arange(len(rows)) if positions is None else positions


def plain_filter(rows: LocalRows, where: Where, options: Mapping[str, Any]) -> RowFilter:
    reading = rows.schema.reading(options)
    row_filter, relative = RowFilter.of(where, rows.table.names, rows.row_labels, reading)
    if relative:
        raise InputError(f"There is no query here for {quoted(relative[0])} to refer to.")
    return row_filter


def count_in(options: Mapping[str, Any], name: str, usual: int) -> int:
    return usual if options.get(name) is None else whole_number(name, options[name])


def radius_in(options: Mapping[str, Any]) -> float:
    checked_k(1, radius := options.get("radius"), 1)
    return np.inf if radius is None else float(radius)


def blocks(n_queries: int, slots_each: int, progress: Progress | None = None) -> Iterator[slice]:
    """Few enough queries at a time to bound the memory, and to show progress."""
    step = _SLOTS_AT_ONCE // max(slots_each, 16) + 1
    for start in range(0, n_queries, step):
        yield slice(start, stop := min(start + step, n_queries))
        if progress:
            progress(stop, n_queries)


def records_with(rows: LocalRows, positions: Ints, **added: Any) -> pd.DataFrame:
    """The stored rows, labelled by position, after the columns that a job adds."""
    records = rows.table.frame.iloc[positions].drop(columns=list(added), errors="ignore")
    return pd.concat([pd.DataFrame(added, records.index), records], axis=1)
