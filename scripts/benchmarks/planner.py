"""The planner beside each engine, from a new index to the last answer.

"Cold" runs in a new process, so the compiled engines pay for loading their code.
"""

import statistics
import sys

import numpy as np

import wsearch

from . import tables
from .harness import duration, heading, race, row, run

_COLD = """
import logging, sys, time, numpy as np, wsearch
logging.disable()
index, queries = wsearch.build(np.load(sys.argv[1])), np.load(sys.argv[2])
start = time.perf_counter()
index.search(queries, 10, engine=sys.argv[3], threads=1)
print(time.perf_counter() - start)
"""
CASES = [
    ("skewed", 1000, 5),
    ("clustered", 100_000, 5),
    ("duplicates", 100_000, 5),
    ("Gaussian", 1_000_000, 3),
    ("Gaussian", 100_000, 12),
    ("Gaussian", 100_000, 64),
    ("correlated", 100_000, 32),
]


def summary(seconds):
    best = min((name for name in seconds if name != "auto"), key=seconds.get)
    return f"{best}, {duration(seconds[best])}", f"{seconds['auto'] / seconds[best]:.2f}x"


def main(scratch):
    heading(
        "The planner's time over the best engine's",
        "Table",
        "Queries",
        "Best, cold",
        "Planner",
        "Best, loops loaded",
        "Planner",
    )
    for shape, n_rows, n_columns in CASES:
        rows, queries = tables.hold_out(tables.generated(shape, n_rows + 5000, n_columns), 5000)
        np.save(scratch / "rows.npy", rows)
        for n_queries in (1, 100, 5000):
            some = queries[:n_queries]
            np.save(scratch / "queries.npy", some)
            engines = ["auto", "tree", "scan", "faiss"]
            if n_queries * n_rows > 2e8 and shape != "duplicates":  # Seconds behind: skip.
                engines = [
                    e for e in engines[:3] if e != "tree" or (shape, n_columns) != ("Gaussian", 64)
                ]
            files = scratch / "rows.npy", scratch / "queries.npy"
            cold = {
                e: statistics.median(
                    float(run(sys.executable, "-c", _COLD, *files, e))
                    for _ in range(3 if e in ("auto", "faiss") else 1)
                )
                for e in engines
            }
            fresh = {e: [wsearch.build(rows) for _ in range(4)] for e in engines}
            loaded, found = race(
                {
                    e: lambda e=e, f=fresh, q=some: f[e].pop().search(q, 10, engine=e, threads=1)
                    for e in engines
                },
                rounds=3,
            )
            assert all(np.array_equal(each, found["auto"]) for each in found.values())
            row(
                f"{shape} {n_rows:,} x {n_columns}",
                f"{n_queries:,}",
                *summary(cold),
                *summary(loaded),
            )
