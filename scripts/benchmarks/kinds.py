"""Text that finds misspelled titles, and a table with an embedding."""

import statistics
import string
import sys

import numpy as np
import pandas as pd
import pyarrow as pa

import wsearch

from . import peers, tables
from .harness import (
    WSEARCH,
    duration,
    heading,
    peak_megabytes,
    race,
    row,
    run,
    versus,
    versus_heading,
)

K, N_TITLES, N_ROWS, WIDTH, N_QUERIES = 10, 20_000, 200_000, 384, 500
_IMPORTS = (sys.executable, "-c", "import numpy, pandas, faiss, typer")
_BATCH = """
import sys, wsearch
index = wsearch.load(sys.argv[1])
index.query(index.records[:500].drop(columns="id"), 10, columns="a")
"""


def misspellings(title, rng):
    at = rng.integers(len(title) - 1)
    return {
        "dropped": title[:at] + title[at + 1 :],
        "added": title[:at] + rng.choice(list(string.ascii_lowercase)) + title[at:],
        "swapped": title[:at] + title[at + 1] + title[at] + title[at + 2 :],
    }


def titles():
    rng, names = np.random.default_rng(0), tables.real("ggplot2movies", "movies")["title"]
    names = names[~names.str.lower().duplicated() & (names.str.len() > 1)]
    names = names.sample(N_TITLES, random_state=0, ignore_index=True)
    index = wsearch.build(names.to_frame(), kinds={"title": "text"})
    typed = pd.DataFrame([misspellings(title, rng) for title in names[:2000]])
    heading(
        f"The right one of {N_TITLES:,} film titles comes first", *(f"A letter {t}" for t in typed)
    )
    firsts = (index.search(typed[[t]].set_axis(["title"], axis=1), 1).positions for t in typed)
    row(*(f"{np.mean(first.ravel() == typed.index):.1%}" for first in firsts))


def embeddings(scratch):
    rng, n = np.random.default_rng(0), N_ROWS + N_QUERIES
    vectors = rng.standard_normal((n, 32), "f4") @ rng.standard_normal((32, WIDTH), "f4")
    vectors += 3 * rng.standard_normal(vectors.shape, "f4")
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    frame["v"] = pd.arrays.ArrowExtensionArray(lists)
    rows, queries = frame[:N_ROWS], frame[N_ROWS:]
    index = wsearch.build(rows)
    index.save(scratch / "vectors")
    scaled, asked = (np.asarray(index.transform(each), np.float32) for each in (rows, queries))
    searches = {name: peers.ALL[name](scaled) for name in (*peers.FLAT, "scikit-learn")}
    versus_heading(
        f"{N_ROWS:,} generated rows with {WIDTH} numbers and three columns: time a query"
    )
    seconds = peers.race_searches(peers.searcher(index), queries, searches, asked, K, rounds=5)
    versus("A batch", seconds, N_QUERIES)

    own = rng.uniform(0.5, 2, (N_QUERIES, 4))
    weighted, _ = race(
        {
            "fixed": lambda: index.search(queries, K, threads=1),
            "own": lambda: index.search(queries, K, weights=own, threads=1),
        }
    )
    heading("The same index", "Case", "Result", "Ratio")
    row(
        "A query with its own weights",
        duration(weighted["own"] / N_QUERIES),
        f"{weighted['own'] / weighted['fixed']:.2f}x fixed weights",
    )
    whole_processes(scratch / "vectors", vectors[:N_ROWS].nbytes / 2**20)


def whole_processes(folder, vector_megabytes):
    one = (WSEARCH, "query", folder, "--like", 0, "--columns", "a")
    each, _ = race({"command": lambda: run(*one), "imports": lambda: run(*_IMPORTS)})
    ratio = each["command"] / each["imports"]
    row("One `wsearch query`", duration(each["command"]), f"{ratio:.2f}x the bare imports")

    idle, command, batch = (
        statistics.median(peak_megabytes(*process) for _ in range(3))
        for process in (_IMPORTS, one, (sys.executable, "-c", _BATCH, folder))
    )
    for case, megabytes in {
        "Peak memory of that command": command,
        "Peak memory of loading and answering a batch": batch,
        "The same, less the bare imports'": batch - idle,
    }.items():
        row(case, f"{megabytes:.0f} MB", f"{megabytes / vector_megabytes:.2f}x the vectors")


def main(scratch):
    titles()
    embeddings(scratch)
