import json
import subprocess
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest
from support import COMMAND, Server, answer, blobs, groups_of

from samekind import Client, InputError, Learner, Model
from samekind._util.codec import FORMAT
from samekind.store import backup, shards, trash
from samekind.store.archive import Archive
from samekind.store.projects import Store
from samekind_workers import scorer as scorer_module


def restore(server, *arguments, check=True):
    """Into the running service, by its addresses."""
    [settings] = [
        p.environ() for p in server.descendants() if p.cmdline()[2:] == ["-m", "samekind_workers"]
    ]
    places = (
        "--redis-url",
        settings["SAMEKIND_REDIS_URL"],
        "--archive",
        settings["SAMEKIND_ARCHIVE"],
    )
    return server.run("restore", *arguments, *places, check=check)


def test_a_deleted_project_comes_back_whole_and_none_is_replaced(server, name, tmp_path):
    (points, truth), client = blobs(500), server.client()
    project, file = client.create_project(name), tmp_path / "backup.tar"
    project.add(points[:400])
    token = client.redeem(project.invite(), "someone")
    answer(project, truth, 20)
    groups, log = groups_of(project), project.answers()
    server.run("backup", name, "-o", file)
    assert file.stat().st_mode & 0o077 == 0
    assert "exists" in restore(server, file, check=False).stderr
    client.delete_project(name)
    restore(server, file)
    assert (groups_of(project), project.answers()) == (groups, log)
    assert project.add(points[400:])[0] == "400"
    assert len(answer(Client(server.url, token).project(name), truth, 5)) == 5


def test_a_backup_holds_the_backlog_and_outlasts_compaction(addresses, tmp_path, monkeypatch):
    monkeypatch.setattr(scorer_module, "_LINGER_SECONDS", 0)
    store, scorer = Store(*addresses), scorer_module.Scorer(*addresses)
    project = store.create("p", {})
    for batch in range(16):
        if batch:  # The last stays in the backlog.
            scorer.step()
        shards.append(project, pa.table({"x": [batch + 0.5]}), None, str(batch), 1 << 30)
    pieces = backup.dump({"p": project})
    first = next(pieces)
    scorer.step()
    Archive(project).compact(scorer.name())
    scorer.heartbeat.leave()
    (tmp_path / "backup.tar").write_bytes(b"".join([first, *pieces]))

    subprocess.run(
        [*COMMAND, "restore", tmp_path / "backup.tar", "--data-dir", tmp_path / "new"], check=True
    )
    with Server(tmp_path / "new", "--workers", "1") as restored:
        exported = restored.client().project("p").assignments(columns=True)
        assert exported["x"].to_pylist() == [batch + 0.5 for batch in range(16)]
        refused = restored.run(
            "restore", tmp_path / "backup.tar", "--data-dir", tmp_path / "new", check=False
        )
        assert "is using" in refused.stderr


@pytest.mark.parametrize("harm", ["cut short", "changed", "foreign"])
def test_a_damaged_backup_is_refused_and_changes_nothing(addresses, tmp_path, harm):
    store, file = Store(*addresses), tmp_path / "backup.tar"
    whole = b"".join(backup.dump({"p": store.create("p", {"instructions": "one way"})}))
    trash.delete(store, "p", 30)
    file.write_bytes(
        whole[:-2048] if harm == "cut short" else whole.replace(b"one way", b"another")
    )
    if harm == "foreign":
        with tarfile.open(file, "w") as tar:
            tar.add(__file__, "../outside.py")
    with pytest.raises(InputError, match="damaged"):
        backup.restore(store, file, [])
    assert store.projects() == {}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_what_each_format_stored_opens_whole(server, version):
    """These files never change. `write.py` beside them shows how they were made."""
    stored, name = Path(__file__).parent / f"format-{version}", f"format {version}"
    expected = json.loads((stored / "expected.json").read_text())
    restore(server, stored / "backup.tar.gz")
    for project in (server.client().project(name), Learner.load(stored / "learner.bin")):
        exported = project.assignments(columns=True)
        assert exported.select(list(expected["rows"][0])).to_pylist() == expected["rows"]
        assert exported["group"].to_pylist() == expected["groups"]
        assert project.status()["answers"] == expected["answers"]
        project.tell(project.ask()[0], None)
    predicted = Model.load(stored / "model.bin").predict(expected["rows"])
    assert list(predicted) == expected.get("predicted", expected["groups"])
    server.client().delete_project(name)
