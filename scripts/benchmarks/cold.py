"""A script that runs once: import, build and search in a new process that has NumPy and pandas."""

import statistics
import sys

import numpy as np

from . import tables
from .harness import agree, duration, geometric_mean, heading, row, run

_SCRIPT = """
import sys, time, numpy as np, pandas
rows, queries = np.load(sys.argv[1]), np.load(sys.argv[2])
start = time.perf_counter()
{}
print(time.perf_counter() - start)
np.save(sys.argv[3], distances)
"""
_SCALED = "mean, scale = rows.mean(0), rows.std(0)\n"
_SEARCH = "distances = Tree((rows - mean) / scale).query((queries - mean) / scale, 10)[0]"
JOBS = {
    "wsearch": "import wsearch\ndistances = wsearch.build(rows).search(queries, 10, threads=1)[0]",
    "cKDTree": f"from scipy.spatial import cKDTree as Tree\n{_SCALED}{_SEARCH}",
    "pykdtree": f"from pykdtree.kdtree import KDTree as Tree\n{_SCALED}{_SEARCH}",
}


def cases():
    for n_rows, n_queries in (
        (2000, 500),
        (10_000, 3000),
        (100_000, 5000),
        (100_000, 50_000),
        (1_000_000, 100_000),
    ):
        yield "Gaussian", tables.generated("Gaussian", n_rows + n_queries, 5), n_queries
    yield "skewed", tables.generated("skewed", 200_000, 5), 100_000
    yield "storms", tables.numbers_of("dplyr", "storms", "year lat long wind pressure"), 2000
    yield "diamonds", tables.numbers_of("ggplot2", "diamonds"), 10_000
    yield "flights", tables.flights()[tables.FLIGHT_NUMBERS].to_numpy(float), 100_000


def main(scratch):
    heading("A new process", "Table", "Queries", "wsearch", "Over cKDTree", "Over pykdtree")
    files, over_scipy = (scratch / "rows.npy", scratch / "queries.npy"), []
    for label, values, n_queries in cases():
        rows, queries = tables.hold_out(values, n_queries)
        np.save(files[0], rows), np.save(files[1], queries)
        times = {name: [] for name in JOBS}
        for _ in range(4):
            for name, job in JOBS.items():
                times[name].append(
                    float(run(sys.executable, "-c", _SCRIPT.format(job), *files, scratch / name))
                )
        ours, scipy, pykdtree = (statistics.median(each[1:]) for each in times.values())
        assert agree(np.load(scratch / "wsearch.npy"), np.load(scratch / "cKDTree.npy"))
        over_scipy.append(scipy / ours)
        shape = f"{label} {len(rows):,} x {rows.shape[1]}"
        row(
            shape,
            f"{n_queries:,}",
            duration(ours),
            f"{scipy / ours:.2f}x",
            f"{pykdtree / ours:.2f}x",
        )
    row("**Geometric mean**", "", "", f"{geometric_mean(over_scipy):.2f}x", "")
