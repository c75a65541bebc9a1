"""Matching in which a control may serve many cases: each case's nearest, with all their ties."""

from collections.abc import Callable

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Ints
from wsearch.common.names import option
from wsearch.jobs.match.pool import Edges, Pool

_CELLS_IN_A_PAIR = 10  # With its temporaries


def with_ties(pool: Pool, sizes: Ints, k: int, report: Callable[[int], None]) -> Edges:
    """In order of type and distance."""
    parts, types, width, n_pairs, n_done = [], np.arange(len(sizes)), k + 1, 0, 0
    while len(types):
        is_cut = np.zeros(len(types), bool)
        for some, found in pool.in_blocks(types, np.full(len(types), width)):
            last = found.distances[:, min(k, len(pool)) - 1, None]
            kept = (found.distances <= last) & (found.positions >= 0)
            is_cut[some] = kept[:, -1] & (width < len(pool))
            parts.append(Edges.among(types[some], found, kept & ~is_cut[some, None]))
            n_pairs += int(sizes[parts[-1].types].sum())
            advice = f"So many controls tie. Compare more columns, or omit {option('replace')}."
            limits.check("Pairs", n_pairs, limits.RESULT_CELLS // _CELLS_IN_A_PAIR, advice)
            report(n_done := n_done + int(sizes[types[some]] @ ~is_cut[some]))
        types, width = types[is_cut], width * 4
    return Edges.joined(parts).by_type()
