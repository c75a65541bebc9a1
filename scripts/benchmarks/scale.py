"""How time and memory grow with the rows."""

import sys

from .harness import duration, heading, peak_megabytes, row

_JOB = """
import logging, time, numpy as np, wsearch
logging.disable()
wsearch.build(np.eye(99, 8)).search(np.eye(99, 8), engine="tree")
rng = np.random.default_rng(0)
rows, queries = rng.normal(size=({n_rows}, 8)), rng.normal(size=(10_000, 8))
builds = []
for _ in range(3):
    index = None
    start = time.perf_counter()
    index = wsearch.build(rows)
    index.search(queries[:1], engine="tree")
    builds.append(time.perf_counter() - start)
start = time.perf_counter()
found = index.search(queries, 10, threads=1)
open({out!r}, "w").write(f"{{sorted(builds)[1]}} {{time.perf_counter() - start}}")
"""


def main(scratch):
    heading(
        "Gaussian rows of 8 columns",
        "Rows",
        "Build, with the tree",
        "10,000 searches",
        "Peak memory, with the caller's array",
        "Over the table",
    )
    for n_rows in (1_000_000, 10_000_000):
        out = scratch / "seconds"
        peak = peak_megabytes(sys.executable, "-c", _JOB.format(n_rows=n_rows, out=str(out)))
        times = map(duration, map(float, out.read_text().split()))
        row(f"{n_rows:,}", *times, f"{peak:.0f} MB", f"{peak / (n_rows * 64 / 2**20):.2f}x")
