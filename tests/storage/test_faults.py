"""Crashes, full disks and races, with real processes."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsearch
from tests.conftest import WSEARCH

resource = pytest.importorskip("resource", reason="needs a POSIX system")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def faults(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "tests.storage.faults", *arguments],
        cwd=Path(__file__).parents[2],
        **PIPES,
    )
    assert done.returncode == 0, done.stderr
    return [int(word) for word in done.stdout.split()[::2]]


def test_fault_at_every_write_step_leaves_the_old_or_new_state():
    n_old, n_new = faults("steps")
    assert n_old > 40
    assert n_new > 20


def test_kill_at_200_random_moments():
    assert sum(faults("random", "200")) == 200


@pytest.mark.parametrize("command", ["build people.csv -o ix --force", "export ix people.csv"])
def test_write_refused_by_the_system_loses_nothing(folder, command):
    before = sorted((file, file.read_bytes()) for file in folder.rglob("*.*"))
    done = subprocess.run(
        [*WSEARCH, *command.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        **PIPES,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot")
    assert sorted((file, file.read_bytes()) for file in folder.rglob("*.*")) == before


def test_writers_all_take_effect_while_a_reader_sees_whole_states(folder, people):
    for n in range(3):
        people[:10].assign(id=range(1000 + 10 * n, 1010 + 10 * n)).to_csv(f"{n}.csv", index=False)
    commands = [["add", "ix", f"{n}.csv"] for n in range(3)] + [
        ["remove", "ix", *map(str, range(1, 21))]
    ]
    writers = [subprocess.Popen([*WSEARCH, *command], **PIPES) for command in commands]
    while any(writer.poll() is None for writer in writers):
        assert len(wsearch.load("ix")) % 10 == 0
    assert [writer.communicate()[1][:5] for writer in writers] == ["Added"] * 3 + ["Remov"]
    assert len(wsearch.load("ix")) == 610


@pytest.mark.parametrize("engine", ["faiss", "tree", "scan"])
def test_ctrl_c_stops_a_long_search_and_leaves_no_output(tmp_path, rng, engine):
    rows = pd.DataFrame(rng.normal(size=(300_000, 24)).astype(np.float32)).rename(columns=str)
    index = wsearch.build(rows)
    index.search(rows[:99], engine=engine)  # So that the loops are in the cache
    index.save(tmp_path / "ix")
    rows.to_parquet(tmp_path / "q.parquet")
    command = f"query ix -i q.parquet -o out.csv -v --engine {engine}"
    process = subprocess.Popen(
        [*WSEARCH, *command.split()],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    )
    assert "Engine" in process.stderr.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert {file.name for file in tmp_path.iterdir()} == {"ix", "q.parquet"}


def test_closed_pipe_ends_quietly(folder):
    process = subprocess.Popen([*WSEARCH, "query", "ix", "-i", "people.csv", "-k", "99"], **PIPES)
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 0


@pytest.mark.parametrize(
    "content", ["a,b\n" + "x" * 40_000_000, "," * 3_000_000 + "a\n1\n"], ids=["long line", "wide"]
)
def test_oversized_file_is_refused_under_a_memory_cap(tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    done = subprocess.run(
        [*WSEARCH, "build", "t.csv"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        **PIPES,
    )
    assert done.returncode == 1
    assert "over the limit" in done.stderr
