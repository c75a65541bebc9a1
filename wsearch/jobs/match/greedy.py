"""Take the closest pair of all, then the closest that is left, and so on."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from wsearch.common.arrays import starts_of
from wsearch.jobs.groups import Distinct
from wsearch.jobs.match.pool import Edges, Pool

_SPARE = 3  # Controls listed at first, beyond those that a type needs
_REFILL = 32
_REPORT_EVERY = 4096  # Pairs

Choice = tuple[float, int]  # A distance and a control


class _FreeControls:
    """Searches skip the taken controls until that has cost as much as indexing the rest."""

    def __init__(self, pool: Pool) -> None:
        self.is_taken = bytearray(len(pool))
        self._taken = np.frombuffer(self.is_taken, bool)
        self._all = self._pool = pool
        self._n_skipped = 0

    def nearest(self, type: int) -> Iterator[Choice]:
        """The controls that are free when their turn comes, nearest first."""
        width, pool = _REFILL, self._pool
        while True:
            if self._n_skipped > len(self._pool):
                self._pool, self._n_skipped = self._all.among(np.flatnonzero(~self._taken)), 0
            if pool is not self._pool:
                width, pool = _REFILL, self._pool
            if not len(pool):
                return
            distances, places = (each[0] for each in pool.nearest(np.array([type]), width))
            controls = pool.numbers[places]
            free = np.flatnonzero((places >= 0) & ~self._taken[controls])
            self._n_skipped += len(places) - len(free)
            is_all = places[-1] < 0 or len(places) == len(pool)
            yield from zip(distances[free].tolist(), controls[free].tolist(), strict=True)
            if is_all:
                return
            width *= 2 if len(free) < _REFILL else 1


def greedy(pool: Pool, types: Distinct, k: int, report: Callable[[int], None]) -> Edges:
    """In order of type and distance."""
    sizes = types.sizes
    edges, reach = pool.lists(np.arange(len(sizes)), sizes * k + _SPARE)
    ends = np.bincount(edges.types, minlength=len(sizes)).cumsum().tolist()
    distances, controls = edges.distances.tolist(), edges.controls.tolist()
    # Each type's next place in its list, and the slot (k to a case) that it is filling
    places, slots = [0, *ends[:-1]], (starts_of(sizes) * k).tolist()
    last_slots, cases = (sizes.cumsum() * k).tolist(), types.members.tolist()
    free, refills = _FreeControls(pool), dict[int, Iterator[Choice]]()
    is_taken = free.is_taken

    def next_pair(type: int) -> tuple[float, int, int, int] | None:
        case = cases[slots[type] // k]
        for place in range(places[type], ends[type]):
            if not is_taken[controls[place]]:
                places[type] = place
                return distances[place], case, controls[place], type
        places[type] = ends[type]
        if type not in refills:
            refills[type] = free.nearest(type) if reach[type] < np.inf else iter(())
        return next(((d, case, c, type) for d, c in refills[type] if not is_taken[c]), None)

    heap = sorted(filter(None, map(next_pair, range(len(sizes)))))
    pairs: list[tuple[int, int, float]] = []
    while heap and len(pairs) < len(pool):
        distance, _, control, type = heapq.heappop(heap)
        if not is_taken[control]:
            is_taken[control] = True
            pairs.append((type, control, distance))
            slots[type] += 1
            if len(pairs) % _REPORT_EVERY == 0:
                report(len(pairs) // k)
        if slots[type] == last_slots[type]:
            refills.pop(type, None)
        elif pair := next_pair(type):
            heapq.heappush(heap, pair)
    return Edges.joined(
        [Edges(*map(np.array, zip(*pairs, strict=True)))] if pairs else []
    ).by_type()
