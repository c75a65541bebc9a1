"""A few queries with new weights, which FAISS answers block by block with no index kept."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wsearch
from tests import reference
from wsearch.engines import flat, points

KINDS = {"a": "number", "b": "number", "c": "category"}


def table(rng, n_rows, n_values):
    frame = pd.DataFrame(rng.integers(n_values, size=(n_rows, 2)) / 7, columns=["a", "b"])
    return frame.assign(c=rng.choice(list("xyz"), n_rows))


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(points, "_BLOCK_CELLS", 1)
        yield


@settings(max_examples=25)
@given(
    n_rows=st.sampled_from([129, 700]),
    n_values=st.sampled_from([40, 10**6]),
    k=st.sampled_from([1, 20, 129]),
    weights=st.tuples(*[st.sampled_from([1e-12, 1, 9])] * 3),
    far=st.sampled_from([1, 1e7, 1e30]),
    seed=st.integers(0, 99),
)
def test_it_agrees_with_the_reference(n_rows, n_values, k, weights, far, seed):
    rng, weights = np.random.default_rng(seed), dict(zip(KINDS, weights, strict=True))
    rows, queries = table(rng, n_rows, n_values), table(rng, 3, n_values)
    queries.loc[0, "a"] *= far
    index = wsearch.build(rows, kinds=KINDS)
    first, again = (index.search(queries, k, weights=weights, engine="faiss") for _ in range(2))
    reference.assert_nearest(first, reference.distances(rows, queries, weights, KINDS), k)
    np.testing.assert_array_equal(first, again)


def test_an_index_is_built_only_when_weights_come_again(rng, monkeypatch):
    built, build = [], flat.flat_index
    monkeypatch.setattr(flat, "flat_index", lambda scaled: built.append(1) or build(scaled))
    index, counts = wsearch.build(table(rng, 500, 10**6), kinds=KINDS), []
    for weight in (1, 2, 2, 2, 3):
        index.query({"a": 1, "b": 2, "c": "x"}, weights={"a": weight}, engine="faiss")
        counts.append(len(built))
    assert counts == [0, 0, 1, 1, 1]
