"""`Voters` over shards, so that prediction runs on a cluster unchanged."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from wsearch.common.arrays import Bools, Floats, Hashes, Ints
from wsearch.distributed.cluster import Shards
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, lower_recall
from wsearch.predict.examples import Examples, sampled_ranks
from wsearch.predict.neighbourhood import Neighbourhood
from wsearch.predict.outcomes import Outcomes
from wsearch.predict.voters import Around, LocalVoters
from wsearch.query.row_filter import RowFilter
from wsearch.rows.local import LocalRows
lazy from wsearch.predict.learned.adjuster import BoundAdjuster

_CELLS_AT_ONCE = 1 << 23
_SHARD_BIT = 32  # A point is known by its shard's number above this bit and its own below.


class ShardedVoters:
    def __init__(
        self, shards: Shards, starts: Ints, row_filter: RowFilter, used: Bools, outcomes: Outcomes
    ) -> None:
        sizes = np.array(shards.ask(lambda rows: len(rows.voters(row_filter, used) or ())))
        self.outcomes, self._n_rows, self._starts = outcomes, int(sizes.sum()), starts[sizes > 0]
        self._shards = Shards(shards.client, [shards.futures[at] for at in np.flatnonzero(sizes)])
        self._row_filter, self._used = row_filter, used
        self.is_distinct = bool(row_filter.rules and row_filter.rules.distinct)
        self._steps: tuple[Callable[[LocalVoters], LocalVoters], ...] = ()  # From a shard's own
        self._samples: dict[int, Examples] = {}

    def __len__(self) -> int:
        return self._n_rows

    def _ask(self, function: Callable[..., Any], *each: Sequence[Any]) -> list[Any]:
        row_filter, used, steps = self._row_filter, self._used, self._steps

        def on_voters(rows: LocalRows, *arguments: Any) -> Any:
            voters = rows.voters(row_filter, used)
            assert voters is not None
            for step in steps:
                voters = step(voters)
            return function(voters, *arguments)

        return self._shards.ask(on_voters, *each)

    def _derived(self, step: Callable[[LocalVoters], LocalVoters]) -> ShardedVoters:
        derived = copy.copy(self)
        derived._steps += (step,)
        return derived

    def keyed_by_hash(self) -> ShardedVoters:
        return self._derived(LocalVoters.keyed_by_hash)

    def in_learned_space(self, adjuster: BoundAdjuster, member: int) -> ShardedVoters:
        derived = self._derived(lambda voters: voters.in_learned_space(adjuster, member))
        derived.outcomes = Outcomes()
        return derived

    def count_alike(self, examples: Examples) -> Ints:
        counts: Ints = np.sum(self._ask(lambda voters: voters.count_alike(examples)), axis=0)
        return counts

    def around(
        self, batch: Batch, k: int, options: EngineOptions, *, gaps: bool = False, pool: bool = True
    ) -> Iterator[Around]:
        n_shards = len(self._shards)

        def search(
            voters: LocalVoters, number: int, some: Batch
        ) -> tuple[Neighbourhood, float | None, Ints | None]:
            pieces = list(voters.around(some, k, options._replace(threads=1), gaps=gaps, pool=pool))
            hood = Neighbourhood.stacked([piece[:2] for piece in pieces])
            recall = functools.reduce(lower_recall, (piece.recall for piece in pieces))
            keys = voters.searcher.points.keys
            groups = keys.groups[hood.points] if keys and keys.groups is not None else None
            return hood._replace(points=hood.points | number << _SHARD_BIT), recall, groups

        step = (
            _CELLS_AT_ONCE
            // (k * n_shards * (self.outcomes.width + 3 + gaps * batch.queries.shape[1]))
            + 1
        )
        for start in range(0, batch.size, step):
            which = np.arange(start, min(start + step, batch.size))
            hoods, recalls, groups = zip(
                *self._ask(search, range(n_shards), [batch.take(which)] * n_shards), strict=True
            )
            recall = functools.reduce(lower_recall, recalls)
            hood = Neighbourhood.merged(hoods, np.hstack(groups) if self.is_distinct else None)
            yield Around(which, hood.nearest(k), recall)

    def sums(
        self, batch: Batch, kernel: str, bandwidth: float, sq_nearest: Floats, threads: int
    ) -> Floats:
        sums: Floats = np.sum(
            self._ask(lambda voters: voters.sums(batch, kernel, bandwidth, sq_nearest, 1)), axis=0
        )
        return sums

    def sample(self, size: int) -> Examples:
        if size not in self._samples:
            wanted = self._hashes_at(sampled_ranks(len(self), size))

            def fetch(voters: LocalVoters) -> tuple[Ints, Examples]:
                hashes = voters.stored.sorted_hashes
                here = np.flatnonzero(
                    hashes.take(hashes.searchsorted(wanted), mode="clip") == wanted
                )
                return here, voters.stored.with_hashes(wanted[here])

            places, parts = zip(*self._ask(fetch), strict=True)
            _, first = np.unique(np.concatenate(places), return_index=True)
            self._samples[size] = Examples.joined(parts).take(first)
        return self._samples[size]

    def _hashes_at(self, ranks: Ints) -> Hashes:
        """The hashes that would have these ranks in one sorted table, found four bits a round."""
        found = np.zeros(len(ranks), np.uint64)
        for shift in range(60, -1, -4):
            trials = found[:, None] | np.arange(16, dtype=np.uint64) << np.uint64(shift)
            n_below = sum(
                self._ask(lambda voters, at=trials: voters.stored.sorted_hashes.searchsorted(at))
            )
            found = trials[np.arange(len(ranks)), (n_below <= ranks[:, None]).sum(axis=1) - 1]
        return found

    def members(self, points: Ints) -> Ints:
        places = [
            np.flatnonzero(points >> _SHARD_BIT == number) for number in range(len(self._shards))
        ]
        own = [points[some] & (1 << _SHARD_BIT) - 1 for some in places]
        replies = self._ask(lambda voters, some: (voters.members(some), voters.counts(some)), own)
        positions = np.concatenate(
            [members + start for (members, _), start in zip(replies, self._starts, strict=True)]
        )
        counts = np.concatenate([counts for _, counts in replies]).astype(np.int64)
        members: Ints = positions[
            np.argsort(np.repeat(np.concatenate(places), counts), kind="stable")
        ]
        return members
