"""An installation never removes a file that it does not own."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from support import eventually, working

from samekind.data.tables import ID
from samekind.store import access, backup, erasure, published, shards, trash
from samekind.store.archive import Archive
from samekind.store.connection import FORMAT_KEY, HOME_KEY
from samekind_service.launcher.storage import Storage


@contextmanager
def installation(folder, archive):
    with ExitStack() as stack:
        storage = Storage.open(stack, folder, None, archive and str(archive), False)
        with working(storage.redis_url, storage.archive):
            yield storage.store


def add(project, batches):
    for _ in range(batches):
        key = str(project.state()["next_seq"])
        shards.append(project, pa.table({"x": [0.5, 1.5]}), None, key, 1 << 30)
        published.await_archive(project, 30)


def ids(project):
    return [int(id_) for table in Archive(project).read() for id_ in table[ID].to_pylist()]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.parquet")}


def as_format_1(project, archive):
    """The folder is named by the uid, and the manifest has neither rows nor checksums."""
    client, folder = project.redis, archive / project.state().folder
    for name, entry in client.hgetall(project.key("manifest")).items():
        client.hset(project.key("manifest"), name, json.dumps(json.loads(entry)[:4]))
    folder.chmod(0o755)
    client.delete(HOME_KEY)
    client.set(FORMAT_KEY, 1)


@pytest.mark.parametrize("how", ["restored", "copied", "copied in format 1"])
def test_a_copy_on_the_same_archive_leaves_the_originals_files_alone(tmp_path, how):
    first, second, archive = tmp_path / "first", tmp_path / "second", tmp_path / "archive"
    with installation(first, archive) as store:
        project = store.create("p", {})
        add(project, 3)
        token = access.redeem(store, access.invite(project, "p", "labeler")["code"], "someone")
        if how == "restored":
            (tmp_path / "backup.tar").write_bytes(b"".join(backup.dump({"p": project})))
        if how.endswith("format 1"):
            as_format_1(project, archive)
    if how != "restored":
        shutil.copytree(first, second)
    with installation(first, archive) as store:
        add(store.open("p"), 2)
    if how.endswith("format 1"):
        next(archive.glob("*.owner")).unlink()  # As if those rows came before the upgrade.
    before = files(archive)

    with installation(second, archive) as store:
        if how == "restored":
            backup.restore(store, tmp_path / "backup.tar", [])
        project = store.open("p")
        assert access.identify(store, token).name == "someone"
        assert erasure.erase(project, None, 30, ids=["0"]) == 1
        add(project, 16)
        eventually(lambda: len(Archive(project).segments()) < 16)
        assert ids(project) == list(range(1, 38))
        trash.delete(store, "p", 30)
    assert files(archive) == before
    with installation(first, archive) as store:
        assert ids(store.open("p")) == list(range(10))


@pytest.mark.parametrize("is_external", [False, True])
def test_a_format_1_folder_opens_whole_in_place_and_is_marked(tmp_path, is_external):
    archive = tmp_path / ("archive" if is_external else "data/archive")
    with installation(tmp_path / "data", archive) as store:
        add(project := store.create("p", {}), 2)
        as_format_1(project, archive)
    before = files(archive)
    with installation(tmp_path / "data", archive) as store:
        assert (ids(store.open("p")), store.redis.get(FORMAT_KEY)) == ([0, 1, 2, 3], b"2")
        assert files(archive) == before
        assert [path for path in archive.rglob("*") if path.stat().st_mode & 0o077] == []
        trash.delete(store, "p", 30)
    assert list(archive.iterdir()) == []


def test_a_copy_with_a_copy_of_the_archive_keeps_no_second_set_of_segments(tmp_path):
    with installation(tmp_path / "a/data", tmp_path / "a/archive") as store:
        add(store.create("p", {}), 2)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with installation(tmp_path / "b/data", tmp_path / "b/archive") as store:
        trash.delete(store, "p", 30)
    assert (len(files(tmp_path / "a")), len(files(tmp_path / "b"))) == (2, 0)


def test_an_external_archive_is_private(addresses, api, workers):
    project = api.client().create_project("p")
    project.add([[1.5]])
    project.assignments()
    paths = [Path(addresses[1]), *Path(addresses[1]).rglob("*")]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o700, 0o600]
