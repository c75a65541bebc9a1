"""A real cluster of worker processes, on loopback."""

import gc
import io
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table
from tests.space.test_many_tags import posts
from tests.space.test_wide_kinds import KINDS as WIDE_KINDS
from tests.space.test_wide_kinds import films

ROWS = mixed_table(3500, blanks=0.03).sort_values(
    "town", ignore_index=True
)  # Levels cluster by shard.
QUERIES = mixed_table(40, seed=1, blanks=0)
OPTIONS = {"kinds": MIXED_KINDS, "target": "y", "weights": {"size": 3}}


@pytest.fixture(scope="module")
def client():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client


def cut(frame, *ends):
    pieces = [frame[start:end] for start, end in zip((0, *ends), (*ends, len(frame)), strict=True)]
    return dd.from_map(lambda place: pieces[place], range(len(pieces)), meta=frame[:0])


@pytest.fixture(scope="module")
def pair(client):
    return wsearch.distributed.build(
        cut(ROWS, 0, 2, 900, 900, 2000), client=client, **OPTIONS
    ), wsearch.build(ROWS, **OPTIONS)


def assert_same(pair, method, *arguments, **options):
    sharded, single = (getattr(index, method)(*arguments, **options) for index in pair)
    pd.testing.assert_frame_equal(
        sharded, single, check_exact=method == "query", rtol=1e-8, check_dtype=False
    )


@pytest.mark.parametrize(
    "options",
    [
        {"explain": True},
        {"weights": np.random.default_rng(0).uniform(0, 9, (40, 7))},
        {"where": ["town=town 7", "joined>2020-06-01"], "k": 99},
        {"same": ["cut"], "radius": 1.5},
        {
            "where": ["joined<query.joined", "town!=query.town"],
            "within": {"place": "4000km"},
            "explain": True,
        },
        {"distinct": "hour", "where": "size>45", "k": 30},
        {"k": None, "radius": 2},
        {"weights": dict.fromkeys(set(MIXED_KINDS) - {"cut"}, 0), "k": 1500},
    ],
)
def test_queries_equal_one_machines(pair, options):
    assert_same(pair, "query", QUERIES, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"interval": 0.9},
        {"bandwidth": 1.5},
        {"degree": 1, "where": "town in town 1,town 7", "explain": True},
        {"weights": dict.fromkeys(set(MIXED_KINDS) - {"cut", "size"}, 0), "explain": True},
    ],
)
def test_predictions_equal_one_machines(pair, options):
    assert_same(pair, "predict", QUERIES[:8], **options)


def test_one_shards_missing_level_raises_no_notice(pair, caplog):
    pair[0].query({"size": 1}, where="town=town 8")
    assert not caplog.text
    assert pair[0].query({"size": 1}, where="town=nowhere").empty
    assert "No row has 'nowhere'" in caplog.text


@pytest.mark.parametrize("which", [0, 1], ids=["sharded", "ordinary"])
def test_dask_queries_give_a_lazy_frame(pair, which):
    weights = np.random.default_rng(0).uniform(0.1, 9, (40, 7))
    for method, options in (("query", {"weights": weights}), ("predict", {"k": 9})):
        lazy = getattr(pair[which], method)(cut(QUERIES, 7, 7, 30), **options)
        assert isinstance(lazy, dd.DataFrame)
        expected = getattr(pair[1], method)(QUERIES, **options)
        pd.testing.assert_frame_equal(
            lazy.compute().reset_index(drop=True), expected, check_dtype=False
        )


def test_saved_shards_open_on_a_cluster_and_on_one_machine(pair, client, tmp_path):
    pair[0].save(tmp_path / "ix")
    assert_same(
        (wsearch.distributed.load(tmp_path / "ix", client=client), pair[1]), "query", QUERIES
    )
    assert_same((wsearch.load(tmp_path / "ix"), pair[1]), "query", QUERIES)


def test_shards_stay_warm(pair):
    def engines(rows):
        return id(rows._everything.searcher)

    pair[0].query(QUERIES)
    before = pair[0]._rows.shards.ask(engines)
    pair[0].query(QUERIES)
    assert pair[0]._rows.shards.ask(engines) == before


def test_ids_must_be_unique_across_partitions(client, people):
    repeated = cut(pd.concat([people, people[6:7]]), 300)
    assert wsearch.distributed.build(repeated, client=client).id == "row"
    with pytest.raises(wsearch.InputError, match="'7' is on more than one row"):
        wsearch.distributed.build(repeated, client=client, id="id")


