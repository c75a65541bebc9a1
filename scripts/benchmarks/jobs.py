"""Matching, filling, duplicates and outliers, each beside the tool that people use for it."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.neighbors import LocalOutlierFactor

import wsearch
from benchmarks import tables
from benchmarks.harness import duration, heading, peak_megabytes, race, row, run

METHODS = ("optimal", "greedy")
SHIFT = 0.25  # Of the cases' mean in every column, in standard deviations
FILLED = [
    ("ggplot2", "diamonds", "carat depth table price x y z"),
    (
        "nycflights13",
        "flights",
        "dep_time sched_dep_time dep_delay arr_time arr_delay air_time distance",
    ),
    ("plyr", "baseball", "g ab r h hr rbi bb"),
]
MATCHIT = """
library(MatchIt)
study <- read.csv(commandArgs(TRUE)[1])
took <- system.time(
  matchit(treat ~ a + b + c + d + e + f, study, method = "nearest", distance = "scaled_euclidean")
)
cat(took[["elapsed"]])
"""


def study(n_cases: int, n_controls: int, shift: float) -> pd.DataFrame:
    treat = np.random.default_rng(0).permutation(np.arange(n_cases + n_controls) < n_cases)
    values = tables.generated("Gaussian", len(treat), 6) + shift * treat[:, None]
    return pd.DataFrame(values, columns=list("abcdef")).assign(treat=treat.astype(int))


def matched(frame: pd.DataFrame, method: str) -> str:
    """From a frame to the printed balance."""
    return repr(wsearch.build(frame).match("treat=1", method=method))


def has_matchit() -> bool:
    check = ["Rscript", "-e", "library(MatchIt)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def against_matchit(scratch: Path) -> None:
    frame, path = study(10_000, 100_000, SHIFT), scratch / "study.csv"
    frame.to_csv(path, index=False)
    ours, _ = race({method: functools.partial(matched, frame, method) for method in METHODS})
    theirs = None
    if has_matchit():
        (scratch / "match.R").write_text(MATCHIT)
        theirs = float(run("Rscript", scratch / "match.R", path))
    heading(
        "Matching 10,000 cases and 100,000 controls, 6 generated columns",
        *(
            "Method",
            "wsearch",
            "MatchIt's greedy, one run",
            "Speed-up",
            "Peak memory of the command",
        ),
    )
    for method, seconds in ours.items():
        command = ["-m", "wsearch", "match", path, "--cases", "treat=1", "--method", method]
        peer = (duration(theirs), f"{theirs / seconds:.0f}x") if theirs else ("not installed", "")
        row(method, duration(seconds), *peer, f"{peak_megabytes(sys.executable, *command):.0f} MB")


def growth() -> None:
    heading(
        "Matching at ten times the size",
        "Method",
        "10,000 x 100,000",
        "100,000 x 1,000,000",
        "Ratio",
    )
    frames = {size: study(size, 10 * size, SHIFT) for size in (10_000, 100_000)}
    for method in METHODS:
        runs = {size: functools.partial(matched, frame, method) for size, frame in frames.items()}
        small, large = race(runs, rounds=3)[0].values()
        row(method, duration(small), duration(large), f"{large / small:.1f}x")


def crowding() -> None:
    heading(
        "Matching when cases compete, one run",
        "Cases",
        "Controls",
        "Shift in each column",
        *METHODS,
    )
    for shape in [(10_000, 100_000, 0.5), (10_000, 100_000, 1), (20_000, 10_000, SHIFT)]:
        runs = {method: functools.partial(matched, study(*shape), method) for method in METHODS}
        seconds, _ = race(runs, rounds=1, warm=False)
        row(f"{shape[0]:,}", f"{shape[1]:,}", f"{shape[2]} SD", *map(duration, seconds.values()))


def _filling(package: str, name: str, columns: str) -> tuple[dict, dict]:
    """Seconds, and RMSE in standard deviations. Both sides get z-scored columns."""
    rng, whole = np.random.default_rng(0), tables.numbers_of(package, name, columns)
    whole = whole[rng.choice(len(whole), 20_000, replace=False)]
    hidden = rng.random(whole.shape) < 0.1
    given = np.where(hidden, np.nan, whole)
    mean, spread = np.nanmean(given, axis=0), np.nanstd(given, axis=0)
    runs = {
        "wsearch": lambda: wsearch.build(given).fill().to_numpy()[:, 1:],
        "KNNImputer": lambda: KNNImputer().fit_transform((given - mean) / spread) * spread + mean,
    }
    runs["wsearch"]()
    seconds, results = race(runs, rounds=3, warm=False)
    return seconds, {
        who: np.sqrt(np.square((filled - whole) / spread)[hidden].mean())
        for who, filled in results.items()
    }


def filling() -> None:
    heading(
        "Filling 20,000 x 7 with 10% blank",
        *(
            "Table",
            "wsearch",
            "KNNImputer on z-scores",
            "Speed-up",
            "RMSE in SDs",
            "Its RMSE",
            "Ratio",
        ),
    )
    for package, name, columns in FILLED:
        (ours, theirs), (error, peer) = (each.values() for each in _filling(package, name, columns))
        times = duration(ours), duration(theirs), f"{theirs / ours:.1f}x"
        row(name, *times, f"{error:.3f}", f"{peer:.3f}", f"{error / peer:.2f}")


def outliers() -> None:
    heading("Outliers in 500,000 x 5, generated", "wsearch", "LocalOutlierFactor", "Speed-up")
    values = tables.generated("Gaussian", 500_000, 5)
    wsearch.build(values[:20_000]).outliers()
    runs = {
        "wsearch": lambda: wsearch.build(values).outliers()["_score"].sort_index(),
        "peer": lambda: (
            -LocalOutlierFactor(n_jobs=-1).fit(values / values.std(axis=0)).negative_outlier_factor_
        ),
    }
    seconds, scores = race(runs, rounds=3, warm=False)
    assert np.allclose(*scores.values())
    row(*map(duration, seconds.values()), f"{seconds['peer'] / seconds['wsearch']:.1f}x")


def main(scratch: Path) -> None:
    against_matchit(scratch)
    growth()
    crowding()
    filling()
    outliers()
