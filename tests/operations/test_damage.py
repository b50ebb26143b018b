"""A damaged segment is named, is never taken for whole, and holds nothing else up."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pyarrow as pa
import pytest
import uvicorn
from support import TOKEN, eventually, free_port

from samekind import Client, DamagedError
from samekind.data.tables import SEQ
from samekind.store import backup, erasure, published, shards
from samekind.store.archive import Archive
from samekind.store.projects import Store
from samekind_service.api.app import create_app
from samekind_service.api.context import Context
from samekind_workers import upkeep


@pytest.fixture
def project(addresses, workers):
    project = Store(*addresses).create("p", {})
    for batch in range(3):
        add(project, batch)
    return project


def add(project, batch, ids=None):
    shards.append(project, pa.table({"x": [batch + 0.25, batch + 0.5]}), ids, str(batch), 1 << 30)
    published.await_archive(project, 30)


def harm(project, addresses, how="cut short"):
    """Of the segment with rows 2 and 3. Returns its path and what it held."""
    path = Path(addresses[1], project.state().folder, Archive(project).segments()[1].name)
    whole = path.read_bytes()
    if how == "missing":
        path.unlink()
    else:
        changed = whole.replace(pa.array([1.25]).buffers()[1], pa.array([7.25]).buffers()[1])
        assert changed != whole
        path.write_bytes(changed if how == "changed" else whole[: len(whole) // 2])
    return path, whole


@contextmanager
def serving(store):
    """The API in this process."""
    app, port = create_app(Context(store, TOKEN, 1 << 30)), free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with Client(f"http://127.0.0.1:{port}", TOKEN) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def values(project):
    return [x for table in Archive(project).read(skip_damaged=True) for x in table["x"].to_pylist()]


@pytest.mark.parametrize("how", ["cut short", "changed", "missing", "cut short in format 1"])
def test_damage_is_named_until_the_file_is_put_back(project, addresses, how, monkeypatch):
    if how.endswith("format 1"):
        for name, entry in project.redis.hgetall(project.key("manifest")).items():
            project.redis.hset(project.key("manifest"), name, json.dumps(json.loads(entry)[:4]))
    path, whole = harm(project, addresses, how)
    for reading in (
        Archive(project).read(),
        Archive(project).read(columns=["x", SEQ]),
        backup.dump({"p": project}),
    ):
        with pytest.raises(DamagedError, match=f"{path.name}, with rows 2 to 3"):
            list(reading)
    assert path.name in published.status(project)["fault"]
    assert values(project) == [0.25, 0.5, 2.25, 2.5]
    monkeypatch.setattr(upkeep, "_RECHECK_SECONDS", 0)
    path.write_bytes(whole)
    eventually(lambda: not published.status(project)["fault"])
    assert len(values(project)) == 6
    harm(project, addresses, how)
    assert erasure.erase(project, None, 30, damaged=[path.name]) == 2
    assert published.status(project)["items"] == 4


def test_users_get_a_clear_error_or_what_is_whole(project, addresses, api, tmp_path):
    path, _ = harm(project, addresses, "changed")
    with api.http() as http:
        reply = http.get("/v1/projects/p/assignments")
        assert (reply.status_code, path.name in reply.json()["error"]) == (410, True)
        assert len(http.get("/v1/projects/p/results?skip_damaged=true").text.splitlines()) >= 4
    remote, output = api.client().project("p"), tmp_path / "out"
    [entry] = remote.status()["damaged"]
    assert (entry["first"], entry["last"], entry["rows"]) == (2, 3, 2)
    assert remote.assignments(True, skip_damaged=True)["id"].to_pylist() == ["0", "1", "4", "5"]
    refused = api.run("backup", "-o", output, check=False)
    assert (path.name in refused.stderr, output.exists()) == (True, False)
    done = api.run("export", "p", "--skip-damaged")
    assert (len(done.stdout.splitlines()), path.name in done.stderr) == (5, True)

    api.client().backup(output, skip_damaged=True)
    api.client().delete_project("p")
    backup.restore(project.store, output, [])
    assert path.name in remote.status()["fault"]
    assert (remote.discard_damaged(), len(remote.assignments())) == (2, 4)


def test_damage_that_is_found_midway_is_not_taken_for_the_end(
    project, addresses, tmp_path, monkeypatch
):
    monkeypatch.setattr(Archive, "check_briefly", lambda *_: None)  # As in a very large archive.
    with serving(project.store) as client:
        harm(project, addresses, "changed")
        for download in (client.project("p").export, client.backup):
            with pytest.raises(DamagedError, match="rows 2 to 3"):
                download(tmp_path / "out.csv")
        with pytest.raises(httpx.RemoteProtocolError):
            client.connection.http.get(
                "/v1/projects/p/assignments", headers={"Authorization": f"Bearer {TOKEN}"}
            )
    assert not (tmp_path / "out.csv").exists()


def test_compaction_and_retention_go_on(project, addresses):
    path, _ = harm(project, addresses)
    for batch in range(3, 20):
        add(project, batch)
    eventually(lambda: len(Archive(project).segments()) < 16)
    assert (len(values(project)), path.name in published.status(project)["fault"]) == (38, True)
    project.configure({"retention_days": 1e-6})
    eventually(lambda: published.status(project)["items"] == 0)
    assert (path.exists(), published.status(project)["fault"]) == (False, None)


@pytest.mark.parametrize("has_ids", [False, True])
def test_an_erasure_removes_a_damaged_file_only_if_it_may_hold_the_item(
    project, addresses, has_ids
):
    if has_ids:
        add(project, 3, ["a", "b"])
    path, _ = harm(project, addresses)
    assert erasure.erase(project, None, 30, ids=["0"]) == 1
    assert path.exists() != has_ids
    erasure.erase(project, None, 30, ids=["2"])
    [entry] = published.status(project)["damaged"]
    assert (path.exists(), entry["first"], "erasure" in entry["cause"]) == (False, 2, True)


def test_an_archive_that_is_not_mounted_is_not_damaged(project, addresses):
    aside = Path(addresses[1]).rename(f"{addresses[1]}-aside")
    with pytest.raises(FileNotFoundError):
        values(project)
    aside.rename(addresses[1])
    assert (len(values(project)), Archive(project).damaged()) == (6, [])
