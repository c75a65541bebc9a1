import io
from functools import partial

import httpx2
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import wsearch
from wsearch.web.api import create_app
from wsearch.web.origin import Origin

QUERY = {"age": 35, "height": 172}


def client_for(index, **options):
    return TestClient(create_app(index, Origin("ix"), **options), "http://127.0.0.1")


@pytest.fixture
def client(folder):
    return client_for(wsearch.load("ix"))


def test_replies_are_the_librarys(client, index, people):
    options = {"weights": {"height": 3}, "where": ["smoker=no"], "k": 7}
    near = {"height": "1%", "age": 9}
    for path, body, expected in [
        ("query", {"queries": QUERY, "explain": True}, index.query(QUERY, explain=True, **options)),
        ("query", {"queries": people[:3].to_dict("records")}, index.query(people[:3], **options)),
        ("query", {"like": 5}, index.like(5, **options)),
        ("query", {"like": {"id": 5}}, index.like(5, **options)),
        ("query", {"like": [5, 6], "blend": True}, index.like([5, 6], blend=True, **options)),
        ("query", {"like": 5, "within": near}, index.like(5, within=near, **options)),
        ("predict", {"like": 5}, index.predict(like=5, **options)),
        (
            "predict",
            {"queries": QUERY, "interval": 0.9},
            index.predict(QUERY, interval=0.9, **options),
        ),
    ]:
        reply = client.post(f"/api/{path}", json=body | options)
        pd.testing.assert_frame_equal(pd.DataFrame(reply.json()["results"]), expected)


def test_replies_come_as_files_and_the_sample_holds_the_features(client, index):
    for format, read in [("csv", pd.read_csv), ("xlsx", partial(pd.read_excel, engine="openpyxl"))]:
        reply = client.post(f"/api/query?format={format}", json={"queries": QUERY})
        assert read(io.BytesIO(reply.content))["id"].equals(index.query(QUERY)["id"])
    assert list(client.get("/api/sample").json()["results"][0]) == index.features


def test_radius_gives_every_row_up_to_the_limit():
    client = client_for(index := wsearch.build(wsearch.example(1100), features=list(QUERY)))
    body = {"queries": QUERY, "k": None}
    reply = client.post("/api/query", json=body | {"radius": 0.5})
    assert len(reply.json()["results"]) == len(index.query(QUERY, None, radius=0.5))
    assert "limit" in client.post("/api/query", json=body | {"radius": 99}).json()["detail"]
    assert "radius" in client.post("/api/query", json=body).json()["detail"]


def test_lists_are_tags_and_vectors(films):
    query = {"genres": ["war", "drama"], "plot": [0.5, 1, 0]}
    reply = client_for(films).post("/api/query", json={"queries": query})
    assert [row["id"] for row in reply.json()["results"]] == films.query(query)["id"].tolist()


def test_info_schema_and_notices(client):
    assert client.get("/api/info").json()["weights"] == {"age": 1, "height": 1, "weight": 1}
    assert {"/api/info", "/api/query", "/api/predict"} <= set(
        client.get("/openapi.json").json()["paths"]
    )
    assert (
        "'height'"
        in client.post("/api/predict", json={"queries": {"height": 1.7}}).json()["notices"][0]
    )


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"queries": {"hieght": 1}}, 400, "Did you mean 'height'"),
        ({"queries": QUERY, "weights": {"age": -1}}, 400, "0 or more"),
        ({"queries": QUERY, "k": 0}, 400, "at least 1"),
        ({"queries": QUERY, "k": 1001}, 400, "limit"),
        ({"queries": [QUERY] * 1001}, 400, "limit"),
        ({"queries": {"age": 10**400}}, 400, "age"),
        ({"queries": []}, 400, "must be a record"),
        ({"queries": "people.csv"}, 422, "queries"),
        ({"queries": QUERY, "engine": "ivf"}, 422, "engine"),
        ({"queries": {"age": "9" * 1_000_000}}, 413, "limit"),
    ],
)
@pytest.mark.parametrize("path", ["query", "predict"])
def test_bad_request_gets_a_4xx_with_the_reason(client, path, body, status, message):
    reply = client.post(f"/api/{path}", json=body)
    assert reply.status_code == status
    assert message in reply.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [
        '{"queries": {"\\ud83d": 1}}',
        '{"like": 1, "where": "sex=\\ud83d"}',
        "[" * 99_999,
        '{"like":' + "[" * 500 + "]" * 500 + "}",
        '{"like": 1, "where": "sex in ' + "a" * 200_000 + '"}',
    ],
    ids=range(5),
)
def test_broken_json_is_refused(client, body):
    reply = client.post("/api/query", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code in (400, 422)
    assert isinstance(reply.json()["detail"], str)


def test_schema_describes_refusals_and_scripts_are_scripts(client, monkeypatch):
    schema = client.get("/openapi.json").json()
    assert "Refusal" in str(schema["paths"]["/api/query"]["post"]["responses"]["422"])
    monkeypatch.setattr("starlette.responses.guess_type", lambda _: ("text/plain", None))
    assert client.get("/app.js").headers["content-type"].startswith("text/javascript")


def test_other_hosts_and_origins_get_nothing(client):
    assert client.get("/api/info", headers={"Host": "rebound.example"}).status_code == 400
    reply = client.get(
        "/api/info", headers={"Origin": "http://other.example", "Host": "localhost:1"}
    )
    assert reply.status_code == 200
    assert not any(name.startswith("access-control") for name in reply.headers)


def test_token_guards_the_data(index):
    client = client_for(index, token="s3cret")
    statuses = [
        client.get("/api/info", headers=headers).status_code
        for headers in ({}, {"Authorization": "Bearer no"}, {"Authorization": "Bearer s3cret"})
    ]
    assert statuses == [401, 401, 200]


def test_learning_weights_changes_nothing(folder, people):
    wsearch.build(people, target="systolic_bp").save("ix", overwrite=True)
    client = client_for(index := wsearch.load("ix"))
    assert client.post("/api/tune").json()["weights"] != client.get("/api/info").json()["weights"]
    assert set(index.weights.values()) == {1}
    assert not index.is_stale


def test_server_binds_loopback_and_picks_up_changes(address, people, cli):
    assert address.startswith("http://127.0.0.1:")
    people[:1].assign(id=999, age=120).to_csv("more.csv", index=False)
    cli("add", "ix", "more.csv")
    root, _, token = address.partition("#token=")
    request = {"url": f"{root}api/query", "json": {"queries": {"age": 120}}, "trust_env": False}
    assert httpx2.post(**request).status_code == 401
    reply = httpx2.post(**request, headers={"Authorization": f"bearer {token}"})
    assert reply.json()["results"][0]["id"] == 999
