"""Every feature through the library, the command line and HTTP, on generated listings.

It has no peers. It is for finding the feature that is out of line with the others, or with its
own time on a tenth of the rows.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa

import wsearch

from .harness import WSEARCH, duration, heading, peak_megabytes, race, row, run
from .http import client, serving

SIZES = (1000, 10_000, 100_000)
N_QUERIES = 1000
HOUSE = {"area": 120, "beds": 3, "town": "town7", "sold": "2022-06-01"}
USUAL = {"features": list(HOUSE), "target": "price"}
BUILDS = {
    "usual": USUAL,
    "groups": USUAL | {"groups": "agent", "time": "sold"},
    "tags": {"features": ["area", "extras"], "kinds": {"extras": "tags"}},
    "text": {"features": ["area", "street"], "kinds": {"street": "text"}},
    "vector": {"features": ["area", "photo"], "kinds": {"photo": "vector"}},
    "mahalanobis": {"features": ["town", "size"], "kinds": {"size": "mahalanobis:area,beds,lot"}},
}
EARLIER = {"where": ["sold<query.sold"], "within": {"area": "20%"}}
# The index, the method and its keywords. Without `queries`, the query is a stored row.
FEATURES = {
    "Plain query": ("usual", "query", {"queries": HOUSE}),
    "Rules": ("usual", "query", {"queries": HOUSE, **EARLIER}),
    "Ranges": ("usual", "query", {"queries": HOUSE | {"area": "100..140", "beds": "3.."}}),
    "`distinct`": ("usual", "query", {"queries": HOUSE, "distinct": "agent"}),
    "`radius`": ("usual", "query", {"queries": HOUSE, "radius": 0.3}),
    "`blend`": ("usual", "query", {"like": [3, 4, 5], "blend": True}),
    "`tags`": ("tags", "query", {"like": 3}),
    "`text`": ("text", "query", {"like": 3}),
    "`vector`": ("vector", "query", {"like": 3}),
    "`mahalanobis`": ("mahalanobis", "query", {"like": 3}),
    "Prediction, with an interval": ("usual", "predict", {"queries": HOUSE, "interval": 0.9}),
    "The same with rules": ("usual", "predict", {"queries": HOUSE, "interval": 0.9, **EARLIER}),
    "The same with `groups` and `time`": ("groups", "predict", {"queries": HOUSE, "interval": 0.9}),
    "Another `target`, explained": (
        "usual",
        "predict",
        {"like": 3, "target": "lot", "explain": True},
    ),
}
JOBS = {"match": {"cases": "pool=1"}, "fill": {}, "duplicates": {}, "outliers": {}, "tune": {}}


def listings(n_rows):
    rng = np.random.default_rng(n_rows)

    def named(word, n_levels):
        return np.char.add(word, (rng.zipf(1.2, n_rows) % n_levels).astype(str))

    area = np.round(rng.lognormal(4.7, 0.4, n_rows))
    photos = pa.FixedSizeListArray.from_arrays(rng.standard_normal(n_rows * 64, "f4"), 64)
    return pd.DataFrame(
        {
            "area": np.where(rng.random(n_rows) < 0.05, np.nan, area),
            "beds": np.round(area / 40 + rng.normal(0, 0.6, n_rows)).clip(0),
            "lot": np.round(area * rng.lognormal(1, 0.5, n_rows)),
            "town": named("town", 40),
            "sold": np.datetime64("2020-01-01") + rng.integers(1500, size=n_rows),
            "agent": np.char.add("agent", rng.integers(n_rows // 20, size=n_rows).astype(str)),
            "pool": (rng.random(n_rows) < 0.1).astype(int),
            "extras": [
                "|".join(tags) for tags in zip(*(named("x", 2000) for _ in range(4)), strict=True)
            ],
            "street": np.char.add(named("Mill Road ", 500), named(" flat ", 300)),
            "photo": pd.arrays.ArrowExtensionArray(photos),
            "price": np.round(area * rng.lognormal(8, 0.2, n_rows)),
        }
    )


def call(index, method, keywords):
    if method == "query" and "like" in keywords:
        return index.like(keywords["like"], **{k: v for k, v in keywords.items() if k != "like"})
    return getattr(index, method)(**keywords)


def arguments(keywords):
    for name, given in keywords.items():
        values = [f"{k}={v}" for k, v in given.items()] if isinstance(given, dict) else given
        for value in values if isinstance(values, list) else [values]:
            yield from [] if name == "queries" else [f"--{name}"]
            yield from [] if value is True else [value]


def first_call(folder, method, keywords):
    """Seconds to load and answer, in a new process that has imported pandas."""
    script = (
        "import json, sys, time, pandas; start = time.perf_counter(); import wsearch;"
        "index, method, keywords = wsearch.load(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]);"
        "like = [keywords.pop('like')] if method == 'query' and 'like' in keywords else [];"
        "getattr(index, 'like' if like else method)(*like, **keywords);"
        "print(time.perf_counter() - start)"
    )
    return float(run(sys.executable, "-c", script, folder, method, json.dumps(keywords)))


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def as_batch(index, keywords):
    """The same question of many stored rows, if it can be asked that way."""
    if "blend" in keywords:
        return keywords | {"like": list(range(20))}
    if "like" in keywords:
        return keywords | {"like": list(range(N_QUERIES))}
    ranges = {name: value for name, value in keywords["queries"].items() if ".." in str(value)}
    return keywords | {"queries": index.records[list(HOUSE)].dropna()[:N_QUERIES].assign(**ranges)}


def measure_features(n_rows, scratch, names=FEATURES):
    table = listings(n_rows)
    heading(
        f"Features on {n_rows:,} rows",
        *("Feature", "Library, first call", "Warm", f"{N_QUERIES:,} at once"),
        *("Command", "HTTP, first", "Warm"),
    )
    for build, options in BUILDS.items():
        if not (cases := {name: FEATURES[name] for name in names if FEATURES[name][0] == build}):
            continue
        index, folder = wsearch.build(table, **options), scratch / build
        index.save(folder, overwrite=True)
        with serving(folder) as port:
            for name, (_, method, keywords) in cases.items():
                row(name, *map(duration, _measure_feature(index, folder, port, method, keywords)))


def _measure_feature(index, folder, port, method, keywords):
    batch = as_batch(index, keywords)
    warm, _ = race(
        {"many": lambda: call(index, method, batch), "one": lambda: call(index, method, keywords)},
        rounds=3,
    )
    times, results = zip(*client(port, f"/api/{method}", [keywords] * 12), strict=True)
    assert None not in results, keywords
    command = timed(lambda: run(WSEARCH, method, folder, *arguments(keywords)))
    first = first_call(folder, method, keywords)
    return first, warm["one"], warm["many"], command, times[0], np.median(times[1:])


def measure_jobs(scratch, names=JOBS):
    heading("Jobs: library, command and its peak memory", "Job", *(f"{n:,} rows" for n in SIZES))
    indexes = {
        n_rows: wsearch.build(listings(n_rows).drop(columns="photo"), **USUAL) for n_rows in SIZES
    }
    for job in names:
        cells = []
        for n_rows, index in indexes.items():
            index.save(folder := scratch / f"job{n_rows}", overwrite=True)
            output = [] if job == "tune" else ["--output", scratch / "result.parquet"]
            command, memory = (WSEARCH, job, folder, *arguments(JOBS[job]), *output), []
            warm = timed(lambda job=job, folder=folder: call(wsearch.load(folder), job, JOBS[job]))
            whole = timed(lambda c=command, m=memory: m.append(peak_megabytes(*c)))
            cells.append(f"{duration(warm)}, {duration(whole)}, {memory[0]:.0f} MB")
        row(f"`{job}`", *cells)


def main(scratch):
    for n_rows in SIZES:
        measure_features(n_rows, scratch)
    measure_jobs(scratch)
