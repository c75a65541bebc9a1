"""A column with thousands of different tags, against scikit-learn's sparse brute force."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import wsearch

from .harness import WSEARCH, check_distances, duration, heading, peak_megabytes, race, row, run

K, N_ROWS, N_TAGS, N_QUERIES = 10, 200_000, 5000, 1000
CASES = [(shape, n_numbers) for shape in ("Zipf", "Uniform") for n_numbers in (0, 3)]
BUILD_AND_SEARCH = (
    "import sys, wsearch;wsearch.build(sys.argv[1], kinds={'tags': 'tags'}).search(sys.argv[2], 10)"
)


def generated(shape, n_numbers):
    """The table, queries included, and each tag's row and number. A row draws about five."""
    rng, n = np.random.default_rng(0), N_ROWS + N_QUERIES
    shares = 1 / np.arange(1, N_TAGS + 1) ** (shape == "Zipf")
    sizes = 1 + rng.poisson(4, n)
    codes = rng.choice(N_TAGS, sizes.sum(), p=shares / shares.sum())
    names = pa.array([f"tag {code}" for code in range(N_TAGS)]).take(codes)
    cells = pc.binary_join(pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), names), "|")
    frame = pd.DataFrame(rng.normal(size=(n, n_numbers)), columns=list("abc")[:n_numbers])
    return frame.assign(tags=cells.to_pandas()), np.arange(n).repeat(sizes), codes


def sparse_vectors(frame, owners, codes):
    """Scaled so that their plain distance is ours."""
    from scipy import sparse

    held = sparse.csr_array((np.ones(len(codes)), (owners, codes))).sign()
    shares, numbers = held[:N_ROWS].mean(axis=0), frame.drop(columns="tags").to_numpy()
    scaled = [held / np.sqrt(shares @ (1 - shares)), numbers / numbers[:N_ROWS].std(axis=0)]
    return sparse.hstack([*map(sparse.coo_matrix, scaled)], format="csr")


def measure(scratch: Path, shape: str, n_numbers: int) -> None:
    from sklearn.neighbors import NearestNeighbors

    frame, owners, codes = generated(shape, n_numbers)
    rows, queries, vectors = frame[:N_ROWS], frame[N_ROWS:], sparse_vectors(frame, owners, codes)
    index = wsearch.build(rows, kinds={"tags": "tags"})
    peer = NearestNeighbors(n_neighbors=K, algorithm="brute").fit(vectors[:N_ROWS])
    batch, distances = race(
        {
            "wsearch": lambda: index.search(queries, K, threads=1).distances,
            "scikit-learn": lambda: peer.kneighbors(vectors[N_ROWS:])[0],
        },
        rounds=3,
    )
    check_distances(distances)

    index.save(folder := scratch / f"{shape}-{n_numbers}")
    rows.to_parquet(rows_file := scratch / "rows.parquet")
    queries.to_parquet(queries_file := scratch / "queries.parquet")
    values = [f"{name}={value}" for name, value in queries.iloc[0].items()]
    process, _ = race(
        {
            "query": lambda: run(WSEARCH, "query", folder, *values),
            "imports": lambda: run(sys.executable, "-c", "import numpy, pandas, faiss, typer"),
        },
        rounds=3,
    )
    row(
        f"{shape}, " + (f"beside {n_numbers} numbers" if n_numbers else "alone"),
        duration(batch["wsearch"] / N_QUERIES),
        duration(batch["scikit-learn"] / N_QUERIES),
        f"{batch['scikit-learn'] / batch['wsearch']:.0f}x",
        f"{peak_megabytes(sys.executable, '-c', BUILD_AND_SEARCH, rows_file, queries_file):.0f} MB",
        f"{process['query'] / process['imports']:.1f}x",
    )


def main(scratch):
    heading(
        f"{N_ROWS:,} generated rows with {N_TAGS:,} different tags",
        "Tags",
        "A query in a batch",
        "scikit-learn, sparse",
        "Speed-up",
        "Peak memory to build and search",
        "One command over bare imports",
    )
    for shape, n_numbers in CASES:
        measure(scratch, shape, n_numbers)
