"""Rules that depend on the query, judged by plain masks over the reference's distances."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wsearch
from tests import reference
from tests.conftest import EXACT_ENGINES, MIXED_KINDS, mixed_table

RANKS = {"fair": 0, "good": 1, "ideal": 2}
DAY = np.timedelta64(1, "D")


def pairs(rows, queries, name):
    """The rows' cells along one dimension, and the queries' along the other."""
    cells = [each[name].map(RANKS) if name == "cut" else each[name] for each in (rows, queries)]
    if name == "town":
        cells = [each.str[5:].astype(float) for each in cells]
    return cells[0].to_numpy()[None], cells[1].to_numpy()[:, None]


# Options, the column, and which pairs of a row's value and a query's pass. NaN passes none.
RULES = [
    ({"where": "joined<query.joined"}, "joined", lambda x, q: x < q),
    ({"where": "joined>=query.joined-30d"}, "joined", lambda x, q: x >= q - 30 * DAY),
    ({"where": "size>query.size+10%"}, "size", lambda x, q: x * 10 > q * 11),
    ({"where": "size<=query.hour + 30"}, ("size", "hour"), lambda x, q: x <= q + 30),
    ({"where": "town!=query.town"}, "town", lambda x, q: abs(x - q) > 0),
    ({"where": "hour!=query.hour"}, "hour", lambda x, q: abs(x - q) > 0),
    ({"where": "hour!=query.hour+1"}, "hour", lambda x, q: abs(x - q - 1) > 0),
    ({"where": "cut>=query.cut"}, "cut", lambda x, q: x >= q),
    ({"where": "size>query.size+1000"}, "size", lambda x, q: x > q + 1000),
    ({"same": "town"}, "town", lambda x, q: x == q),
    ({"within": {"size": "20%"}}, "size", lambda x, q: abs(x - q) * 5 <= abs(q)),
    ({"within": {"joined": 45}}, "joined", lambda x, q: abs(x - q) <= 45 * DAY),
    ({"within": {"income": 5000}}, "income", lambda x, q: abs(x - q) <= 5000),
    ({"within": {"hour": 2}}, "hour", lambda x, q: np.minimum((x - q) % 24, (q - x) % 24) <= 2),
    (
        {"within": {"place": "3000km"}},
        None,
        lambda rows, queries: reference.kilometres(rows, queries) <= 3000,
    ),
]


def combined(rules, rows, queries):
    options, passing = {"where": [], "within": {}}, np.ones((len(queries), len(rows)), bool)
    for given_options, name, passes in rules:
        options |= {"same": given_options["same"]} if "same" in given_options else {}
        options["where"] += [given_options["where"]] if "where" in given_options else []
        options["within"] |= given_options.get("within", {})
        if isinstance(name, tuple):
            passing &= passes(pairs(rows, queries, name[0])[0], pairs(rows, queries, name[1])[1])
        else:
            passing &= passes(*(pairs(rows, queries, name) if name else (rows, queries)))
    return options, passing


@settings(max_examples=120)
@given(
    rules=st.lists(st.sampled_from(RULES), max_size=3),
    n_rows=st.sampled_from([3, 70, 2500]),
    n_queries=st.sampled_from([2, 70]),
    k=st.sampled_from([1, 7, 150]),
    compared=st.sampled_from([list(MIXED_KINDS), ["size", "cut"], ["cut"]]),
    distinct=st.sampled_from([None, None, "town", "size"]),
    has_twins=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_engine_gives_the_nearest_rows_that_pass(
    rules, n_rows, n_queries, k, compared, distinct, has_twins, seed
):
    rows, queries = (
        mixed_table(n_rows, seed),
        mixed_table(n_queries, seed + 1).fillna({"cut": "good"}),
    )
    if has_twins:
        rows = rows[: n_rows // 20 + 2].sample(
            n_rows, replace=True, random_state=0, ignore_index=True
        )
    weights = {name: float(name in compared) for name in MIXED_KINDS}
    options, passing = combined(rules, rows, queries)
    truth = np.where(passing, reference.distances(rows, queries, weights, MIXED_KINDS), np.inf)
    index = wsearch.build(rows, kinds=MIXED_KINDS, target="y")
    first, *others = (
        index.search(queries, k, weights=weights, distinct=distinct, engine=engine, **options)
        for engine in EXACT_ENGINES
    )
    reference.assert_nearest(
        first, reference.nearest_of_each(truth, rows[distinct]) if distinct else truth, k
    )
    for other in others:
        np.testing.assert_array_equal(other, first)


@given(
    n_rows=st.sampled_from([40, 6000]),
    n_queries=st.sampled_from([1, 90]),
    k=st.sampled_from([1, 10, 200]),
    width=st.sampled_from([0, 2, 15]),
    features=st.sampled_from([["size", "hour"], ["size", "hour", "income"]]),
    same=st.sampled_from([None, "cut"]),
)
def test_ranges_cost_nothing_inside_and_ties_go_by_table_order(
    n_rows, n_queries, k, width, features, same
):
    rows, lows = mixed_table(n_rows), mixed_table(n_queries, 1, blanks=0)
    highs = lows.assign(size=lows["size"] + width, hour=np.inf)
    wishes = lows.assign(
        size=[f"{x}..{x + width}" for x in lows["size"]], hour=[f"{x}.." for x in lows["hour"]]
    )
    truth = reference.distances(rows, lows, kinds=dict.fromkeys(features, "number"), highs=highs)
    truth = np.where(np.equal(*pairs(rows, lows, "cut")), truth, np.inf) if same else truth
    index = wsearch.build(rows, features=features)
    for engine in EXACT_ENGINES:
        found = index.search(wishes, k, same=same, engine=engine)
        reference.assert_nearest(found, truth, k)
        at_zero = found.distances == 0
        np.testing.assert_array_equal(
            found.positions[at_zero], truth.argsort(kind="stable")[:, :k][at_zero]
        )


@pytest.fixture
def shop():
    frame = pd.DataFrame(
        {
            "name": ["a", "a", "query.name", "b", "c"],
            "price": [0.7, 0.8, 0.9, 1.5, 3.0],
            "tier": pd.Categorical(
                ["low", "mid", "max", "mid", "low"], ["low", "max", "mid"], ordered=True
            ),
            "sold": pd.date_range("2021-03-14", periods=5),
            "kept": [f"{day}/03/2021" for day in range(14, 19)],
            "serial": [2**62 + n for n in (0, 1, 2, 2, 4)],
        }
    )
    return wsearch.build(frame, features=["price", "tier", "sold"])


@pytest.mark.parametrize(
    ("query", "options", "ids"),
    [
        ({"price": 0.8}, {"within": {"price": 0.1}}, [0, 1, 2]),
        ({"price": 0.8}, {"where": "price>query.price-0.1", "radius": 0.5}, [1, 2]),
        ({"price": 1, "serial": str(2**62 + 2)}, {"where": "serial!=query.serial"}, [0, 1, 4]),
        ({"price": 1, "serial": 2**62 + 2}, {"where": "serial<query.serial"}, [0, 1]),
        ({"price": 1, "kept": "2021-03-16"}, {"where": "kept<=query.kept-1d"}, [0, 1]),
        ({"price": 1, "name": None}, {"where": "name!=query.name"}, []),
        ({"price": 1}, {"where": "name='query.name'"}, [2]),
        ({"sold": "2021-03-16"}, {"within": {"sold": pd.Timedelta(hours=24)}}, [1, 2, 3]),
        ({"tier": "max"}, {"where": "tier>query.tier"}, [1, 3]),
        ({"price": "max"}, {"radius": 0}, [4]),
        ({"price": "min..0.8"}, {"radius": 0}, [0, 1]),
        ({"price": "..$0.90"}, {"radius": 0}, [0, 1, 2]),
        ({"sold": "17 Mar 2021.."}, {"radius": 0}, [3, 4]),
        ({"tier": "max"}, {"radius": 0}, [2]),
        ({"tier": "max.."}, {"radius": 0}, [1, 2, 3]),
    ],
)
def test_borders_and_spellings(shop, engine, query, options, ids):
    assert sorted(shop.query(query, engine=engine, **options)["id"]) == ids


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ({}, {"where": "price<query.prize"}, "Did you mean 'price'"),
        ({}, {"where": "price<query.price+3d"}, "a number in its units"),
        ({}, {"where": "sold<query.sold"}, "own value for 'sold'"),
        ({}, {"where": "sold<query.price"}, "holds dates, but query.price holds numbers"),
        ({}, {"where": "price in query.price"}, "by =, !="),
        ({"name": "a"}, {"where": "name<query.name"}, "no order"),
        ({"sold": "2021-01-01"}, {"within": {"sold": "5%"}}, "days"),
        ({}, {"within": {"price": "2km"}}, "a number in its units"),
        ({}, {"within": {"price": -1}}, "0 or more"),
        ({}, {"within": "price=1"}, "a gap for each column"),
        ({}, {"distinct": "nmae"}, "Did you mean 'name'"),
        ({}, {"within": {"price": None}}, "0 or more"),
        ({}, {"within": {"price": True}}, "0 or more"),
        ({}, {"where": "price<query.price*1.2"}, r"like \+20%"),
        ({}, {"where": "query.price<price"}, "stored column first"),
        ({}, {"distinct": ["name", "tier"]}, "one column"),
        ({"price": "1..2"}, {"within": {"price": 1}}, "is a range, but a rule needs"),
        ({"price": "max"}, {"same": "price"}, "is a range, but a rule needs"),
        ({}, {"k": None}, "radius"),
        ({"sold": "2021-03-17..2021-03-17"}, {"within": {"sold": 1}}, "is a range, but a rule"),
        ({"price": "3..1"}, {}, "from a lower to a higher"),
        ({"price": "a..b"}, {}, "not a number"),
    ],
)
def test_a_bad_rule_is_explained(shop, query, options, message):
    with pytest.raises(wsearch.InputError, match=message):
        shop.query({"price": 1} | query, **options)


def test_like_by_values(shop):
    assert shop.like({"name": "A", "price": 0.8}).equals(shop.like(1))
    with pytest.raises(wsearch.InputError, match=r"2 rows have name 'a': id=0, price=0.7.*id=1"):
        shop.like({"name": "a"})
    with pytest.raises(wsearch.InputError, match="No row has name 'z'"):
        shop.like({"name": "z"})
    with pytest.raises(wsearch.InputError, match="needs one value"):
        shop.like({"name": ["a", "b"]})
    with pytest.raises(wsearch.InputError, match="needs an id, or values"):
        shop.like({})


@pytest.mark.parametrize("like", [["name=a", "--like", "price=0.8"], ["name=a,price=0.8"]])
def test_the_terminal_shows_the_row_that_values_pick(shop, cli, tmp_path, like):
    shop.save(tmp_path / "shop")
    command = ["query", tmp_path / "shop", "--format", "table", "--like"]
    assert cli(*command, *like).stdout == cli(*command, 1).stdout


def test_like_a_row_that_holds_an_sql_interval():
    waits = pa.array([(0, days, 0) for days in (1, 2, 1)], pa.month_day_nano_interval())
    index = wsearch.build(pa.table({"x": [1, 2, 4], "wait": waits}), features=["x"])
    assert index.like(0)["id"].tolist() == [1, 2]
    assert index.like(0, same="wait")["id"].tolist() == [2]


@pytest.mark.parametrize("gap", ["1d", 86_400, DAY, pd.Timedelta(days=1)])
def test_durations_in_rules_and_in_like(gap):
    index = wsearch.build(pd.DataFrame({"wait": pd.to_timedelta([1, 2, 3, 4], "D")}))
    assert index.like({"wait": 2 * DAY}, within={"wait": gap})["id"].tolist() == [0, 2]


def test_a_place_takes_miles_and_is_no_column():
    towns = pd.DataFrame({"lat": [0, 0.01, 0.02], "lon": 0.0})
    index = wsearch.build(towns, kinds={"place": "geo:lat,lon"})
    assert index.like(0, within={"place": "1 mile"})["id"].tolist() == [1]
    with pytest.raises(wsearch.InputError, match="a feature of several columns"):
        index.like(0, same="place")


def test_distinct_lets_another_row_stand_for_the_querys_own_group(shop, engine):
    assert sorted(shop.like(0, distinct="name", engine=engine)["id"]) == [1, 2, 3, 4]
    assert 1 not in shop.like(0, where="name!=query.name", engine=engine)["id"].tolist()


def test_blend_ranks_by_mean_squared_distance():
    rows, ids = mixed_table(400), [12, 40, 77]
    truth = np.sqrt(
        np.square(reference.distances(rows, rows.iloc[ids], kinds=MIXED_KINDS)).mean(axis=0)
    )
    truth[ids] = np.inf
    found = wsearch.build(rows, kinds=MIXED_KINDS, target="y").like(
        ids, 9, blend=True, explain=True
    )
    assert found["id"].tolist() == truth.argsort()[:9].tolist()
    np.testing.assert_allclose(found["_distance"], np.sort(truth)[:9])
    np.testing.assert_allclose(found.filter(like="_share_").sum(axis=1), 1)


@pytest.mark.parametrize("radius", [0, 0.3, 1.5, 99])
def test_no_k_gives_every_row_within_the_radius(index, people, engine, radius):
    truth = reference.distances(people[index.features], people[index.features][:70])
    found = index.search(people[:70], None, radius=radius, engine=engine)
    reference.assert_nearest(
        found, np.where(truth <= radius, truth, np.inf), (truth <= radius).sum(axis=1).max()
    )
    assert (
        len(index.like(people["id"][:70], None, radius=radius, engine=engine))
        == (truth <= radius).sum() - 70
    )


def test_explain_gives_kilometres():
    rows = mixed_table(50, blanks=0)
    found = wsearch.build(rows, kinds=MIXED_KINDS).query(rows[:3], explain=True)
    expected = reference.kilometres(rows, rows[:3])[found["_query"], found["id"]]
    np.testing.assert_allclose(found["_km_place"], expected, atol=1e-6)


TIMES = ["2021-02-28 23:00", "2021-03-01 00:00", "2021-03-28 00:00", "2021-03-28 23:59:59.5"]
TIMES += ["2021-03-29 00:00", "2021-03-31 15:00", "2021-04-01 00:00"]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])  # There, 28 March has 23 hours.
@pytest.mark.parametrize(
    ("wish", "inside"),
    [
        ("2021-03-01..2021-03-28", [1, 2, 3]),
        ("..31 Mar 2021", [0, 1, 2, 3, 4, 5]),
        ("2021-03-28..2021-03-28", [2, 3]),
        ("2021-03-28 12:00..2021-03-28", [3]),
        ("2021-03..2021-03", [1, 2, 3, 4, 5]),
        ("2021-03-01..2021-03-28 00:00", [1, 2]),
        ("2021-03-31..", [5, 6]),
        ("2021-03-28", [2]),
    ],
)
def test_a_range_takes_in_the_whole_of_its_last_day(wish, inside, zone, tmp_path):
    sold = pd.to_datetime(TIMES, format="ISO8601").tz_localize(zone)
    wsearch.build(pd.DataFrame({"sold": sold}), features="sold").save(tmp_path / "ix")
    index = wsearch.load(tmp_path / "ix")
    assert index.query({"sold": wish}, None, radius=0)["id"].tolist() == inside
    found = index.query(pd.DataFrame({"sold": ["..2021-02-28", wish, None]}), None, radius=0)
    assert found["id"].tolist() == [0, *inside]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("wish", ["..2021-03-31", "..2021-03"])
def test_among_plain_dates_the_day_after_a_range_is_a_whole_day_off(wish, zone):
    sold = pd.date_range("2021-03-30", periods=4, tz=zone)
    index = wsearch.build(pd.DataFrame({"sold": sold}), features="sold", scales={"sold": 1})
    assert index.query({"sold": wish})["_distance"].tolist() == pytest.approx([0, 0, 1, 2])


def test_a_range_may_end_at_a_time_that_is_written_with_no_colon():
    index = wsearch.build(pd.DataFrame({"sold": TIMES}), kinds={"sold": "date"})
    found = index.query({"sold": "..28.03.2021 12h"}, None, radius=0, date_format="%d.%m.%Y %Hh")
    assert found["id"].tolist() == [0, 1, 2]
