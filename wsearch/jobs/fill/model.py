"""Predict one feature from the others. The rows that have it are its *donors*.

A sample of donors, each predicted without itself, chooses the weights and the way to vote.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.axis_costs import AxisType
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.jobs.comparison import Comparison, blocks
from wsearch.jobs.fill.outcomes import Coordinates, Levels, Outcome, Sets
from wsearch.space.features import CategoryFeature, Feature, SetFeature

_TRIED = 500  # Donors
_RELATED = 3000  # Donors from which each feature's relevance is judged
_BINS = 16
_TAGS_RELATED = 64  # The commonest of a packed set, which stand for all
_LEAST_RELEVANCE = 0.02  # Of the greatest
_NEIGHBOURS = 32
_MOST_PLANE_AXES = 24


class Vote(NamedTuple):
    k: int
    ridge: float | None = None  # For a local plane, in units of the neighbours' squared spread


_MEANS = [Vote(_NEIGHBOURS), Vote(12), Vote(4), Vote(1)]
_PLANES = [Vote(_NEIGHBOURS, 0.05), Vote(_NEIGHBOURS, 0.002)]


class Trial(NamedTuple):
    """Predictions for donors, by the settings that the other half of the sample chose."""

    donors: Ints
    predicted: Floats


class _Search:
    def __init__(self, comparison: Comparison, positions: Ints, outcome: Outcome) -> None:
        self.comparison, self.outcome = comparison, outcome
        self.points = comparison.points(positions)
        self.view = comparison.view(self.points)
        has_slopes = isinstance(outcome, Coordinates) and (
            0 < self.points.axes.n_numbers <= _MOST_PLANE_AXES
        )
        self.votes = _MEANS + _PLANES * has_slopes

    def predict(self, batch: Batch, found: Neighbours, vote: Vote) -> Floats:
        distances, donors = found.distances[:, : vote.k], found.positions[:, : vote.k]
        widths = distances[:, -1:].clip(min=1e-100)
        influence = np.exp(-2 * np.square(distances / widths))
        influence /= influence.sum(axis=1, keepdims=True)
        if vote.ridge is not None:
            gaps = self.points.gaps(batch.queries, donors)[..., : self.points.axes.n_numbers]
            gaps = gaps * (np.sqrt(batch.weights[:, : gaps.shape[2]]) / widths)[:, None]
            influence = _through_plane(influence, gaps, vote.ridge)
        predicted = self.outcome.vote(donors, influence)
        predicted[np.broadcast_to(~batch.weights.any(axis=1), batch.size)] = self.outcome.typical()
        return predicted


class Model:
    def __init__(self, comparison: Comparison, feature: int) -> None:
        space = comparison.rows.schema.space
        self.positions = np.flatnonzero(~comparison.blank[:, feature])
        known = comparison.coordinates(feature)[self.positions]
        self.outcome = _outcome_of(space.features[feature], known)
        shuffled = np.random.default_rng(0).permutation(len(known))
        tried = shuffled[:_TRIED]
        typical = self.outcome.typical().repeat(len(tried), axis=0)
        self._settings: list[tuple[_Search, Vote] | None] = [None]  # None: the typical value
        predictions = [typical]
        if len(known) > 1 and np.delete(comparison.weights, feature).any():
            for each in self._comparisons(comparison.without([feature]), shuffled[-_RELATED:]):
                search = _Search(each, self.positions, self.outcome)
                batch = each.queries(self.positions[tried])
                found = each.others(search.view, batch, tried, _NEIGHBOURS)
                self._settings += [(search, vote) for vote in search.votes]
                predictions += [search.predict(batch, found, vote) for vote in search.votes]
        losses = np.array([self.outcome.losses(each, tried) for each in predictions])
        self._best = self._settings[losses.sum(axis=1).argmin()]
        self._settings.clear()
        is_odd = np.arange(len(tried)) % 2 == 1
        by_odd, by_even = (predictions[(losses @ half).argmin()] for half in (is_odd, ~is_odd))
        self.trial = Trial(tried, np.where(is_odd[:, None], by_even, by_odd))

    def _comparisons(self, comparison: Comparison, sample: Ints) -> Iterator[Comparison]:
        """The user's weights, and those times each feature's relevance."""
        yield comparison
        if np.count_nonzero(comparison.weights) > 1:
            relevance = _relevance(
                comparison, self.positions[sample], self.outcome.as_numbers(sample)
            )
            if relevance.any():
                relevance = (relevance / relevance.max()).clip(min=_LEAST_RELEVANCE)
                yield replace(comparison, weights=comparison.weights * relevance)

    def predict(self, values: Floats, blank: Bools) -> tuple[Floats, Ints]:
        """A prediction for each encoded row, and the donor that comes closest to it."""
        if self._best is None:
            typical = self.outcome.typical()
            donor = self.outcome.losses(typical, np.arange(len(self.positions))).argmin()
            return typical.repeat(len(values), axis=0), np.full(len(values), donor)
        search, vote = self._best
        batch, k = search.comparison.batch(values, blank), min(vote.k, len(self.positions))
        predicted = np.empty((batch.size, self.outcome.known.shape[1]))
        closest = np.empty(batch.size, np.int64)
        for block in blocks(batch.size, k * (search.points.n_axes + predicted.shape[1])):
            found = search.view.search(batch.take(block), k, search.comparison.engine)
            predicted[block] = search.predict(batch.take(block), found, vote)
            best = self.outcome.losses(predicted[block, None], found.positions).argmin(axis=1)
            closest[block] = found.positions[np.arange(len(best)), best]
        return predicted, closest


def _outcome_of(feature: Feature, known: Floats) -> Outcome:
    if isinstance(feature, SetFeature):
        return Sets(known, feature.packing)
    return Levels(known) if isinstance(feature, CategoryFeature) else Coordinates(known)


def _through_plane(influence: Floats, gaps: Floats, ridge: float) -> Floats:
    """The influence that makes a weighted mean equal a ridge fit's value at the query."""
    centre = influence[:, None] @ gaps
    gaps -= centre
    spread = (gaps * influence[..., None]).transpose(0, 2, 1) @ gaps + ridge * np.eye(gaps.shape[2])
    tilt: Floats = (gaps @ np.linalg.solve(spread, centre.transpose(0, 2, 1)))[..., 0]
    return influence * (1 - tilt)


