"""Deal the controls that each type of case won to the cases of that type."""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints, ranges, ranks_within, starts_of
from wsearch.jobs.groups import Distinct
from wsearch.jobs.match.pool import Edges


class Pairs(NamedTuple):
    """In order of case, distance and control."""

    cases: Ints
    controls: Ints
    distances: Floats
    shares: Floats  # A case's sum to 1.

    @classmethod
    def dealt(cls, edges: Edges, types: Distinct, k: int, *, in_turns: bool) -> Pairs:
        """One control to each member in turn, or else k to the first member, then k to the next."""
        ranks = ranks_within(edges.types)
        member = ranks % types.sizes[edges.types] if in_turns else ranks // k
        cases = types.members[starts_of(types.sizes)[edges.types] + member]
        order = np.argsort(cases, kind="stable")
        shares = 1 / np.bincount(cases)[cases[order]]
        return cls(cases[order], edges.controls[order], edges.distances[order], shares)

    @classmethod
    def shared(cls, edges: Edges, types: Distinct, k: int) -> Pairs:
        """All to every member. Those tied for the last places share what those places weigh."""
        lengths = np.bincount(edges.types, minlength=len(types.sizes))
        is_last = edges.distances == edges.distances[lengths.cumsum()[edges.types] - 1]
        n_last, n_all = np.bincount(edges.types, is_last)[edges.types], lengths[edges.types]
        n_places = n_all.clip(max=k)
        shares = np.where(is_last, (n_places - (n_all - n_last)) / n_last, 1) / n_places
        own = ranges(starts_of(lengths)[types.labels], lengths[types.labels])
        cases = np.repeat(np.arange(len(types.labels)), lengths[types.labels])
        return cls(cases, edges.controls[own], edges.distances[own], shares[own])
