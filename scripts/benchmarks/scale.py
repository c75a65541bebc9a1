"""How time and memory grow with the rows. Each build runs in a new process."""

import sys

import numpy as np

from .harness import duration, heading, row, run

_JOB = """
import logging, sys, time, numpy as np, wsearch
logging.disable()
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
wsearch.build(np.eye(99, 8)).search(np.eye(99, 8), engine="tree")
empty, rng = peak(), np.random.default_rng(0)
rows, queries = rng.normal(size=(int(sys.argv[1]), 8)), rng.normal(size=(10_000, 8))
start = time.perf_counter()
index = wsearch.build(rows)
index.search(queries[:1], engine="tree")
built = time.perf_counter()
index.search(queries, 10, threads=1)
print(built - start, time.perf_counter() - built, peak(), peak() - empty)
"""


def main():
    heading(
        "Growth, on Gaussian rows of 8 columns",
        "Rows",
        "Build, with the tree",
        "10,000 searches",
        "Peak memory",
        "Less the interpreter's, over the table",
    )
    for n_rows in (1_000_000, 10_000_000):
        runs = [run(sys.executable, "-c", _JOB, n_rows).split() for _ in range(7)]
        build, search, peak, net = np.median(np.array(runs, float), axis=0)
        ratio = net / (n_rows * 64 / 2**20)
        row(f"{n_rows:,}", duration(build), duration(search), f"{peak:.0f} MB", f"{ratio:.2f}x")
