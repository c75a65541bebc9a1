"""Every row against every query.

A tile of queries passes over the table together, so each leaf is fetched from memory once a
tile. When the queries share their weights, `screen` rules out most leaves.
"""

from wsearch.engines.compiled.exact import measure
from wsearch.engines.compiled.jit import entry_point
from wsearch.engines.compiled.leaves import leaf_sq_distances
from wsearch.engines.compiled.screen import sift, take_limit, take_query
from wsearch.engines.compiled.shortlist import finish, offer, start
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.points import Neighbours
from wsearch.engines.screen import SCAN_TILE, Screen
from wsearch.engines.timing import FEWEST_SCREENED


@entry_point
def scan(
    leaves: Leaves,
    batch: Queries,
    begin: int,
    end: int,
    lists: Shortlists,
    screen: Screen,
    found: Neighbours,
    bounds: Bounds | None,
) -> int:
    waiting = screen.waiting
    for first in range(begin, end, SCAN_TILE):
        n_slots = min(SCAN_TILE, end - first)
        screened = len(batch.weights) == 1 and n_slots >= FEWEST_SCREENED
        if bounds is not None:
            screened &= not bounds.has_ranges
        for slot in range(n_slots):
            start(lists, slot, leaves, batch, first + slot, bounds)
            take_query(screen, lists, slot)
            waiting[slot] = slot
        for leaf in range(len(leaves.positions)):
            n_waiting = sift(screen, leaves, leaf, lists, n_slots) if screened else n_slots
            for at in range(n_waiting):
                slot = waiting[at]
                sq_distances = leaf_sq_distances(leaves, leaf, lists, slot, bounds)
                offer(lists, slot, leaves, leaf, sq_distances, batch, bounds)
                take_limit(screen, lists, slot)
        for slot in range(n_slots):
            measure(lists, slot, leaves, batch, bounds)
            finish(lists, slot, found, bounds)
    return 0
