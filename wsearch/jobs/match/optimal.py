"""The matching with the most cases and then the least total distance, with no dense matrix.

Solve on short lists of nearest controls. The dual prices then either prove that no unlisted edge
could do better, or show which to add. This is column generation.
"""

from collections.abc import Callable

import numpy as np

from wsearch.common.arrays import Bools, Ints, starts_of
from wsearch.jobs.match.pool import Edges, Pool
from wsearch.jobs.match.pricing import bargains
from wsearch.jobs.match.shortlists import Shortlists

_SPARE = 7  # Controls listed beyond those that a type needs
_FEW_EDGES = 20_000


def optimal(pool: Pool, sizes: Ints, k: int, report: Callable[[int], None]) -> Edges:
    """In order of type and distance. `report` is told how many cases are beyond doubt."""
    counts = sizes * k + _SPARE
    widths = counts.copy()
    edges, reach = pool.lists(np.arange(len(sizes)), widths)
    lists = Shortlists(edges, sizes, k, len(pool))
    while True:
        budgets, _ = duals = lists.duals()
        doubtful = np.flatnonzero(budgets > lists.cost_of(reach))
        report(int(sizes.sum() - sizes[doubtful].sum()))
        if not len(doubtful):
            break
        # Pricing indexes the controls again, which a few longer lists do not repay.
        if 4 * widths[doubtful].sum() < max(len(pool) // 4, _FEW_EDGES):
            widths[doubtful] *= 4
            more, reach[doubtful] = pool.lists(doubtful, widths[doubtful])
        elif not len((more := bargains(pool, lists, duals, reach, counts)).types):
            break
        lists.extend(more)
    return lists.edges.take(_first_among_ties(lists.edges, lists.chosen, len(pool)))


def _first_among_ties(edges: Edges, chosen: Bools, n_controls: int) -> Bools:
    """Trade each control for the first free one that is exactly as near."""
    is_new = (np.diff(edges.types, prepend=-1) != 0) | (np.diff(edges.distances, prepend=-1) != 0)
    runs = is_new.cumsum() - 1
    lengths = np.bincount(runs)
    starts, chosen = starts_of(lengths), chosen.copy()
    is_free = np.ones(n_controls, bool)
    is_free[edges.controls[chosen]] = False
    while True:
        free = is_free[edges.controls]
        n_before = free.cumsum() - free
        passed_over = np.unique(runs[chosen & (n_before > n_before[starts[runs]])])
        if not len(passed_over):
            return chosen
        for run in passed_over:
            tied = slice(starts[run], starts[run] + lengths[run])
            controls, held = edges.controls[tied], chosen[tied].copy()
            available = held | is_free[controls]
            chosen[tied] = available & (available.cumsum() <= held.sum())
            is_free[controls] = available & ~chosen[tied]
