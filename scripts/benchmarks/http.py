"""The server on loopback, with new weights in every request and every answer checked."""

import http.client
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

import wsearch
from wsearch.table.write import to_records

from . import tables
from .harness import WSEARCH, duration, heading, row


@contextmanager
def serving(folder):
    with subprocess.Popen(
        [WSEARCH, "serve", folder, "--port", "0", "--no-token"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield int(server.stdout.readline().rstrip("/\n").rpartition(":")[2])
        finally:
            server.terminate()


def client(port, path, bodies):
    """Each request's seconds and results, over one connection."""
    connection, replies = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
    for body in bodies:
        start = time.perf_counter()
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        replies.append(
            (
                time.perf_counter() - start,
                json.loads(content)["results"] if response.status == 200 else None,
            )
        )
    return replies


def measure(label, index, port, method, n_requests, n_clients=1):
    rng = np.random.default_rng(n_requests)
    queries = index.records[index.features].sample(n_requests, replace=True, random_state=0)
    weights = 10 ** rng.uniform(-1, 1, queries.shape)
    options = {"k": 10} if method == "query" else {"interval": 0.9}
    bodies = [
        {"queries": query, "weights": dict(zip(index.features, own, strict=True)), **options}
        for query, own in zip(to_records(queries), weights.tolist(), strict=True)
    ]
    with ThreadPoolExecutor(n_clients) as pool:
        shares = np.array_split(bodies, n_clients)
        replies = [
            reply
            for some in pool.map(lambda share: client(port, f"/api/{method}", share), shares)
            for reply in some
        ]
    field = index.id if method == "query" else "_prediction"
    expected = (
        getattr(index, method)(queries, weights=weights, **options)[field]
        .to_numpy()
        .reshape(n_requests, -1)
    )
    n_bad = sum(
        results is None or not np.allclose([each[field] for each in results], right, 1e-9)
        for (_, results), right in zip(replies, expected, strict=True)
    )
    times = np.quantile([seconds for seconds, _ in replies], [0.5, 0.99])
    row(label, f"`/api/{method}`", f"{n_requests:,} / {n_clients}", *map(duration, times), n_bad)


def main(scratch):
    heading(
        "HTTP",
        "Table",
        "Route",
        "Requests / clients",
        "Median",
        "99th percentile",
        "Errors or wrong answers",
    )
    flights = tables.real("nycflights13", "flights")
    cases = [("flights, all 18 features", flights, "arr_delay")]
    cases += [
        (f"mixed kinds {n_rows:,}", tables.mixed(n_rows), "y")
        for n_rows in (1000, 100_000, 5_000_000)
    ]
    for label, frame, target in cases:
        index = wsearch.build(frame, target=target)
        index.save(scratch / "served", overwrite=True)
        with serving(scratch / "served") as port:
            measure(label, index, port, "query", 1000)
            measure(label, index, port, "predict", 8)
            if frame is flights:
                measure(label, index, port, "query", 10_000, 16)
