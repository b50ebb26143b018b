"""An erasure finishes all its steps, whatever is in its way, and says "done" only then."""

import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import eventually, working

from samekind import UnavailableError
from samekind.store import erasure, published, scrub, shards, trash
from samekind.store.archive import Archive
from samekind.store.projects import Store
from samekind.store.segment_files import Files
from samekind_workers.scorer import Scorer

SECRET = b"card-4111-1111"


@pytest.fixture
def project(addresses, monkeypatch):
    monkeypatch.setattr(scrub, "_RETRY_SECONDS", 0.1)
    project = Store(*addresses).create("p", {"ignore": ["note"]})
    rows = pa.table({"x": [0.5, 1.5, 9.0], "note": [b"a", SECRET, b"b"]})
    shards.append(
        project, rows.set_column(1, "note", rows["note"].cast(pa.string())), None, "", 1 << 30
    )
    return project


def holding(project, addresses):
    folders = Path(addresses[0].removeprefix("unix://")).parent, Path(addresses[1])
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if SECRET in path.read_bytes()]


@contextmanager
def forbidding(project, command):
    project.redis.execute_command("ACL", "SETUSER", "default", f"-{command}")
    try:
        yield
    finally:
        project.redis.execute_command("ACL", "SETUSER", "default", f"+{command}")


@contextmanager
def failing_rewrites(project):
    """Redis cannot open the file that a rewrite begins with."""
    folder = Path(project.redis.config_get("dir")["dir"], "appendonlydir")
    [last] = [int(path.name.split(".")[2]) for path in folder.glob("*.incr.aof")]
    blocker = folder / f"appendonly.aof.{last + 1}.incr.aof"
    blocker.mkdir()
    try:
        yield
    finally:
        blocker.rmdir()


def test_a_full_disk_gains_no_file(project, addresses):
    shards.append(project, pa.table({"x": np.arange(5000) / 7}), None, "more", 1 << 30)
    scorer, limits = Scorer(*addresses), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        scorer.step()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
        scorer.heartbeat.leave()
    assert "too large" in project.state().fault()
    assert list(Path(addresses[1]).rglob("*.parquet")) == []


def test_what_a_living_worker_left_outside_the_manifest_is_erased(project, addresses, workers):
    published.await_archive(project, 30)
    [segment] = Path(addresses[1]).rglob("*.parquet")
    partial = segment.with_name(segment.name.partition(".")[0] + ".0_partial.parquet")
    partial.write_bytes(segment.read_bytes()[:-20])
    assert partial in holding(project, addresses)
    assert erasure.erase(project, None, 30, ids=["1"]) == 1
    assert holding(project, addresses) == []


def test_a_segment_that_a_cleanup_removed_is_never_committed(project, addresses):
    scorer = Scorer(*addresses)
    turn = shards.take(project, scorer.name(), 1, 10)
    segment = Archive(project).write(scorer.name(), turn.items())
    Archive(project).remove_strays()
    assert not turn.commit(segment, 3, None)
    scorer.step()
    scorer.heartbeat.leave()
    assert sum(map(len, Archive(project).read())) == 3


def test_an_erasure_that_timed_out_is_finished_later(project, addresses):
    with pytest.raises(UnavailableError, match=r"not done.*in the backlog"):
        erasure.erase(project, "key", 0, ids=["1"])
    assert published.status(project, 0)["erasing"]["requests"] == 1
    assert holding(project, addresses)
    with working(*addresses):
        eventually(lambda: not published.status(project)["erasing"])
    assert holding(project, addresses) == []
    assert erasure.erase(project, "key", 0, ids=["1"]) == 1


@pytest.mark.parametrize("what", ["item", "expired items", "project"])
@pytest.mark.parametrize("obstacle", ["forbidden", "failing"])
def test_an_erasure_waits_for_redis_to_rewrite_its_file(
    project, addresses, workers, what, obstacle
):
    def left():
        if what == "project":
            return trash.pending(project.store)["left"] or ""
        return (published.status(project)["erasing"] or {"left": ""})["left"]

    published.await_archive(project, 30)
    is_forbidden = obstacle == "forbidden"
    with forbidding(project, "bgrewriteaof") if is_forbidden else failing_rewrites(project):
        if what == "expired items":
            project.configure({"retention_days": 1e-6})
        else:
            with pytest.raises(UnavailableError, match="will go on"):
                if what == "item":
                    erasure.erase(project, None, 0.3, ids=["1"])
                else:
                    trash.delete(project.store, "p", 0.3)
        eventually(lambda: "BGREWRITEAOF" in left())
        assert holding(project, addresses)
    eventually(lambda: not left())
    assert holding(project, addresses) == []


def test_redis_snapshots_are_rewritten_too(project, addresses, workers):
    project.redis.save()
    assert "dump.rdb" in [path.name for path in holding(project, addresses)]
    erasure.erase(project, None, 30, ids=["1"])
    assert holding(project, addresses) == []


def test_a_project_whose_files_cannot_be_removed_stays_in_the_trash(
    project, addresses, workers, monkeypatch
):
    def refuse(*_):
        raise PermissionError("the volume is read-only")

    published.await_archive(project, 30)
    with monkeypatch.context() as patch:
        patch.setattr(Files, "remove_folder", refuse)
        for _ in range(2):
            with pytest.raises(UnavailableError, match="read-only"):
                trash.delete(project.store, "p", 0)
        other = project.store.create("other", {})
        shards.append(other, pa.table({"x": [0.5]}), None, "", 1 << 30)
        assert erasure.erase(other, None, 30, ids=["0"]) == 1
    eventually(lambda: not trash.pending(project.store)["projects"])
    assert holding(project, addresses) == []


def test_the_command_says_erased_only_when_it_is(project, addresses, api, workers):
    with forbidding(project, "bgrewriteaof"):
        with pytest.raises(UnavailableError, match="Redis refuses BGREWRITEAOF"):
            api.client(timeout=1).project("p").delete_items(["1"])
        assert "an erasure is not done: Redis's files" in api.run("status").stdout
        with api.http() as http:
            assert 'samekind_erasures_pending{project="p"} 1.0' in http.get("/metrics").text
    assert api.run("delete", "p", "--item", "0").stdout == "Erased 1 rows\n"
    assert holding(project, addresses) == []
