import logging

import faiss
import numpy as np
import pytest

import wsearch
from tests import reference
from tests.conftest import mixed_table


def engines_used(caplog, index, queries, **options):
    with caplog.at_level(logging.INFO, "wsearch"):
        caplog.clear()
        index.search(queries, 10, **options)
    return [message.split()[1] for message in caplog.messages if message.startswith("Engine")]


def test_one_off_query_goes_to_faiss_and_a_loop_reaches_the_tree(caplog, rng):
    rows = rng.normal(size=(50_000, 3))
    wsearch.build(rows[:9]).search(rows[0], engine="tree")  # The loops are compiled.
    index = wsearch.build(rows)
    used = [engines_used(caplog, index, query)[0] for query in rows[:3000]]
    assert (used[0], used[-1]) == ("faiss", "tree")


def test_a_query_after_a_batch_uses_the_tree_that_is_there(caplog, rng):
    rows = rng.normal(size=(2000, 3))
    index = wsearch.build(rows)
    assert engines_used(caplog, index, rows) == engines_used(caplog, index, rows[0]) == ["tree"]


def test_width_alone_does_not_decide(caplog, rng):
    independent = rng.normal(size=(60_000, 20))
    correlated = independent[:, :3] @ rng.normal(size=(3, 20))
    assert engines_used(caplog, wsearch.build(independent), independent[:5000]) == ["scan"]
    assert engines_used(caplog, wsearch.build(correlated), correlated[:5000]) == ["tree"]


def test_repeated_batches_on_a_wide_table_come_to_repay_a_tree(caplog, rng):
    rows = rng.normal(size=(200_000, 3)) @ rng.normal(size=(3, 10))
    index = wsearch.build(rows)
    index.search(rows[:1], engine="scan")
    used = [engines_used(caplog, index, rows[:100])[0] for _ in range(30)]
    assert (used[0], used[-1]) == ("scan", "tree")


def test_callers_faiss_threads_are_left_alone(index):
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(3)
    index.query({"age": 30}, engine="faiss")
    assert faiss.omp_get_max_threads() == 3
    faiss.omp_set_num_threads(before)


@pytest.mark.parametrize(
    "options", [{}, {"where": "0>1.2"}, {"weights": {1: 200, 2: 0}}, {"recall": 0.8}]
)
def test_ivf_meets_and_reports_its_recall(options, rng, caplog):
    rows = rng.normal(size=(20_300, 6))
    index, queries = wsearch.build(rows[300:]), rows[:300]
    exact, rough = (
        index.query(queries, 10, **options),
        index.query(queries, 10, engine="ivf", **options),
    )
    recall = len(exact.merge(rough, on=["_query", "id"])) / len(exact)
    assert len(rough) == len(exact)
    assert rough.attrs["recall"] >= options.get("recall", 0.99)
    assert recall >= rough.attrs["recall"] - 0.03
    assert "Approximate" in caplog.text
    assert "recall" not in exact.attrs


def test_ivf_answers_exactly_when_each_query_has_its_own_weights(rng):
    rows, weights = rng.normal(size=(3000, 3)), rng.uniform(0.1, 9, (20, 3))
    found = wsearch.build(rows).search(rows[:20], 5, weights=weights, engine="ivf")
    reference.assert_nearest(found, reference.distances(rows, rows[:20], weights), 5)


def test_ivf_handles_categories():
    rows = mixed_table(4000, blanks=0)
    index = wsearch.build(rows, features=["size", "town", "cut", "income"])
    exact, rough = index.search(rows[:200], 5), index.search(rows[:200], 5, engine="ivf")
    assert (rough.distances <= exact.distances[:, -1:]).mean() > 0.97
    assert np.isfinite(rough.distances).all()
