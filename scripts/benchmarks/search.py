"""Batches of searches through `Index.search`, on warm indexes."""

import numpy as np

import wsearch

from . import peers, tables
from .harness import duration, geometric_mean, heading, race, row, versus, versus_heading

K = 10


def narrow_tables():
    yield "Gaussian", tables.generated("Gaussian", 1_100_000, 3), 100_000
    yield "skewed", tables.generated("skewed", 1_020_000, 4), 20_000
    yield "Gaussian", tables.generated("Gaussian", 520_000, 5), 20_000
    yield "clustered", tables.generated("clustered", 2_020_000, 6), 20_000
    yield "Gaussian", tables.generated("Gaussian", 1_005_000, 8), 5000


def wide_tables():
    for n_columns in (9, 12, 16, 32, 64, 128, 384):
        yield "Gaussian", tables.generated("Gaussian", 201_000, n_columns), 1000
    yield "correlated", tables.generated("correlated", 205_000, 32), 5000


def compare(title, cases):
    """Returns each case's label, index, queries and speed-up."""
    versus_heading(f"{title}: time a query")
    done = []
    for name, values, n_queries in cases:
        rows, queries = tables.hold_out(values, n_queries)
        index, label = wsearch.build(rows), f"{name} {len(rows):,} x {rows.shape[1]}"
        seconds = peers.Field(rows).race(peers.searcher(index), queries, K)
        done.append((label, index, queries, versus(label, seconds, n_queries)))
    row("**Geometric mean**", "", "", "", f"{geometric_mean(each[3] for each in done):.2f}x")
    return done


def weights_and_threads(cases):
    heading(
        "Own weights, and two threads",
        "Table",
        "Fixed weights",
        "Own weights cost",
        "Two threads gain",
    )
    for label, index, queries, _ in cases:
        own = 10 ** np.random.default_rng(0).uniform(-1, 1, queries.shape)
        runs = {
            "fixed": {"threads": 1},
            "own": {"threads": 1, "weights": own},
            "two": {"threads": 2},
        }
        seconds, found = race(
            {
                name: lambda o=options, i=index, q=queries: i.search(q, K, **o)
                for name, options in runs.items()
            },
            rounds=15,
        )
        np.testing.assert_array_equal(found["two"], found["fixed"])
        np.testing.assert_array_equal(
            found["own"].positions[:5],
            index.search(queries[:5], K, weights=own[:5], engine="faiss").positions,
        )
        fixed = seconds["fixed"]
        row(
            label,
            duration(fixed / len(queries)),
            f"{seconds['own'] / fixed:.2f}x",
            f"{fixed / seconds['two']:.2f}x",
        )


def main():
    weights_and_threads(compare("Generated tables of 3 to 8 columns", narrow_tables()))
    compare("Generated tables of 9 to 384 columns", wide_tables())
