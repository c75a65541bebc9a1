"""Rules that depend on the query, beside a plain batch and beside what a user would write."""

import napf
import numpy as np
import pandas as pd

import wsearch

from . import tables
from .harness import check_distances, duration, heading, race, row, versus, versus_heading

K, N_ROWS, N_QUERIES, N_MASKED = 10, 300_000, 10_000, 100
FEATURES = list("abcde")


def cases():
    """Five features, the time in days, a player with ten rows, and one of 10,000 groups."""
    rng, n = np.random.default_rng(0), N_ROWS + N_QUERIES
    players = np.arange(n) // 10
    careers = tables.generated("Gaussian", n // 10, 5)[players] + rng.normal(0, 0.1, (n, 5))
    flights = tables.flights()[:n]
    real = flights[["air_time", "sched_dep_time", "distance", "dep_delay", "arr_delay"]].to_numpy(
        float
    )
    real_days = (flights["day_of_year"] + flights["sched_dep_time"] / 2400).to_numpy()
    for label, values, days in (
        ("generated", careers, rng.uniform(0, 365, n)),
        ("flights", real, real_days),
    ):
        frame = pd.DataFrame(values, columns=FEATURES).assign(
            at=pd.Timestamp("2013") + pd.to_timedelta(days * 86_400 // 1, "s"),
            player=players,
            group=rng.integers(10_000, size=n),
        )
        yield label, *(each.reset_index(drop=True) for each in tables.hold_out(frame, N_QUERIES))


def by_mask(stored, asked, passes):
    nearest = []
    for place, query in enumerate(asked):
        sq_distances = np.square(stored[passes(place, slice(None))] - query).sum(axis=1)
        nearest.append(np.sort(np.partition(sq_distances, K - 1)[:K]))
    return np.sqrt(nearest)


def by_fetching(tree, asked, passes, n_fetched):
    """Starts at twice the rows that should do, and fetches four times as many where they do not."""
    nearest, left = np.empty((len(asked), K)), np.arange(len(asked))
    while len(left):
        sq_distances, rows = tree.knn_search(asked[left], min(n_fetched, N_ROWS), 1)
        kept = np.sort(np.where(passes(left[:, None], rows), sq_distances, np.inf))[:, :K]
        nearest[left], left, n_fetched = np.sqrt(kept), left[np.isinf(kept[:, -1])], 4 * n_fetched
    return nearest


def windows(label, rows, queries, index):
    mean, scale = rows[FEATURES].mean(), rows[FEATURES].std(ddof=0)
    stored, asked = (
        np.ascontiguousarray((each[FEATURES] - mean) / scale, np.float32)
        for each in (rows, queries)
    )
    tree, times, own = (
        napf.KDT(stored, leaf_size=16),
        rows["at"].to_numpy().view("i8"),
        queries["at"].to_numpy(),
    )
    for share, days in ((0.1, 18), (0.01, 2)):
        low, high = ((own + np.timedelta64(side * days, "D")).view("i8") for side in (-1, 1))

        def passes(query, some, low=low, high=high):
            return (low[query] <= times[some]) & (times[some] <= high[query])

        sizes = {
            "wsearch": N_QUERIES,
            "NumPy mask": N_MASKED,
            "nanoflann, fetching more": 5 * N_MASKED,
        }
        seconds, results = race(
            {
                "wsearch": lambda d=days: index.search(queries, K, within={"at": d}, threads=1)[0],
                "NumPy mask": lambda: by_mask(stored, asked[:N_MASKED], passes),
                "nanoflann, fetching more": lambda s=share: by_fetching(
                    tree, asked[: 5 * N_MASKED], passes, int(2 * K / s)
                ),
            },
            rounds=3,
        )
        check_distances({name: distances[:N_MASKED] for name, distances in results.items()})
        versus(
            f"{label}, a window that keeps {share:.0%}",
            {name: seconds[name] / sizes[name] for name in sizes},
        )


def over_plain(label, rows, queries, index):
    def ranges(width):
        ends = {name: (queries[name], rows[name].std() * width) for name in "bc"}
        return queries.assign(
            **{
                name: (x - gap).round(3).astype(str) + ".." + (x + gap).round(3).astype(str)
                for name, (x, gap) in ends.items()
            }
        )

    wide, only_two = ranges(0.25), dict.fromkeys("ade", 0)
    runs = {
        "plain": (queries, {}),
        "distinct": (queries, {"where": "player!=query.player", "distinct": "player"}),
        "same": (queries, {"same": "group"}),
        "ranges": (wide, {}),
        "ties": (wide, {"weights": only_two}),
    }
    seconds, found = race(
        {name: lambda q=q, o=o: index.search(q, K, threads=1, **o) for name, (q, o) in runs.items()}
    )
    for name, (asked, options) in runs.items():
        np.testing.assert_array_equal(
            index.search(asked[:5], K, engine="faiss", **options)[1], found[name][1][:5]
        )
    plain = seconds.pop("plain")
    row(label, duration(plain / N_QUERIES), *(f"{each / plain:.2f}x" for each in seconds.values()))


def main():
    built = [(*case, wsearch.build(case[1], features=FEATURES)) for case in cases()]
    versus_heading("A date window for each query, on 300,000 x 5: time a query")
    for case in built:
        windows(*case)
    heading(
        "Other rules: time over a plain batch's",
        *("Table", "Plain, a query", "`!=` and `distinct`", "`same`, 10,000 groups"),
        *("Ranges on two of five features", "Only those ranges, with thousands tied"),
    )
    for case in built:
        over_plain(*case)
