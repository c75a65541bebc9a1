import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.conftest import python


def test_one_index_serves_many_threads(index, people):
    def ask(n, of):
        options = {
            "weights": {"age": n % 7},
            "where": f"weight>{50 + n % 9}",
            "engine": ["auto", "faiss", "tree", "scan"][n % 4],
        }
        return of.query(people[n : n + 20], n % 5 + 1, **options), of.predict(
            people[n : n + 2], k=9, **options
        )

    alone = pickle.loads(pickle.dumps(index))
    with ThreadPoolExecutor(8) as pool:
        for n, answers in enumerate(pool.map(ask, range(60), [index] * 60)):
            for ours, expected in zip(answers, ask(n, alone), strict=True):
                pd.testing.assert_frame_equal(ours, expected)


def test_changes_from_two_threads_all_land(index, people):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: index.add(people[:1].assign(id=1000 + n)), range(12)))
    assert len(index) == 612


def test_pickle_leaves_the_engines_behind(index):
    before = len(pickle.dumps(index))
    found = index.search(np.ones((99, 3)), engine="tree")
    index.predict({"age": 3})
    assert len(pickle.dumps(index)) < 1.1 * before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(index)).search(np.ones((99, 3))), found)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_index_survives_fork_after_threaded_searches():
    done = python("""
import multiprocessing, numpy as np, wsearch
rows = np.random.default_rng(0).normal(size=(20_000, 3))
index = wsearch.build(rows)
def ask(engine):
    return int(index.search(rows[:2000], 3, engine=engine, threads=2).positions[:, 0].sum())
engines = ["faiss", "tree", "scan", "ivf"]
before = [ask(engine) for engine in engines]
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(ask, engines).get(60) == before)
""")
    assert done.stdout.strip() == "True"