def test_command_line(client, folder, people, cli):
    cut(people, 100, 400).to_parquet("parts", write_index=False)
    on_cluster = ["--scheduler", client.scheduler.address]
    cli("build", "parts", "--features", "age,height,weight", "--target", "systolic_bp", *on_cluster)
    for command in (
        ["query", "age=35"],
        ["query", "-i", "people.csv"],
        ["predict", "age=35", "-k", "1"],
    ):
        expected = pd.read_json(
            io.StringIO(cli(command[0], "ix", *command[1:], "--format", "json").stdout)
        )
        for source in ("indexes/parts", "ix"):
            found = cli(command[0], source, *command[1:], "--format", "json", *on_cluster).stdout
            pd.testing.assert_frame_equal(pd.read_json(io.StringIO(found)), expected)
    assert (
        cli("query", "parts", "age=35", "--scheduler", "local").stdout
        == cli("query", "ix", "age=35").stdout
    )


def test_labels_wild_cells_and_date_order_are_the_whole_tables(client, rng):
    days = ["01/02/2021"] * 299 + ["25/12/2021"]
    rows = pd.DataFrame(
        {"d": days, "x": np.r_[rng.normal(size=298), 1e6, 2e6]}, index=range(900, 300, -2)
    )
    pair = wsearch.distributed.build(cut(rows, 100, 299), client=client), wsearch.build(rows)
    assert_same(pair, "query", rows)
    lazy = pair[0].query(cut(rows, 100, 299), 1).compute()
    assert lazy["id"].tolist() == rows.index.tolist()


def test_a_result_keeps_its_shards(client, people):
    index = wsearch.distributed.build(cut(people, 300), client=client, target="systolic_bp")
    future = client.compute(index.predict(cut(people, 100, 200), k=3))
    del index
    gc.collect()
    assert future.result(120)["_prediction"].count() == 600


def lose_all_workers(client):
    pids = client.run(os.getpid)
    for pid in pids.values():
        os.kill(pid, signal.SIGKILL)
    while pids.keys() & client.scheduler_info()["workers"].keys():
        time.sleep(0.05)
    client.wait_for_workers(2)


def test_rows_that_changed_are_never_read_again_unnoticed(client, folder, people):
    people.to_parquet("t.parquet")
    built = wsearch.distributed.build("t.parquet", client=client)
    loaded = wsearch.distributed.load("ix", client=client)
    people[::-1].to_parquet("t.parquet", index=False)
    with wsearch.edit("ix") as index:
        index.remove(1)
    lose_all_workers(client)
    for index in (built, loaded):
        with pytest.raises(wsearch.StorageError, match="changed"):
            index.query({"age": 30})


def test_answer_is_right_when_a_worker_dies_during_the_query(client, rng):
    rows = pd.DataFrame(rng.normal(size=(120_000, 4)), columns=list("abcd"))
    sharded = wsearch.distributed.build(cut(rows, 30_000, 60_000, 90_000), client=client)
    sharded.search(rows[:1])
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(sharded.search, rows[:20_000], engine="faiss")
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            time.sleep(0.01)
        os.kill(pids[busy[0]], signal.SIGKILL)
        assert not answer.done()
        np.testing.assert_array_equal(answer.result(120), wsearch.build(rows).search(rows[:20_000]))


def test_ordering_filter_passes_over_a_shard_whose_text_is_all_blank(client):
    rows = pd.DataFrame({"x": [1, 2, 3, 4], "day": [None, None, "2020-01-05", "2021-03-01"]})
    index = wsearch.distributed.build(cut(rows, 2), client=client, features="x")
    assert index.query({"x": 1}, where="day>2020-06-01")["x"].tolist() == [4]


def test_kinds_with_many_axes_are_fitted_across_shards(client):
    rows = films(300).sort_values("genres", key=lambda tags: tags.str.len(), ignore_index=True)
    rows = rows.assign(**{n: rows[n].map(json.dumps, "ignore") for n in ("genres", "plot", "look")})
    options = {"kinds": WIDE_KINDS, "target": "y"}
    sharded = wsearch.distributed.build(cut(rows, 3, 100), client=client, **options)
    pair = sharded, wsearch.build(rows, **options)
    assert_same(pair, "query", films(6, 1, blanks=0), where="genres has drama", columns="year")


def test_many_tags_on_shards(client):
    rows, queries = (posts(n, n, n_tags=1500)[["topics", "x", "y"]] for n in (700, 6))
    options = {"kinds": {"topics": "tags"}, "target": "y"}
    sharded = wsearch.distributed.build(cut(rows, 0, 3, 300), client=client, **options)
    pair = sharded, wsearch.build(rows, **options)
    assert len(sharded.levels("topics")) > 600
    assert_same(pair, "query", queries, explain=True, columns="x")
    assert_same(pair, "predict", queries, k=5)
