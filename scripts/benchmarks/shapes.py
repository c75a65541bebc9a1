"""Awkward tables at three sizes, with small and large k and with lopsided weights."""

import numpy as np

import wsearch

from . import peers, tables
from .harness import heading, row

N_COLUMNS = 5
LOPSIDED = {"two weights 0": [1, 1, 1, 0, 0], "one weight 1,000": [1000, 1, 1, 1, 1]}


def speed_up(index, field, queries, k, **options):
    seconds = field.race(
        peers.searcher(index, **options), queries[: max(100_000 // k, 200)], k, rounds=3
    )
    ours = seconds.pop("wsearch")
    return f"{min(seconds.values()) / ours:.1f}x"


def main():
    wsearch.build(np.eye(9)).search(np.eye(9), engine="tree")  # `planner` times loading the loops.
    heading(
        f"Speed-up over the fastest peer, {N_COLUMNS} columns",
        "Table",
        "k = 1",
        "k = 10",
        "k = 1,000",
        *LOPSIDED,
    )
    for n_rows in (1000, 100_000, 5_000_000):
        for shape in ("skewed", "clustered", "sorted", "duplicates"):
            rows, queries = tables.hold_out(
                tables.generated(shape, n_rows + 10_000, N_COLUMNS), 10_000
            )
            # On 5M rows only the trees can be fastest, and scikit-learn's is the slowest of them.
            rivals = peers.ALL if n_rows < 1e6 else peers.TREES
            index, field = wsearch.build(rows), peers.Field(rows, peers=rivals)
            cells = [speed_up(index, field, queries, k) for k in (1, 10, 1000)]
            for weights in map(np.array, LOPSIDED.values()):
                cells.append(
                    speed_up(
                        index, peers.Field(rows, weights, rivals), queries, 10, weights=weights
                    )
                )
            row(f"{shape} {n_rows:,}", *cells)
