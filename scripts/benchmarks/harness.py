"""Timing side by side, checking answers, and printing Markdown tables."""

import gc
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

WSEARCH = str(Path(sys.executable).with_name("wsearch"))


class Timed(NamedTuple):
    """What a contender in another process returns, so that it is not charged for the pipe."""

    result: object
    seconds: float


def race(
    contenders: dict[str, Callable], *, rounds: int = 5, warm: bool = True
) -> tuple[dict, dict]:
    """Median seconds and last results. Rounds alternate, so that noise hits all alike."""
    times, results = {name: [] for name in contenders}, {}
    for _ in range(rounds + warm):
        for name, run in contenders.items():
            gc.disable()  # As timeit does: a full collection would land on one side by chance.
            start = time.perf_counter()
            result = run()
            took = time.perf_counter() - start
            results[name], took = result if isinstance(result, Timed) else (result, took)
            times[name].append(took)
            gc.enable()
    return {name: statistics.median(each[warm:]) for name, each in times.items()}, results


def agree(distances, truth) -> bool:
    """To the accuracy of float32, in which most peers work."""
    return np.allclose(np.square(distances), np.square(truth), rtol=1e-3, atol=1e-3)


def check_distances(results: dict) -> None:
    for name, distances in results.items():
        assert agree(distances, results["wsearch"]), f"{name} and wsearch disagree"


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(done.stderr)
    return done.stdout


def peak_megabytes(*command: object) -> float:
    """The peak resident memory of a command, measured from a small parent (Linux)."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run(sys.executable, "-c", parent, *command).split()[-1]) / 1024


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    value = seconds * factor
    return f"{value:.3g} {unit}" if value < 100 else f"{value:.0f} {unit}"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def versus_heading(title: str) -> None:
    heading(title, "Case", "wsearch", "Fastest peer", "Its time", "Speed-up")


def versus(case: str, seconds: dict, per: int = 1) -> float:
    """Print wsearch beside the fastest other contender, and return the speed-up."""
    peer = min((name for name in seconds if name != "wsearch"), key=seconds.get)
    ratio = seconds[peer] / seconds["wsearch"]
    row(
        case,
        duration(seconds["wsearch"] / per),
        peer,
        duration(seconds[peer] / per),
        f"{ratio:.2f}x",
    )
    return ratio


def geometric_mean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(list(values))
