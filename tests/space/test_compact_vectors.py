"""Vectors that float32 holds exactly are not expanded, and nothing about them changes for that."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import EXACT_ENGINES
from wsearch.engines.points import Points
from wsearch.space import encoding, wide_kinds
from wsearch.space.moments import measure

WIDTH = 7
FORMS = {
    "fixed": lambda cells: pd.array(cells, pd.ArrowDtype(pa.list_(pa.float32(), WIDTH))),
    "float32": lambda cells: pd.array(cells, pd.ArrowDtype(pa.list_(pa.float32()))),
    "float64": lambda cells: cells,
    "JSON": lambda cells: [cell and json.dumps(cell) for cell in cells],
}


def table(n_rows, seed=0, blanks=0.0, form="fixed"):
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((n_rows, WIDTH), "f4")
    numbers[rng.random(n_rows) < blanks] = 0
    cells = [None if rng.random() < blanks else each.tolist() for each in numbers]
    frame = pd.DataFrame({"a": rng.normal(size=n_rows), "c": rng.choice(list("xyz"), n_rows)})
    frame = frame.mask(rng.random(frame.shape) < blanks)
    return frame.assign(v=FORMS[form](cells), b=rng.normal(size=n_rows))


@settings(max_examples=20)
@given(
    form=st.sampled_from(list(FORMS)),
    kind=st.sampled_from(["vector", "vector:cosine"]),
    blanks=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 99),
)
def test_compact_points_equal_dense_ones_to_the_bit(form, kind, blanks, seed):
    rows = wsearch.build(table(60, seed, blanks, form), kinds={"v": kind})._rows
    space, rng = rows.schema.space, np.random.default_rng(seed)
    values, blank = space.encode(rows.table)
    compact, dense = rows.points, Points(values, rows.schema.axes)
    assert compact.narrow.shape == (60, len(space.owners) - WIDTH)
    np.testing.assert_array_equal(rows.encoded.blank, blank)
    np.testing.assert_array_equal(compact.centre, dense.centre)
    some = rng.integers(-1, 60, (4, 5))
    np.testing.assert_array_equal(compact.rows(some), values[some])
    for used in ((rng.random(4) < 0.5)[space.owners], rng.random(len(space.owners)) < 0.5):
        if len(axes := np.flatnonzero(used)):
            seen = compact.take(some[0]).project(axes)
            np.testing.assert_array_equal(seen.values, values[some[0]][:, axes])


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:tests.reference")
@pytest.mark.parametrize("kind", ["vector", "vector:cosine"])
@pytest.mark.parametrize("columns", [["a", "c", "v", "b"], ["v"]])
def test_every_engine_agrees_with_the_reference(kind, columns):
    rows, queries = table(300, 0, 0.1, "float64")[columns], table(9, 1, 0, "float64")[columns]
    kinds = {"a": "number", "c": "category", "v": kind, "b": "number"}
    truth = reference.distances(rows, queries, None, {name: kinds[name] for name in columns})
    index = wsearch.build(rows, kinds={"v": kind})
    for engine in EXACT_ENGINES:
        reference.assert_nearest(index.search(queries, 6, engine=engine), truth, 6)


def test_numbers_that_float32_would_round_are_kept_whole():
    rows = table(20, form="float64")
    rows.at[19, "v"] = [0.1, 1e60, 0, 0, 0, 0, 0]
    points = wsearch.build(rows)._rows.points
    assert points.vectors is None
    assert points.values[19, 1:3].tolist() == [0.1, 1e60]


def test_moments_do_not_depend_on_the_blocks(monkeypatch):
    rows = wsearch.build(table(200, 0, 0.1), kinds={"v": "vector:cosine"})._rows
    kind = rows.schema.space.features[2].kind
    monkeypatch.setattr(wide_kinds, "_MEASURED_CELLS", 3 * WIDTH)
    each_part = lambda function: [function(rows.table)]  # noqa: E731
    np.testing.assert_equal(kind.moments(each_part), measure(kind.coordinates, each_part))


@pytest.mark.parametrize(("form", "blanks"), [("fixed", 0), ("float32", 0.2)])
def test_the_engines_share_the_records_own_numbers(tmp_path, form, blanks):
    index = wsearch.build(table(30, 0, blanks, form))
    index.save(tmp_path / "ix")
    index.add(table(5, 1, blanks, form))
    index.save(tmp_path / "ix")
    for each in (index, wsearch.load(tmp_path / "ix")):
        own = np.asarray(pa.array(each.records["v"]).flatten())
        assert np.shares_memory(each._rows.points.vectors.numbers, own)


def test_two_threads_encode_what_one_does(monkeypatch):
    rows = wsearch.build(table(50, 0, 0.1))._rows
    alone = rows.schema.space.encode(rows.table)
    for name, size in {
        "_WORTH_THREADS_CELLS": 0,
        "_BLOCK_CELLS": 0,
        "_FEWEST_BLOCK_ROWS": 7,
    }.items():
        monkeypatch.setattr(encoding, name, size)
    np.testing.assert_equal(rows.schema.space.encode(rows.table), alone)


def test_answers_need_no_dense_copy(monkeypatch):
    def values(points):
        assert points.vectors is None, "The vectors were expanded."
        return points.narrow

    rows = table(300, 0, 0.1).assign(y=np.arange(300.0))
    index, queries = wsearch.build(rows, kinds={"v": "vector:cosine"}, target="y"), table(70, 1)
    monkeypatch.setattr(Points, "values", property(values))
    for engine in ("faiss", "scan"):
        assert len(index.query(queries, 2, explain=True, engine=engine)) == 140
        assert len(index.query(queries, 2, where="b>0", same="c", engine=engine)) == 140
        assert len(index.like([1, 2], 3, weights={"a": 0}, engine=engine)) == 6
        assert index.predict(queries, interval=0.8, engine=engine)["_prediction"].notna().all()
        assert index.predict(like=3, explain=True, engine=engine)["_influence"].sum() > 0.99
    assert len(index.like([1, 2], 3, blend=True, explain=True)) == 3
