"""Whole calls through the library and the estimators, as users make them."""

import faiss
import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wsearch
from wsearch.estimators import NadarayaWatsonRegressor, WeightedNeighbors

from . import peers, tables
from .harness import Timed, check_distances, race, versus, versus_heading

K = 10


def build_and_search(rows, queries):
    def peer(build):
        mean, scale = rows.mean(axis=0), rows.std(axis=0)
        search = build((rows - mean) / scale)
        found = search((queries - mean) / scale, K)
        if isinstance(found, Timed):
            return found._replace(seconds=search.build_seconds + found.seconds)
        return found

    contenders = {name: lambda build=build: peer(build) for name, build in peers.TREES.items()}
    seconds, results = race(
        {"wsearch": lambda: peers.searcher(wsearch.build(rows))(queries, K)} | contenders, rounds=3
    )
    check_distances(results)
    return seconds


def single_searches(rows, queries):
    index, scale = wsearch.build(rows), rows.std(axis=0)
    tree, scaled = cKDTree(rows / scale), queries / scale
    weights = [
        {"0": w, "1": 1 / w}
        for w in np.random.default_rng(0).uniform(0.3, 3, len(queries)).tolist()
    ]
    check_distances(
        {"wsearch": index.search(queries, K).distances, "cKDTree": tree.query(scaled, K)[0]}
    )
    return race(
        {
            "wsearch": lambda: [
                index.search(q, K, weights=w) for q, w in zip(queries, weights, strict=True)
            ],
            "cKDTree, unweighted": lambda: [tree.query(q, K) for q in scaled],
        }
    )[0]


def faiss_batch(rows, queries):
    index, mean, scale = wsearch.build(rows), rows.mean(axis=0), rows.std(axis=0)
    scaled, asked = (np.float32((each - mean) / scale) for each in (rows, queries))
    ours, bare = peers.searcher(index, engine="faiss"), faiss.IndexFlatL2(rows.shape[1])
    bare.add(scaled)
    seconds, results = race(
        {
            "wsearch": lambda: ours(queries, K),
            "bare FAISS": lambda: np.sqrt(bare.search(asked, K)[0]),
        },
        rounds=3,
    )
    check_distances(results)
    return seconds


def records(frame, queries):
    """Seconds for single dicts, for one frame, and for `like`."""
    features = list(queries.columns)
    index, scaler = (
        wsearch.build(frame, features=features),
        StandardScaler().fit(frame[features].to_numpy()),
    )
    model = NearestNeighbors(n_neighbors=K).fit(scaler.transform(frame[features].to_numpy()))

    def by_hand(values, k=K):
        return frame.iloc[model.kneighbors(scaler.transform(values), k)[1].ravel()]

    dicts, ids = queries[:300].to_dict("records"), frame["id"][:100].tolist()
    pairs = {
        "300 `query` calls from dicts": (
            lambda: [index.query(q, K) for q in dicts][-1],
            lambda: [by_hand([list(q.values())]) for q in dicts][-1],
        ),
        "`query`, a frame of 10,000": (
            lambda: index.query(queries, K, threads=1),
            lambda: by_hand(queries.to_numpy()),
        ),
        "100 `like` calls": (
            lambda: [index.like(id, K) for id in ids][-1],
            lambda: [
                by_hand(frame.loc[frame["id"] == id, features].to_numpy(), K + 1)[1:] for id in ids
            ][-1],
        ),
    }
    index.query(queries)
    for label, (ours, theirs) in pairs.items():
        seconds, results = race({"wsearch": ours, "scaler, kneighbors, iloc": theirs}, rounds=3)
        np.testing.assert_array_equal(*(result["id"] for result in results.values()))
        yield label, seconds


def estimators(rows, queries):
    targets = rows.sum(axis=1)

    def neighbours():
        scaler = StandardScaler().fit(rows)
        return (
            NearestNeighbors(n_neighbors=K)
            .fit(scaler.transform(rows))
            .kneighbors(scaler.transform(queries))[0]
        )

    pairs = {
        "WeightedNeighbors": (
            lambda: WeightedNeighbors(K, threads=1).fit(rows).kneighbors(queries)[0],
            neighbours,
        ),
        "NadarayaWatsonRegressor": (
            lambda: (
                NadarayaWatsonRegressor(K, kernel="uniform", threads=1)
                .fit(rows, targets)
                .predict(queries)
            ),
            lambda: (
                make_pipeline(StandardScaler(), KNeighborsRegressor(K))
                .fit(rows, targets)
                .predict(queries)
            ),
        ),
    }
    for label, (ours, theirs) in pairs.items():
        seconds, results = race(
            {"wsearch": ours, "scikit-learn": theirs},
            rounds=3 if len(rows) < 1e6 else 1,
            warm=len(rows) < 1e6,
        )
        np.testing.assert_allclose(*results.values(), atol=1e-9)
        yield f"{label}: fit, and 10,000 queries", seconds


def main():
    versus_heading("The `faiss` engine, 5,000 queries")
    for shape in ((2000, 5), (50_000, 5), (50_000, 64)):
        values = tables.generated("Gaussian", shape[0] + 5000, shape[1])
        versus("Gaussian {:,} x {}".format(*shape), faiss_batch(*tables.hold_out(values, 5000)))

    versus_heading("Library calls on Gaussian 1M x 3")
    rows, queries = tables.hold_out(tables.generated("Gaussian", 1_100_000, 3), 100_000)
    versus("`build`, and 100,000 searches", build_and_search(rows, queries))
    versus("One `search` in a loop, new weights", single_searches(rows, queries[:5000]), 5000)

    versus_heading("Library calls on a skewed table of 3 features")
    for n_rows in (1000, 100_000, 5_000_000):
        frame, asked = tables.hold_out(tables.mixed(n_rows + 10_000), 10_000)
        frame, asked = frame.assign(id=np.arange(n_rows)), asked[["a", "b", "c"]]
        arrays = (
            np.ascontiguousarray(pd.DataFrame(each)[["a", "b", "c"]]) for each in (frame, asked)
        )
        for label, seconds in [*records(frame, asked), *estimators(*arrays)]:
            versus(f"{n_rows:,} rows: {label}", seconds)
