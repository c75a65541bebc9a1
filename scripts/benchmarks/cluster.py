"""Dask: a sharded index of 20M rows, and scoring on one worker and on two."""

import logging
import sys
import threading
import time
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import wsearch

from .harness import duration, heading, race, row, run

N_PARTS, PART_ROWS = 8, 2_500_000
COLUMNS = list("abcdef")


def part(number, n_rows=PART_ROWS):
    return pd.DataFrame(np.random.default_rng(number).normal(size=(n_rows, 6)), columns=COLUMNS)


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        silence_logs=logging.ERROR,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def sharded(path):
    """Runs in a process of its own, so that its peak memory is the client's and the scheduler's."""
    queries, me, peak = part(99, 10_000), psutil.Process(), [0]

    def watch():
        while True:
            peak[0] = max(peak[0], me.memory_info().rss)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    with local_cluster(2) as cluster, Client(cluster) as client:
        start = time.perf_counter()
        index = wsearch.distributed.build(path, client=client)
        index.search(queries[:100], engine="tree")
        row("Build 20,000,000 x 6 from Parquet, with trees", duration(time.perf_counter() - start))
        seconds, found = race(
            {
                "batch": lambda: index.search(queries, 10),
                "one": lambda: index.query(queries[:1], 10),
            }
        )
        row("10,000 searches, warm", duration(seconds["batch"]))
        row("One `query`, warm", duration(seconds["one"]))
        workers = client.run(lambda: psutil.Process().memory_info().rss)
        row("Memory of both workers", f"{sum(workers.values()) / 2**20:.0f} MB")
    row("Peak memory of the client, scheduler included", f"{peak[0] / 2**20:.0f} MB")
    np.testing.assert_array_equal(found["batch"], wsearch.build(path).search(queries, 10))


def scoring():
    warnings.filterwarnings("ignore", "Sending large graph")  # The index, to each worker
    rows = part(0, 200_000)
    index = wsearch.build(rows.assign(y=rows["a"] + rows["b"]), target="y")
    queries = dd.from_map(part, range(1, 17), n_rows=40_000, meta=part(0, 0))
    total = index.predict(queries, k=20)["_prediction"].abs().sum()
    with (
        local_cluster(1) as one,
        local_cluster(2) as two,
        Client(one) as small,
        Client(two) as large,
    ):
        for client in (small, large):
            client.run(logging.disable)  # The workers' notices of far queries
        seconds, sums = race(
            {1: lambda: small.compute(total).result(), 2: lambda: large.compute(total).result()},
            rounds=3,
        )
    np.testing.assert_allclose(
        list(sums.values()), index.predict(queries.compute(), k=20)["_prediction"].abs().sum()
    )
    row("Scoring 640,000 rows against 200,000, one worker", duration(seconds[1]))
    row("The same on two", f"{duration(seconds[2])}, {seconds[1] / seconds[2]:.2f}x as fast")


def main(scratch):
    heading("Dask, on one-thread workers", "Case", "Result")
    (scratch / "parts").mkdir()
    for number in range(N_PARTS):
        part(number).to_parquet(scratch / "parts" / f"{number}.parquet")
    code = "import sys; from benchmarks.cluster import sharded; sharded(sys.argv[1])"
    print(run(sys.executable, "-c", code, scratch / "parts"), end="")
    scoring()
