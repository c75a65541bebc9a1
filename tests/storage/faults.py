"""Run write commands in real processes, and make them fail part-way.

    python -m tests.storage.faults steps     kill, fill the disk and interrupt at every write step
    python -m tests.storage.faults random N  kill at N random moments

Each process is forked from this one, which has everything imported, so a trial takes only as
long as the command's own work. Prints how many trials ended in the old and in the new state.
"""

import errno
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from typer.testing import CliRunner

import wsearch
from wsearch.cli import main
from wsearch.cli.commands import app
from wsearch.storage import segments

COMMANDS = [
    "build other.csv --target systolic_bp -o ix --force",
    "add ix other.csv",
    "remove ix 1 2 3",
    "tune ix",
]
FAULTS = {"kill": "", "full": "No space left", "interrupt": "Interrupted"}


def arm(fault, step):
    """Make the `step`-th write, flush, rename or deletion fail."""
    counter = itertools.count()

    def guarded(function):
        def call(*arguments, **options):
            if next(counter) == step:
                Path("fired").touch()
                if fault == "full":
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                signal.raise_signal(signal.SIGKILL if fault == "kill" else signal.SIGINT)
            return function(*arguments, **options)

        return call

    for owner, name in [
        (os, "fsync"),
        (Path, "replace"),
        (Path, "unlink"),
        (segments, "write_segment"),
    ]:
        setattr(owner, name, guarded(getattr(owner, name)))


def start(command, prepare=lambda: None):
    shutil.rmtree("ix", ignore_errors=True)
    shutil.copytree("original", "ix")
    Path("fired").unlink(missing_ok=True)
    if child := os.fork():
        return child
    code = 99
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1), os.dup2(log, 2)
        prepare()
        sys.argv = ["wsearch", *command.split()]
        main()
    except SystemExit as exit:
        code = exit.code or 0
    finally:
        os._exit(code)


def state(path="ix"):
    index = wsearch.load(path)
    return index.records.to_csv(), index.weights, index.settings


def outcome(old, new):
    """Which state the index is in. The next write must then leave no stray file."""
    found = state()
    assert found in (old, new)
    with wsearch.edit("ix") as index:
        index.remove(index.records["id"][5])
    assert len([file for file in Path("ix").iterdir() if file.name != ".wsearch.lock"]) == 2
    return "old" if found == old else "new"


def at_every_step(command, old, new):
    for fault, message in FAULTS.items():
        for step in itertools.count():
            _, status = os.waitpid(start(command, lambda: arm(fault, step)), 0)  # noqa: B023
            if not Path("fired").exists():
                break
            log = Path("log").read_text()
            assert os.waitstatus_to_exitcode(status) != 99, log
            assert status == 0 or message in log, log
            yield outcome(old, new)


def at_random_moments(command, old, new, seconds, count):
    for _ in range(count):
        child = start(command)
        # Writing comes last, so most kills are aimed at the end.
        time.sleep(max(seconds - random.expovariate(1 / 0.02) + 0.01, 0))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        yield outcome(old, new)


def run(mode, count=200):
    random.seed(0)
    people = wsearch.example(260)
    people[200:].to_csv("other.csv", index=False)
    wsearch.build(people[:200], target="systolic_bp", weights={"age": 0.001}).save("original")
    for engine in ("tree", "scan"):  # Loaded once here, and not in every trial
        wsearch.build("other.csv").like(range(201, 260), engine=engine)
    wsearch.load("original").tune()  # These two import what the trials need.
    CliRunner().invoke(app, ["info", "original"])
    old, tally = state("original"), Counter()
    for command in COMMANDS:
        child, began = start(command), time.monotonic()
        assert os.waitpid(child, 0)[1] == 0, Path("log").read_text()
        seconds, new = time.monotonic() - began, state()
        assert new != old
        if mode == "steps":
            tally.update(at_every_step(command, old, new))
        else:
            tally.update(at_random_moments(command, old, new, seconds, int(count) // len(COMMANDS)))
    print(tally["old"], "old,", tally["new"], "new")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run(*sys.argv[1:])
