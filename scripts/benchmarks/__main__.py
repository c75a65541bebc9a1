"""Runs the named benchmarks, or all of them, and prints Markdown."""

import importlib
import inspect
import logging
import sys
import tempfile
from pathlib import Path

NAMES = [
    "cold",
    "search",
    "real",
    "shapes",
    "features",
    "rules",
    "kinds",
    "tags",
    "library",
    "commands",
    "interfaces",
    "planner",
    "prediction",
    "accuracy",
    "coverage",
    "jobs",
    "scale",
    "http",
    "page",
    "cluster",
]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*NAMES, "chart", "real_tuning"}:
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {' '.join(NAMES)}")
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or NAMES:
        main = importlib.import_module(f"benchmarks.{name}").main
        with tempfile.TemporaryDirectory() as scratch:
            main(*[Path(scratch)] * len(inspect.signature(main).parameters))
