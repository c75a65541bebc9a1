"""Queries in the members' spaces, with stand-ins for the values that they lack or play down."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.predict.learned.adjuster import BoundAdjuster
from wsearch.predict.learned.emphasis import Emphasis
from wsearch.predict.learned.terms import Design, Levels
from wsearch.predict.local_fit import closeness
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Voters

_FILLING = Settings(k=12, span=1.0)


class Placing(NamedTuple):
    """Each query lies between its own lines and their stand-ins, as far as each term is trusted."""

    adjuster: BoundAdjuster
    own: list[Floats]
    stand_ins: list[Floats]
    trust: Floats  # For each term

    def designs(self) -> Iterator[Design]:
        designs = self.adjuster.designs(self.own)
        if (self.trust == 1).all():
            return designs
        return map(self._between, designs, self.adjuster.designs(self.stand_ins), strict=True)

    def _between(self, own: Design, other: Design) -> Design:
        def mixed(first: Floats, second: Floats, trust: Floats) -> Floats:
            return trust * first + (1 - trust) * second

        widths = np.diff([0, *own.starts, own.basis.shape[1]])
        own.basis = mixed(own.basis, other.basis, np.repeat([1.0, *self.trust], widths))
        own.lines = mixed(own.lines, other.lines, self.trust[own.line_terms])
        own.for_pairs = tuple(map(mixed, own.for_pairs, other.for_pairs, self.trust, strict=True))
        return own


class Placer(NamedTuple):
    """`often_blank` marks the terms whose blanks the surface has learned the meaning of."""

    adjuster: BoundAdjuster
    emphasis: Emphasis
    often_blank: Bools

    def place(
        self, voters: Voters, batch: Batch, options: EngineOptions
    ) -> tuple[Placing, list[Batch]]:
        """The queries as the surface sees them, and in each member's space.

        A number's stand-in comes from the rows that are nearest in all else, and is then moved
        into the query's range, if it gives one. A category's is no level at all.
        """
        adjuster, (factors, trust, _) = self.adjuster, self.emphasis
        first_axes = [source.axes[0] for source in adjuster.sources]
        filled = np.broadcast_to(batch.weights > 0, batch.queries.shape)
        unknown = ~filled[:, first_axes] & ~self.often_blank
        lines = lows = highs = adjuster.lines(np.nan_to_num(batch.queries), filled)
        if batch.highs is not None:
            unknown |= (batch.highs != batch.queries)[:, first_axes]
            highs = adjuster.lines(np.nan_to_num(batch.highs), filled)
        stand_ins, counted = lines, factors[None]
        if unknown.any() or (trust < 1).any():
            stand_ins = self._stand_ins(voters, batch, lines, trust * ~unknown, options)
            lines = [
                np.where(lacks[:, None], np.fmin(np.fmax(found, low), high), low)
                for lacks, found, low, high in zip(unknown.T, stand_ins, lows, highs, strict=True)
            ]
            is_level = [isinstance(term, Levels) for term in adjuster.learned.terms]
            counted = factors * ~(unknown & is_level)
        placing = Placing(adjuster, lines, stand_ins, trust)
        by_axis = self._by_axis(counted, height=1.0)
        members = zip(adjuster.learned.members, adjuster.axes_of(placing.designs()), strict=True)
        return placing, [
            Batch(axes, member.weights * by_axis, rules=batch.rules) for member, axes in members
        ]

    def _by_axis(self, by_term: Floats, *, height: float) -> Floats:
        lines = by_term[:, self.adjuster.line_terms]
        return np.ascontiguousarray(np.c_[lines, by_term, np.full(len(by_term), height)])

    def _stand_ins(
        self,
        voters: Voters,
        batch: Batch,
        lines: list[Floats],
        known: Floats,
        options: EngineOptions,
    ) -> list[Floats]:
        """`known` says how far each query's value of each term counts. At 1 it needs none."""
        adjuster, some = self.adjuster, np.flatnonzero((known < 1).any(axis=1))
        owners, stand_ins = adjuster.line_terms, [np.full(each.shape, np.nan) for each in lines]
        axes = adjuster.axes([each[some] for each in lines])[0]
        weights = adjuster.learned.members[0].weights * self._by_axis(known[some], height=0.0)
        partial = Batch(axes, weights, rules=batch.take(some).rules)
        found, space = axes[:, : len(owners)].copy(), voters.in_learned_space(adjuster, 0)
        for which, hood, _ in space.around(partial, _FILLING.k or 1, options, gaps=True):
            which, hood = hood.answered(which)
            masses = closeness(hood, _FILLING) * hood.counts
            masses /= masses.sum(axis=1, keepdims=True)
            found[which] += (masses[:, None] @ hood.gaps[..., : len(owners)])[:, 0]
        for term in np.unique(owners):
            stand_ins[term][some] = found[:, owners == term]
        return stand_ins
