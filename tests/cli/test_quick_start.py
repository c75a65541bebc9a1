"""A new process reads `query` and `predict` in a child. Nothing that a user sees may differ."""

import os
import subprocess

import pytest

from tests.conftest import WSEARCH, python


@pytest.mark.parametrize(
    ("command", "fails"),
    [
        ("query ix age=35 -k 3 -w age=2 --where age>1 --where age<99 --format json --explain", 0),
        ("predict ix age=35 hieght=170", 1),
        ("query ix age=35 --threads many", 1),
    ],
)
def test_a_new_process_answers_as_the_whole_application_does(cli, folder, command, fails):
    usual = cli(*command.split(), fails=fails)
    quick = subprocess.run([*WSEARCH, *command.split()], capture_output=True, text=True)
    assert (quick.stdout, quick.stderr) == (usual.stdout, usual.stderr)
    assert quick.returncode == usual.returncode


@pytest.mark.skipif(
    len(getattr(os, "sched_getaffinity", lambda _: ())(0)) < 2, reason="needs two cores and Linux"
)
def test_the_answering_process_builds_no_application(folder):
    code = """
import atexit, sys
atexit.register(lambda: print({"pydantic", "wsearch.cli.commands"} & set(sys.modules)))
sys.argv[1:] = ["predict", "ix", "age=35", "-o", "out.csv"]
from wsearch.cli import main
main()
"""
    assert python(code).stdout == "set()\n"
    assert "_prediction" in (folder / "out.csv").read_text()
