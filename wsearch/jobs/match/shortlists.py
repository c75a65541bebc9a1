"""The best matching on the edges listed so far, kept up to date as more are listed.

A type of case with c members needs c * k controls. Leaving a member without its first control
costs k * PENALTY, without its second (k - 1) * PENALTY, and so on. Distances are rounded to whole
numbers that sum to far less than PENALTY, so every sum and comparison is exact in float64.
"""

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints, ranges, ranks_within, starts_of
from wsearch.jobs.groups import components
from wsearch.jobs.match.assignment import assign
from wsearch.jobs.match.pool import Edges
from wsearch.jobs.match.transport import transport

_HEADROOM = 32  # How far the distances' sum may grow before they are rounded afresh
_LARGE_CLUSTER = 32  # Types
_WIDEST_BANDS = 30  # Edges in bands for each listed one, past which a flow is quicker
_SMALL_FLOW = 1000  # Edges that cost as much as setting up a step of a flow


class Shortlists:
    def __init__(self, edges: Edges, sizes: Ints, k: int, n_controls: int) -> None:
        """`edges` are in order of type, distance and control. `sizes` count each type's members."""
        self.sizes, self.k, self.n_controls = sizes, k, n_controls
        self.penalty = 2.0 ** (51 - k.bit_length())
        self.scale = np.inf  # Of costs to distances
        self._clusters = np.arange(len(sizes))
        self._set(edges)
        self.chosen = ranks_within(edges.types) < sizes[edges.types] * k
        self._settle(np.zeros(len(sizes), bool))

    def _set(self, edges: Edges) -> bool:
        """Returns whether the costs of earlier edges changed."""
        self.edges = edges
        self._lengths = np.bincount(edges.types, minlength=len(self.sizes))
        self._starts = starts_of(self._lengths)
        farthest = np.r_[0, edges.distances][self._starts + self._lengths]
        most = float(farthest @ np.minimum(self._lengths, self.sizes * self.k)) or 1.0
        if is_rescaled := most * self.scale > self.penalty / 8:
            self.scale = self.penalty / 8 / _HEADROOM / most
        self._costs = self.cost_of(edges.distances)
        return is_rescaled

    def cost_of(self, distances: Floats) -> Floats:
        return np.rint(distances * self.scale)

    def _edges_of(self, types: Ints) -> Ints:
        return ranges(self._starts[types], self._lengths[types])

    def extend(self, more: Edges) -> None:
        is_stale = np.bincount(more.types, minlength=len(self.sizes)) > 0
        is_redone = is_stale[self.edges.types]
        redone = Edges.joined([self.edges.take(is_redone), more])
        _, distinct = np.unique(redone.types * self.n_controls + redone.controls, return_index=True)
        redone = redone.take(distinct)
        redone = redone.take(np.lexsort((redone.distances, redone.types)))
        edges = Edges.joined([self.edges.take(~is_redone), redone])
        order = np.argsort(edges.types, kind="stable")
        self.chosen = np.r_[self.chosen[~is_redone], np.zeros(len(redone.types), bool)][order]
        self._settle(is_stale | self._set(edges.take(order)))

    def _settle(self, is_stale: Bools) -> None:
        """Solve clusters of types apart, and merge those that want the same control.

        To ignore other clusters can only lower the cost, so a solution with no clash is optimal.
        Most clusters stay tiny, though nearly all the lists overlap.
        """
        n_types, edges = len(self.sizes), self.edges
        while True:
            stale = np.flatnonzero(np.isin(self._clusters, self._clusters[is_stale]))
            self._solve(stale)
            chosen = edges.take(self.chosen)
            owners = np.full(self.n_controls, -1)
            owners[chosen.controls] = chosen.types
            clashes = chosen.take(owners[chosen.controls] != chosen.types)
            if not len(clashes.types):
                return
            these, those = self._clusters[[clashes.types, owners[clashes.controls]]]
            # A large cluster is slow to solve, so it takes in all its rivals at once.
            large = np.intersect1d(
                np.flatnonzero(np.bincount(self._clusters) >= _LARGE_CLUSTER), np.r_[these, those]
            )
            wanted = edges.take(self._edges_of(np.flatnonzero(np.isin(self._clusters, large))))
            wanted = wanted.take(owners[wanted.controls] >= 0)
            these = np.r_[these, self._clusters[wanted.types]]
            those = np.r_[those, self._clusters[owners[wanted.controls]]]
            self._clusters = components(n_types, these, those)[self._clusters]
            is_stale = np.bincount(clashes.types, minlength=n_types) > 0

    def _solve(self, types: Ints) -> None:
        """Each control that a type needs is one row of an assignment problem.

        Members are interchangeable, so the t-th row can be made to take the t-th nearest of the
        type's controls. It then needs only a band of the list, from t on.
        """
        n_needed = np.minimum(self.sizes[types] * self.k, self._lengths[types])
        owner, place = np.repeat(types, n_needed), ranges(0, n_needed)
        turn = place // self.sizes[owner]  # 0 for a member's first control
        band = (self._lengths[owner] - (turn + 1) * self.sizes[owner]).clip(min=0) + 1
        self.chosen[self._edges_of(types)] = False
        clusters = self._clusters[owner]
        n_banded = np.bincount(clusters, band, len(self.sizes))
        n_listed = np.bincount(self._clusters[types], self._lengths[types], len(self.sizes))
        for cluster in np.flatnonzero(n_banded > _WIDEST_BANDS * (n_listed + _SMALL_FLOW)):
            band[clusters == cluster] = 0
            edges = self._edges_of(np.flatnonzero(self._clusters == cluster))
            turn_costs = np.arange(self.k, dtype=np.float64) * self.penalty
            self.chosen[edges] = transport(
                *self.edges.take(edges)[:2], self._costs[edges], self.sizes, turn_costs
            )
        rows = np.repeat(np.arange(len(owner)), band)
        edges = ranges(self._starts[owner] + place, band)
        columns = clusters[rows] * self.n_controls + self.edges.controls[edges]
        costs = self._costs[edges] + turn[rows] * self.penalty
        self.chosen[edges[assign(rows, columns, costs)]] = True

    def duals(self) -> tuple[Floats, Floats]:
        """The least that each type must be willing to pay, and each control's least price.

        No listed edge has cost + price below its type's budget, a chosen one equals it, and a free
        control has no price. If the first holds for the unlisted edges too, that proves optimality.
        """
        types, controls, _ = self.edges.take(self.chosen)
        owners, paid = np.full(self.n_controls, -1), np.zeros(self.n_controls)
        owners[controls], paid[controls] = types, self._costs[self.chosen]
        turns = np.bincount(types, minlength=len(self.sizes)) // self.sizes
        budgets, prices = (self.k - turns) * self.penalty, np.zeros(self.n_controls)
        np.maximum.at(budgets, types, paid[controls])
        raised = np.arange(len(self.sizes))
        while len(raised):  # Bellman-Ford
            edges = self._edges_of(raised)
            bids = np.repeat(budgets[raised], self._lengths[raised]) - self._costs[edges]
            wanted = self.edges.controls[edges]
            is_higher = bids > prices[wanted]
            wanted = wanted[is_higher]
            np.maximum.at(prices, wanted, bids[is_higher])
            holders, outlays = owners[wanted], paid[wanted] + prices[wanted]
            assert (holders >= 0).all(), "A free control has a price."
            raised = np.unique(holders[outlays > budgets[holders]])
            np.maximum.at(budgets, holders, outlays)
        return budgets, prices
