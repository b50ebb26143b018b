"""The flow one step at a time, on a real Redis, with the workers in this process."""

import time
from contextlib import ExitStack
from pathlib import Path
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

from samekind import BusyError, InputError
from samekind.data.tables import KEY, SEQ
from samekind.store import ownership, published, shards
from samekind.store.archive import Archive
from samekind.store.connection import DURABLE, FORMAT_KEY
from samekind.store.freshness import Plan
from samekind.store.learner_store import LearnerStore
from samekind.store.projects import FencedError, Store
from samekind.store.question_queue import QuestionQueue
from samekind_service.launcher import embedded_redis
from samekind_service.launcher.storage import Storage
from samekind_workers import scorer as scorer_module
from samekind_workers.project_runner import ProjectRunner
from samekind_workers.scorer import Scorer


@pytest.fixture
def project(addresses):
    return Store(*addresses).create("p", {"ask": "label"})


@pytest.fixture
def scorer(addresses, monkeypatch):
    monkeypatch.setattr(scorer_module, "_LINGER_SECONDS", 0)
    monkeypatch.setattr(scorer_module, "_FAULT_SECONDS", 0)
    worker = Scorer(*addresses)
    yield worker
    worker.heartbeat.leave()


def add(project, key, limit=1 << 30):
    return shards.append(project, pa.table({"x": [0.5, 1.5, 9.0]}), None, str(key), limit)


def archived(project):
    return [seq for table in Archive(project).read() for seq in table[SEQ].to_pylist()]


def test_a_full_backlog_stops_producers_but_not_labelers(project, scorer):
    add(project, 0)
    scorer.step()
    ProjectRunner(project).step()
    add(project, 1, limit=1)
    with pytest.raises(BusyError):
        add(project, 2, limit=1)
    assert add(project, 1, limit=1) == 3
    [question] = QuestionQueue(project).lease("one", 1)
    assert QuestionQueue(project).tell(question.id, "name", "one") == "counted"


def test_producers_wait_before_redis_reaches_its_memory_limit(project, scorer):
    rows = pa.table({"x": np.arange(60_000) / 7})
    project.redis.config_set("maxmemory", 2 * project.redis.info()["used_memory"] + (8 << 20))
    try:
        with pytest.raises(BusyError, match="memory limit"):
            for batch in range(200):
                shards.append(project, rows, None, str(batch), 1 << 30)
                time.sleep(0.11)
        scorer.step()
        assert project.state()["scored"] > 0
    finally:
        project.redis.config_set("maxmemory", 0)


def test_an_unused_learner_puts_off_a_refresh_until_someone_asks(project, scorer):
    shards.append(project, pa.table({"x": np.linspace(0, 1, 50)}), None, "first", 1 << 30)
    scorer.step()
    runner = ProjectRunner(project)
    runner.step()
    shards.append(project, pa.table({"x": np.linspace(100, 200, 500)}), None, "more", 1 << 30)
    scorer.step()
    runner.step()
    assert Plan.of(project.state()).is_outgrown
    assert project.run("lease", "one", 1, 60, 1, -1, -1) == b"wait"
    runner.step()
    assert max(q.fields[0]["x"] for q in QuestionQueue(project).lease("one", 3)) >= 100


def test_a_repeated_or_refused_batch_leaves_no_bytes_behind(project, scorer, monkeypatch):
    add(project, 0)
    add(project, 0)
    monkeypatch.setattr(
        shards, "uuid4", lambda: UUID(int=0)
    )  # As when a transaction is sent again.
    for _ in range(2):
        assert add(project, 1) == 3
    assert project.redis.hlen(project.key("payloads")) == 2
    scorer.step()
    add(project, 1)
    assert (archived(project), project.redis.hlen(project.key("payloads"))) == (list(range(6)), 0)


def test_a_queue_emptied_by_a_deletion_does_not_pass_for_the_end_of_the_work(project, scorer):
    add(project, 0)
    scorer.step()
    ProjectRunner(project).step()
    LearnerStore(project).erase_items(
        {record[KEY] for record in QuestionQueue(project).all_records()}
    )
    assert project.run("lease", "one", 1, 60, 1, -1, -1) == b"wait"


def test_a_learner_presumed_dead_cannot_write(project):
    old = LearnerStore(project)
    LearnerStore(project)
    for write in (
        lambda: old.replace_questions([], [], [], Plan()),
        lambda: old.save_snapshot(0, {}),
        old.pending,
    ):
        with pytest.raises(FencedError):
            write()


def test_a_dead_scorers_shards_are_archived_once_and_its_files_removed(project, scorer):
    add(project, 0)
    turn = shards.take(project, "scorer-dead", 1, 10)
    orphan = Archive(project).write("scorer-dead", turn.items())
    scorer.step()
    assert not turn.commit(orphan, 3, None)
    Archive(project).remove_strays()
    assert archived(project) == [0, 1, 2]
    assert len(project.store.files.names(project.uid)) == 1


def test_shards_that_keep_killing_scorers_are_set_aside_but_kept(project, scorer):
    add(project, 0)
    for attempt in range(4):
        shards.take(project, f"scorer-{attempt}", 1, 10)
    add(project, 1)
    scorer.step()
    scorer.step()
    assert (archived(project), published.status(project)["set_aside"]) == (list(range(6)), 3)


def test_an_unwritable_archive_is_reported_and_loses_nothing(project, scorer, addresses):
    Path(addresses[1]).write_text("a file where the folder should be")
    add(project, 0)
    scorer.step()
    assert "File exists" in published.status(project)["fault"]
    Path(addresses[1]).unlink()
    scorer.step()
    assert (archived(project), published.status(project)["fault"]) == ([0, 1, 2], None)


def test_small_segments_are_joined_even_under_a_reader(project, scorer):
    for key in range(15):
        add(project, key)
        scorer.step()
    reader = Archive(project).read()
    seqs = next(reader)[SEQ].to_pylist()
    for key in range(15, 35):
        add(project, key)
        scorer.step()
    assert len(Archive(project).segments()) < 20
    assert seqs + [seq for table in reader for seq in table[SEQ].to_pylist()] == list(range(105))


def test_data_from_a_later_format_is_refused(project):
    project.redis.set(FORMAT_KEY, 99)
    with pytest.raises(InputError, match="format 99"):
        ownership.settle(project.store, None, False)


@pytest.mark.parametrize(
    ("name", "lax"),
    [
        ("maxmemory-policy", "allkeys-lru"),
        ("appendfsync", "no"),
        ("no-appendfsync-on-rewrite", "yes"),
    ],
)
def test_a_redis_that_could_lose_data_is_refused(project, name, lax):
    project.store.check_durability()
    project.redis.config_set(name, lax)
    try:
        with pytest.raises(InputError, match=f"{name} {lax}"):
            project.store.check_durability()
    finally:
        project.redis.config_set(name, DURABLE[name])


def test_a_redis_that_is_reading_its_file_is_waited_for(tmp_path, monkeypatch):
    command = embedded_redis.server_command
    with ExitStack() as stack:
        writes = Storage.open(stack, tmp_path, None, None, False).store.redis.pipeline(False)
        for number in range(3000):
            writes.set(number, "")
        writes.execute()
    monkeypatch.setattr(
        embedded_redis,
        "server_command",
        lambda *given: [*command(*given), "--key-load-delay", "200"],
    )
    with ExitStack() as stack:
        assert Storage.open(stack, tmp_path, None, None, False).store.redis.exists(2999)
