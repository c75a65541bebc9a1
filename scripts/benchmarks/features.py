"""Categories, blanks, filters and approximate search, beside what a user would write instead."""

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

import wsearch

from . import peers, tables
from .harness import check_distances, race, versus, versus_heading

K = 10


def one_hot(rows: pd.DataFrame, queries: pd.DataFrame):
    """Vectors, made by hand, whose plain distances are wsearch's."""
    both, parts = pd.concat([rows, queries]), []
    for name, column in both.items():
        if column.dtype == "str":
            shares = rows[name].value_counts(normalize=True)
            parts.append(pd.get_dummies(column).to_numpy(float) / np.sqrt(1 - (shares**2).sum()))
            continue
        values = (column.astype("int64") if column.dtype.kind == "M" else column).to_numpy(float)
        z = (values - np.nanmean(values[: len(rows)])) / np.nanstd(values[: len(rows)])
        parts += [np.nan_to_num(z), *[np.isnan(z)] * bool(np.isnan(z).any())]
    vectors = np.column_stack(parts)
    return vectors[: len(rows)], vectors[len(rows) :]


def mixed(label, frame, n_queries):
    rows, queries = tables.hold_out(frame, n_queries)
    queries = queries.dropna()
    index, (stored, asked) = wsearch.build(rows), one_hot(rows, queries)
    searches = {name: build(stored) for name, build in peers.able(stored).items()}
    ours = peers.searcher(index)
    for _ in range(3):
        ours(queries, K)
    versus(label, peers.race_searches(ours, queries, searches, asked, K, rounds=3), len(queries))


def filtered(label, values, n_queries):
    rows, queries = tables.hold_out(values, n_queries)
    index, rng = wsearch.build(rows), np.random.default_rng(0)
    stored, asked = rows / rows.std(axis=0), queries / rows.std(axis=0)
    for share in (0.01, 0.5):
        masks = [rng.random(len(rows)) < share for _ in range(6)]  # A new one each round: no cache
        ours, theirs = iter(masks), iter(masks)
        seconds, results = race(
            {
                "wsearch": lambda m=ours: peers.searcher(index, where=next(m))(queries, K),
                "subset, cKDTree": lambda m=theirs: cKDTree(stored[next(m)]).query(asked, K)[0],
            }
        )
        check_distances(results)
        versus(f"{label}, filter keeps {share:.0%}", seconds)


def main():
    versus_heading("Mixed columns, beside one-hot vectors: time a query")
    mixed("flights: date, 3 categories, 3 numbers", tables.flights()[tables.MIXED_FLIGHTS], 1000)
    for n_rows in (1000, 100_000, 5_000_000):
        n_queries = 1000 if n_rows < 1e6 else 100
        mixed(f"mixed kinds {n_rows:,}", tables.mixed(n_rows + n_queries), n_queries)
        with_blanks = tables.mixed(n_rows + 3 * n_queries, blanks=0.3)[["a", "b", "c", "y"]]
        mixed(f"30% blanks {n_rows:,}", with_blanks, 3 * n_queries)

    versus_heading("10,000 queries under a new filter, timed whole")
    filtered("Gaussian 1M x 3", tables.generated("Gaussian", 1_010_000, 3), 10_000)
    filtered("flights x 5", tables.flights()[tables.FLIGHT_NUMBERS].to_numpy(float), 10_000)

    versus_heading("Approximate search, warm: time a query")
    rows, queries = tables.hold_out(tables.generated("clustered", 501_000, 64), 1000)
    index = wsearch.build(rows)
    ivf, exact = peers.searcher(index, engine="ivf"), peers.searcher(index, engine="scan")
    seconds, found = race(
        {"wsearch": lambda: ivf(queries, K), "exact scan": lambda: exact(queries, K)}, rounds=3
    )
    recall = (found["wsearch"] <= found["exact scan"][:, -1:]).mean()
    versus(f"ivf, clustered 500,000 x 64, recall {recall:.3f}", seconds, len(queries))
