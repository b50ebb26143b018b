import gzip
import json
import socket

import msgpack
import numpy as np
import pytest
from support import answer, blobs, eventually

from samekind import Client, ConflictError, UnauthorizedError, UnavailableError, limits
from samekind.client.batching import overlapped


@pytest.fixture
def http(server, name):
    with server.http() as client:
        client.put(f"/v1/projects/{name}", json={}).raise_for_status()
        client.base_url = f"{server.url}/v1/projects/{name}"
        yield client


ARRAY = {"dtype": "<f4", "shape": [2, 2], "data": np.array([[1, 2], [3, 4]], "<f4").tobytes()}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", json.dumps([{"x": 1}, {"x": 2}])),
        ("application/json", json.dumps({"rows": [[1, 2], [3, 4]], "ids": [0, 1]})),
        ("application/json", gzip.compress(b'{"items": [{"x": 1}, {"x": 2}]}')),
        ("application/x-ndjson", '{"x": 1}\n{"x": 2}\n'),
        ("text/csv; charset=utf-8", "x;y\n1,5;a\n2,5;b\n"),
        ("application/msgpack", msgpack.packb([{"x": 1}, {"x": 2}])),
        ("application/msgpack", msgpack.packb({"rows": ARRAY})),
    ],
)
def test_items_come_in_every_format_and_a_repeated_batch_is_stored_once(http, kind, body):
    for _ in range(2):
        reply = http.post(
            "items", content=body, headers={"Content-Type": kind, "Idempotency-Key": "k"}
        )
        assert reply.json() == {"first": 0, "count": 2}
    assert [json.loads(line)["id"] for line in http.get("assignments").text.splitlines()] == [
        "0",
        "1",
    ]


@pytest.mark.parametrize(
    ("kind", "body", "status", "cause"),
    [
        ("application/json", "[{", 422, "not valid application/json"),
        ("application/json", "[" * 100_000, 422, "not valid application/json"),
        ("application/json", '[{"x": 1}, {"x": Infinity}]', 422, "row 2, column 'x'"),
        ("application/json", '[{"x": "\\ud800"}]', 422, "Unicode"),
        ("application/msgpack", b"\xc1", 422, "not valid application/msgpack"),
        ("application/vnd.apache.arrow.stream", b"junk", 422, "not valid"),
        ("text/csv", "x,y\n1,2\n3\n", 422, "row 2: 1 cells"),
        ("text/csv", b"x" * (limits.BODY_BYTES + 1), 413, "send it in parts"),
        ("text/csv", gzip.compress(b"x" * (limits.BODY_BYTES + 1)), 413, "send it in parts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named_and_changes_nothing(http, kind, body, status, cause):
    reply = http.post("items", content=body, headers={"Content-Type": kind})
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True), reply.text
    assert http.get("status").json()["items"] == 0


def test_a_batch_is_stored_only_behind_the_one_that_it_is_to_follow(http):
    def send(key, after=""):
        headers = {"Idempotency-Key": key, "Samekind-After": after}
        return http.post("items", json=[{"x": 0.5}], headers=headers)

    assert send("second", after="first").status_code == 409
    assert [send("first").json()["first"], send("second", "first").json()["first"]] == [0, 1]


def test_overlapped_batches_keep_their_order_when_one_fails():
    stored, failures = {}, iter([False, True])

    def send(part, offset, key, after):
        if after is not None and (next(failures, False) or (after and after not in stored)):
            raise UnavailableError
        stored.setdefault(key, part)
        return list(stored).index(key)

    assert list(overlapped(send, "abcde", 0)) == list(zip("abcde", range(5), strict=True))


def test_metrics_are_served_and_a_wrong_token_is_refused(server):
    with server.http() as http:
        assert "samekind_scorers 2.0" in http.get("/metrics").text
    with pytest.raises(UnauthorizedError):
        Client(server.url, "wrong").projects()


def test_creating_a_project_again_needs_the_same_options(server, name):
    client = server.client()
    for options in ({"ask": "label"}, {"ask": "label"}, {}):
        client.create_project(name, **options)
    with pytest.raises(ConflictError, match="ask='label'"):
        client.create_project(name, ask="pair")


def test_both_scorers_share_a_stream_and_its_order_is_kept(server, name):
    client = server.client()
    project, before = client.create_project(name), client.workers()["scorers"]
    ids = project.add(blobs(200_000, width=16)[0])
    assert project.assignments()["id"].to_pylist() == ids
    assert [rows > before[scorer] for scorer, rows in client.workers()["scorers"].items()] == [
        True
    ] * 2


def test_live_results_follow_a_cursor(server, name):
    points, truth = blobs(300)
    project = server.client().create_project(name, ask="label")
    project.add(points[:200])
    answer(project, truth, 8)
    project.assignments()
    first, cursor = project.results()
    assert (set(first["group"].to_pylist()), cursor) == ({"unassigned"}, 200)
    project.add(points[200:])
    later = next(project.follow(cursor))
    assert later["group"].to_pylist() == list(truth.values())[200:]
    assert project.results(later["cursor"][49].as_py())[0]["id"][0].as_py() == "250"


def test_a_server_that_is_gone_is_reported():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{reserved.getsockname()[1]}", "t", timeout=0.2)
        with pytest.raises(UnavailableError, match="samekind serve"):
            client.projects()


def test_a_sweep_for_a_sought_group_shows_in_the_status_and_the_metrics(server, name):
    points, truth = blobs(20_000)
    project = server.client().create_project(name, ask="label")
    project.add(points)
    project.import_answers([{"id": str(n), "label": truth[str(n)]} for n in range(12)])
    assert '"seek": "kind 1"' in server.run("configure", name, "seek=kind 1").stdout
    project.ask()
    eventually(lambda: project.status()["sweep"] == {"share": 1, "answers": 12})
    assert "100% at 12" in server.run("status", name).stdout
    with server.http() as http:
        assert f'samekind_sweep_share{{project="{name}"}} 1.0' in http.get("/metrics").text
