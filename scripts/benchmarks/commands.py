"""Whole commands, start-up included, beside the scripts that they replace."""

import os
import shutil
import sys

import numpy as np
import pandas as pd

from wsearch.table.write import in_parts, write_file

from . import tables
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

_START = """
import sys, joblib, pandas as pd
from sklearn.neighbors import KDTree
from sklearn.preprocessing import StandardScaler
"""
_BUILD = """
frame = pd.read_csv(sys.argv[1])
scaler = StandardScaler().fit(frame)
joblib.dump((frame, scaler, KDTree(scaler.transform(frame))), sys.argv[2])
"""
_QUERY = """
frame, scaler, tree = joblib.load(sys.argv[1])
distances, rows = tree.query(scaler.transform(pd.read_csv(sys.argv[2])), k=5)
frame.iloc[rows.ravel()].assign(_distance=distances.ravel()).to_csv(sys.argv[3])
"""
_PREDICT = """
frame, scaler, tree = joblib.load(sys.argv[1])
queries = pd.read_csv(sys.argv[2])
rows = tree.query(scaler.transform(queries), k=5)[1]
queries.assign(_prediction=frame["c0"].to_numpy()[rows].mean(axis=1)).to_csv(sys.argv[3])
"""


def write_table(path, shape, n_rows, n_columns, *, shift=0.0):
    frame = pd.DataFrame((tables.generated(shape, n_rows, n_columns) + shift).round(6)).add_prefix(
        "c"
    )
    write_file(in_parts(frame), path)
    return frame


def script(body, *arguments):
    return lambda: run(sys.executable, "-c", _START + body, *arguments)


def command(*arguments):
    return lambda: run(WSEARCH, *arguments)


def compare(label, ours, theirs, peer="pandas and scikit-learn", rounds=3):
    seconds, _ = race({"wsearch": ours, peer: theirs}, rounds=rounds, warm=False)
    versus(label, seconds)
    return seconds["wsearch"]


def searching(scratch, n_rows, n_queries):
    table, index, dump = scratch / "t.csv", scratch / "ix", scratch / "t.joblib"
    queries, ours, theirs = scratch / "q.csv", scratch / "a.csv", scratch / "b.csv"
    frame = write_table(table, "skewed", n_rows, 3)
    write_table(queries, "skewed", n_queries, 3, shift=0.05)
    rounds = 3 if n_rows < 2e6 else 1
    compare(
        f"`build`, {n_rows:,} x 3",
        command("build", table, "-o", index, "--force"),
        script(_BUILD, table, dump),
        rounds=rounds,
    )
    imports = lambda: run(sys.executable, "-c", "import pandas, faiss, typer")  # noqa: E731
    compare(
        f"One `query`, {n_rows:,} x 3",
        command("query", index, "c0=1", "c1=2", "c2=1"),
        imports,
        "importing pandas, faiss, typer",
        9,
    )
    label = f"{n_queries:,} queries on {n_rows:,} x 3"
    compare(
        f"`query --input`, {label}",
        command("query", index, "-i", queries, "-o", ours),
        script(_QUERY, dump, queries, theirs),
        rounds=rounds,
    )
    np.testing.assert_allclose(
        *(pd.read_csv(each)["_distance"] for each in (ours, theirs)), atol=1e-9
    )
    write_file(in_parts(frame.assign(y=frame["c0"])), table)
    run(WSEARCH, "build", table, "--target", "y", "-o", index, "--force")
    predict = command("predict", index, "-i", queries, "-o", ours, "-k", "5", "--kernel", "uniform")
    compare(
        f"`predict --input`, {label}",
        predict,
        script(_PREDICT, dump, queries, theirs),
        rounds=rounds,
    )
    np.testing.assert_allclose(
        *(pd.read_csv(each)["_prediction"] for each in (ours, theirs)), atol=1e-9
    )


def building(scratch):
    table, more, index = scratch / "t.csv", scratch / "more.csv", scratch / "ix"
    write_table(table, "Gaussian", 2_000_000, 10)
    write_table(more, "skewed", 1000, 10)
    build = command("build", table, "-o", index, "--force")
    compare("`build`, 2,000,000 x 10", build, script(_BUILD, table, scratch / "t.joblib"))
    compare("`add`, 1,000 rows to those", command("add", index, more), build, "`wsearch build`", 5)


def main(scratch):
    versus_heading("Commands")
    for n_rows, n_queries in (
        (1000, 1000),
        (100_000, 20_000),
        (1_000_000, 200_000),
        (5_000_000, 200_000),
    ):
        searching(scratch, n_rows, n_queries)
    building(scratch)

    heading("Other measures of commands", "Case", "Result")
    table, index, queries = scratch / "t.csv", scratch / "ix", scratch / "q.csv"
    write_table(table, "Gaussian", 100_000, 3)
    run(WSEARCH, "build", table, "-o", index, "--force")
    for n_queries in (200_000, 2_000_000):
        write_table(queries, "Gaussian", n_queries, 3, shift=0.01)
        peak = peak_megabytes(WSEARCH, "query", index, "-i", queries, "-o", scratch / "a.csv")
        row(f"Peak memory of `query --input`, {n_queries:,} queries", f"{peak:.0f} MB")
    row("`wsearch --help`", duration(race({"help": command("--help")})[0]["help"]))

    write_table(queries, "Gaussian", 1000, 3)
    for engine in ("tree", "scan"):
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(scratch / "cache")
        batch = {"batch": command("query", index, "-i", queries, "--engine", engine)}
        cold, warm = (race(batch, rounds=1, warm=False)[0]["batch"] for _ in range(2))
        del os.environ["NUMBA_CACHE_DIR"]
        row(f"Compiling the {engine} engine, once", duration(cold - warm))