def _relevance(comparison: Comparison, positions: Ints, outcomes: Floats) -> Floats:
    """The share of the outcomes' variance that each feature's best axis explains alone."""
    relevance, points = np.zeros(len(comparison.weights)), comparison.points(positions)
    outcomes = outcomes - outcomes.mean(axis=0)
    if not (total := np.square(outcomes).sum()):
        return relevance
    for values, is_number, axis in _each_axis(points):
        owner = comparison.owners[axis]
        cuts = np.sort(values)[:: len(values) // _BINS + 1] if is_number else np.unique(values)
        bins = np.searchsorted(cuts, values)
        counts = np.bincount(bins)
        between = sum(np.square(np.bincount(bins, each)) for each in outcomes.T) / counts.clip(
            min=1
        )
        by_chance = (np.count_nonzero(counts) - 1) / len(values)
        relevance[owner] = max(relevance[owner], between.sum() / total - by_chance)
    return relevance


def _each_axis(points: Points) -> Iterator[tuple[Floats, bool, int]]:
    """Its values, whether they are numbers, and its place. Each common tag counts as an axis."""
    for axis in np.flatnonzero(points.axes.types != AxisType.SET).tolist():
        yield points.values[:, axis], points.axes.is_number[axis], axis
    for own in points.axes.sets:
        for values in own.packing.expanded(points.values[:, own.axes], _TAGS_RELATED).T:
            yield values, False, own.first
