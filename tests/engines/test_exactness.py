"""One suite for every exact engine."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import EXACT_ENGINES, MIXED_KINDS, mixed_table
from wsearch.engines import tree, twins

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "lattice": lambda rng, size: rng.integers(4, size=size).astype(float),
    "skewed": lambda rng, size: np.exp(6 * rng.normal(size=size)),
    "offset": lambda rng, size: 1e9 + rng.integers(1000, size=size) / 8,
    "near twins": lambda rng, size: rng.integers(3, size=size) + 1e-9 * rng.normal(size=size),
    "sorted": lambda rng, size: np.sort(rng.normal(size=size), axis=0),
}


def check(rows, queries, k, engine, weights=None, **options):
    found = wsearch.build(rows).search(queries, k, weights=weights, engine=engine, **options)
    reference.assert_nearest(found, reference.distances(rows, queries, weights), k)
    return found


@given(
    shape=st.sampled_from(list(SHAPES)),
    n_rows=st.sampled_from([1, 2, 17, 64, 65, 300, 1025, 3000]),
    n_columns=st.sampled_from([1, 2, 3, 8, 20]),
    n_queries=st.sampled_from([1, 5, 70]),
    k=st.sampled_from([1, 3, 16, 17, 100, 700]),
    own_weights=st.booleans(),
    seed=st.integers(0, 1000),
)
@pytest.mark.parametrize("repeat", range(3))
def test_all_engines_give_the_reference_answer_bit_for_bit(
    repeat, shape, n_rows, n_columns, n_queries, k, own_weights, seed
):
    rng = np.random.default_rng([seed, repeat])
    rows, queries = (
        SHAPES[shape](rng, (n_rows, n_columns)),
        SHAPES[shape](rng, (n_queries, n_columns)),
    )
    weights = rng.choice([0, 1e-6, 0.3, 1, 1000], (n_queries if own_weights else 1, n_columns))
    weights[:, 0] += 0.5
    first, *others = (check(rows, queries, k, engine, weights) for engine in EXACT_ENGINES)
    for other in others:
        np.testing.assert_array_equal(other.positions, first.positions)
        np.testing.assert_array_equal(other.distances, first.distances)


@pytest.mark.parametrize("n_columns", [1, 7, 131])
@pytest.mark.parametrize("shape", SHAPES)
def test_screen_drops_no_neighbour_over_several_tiles(rng, shape, n_columns):
    rows, queries = np.split(SHAPES[shape](rng, (2261, n_columns)), [2000])
    check(rows, queries, 5, "scan", 10 ** rng.uniform(-3, 3, n_columns))


def test_screen_drops_no_neighbour_that_is_nearer_than_its_rounding(rng):
    rows = rng.normal(size=(4, 40))[rng.integers(4, size=3100)] + rng.normal(0, 1e-4, (3100, 40))
    check(rows[100:], rows[:100], 3, "scan")


def test_table_of_categories_alone(engine):
    rows, queries = (mixed_table(n, seed=n)[["town"]].dropna() for n in (500, 20))
    found = wsearch.build(rows).search(queries, 4, engine=engine)
    reference.assert_nearest(
        found, reference.distances(rows, queries, kinds={"town": "category"}), 4
    )


def test_every_kind_with_blanks(engine):
    rows, queries = mixed_table(2000), mixed_table(90, seed=1)
    queries.loc[0, "town"] = "nowhere"
    weights, scales = {"town": 0.4, "size": 3}, {"place": 2000, "joined": 30}
    index = wsearch.build(rows, kinds=MIXED_KINDS, target="y", scales=scales)
    truth = reference.distances(rows, queries, weights, MIXED_KINDS, scales)
    reference.assert_nearest(index.search(queries, 7, weights=weights, engine=engine), truth, 7)


@pytest.mark.parametrize("shape", SHAPES)
def test_faiss_stays_exact_when_it_multiplies_matrices(rng, shape):
    rows, queries = np.split(SHAPES[shape](rng, (2400, 64)), [300])
    index = wsearch.build(rows)
    np.testing.assert_array_equal(
        *(index.search(queries, engine=each, threads=1) for each in ("faiss", "scan"))
    )


def test_tight_clusters_far_from_the_origin_on_two_threads(engine, rng):
    rows = rng.normal(0, 0.1, (50_200, 3))
    rows[:, 0] += rng.choice([-15, 15], len(rows))
    scales = dict.fromkeys(range(3), 1)
    found = wsearch.build(rows[200:], scales=scales).search(
        rows[:200], 10, engine=engine, threads=2
    )
    reference.assert_nearest(found, reference.distances(rows[200:], rows[:200], scales=scales), 10)


@pytest.mark.parametrize("copies", [3, 400])
def test_ties_come_in_table_order(engine, rng, copies):
    rows = rng.permutation(np.repeat(rng.integers(9, size=(6000 // copies, 2)), copies, axis=0))
    queries = rng.integers(9, size=(80, 2))
    truth = reference.distances(rows, queries, scales={0: 1, 1: 1})
    found = wsearch.build(rows, scales={0: 1, 1: 1}).search(queries, 500, engine=engine)
    np.testing.assert_array_equal(
        found.positions, np.argsort(truth, axis=1, kind="stable")[:, :500]
    )


def test_thousands_of_distinct_rows_tied_by_a_zero_weight(engine, rng):
    rows = np.c_[rng.integers(2, size=5000), rng.normal(size=5000)]
    found = check(rows, [[1, 0], [1, 0]], 5, engine, np.array([[1, 0], [1, 1]]))
    assert found.positions[0].tolist() == np.flatnonzero(rows[:, 0] == 1)[:5].tolist()


def test_identical_row_is_at_exactly_zero(engine, rng):
    rows = rng.normal(1e6, 0.1, (500, 4))
    distances, positions = wsearch.build(rows).search(rows, 1, engine=engine)
    assert not distances.any()
    assert positions[:, 0].tolist() == list(range(500))


@pytest.mark.parametrize("size", [1e-30, 1e12, 1e30, 1e60])
def test_extreme_magnitudes(engine, rng, size):
    rows, queries = rng.normal(size=(400, 2)), rng.normal(size=(5, 2))
    check(rows, queries * size, 4, engine)
    check(rows, queries, 4, engine, np.array([size, 1]))
    rows[0, 0] = size
    scales = {0: 1, 1: 1}
    found = wsearch.build(rows, scales=scales).search(queries, 4, engine=engine)
    reference.assert_nearest(found, reference.distances(rows, queries, scales=scales), 4)


def test_doubling_values_cannot_make_the_tree_too_deep():
    rows = np.repeat(1.3 ** np.arange(300), 5)[:, None] * (1 + np.arange(1500)[:, None] * 1e-5)
    check(rows, rows[::40] * 1.01, 3, "tree")


def test_answers_do_not_depend_on_batch_size_or_threads(engine, rng):
    rows, queries = rng.normal(size=(5000, 5)).round(1), rng.normal(size=(3000, 5)).round(1)
    index = wsearch.build(rows)
    whole = index.search(queries, 6, engine=engine, threads=2)
    np.testing.assert_array_equal(index.search(queries, 6, engine=engine, threads=1), whole)
    np.testing.assert_array_equal(
        index.search(queries[7], 6, engine=engine).positions[0], whole.positions[7]
    )


def test_k_is_clamped_and_may_be_a_numpy_integer(engine, rng):
    assert check(rng.normal(size=(4, 2)), [[0, 0]], np.int64(99), engine).positions.min() == 0


def test_blank_in_a_query_ignores_that_feature(engine, rng):
    check(rng.normal(size=(300, 3)), np.array([[np.nan, 1, 2], [0, 1, 2]]), 5, engine)


def test_read_only_fortran_and_float32_arrays(engine, rng):
    rows = np.asfortranarray(rng.normal(size=(300, 3)).astype(np.float32))
    rows.setflags(write=False)
    check(rows, rows[:40], 3, engine)


def test_changing_the_source_array_does_not_change_the_index(engine, rng):
    rows = rng.normal(size=(100, 2))
    index, query = wsearch.build(rows), rows[3].copy()
    rows[:] = 0
    assert index.search(query, 1, engine=engine).positions[0, 0] == 3


@pytest.mark.parametrize("engine", EXACT_ENGINES)
@pytest.mark.parametrize("k", [1, 2, 10, 90])
def test_large_groups_of_twins_beside_small_and_tied_ones(engine, k, rng):
    rows = rng.permutation(np.r_[np.repeat([0.0, 2.0, 4.0], 100), 7, 7, 7])[:, None]
    queries = np.array([[0.1], [1.0], [3.0], [3.9], [6.9]])
    found = wsearch.build(rows).search(queries, k, engine=engine)
    expected = np.argsort(abs(rows.T - queries), axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found.positions, expected)
    reference.assert_nearest(found, reference.distances(rows, queries), k)


@pytest.mark.parametrize("has_loops", [True, False])
@pytest.mark.parametrize("k", [1, 2, 10, 30, 700])
def test_tied_groups_of_twins_interleave_in_table_order(rng, monkeypatch, k, has_loops):
    rows, queries = rng.geometric(0.5, (2000, 3)), rng.integers(12, size=(70, 3)) / 2
    index = wsearch.build(rows, scales={0: 1, 1: 1, 2: 1})
    if not has_loops:
        monkeypatch.setattr(twins, "linked", {})
    expected = np.argsort(np.square(queries[:, None] - rows).sum(axis=2), kind="stable")[:, :k]
    np.testing.assert_array_equal(index.search(queries, k, engine="tree").positions, expected)


@pytest.mark.parametrize("k", [1, 2, 15, 16, 17, 65])
@pytest.mark.parametrize("shape", SHAPES)
def test_queries_that_take_over_a_slot_in_the_tree_inherit_nothing(rng, shape, k):
    rows, queries = np.split(SHAPES[shape](rng, (1300, 4)), [1150])
    check(rows, queries, k, "tree", 10 ** rng.uniform(-2, 2, (150 if k % 2 else 1, 4)))


def test_queries_are_reordered_for_a_large_tree_and_answered_in_their_own_order(rng, monkeypatch):
    monkeypatch.setattr(tree, "_CACHED_BYTES", 0)
    rows, queries = np.split(rng.normal(size=(3100, 3)), [3000])
    check(rows, queries, 5, "tree")
    check(rows, queries, 5, "tree", rng.uniform(0.1, 10, (100, 3)))
