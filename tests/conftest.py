import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import wsearch

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

WSEARCH = [sys.executable, "-m", "wsearch"]
EXACT_ENGINES = ["faiss", "tree", "scan"]
MIXED_KINDS = {
    "size": "number",
    "income": "log",
    "joined": "date",
    "town": "category",
    "cut": "ordinal:fair,good,ideal",
    "hour": "cyclic:24",
    "place": "geo:lat,lon",
}


def mixed_table(n_rows, seed=0, blanks=0.1):
    """A column of every kind, with blanks, and a target `y`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.normal(50, 10, n_rows).round(),
            "income": rng.lognormal(10, 1, n_rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
            "town": rng.choice([f"town {n}" for n in range(60)], n_rows),
            "cut": rng.choice(["fair", "good", "ideal"], n_rows),
            "hour": rng.integers(24, size=n_rows),
            "lat": rng.uniform(-60, 60, n_rows),
            "lon": rng.uniform(-180, 180, n_rows),
        }
    )
    target = frame["size"] / 10 + (frame["cut"] == "ideal") + rng.normal(0, 0.3, n_rows)
    return frame.mask(rng.random(frame.shape) < blanks).assign(y=target)


@pytest.fixture(params=EXACT_ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def people():
    return wsearch.example(600)


@pytest.fixture
def index(people):
    return wsearch.build(people, features=["age", "height", "weight"], target="systolic_bp")


@pytest.fixture
def folder(tmp_path, monkeypatch, people, index):
    """A working folder with `people.csv` and its index, `ix`."""
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)
    index.save("ix")
    return tmp_path


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs the command line in this process."""
    from wsearch.cli import main

    def run(*arguments, fails=False):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["wsearch", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capfd.readouterr()
        assert bool(exit.value.code) == fails, err
        return subprocess.CompletedProcess(arguments, exit.value.code, out, err)

    yield run
    import logging

    logging.getLogger("wsearch").handlers.clear()
    logging.getLogger("wsearch").setLevel(logging.NOTSET)


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == 0, done.stderr
    return done
