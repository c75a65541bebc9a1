"""Identical rows, searched once. A census of 250,000 people may hold only 350 distinct points."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Floats, Hashes, Ints, ranges
from wsearch.engines.native import linked
from wsearch.engines.points import Batch, Neighbours, Points
lazy from wsearch.engines.native.loader import loop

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
    small_size: int  # Nine rows in ten are in a group at least this large.

    @classmethod
    def among(cls, points: Points) -> Twins | None:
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
        small_size = int(np.sort(sizes[groups[sample]])[n_sampled // 10])
        twins = cls(members, sizes.cumsum() - sizes, sizes, small_size)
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
        positions: Ints = self.members.take(ranges(self.starts[groups], counts), mode="clip")
        return positions

    def search(self, nearest_groups: Search, batch: Batch, k: int) -> Neighbours:
        """The k nearest rows. When groups are large, a few usually hold them all."""
        enough = min(k, len(self.sizes))
        likely = min(math.ceil(k / self.small_size) + 1, enough)
        if "twin_rows" not in linked:
            likely = enough
        found, is_open = self._rows_of(nearest_groups(batch, likely), k)
        if likely < enough and len(rest := np.flatnonzero(is_open)):
            found.put(rest, self._rows_of(nearest_groups(batch.take(rest), enough), k)[0])
        return found

    def _rows_of(self, nearest: Neighbours, k: int) -> tuple[Neighbours, Bools]:
        """The first k rows of these groups, and the queries for which more groups might matter."""
        n_queries, n_groups = nearest.positions.shape
        found = Neighbours.allocate(n_queries, k).with_recall(nearest.recall)
        is_open = np.ones(n_queries, bool)
        if "twin_rows" in linked:
            loop("twin_rows", "expand")(
                self, nearest, found, is_open, *np.empty((2, n_groups), np.int64)
            )
            return found, is_open
        step = 20_000 // k + 1  # Keeps the temporaries in the cache.
        for start in range(0, n_queries, step):
            some = slice(start, start + step)
            found.put(some, self._expand(nearest.distances[some], nearest.positions[some], k))
        found.positions[np.isinf(found.distances)] = -1
        return found, is_open

    def _expand(self, distances: Floats, groups: Ints, k: int) -> Neighbours:
        """In NumPy, for a process that has loaded no loops. A group of -1 fills what is left."""
        counts = np.where(groups < 0, k, np.minimum(self.sizes[groups], k))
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
