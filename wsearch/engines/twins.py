"""Identical rows, searched once. A census of 250,000 people may hold only 350 distinct points."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Hashes, Ints
from wsearch.engines.points import Batch, Neighbours, Points

Search = Callable[[Batch, int], Neighbours]

_WORTH_COLLAPSING = 4  # Twins of the average row


def hash_rows(values: Floats, *, salts: Floats | None = None) -> Hashes:
    """A hash of each row. Columns are told apart by their salts, by default their places."""
    salts = np.arange(1.0, values.shape[1] + 1) if salts is None else salts
    mixed_salts = _mix(salts.view(np.uint64))
    hashes = np.zeros(len(values), np.uint64)
    for start in range(0, len(values), 8192):
        bits = np.add(values[start : start + 8192].T, 0.0, order="C").view(np.uint64)  # -0 is 0
        hashes[start : start + 8192] = _mix(bits + mixed_salts[:, None]).sum(axis=0)
    return hashes


def _mix(bits: Hashes) -> Hashes:
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(32))


class Twins(NamedTuple):
    """Groups of identical rows, numbered in order of their first rows."""

    members: Ints  # Positions, group after group, each group's in table order
    starts: Ints  # Where each group begins in `members`
    sizes: Ints

    @classmethod
    def among(cls, points: Points) -> "Twins | None":
        """The groups, or None if a sample shows too few twins to repay the work.

        Rows are twins only if no rule can tell them apart.
        """
        if points.keys and points.keys.groups is not None:
            return None

        def rows(which: Ints | slice) -> Floats:
            if points.keys is None:
                return points.rows(which)
            return np.column_stack([points.rows(which), *points.ranked_keys.columns[:, which]])

        n_rows = len(points)
        n_sampled = min(8 * math.isqrt(n_rows), n_rows)
        sample = np.random.default_rng(0).choice(n_rows, n_sampled, replace=False)
        _, counts = np.unique(hash_rows(rows(sample)), return_counts=True)
        if (counts * (counts - 1)).sum() * n_rows < _WORTH_COLLAPSING * n_sampled**2:
            return None
        groups, _ = pd.factorize(
            np.concatenate([hash_rows(rows(some)) for some in points.blocks()])
        )
        members = np.sort(groups << 32 | np.arange(n_rows)) & 0xFFFFFFFF
        sizes = np.bincount(groups)
        twins = cls(members, sizes.cumsum() - sizes, sizes)
        firsts = twins.firsts[groups]
        no_collision = all(
            np.array_equal(rows(firsts[some]), rows(some)) for some in points.blocks()
        )
        return twins if no_collision else None

    @property
    def firsts(self) -> Ints:
        return self.members[self.starts]

    def first_members(self, groups: Ints, counts: Ints) -> Ints:
        """The first `counts[i]` positions of each `groups[i]`, one group after another."""
        ends = counts.cumsum()
        places = np.repeat(self.starts[groups] - (ends - counts), counts)
        positions: Ints = self.members.take(places + np.arange(len(places)), mode="clip")
        return positions

    def search(self, nearest_groups: Search, batch: Batch, k: int) -> Neighbours:
        """The k nearest rows."""
        found = self._search(nearest_groups, batch, k)
        if not batch.is_plain:
            found.positions[np.isinf(found.distances)] = -1
        return found

    def _search(self, nearest_groups: Search, batch: Batch, k: int) -> Neighbours:
        """When groups are large, the nearest one usually holds all k."""
        if k * len(self.sizes) > len(self.members):
            return self._search_widely(nearest_groups, batch, k)
        distances, groups = nearest = nearest_groups(batch, min(k, 2, len(self.sizes)))
        positions = self.members.take(self.starts[groups[:, :1]] + np.arange(k), mode="clip")
        found = Neighbours(np.repeat(distances[:, :1], k, axis=1), positions).with_recall(
            nearest.recall
        )
        is_tied = (distances[:, 1:] == distances[:, :1]).any(axis=1)
        if len(rest := np.flatnonzero(is_tied | (self.sizes[groups[:, 0]] < k))):
            found.put(rest, self._search_widely(nearest_groups, batch.take(rest), k))
        return found

    def _search_widely(self, nearest_groups: Search, batch: Batch, k: int) -> Neighbours:
        """The k nearest rows, from the k nearest groups."""
        nearest = nearest_groups(batch, min(k, len(self.sizes)))
        found = Neighbours.allocate(batch.size, k).with_recall(nearest.recall)
        step = 20_000 // k + 1  # Keeps the temporaries in the cache.
        for start in range(0, batch.size, step):
            some = slice(start, start + step)
            found.put(some, self._expand(nearest.distances[some], nearest.positions[some], k))
        return found

    def _expand(self, distances: Floats, groups: Ints, k: int) -> Neighbours:
        counts = np.where(
            groups < 0, k, np.minimum(self.sizes[groups], k)
        )  # -1 fills what is left.
        last = (counts.cumsum(axis=1) < k).sum(axis=1, keepdims=True)
        needed = distances <= np.take_along_axis(distances, last, axis=1)
        query, _ = np.nonzero(needed)
        distances, groups, counts = distances[needed], groups[needed], counts[needed]
        # Groups at one distance from one query form a run, within which rows go by position.
        new_query = np.diff(query, prepend=-1) != 0
        run = (new_query | (distances != np.roll(distances, 1))).cumsum()
        keys = np.repeat(run << 32, counts) | self.first_members(groups, counts)
        keys.sort()
        best = (counts.cumsum() - counts)[new_query, None] + np.arange(k)
        return Neighbours(np.repeat(distances, counts)[best], keys[best] & 0xFFFFFFFF)
