"""The scan's screen may let too many rows through, but never too few."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.engines.test_exactness import SHAPES, check
from wsearch.engines.points import Batch
from wsearch.engines.screen import weights_to_screen

HARD_SHAPES = SHAPES | {
    "signs": lambda rng, size: rng.choice([-1.0, 1.0], size),  # The longest sums of products
    "one trait": lambda rng, size: rng.normal(size=(size[0], 1)) + rng.normal(0, 0.01, size),
    "sparse": lambda rng, size: rng.normal(size=size) * (rng.random(size) < 0.03),
}


@given(
    shape=st.sampled_from(list(HARD_SHAPES)),
    n_columns=st.sampled_from([8, 9, 33, 64, 65, 200]),
    k=st.sampled_from([1, 10, 40]),
    seed=st.integers(0, 1000),
)
def test_screened_scan_is_exact(shape, n_columns, k, seed):
    rng = np.random.default_rng(seed)
    rows = HARD_SHAPES[shape](rng, (700, n_columns))
    queries = np.vstack([rows[:8], -rows[:4], rows[:4] * 1e4, rows[8:16] + rows[16:24] * 0.01])
    check(rows, queries, k, "scan", rng.choice([1, rng.uniform(0.1, 3)], n_columns))


def test_many_stretches_and_tiles(rng):
    rows, queries = np.split(rng.normal(size=(9300, 12)), [9000])
    check(rows, queries, 7, "scan")


def test_a_screen_serves_later_batches_with_other_weights(rng):
    rows, queries = np.split(rng.normal(size=(1030, 24)), [1000])
    index, nudged = wsearch.build(rows), rng.uniform(0.97, 1, 24)
    scaled = rng.uniform(0.01, 100, (30, 1)) * np.ones(24)
    for weights in (None, nudged, scaled, np.arange(24.0) ** 3, rng.random((30, 24))):
        for some in (slice(None), slice(1)):
            own = weights[some] if np.ndim(weights) == 2 else weights
            found = index.search(queries[some], 5, weights=own, engine="scan")
            reference.assert_nearest(found, reference.distances(rows, queries[some], own), 5)


@pytest.mark.parametrize("kind", ["vector", "vector:cosine"])
@pytest.mark.parametrize(
    "rules", [{}, {"where": "a<query.a"}, {"distinct": "shop"}, {"radius": 1.5}]
)
@pytest.mark.parametrize("is_large", [False, True])
def test_embedding_beside_other_columns_under_own_weights(kind, rules, is_large, rng, monkeypatch):
    if is_large:
        monkeypatch.setattr("wsearch.engines.scan_layouts._MOST_COPIED_CELLS", 0)
    vectors = list(rng.standard_normal((840, 70), "f4"))
    vectors[3] = None
    table = pd.DataFrame({"a": rng.normal(size=840), "v": vectors, "b": rng.normal(size=840)})
    table["shop"] = rng.choice(list("abcdefghij"), 840)
    index, weights = wsearch.build(table[:800], kinds={"v": kind}), rng.uniform(0, 3, (40, 4))
    weights[0, 1] = 0
    queries = table[800:].assign(b=["-1..0.5", "0.25"] * 20)
    found, truth = (
        index.search(queries, 6, weights=weights, engine=engine, **rules)
        for engine in ("scan", "faiss")
    )
    np.testing.assert_array_equal(found, truth)


def test_heavy_axes_codes_and_axes_with_their_own_weights_stay_direct(rng):
    variances = np.array([1.0, 0.01, *[0.01] * 20, 0])
    weights = np.ones((9, 23)) * rng.uniform(1, 2, (9, 1))
    weights[:, 1] = rng.uniform(1, 2, 9)
    screened = weights_to_screen(Batch(np.zeros((9, 23)), weights), variances)
    assert np.flatnonzero(screened == 0).tolist() == [0, 1, 22]
