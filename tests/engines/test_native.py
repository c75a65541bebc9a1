"""Compiling, caching and loading the loops. The smallest module stands in for them all."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wsearch
from tests.conftest import python
from wsearch.engines.native import cache, loader

LOAD = "from wsearch.engines.planner import is_loaded; print(is_loaded('gaussian', may_compile={}))"
SEARCH = """
import sys, numpy as np, wsearch
rows = np.random.default_rng(0).normal(size=(3000, 3))
print((wsearch.build(rows).search(rows[:{}], 1).positions[:, 0] == np.arange({})).all())
"""


def run(code, folder, **environment):
    return python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(folder)} | environment)


def test_racing_processes_compile_whatever_numba_is_told_and_the_next_need_not(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(
            lambda _: run(LOAD.format(True), tmp_path, NUMBA_DISABLE_JIT="1"), "ab"
        ):
            assert (done.stdout, done.stderr.count("Compiling")) == ("True\n", 1)
    assert run(LOAD.format(False), tmp_path).stdout == "True\n"
    assert run(LOAD.format(False), tmp_path, NUMBA_CPU_NAME="k8").stdout == "False\n"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:-1] + b"?"),
        lambda file: file.chmod(0o666),
        lambda file: file.parent.chmod(0o777),
    ],
)
def test_code_that_is_damaged_or_open_to_others_is_never_loaded(tmp_path, monkeypatch, spoil):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cache.write("loops", b"code")
    assert cache.read("loops") == b"code"
    spoil(next(tmp_path.rglob("*.o")))
    assert cache.read("loops") is None


def test_with_nowhere_to_cache_each_process_compiles_and_says_so(tmp_path):
    (tmp_path / "file").touch()  # A file where the folder would go stops root too.
    done = run(LOAD.format(True), tmp_path / "file")
    assert (done.stdout, done.stderr.count("NUMBA_CACHE_DIR")) == ("True\n", 1)


def test_faiss_answers_if_the_loops_cannot_be_compiled(tmp_path):
    done = run("import sys; sys.executable = 'false'" + 2 * SEARCH.format(500, 500), tmp_path)
    assert (done.stdout.split(), done.stderr.count("FAISS answers")) == (["True"] * 2, 1)


def test_one_query_or_prediction_never_compiles(tmp_path):
    predict = (
        "wsearch.build(wsearch.example(), target='age').predict({'height': 170}, interval=0.9)"
    )
    assert "Compiling" not in run(SEARCH.format(1, 1) + predict, tmp_path).stderr


def test_compile_leaves_nothing_for_a_batch_to_do(cli):
    cli("compile")
    done = python(
        SEARCH.format(500, 500) + "print({'numba', 'faiss', 'scipy'} & sys.modules.keys())"
    )
    assert (done.stdout.split(), "Compiling" in done.stderr) == (["True", "set()"], False)


def test_a_loop_refuses_an_array_of_another_layout(rng):
    index = wsearch.build(rng.normal(size=(99, 2)))
    index.search([0, 0], engine="tree")
    (tree,) = index._rows._everything.searcher._whole.planner._trees
    wrong = tree.nodes._replace(boxes=tree.nodes.boxes.astype(float))
    parts, floats, ints = np.zeros((0, 16, 2), "i4"), np.zeros((1, 1), "f4"), np.zeros(1, "i4")
    with pytest.raises(TypeError, match="layout"):
        loader.loop("tree_build", "fill")(wrong, parts, floats, ints, floats[None], ints[None])
