"""One project's trouble shows as its fault, is tried again, and never stops another."""

import json

import numpy as np
import pyarrow as pa
import pytest
from support import eventually, working

from samekind.data.tables import EMBEDDING, vector_column
from samekind.features import text
from samekind.store import published, shards
from samekind.store.archive import Archive
from samekind.store.freshness import Publication
from samekind.store.projects import Store
from samekind_workers import scorer
from samekind_workers.project_runner import ProjectRunner


def add(project):
    key = str(project.state()["next_seq"])
    shards.append(project, pa.table({"x": [0.5, 1.5, 9.0]}), None, key, 1 << 30)


@pytest.mark.parametrize(
    ("part", "kind", "method"),
    [
        ("scoring", Archive, "write"),
        ("compaction", Archive, "compact"),
        ("learning", ProjectRunner, "step"),
        ("upkeep", Archive, "remove_strays"),
    ],
)
def test_a_failure_stays_in_its_project(addresses, monkeypatch, part, kind, method):
    store, original = Store(*addresses), getattr(kind, method)
    bad, good = store.create("bad", {}), store.create("good", {})

    def fail_for_one(self, *arguments, **options):
        if self._project.uid == bad.uid:
            raise pa.ArrowNotImplementedError("a cell's text")
        return original(self, *arguments, **options)

    monkeypatch.setattr(scorer, "_FAULT_SECONDS", 0.01)
    with monkeypatch.context() as patch:
        patch.setattr(kind, method, fail_for_one)
        with working(*addresses):
            add(bad)
            fault = eventually(lambda: published.status(bad, 0)["fault"])
            assert fault == f"{part} failed: ArrowNotImplementedError; see the log"
            add(good)
            published.await_archive(good, 30)
            assert published.await_learner(good, 30).fault() == ""
    with working(*addresses):
        add(bad)
        eventually(lambda: not (status := published.status(bad))["fault"] and not status["backlog"])


def test_a_project_that_keeps_ending_the_learner_is_left_alone(addresses):
    store = Store(*addresses)
    bad, good = store.create("bad", {}), store.create("good", {})
    for _ in range(3):
        ProjectRunner(bad)  # Each dies before its first step has ended.
    with working(*addresses):
        for project in (bad, good):
            add(project)
        assert "the learner died" in eventually(lambda: bad.state().fault())
        published.await_archive(good, 30)
        assert Publication.of(published.await_learner(good, 30)).progress.summaries == 1


@pytest.mark.parametrize("format_", [1, 2])
def test_text_that_was_set_aside_is_unassigned_until_it_is_scored(
    addresses, api, workers, monkeypatch, format_
):
    failing = []

    def embedded(table, *_):
        if failing:
            raise MemoryError
        is_card = np.array(["card" in cell for cell in table["note"].to_pylist()])
        vectors = np.eye(8, dtype=np.float32)[is_card.astype(int)]
        return table.append_column(EMBEDDING, vector_column(vectors))

    def rows(first):
        kinds = "my card was lost on the way", "what is the rate of exchange today"
        return [{"note": f"{kinds[n % 2]}, {n}"} for n in range(first, first + 10)]

    monkeypatch.setattr(text, "embedded", embedded)
    monkeypatch.setattr(scorer, "_RETRY_SECONDS", (0, 0))
    project = api.client().create_project("p", ask="label", roles={"note": "text"})
    project.add(rows(0))
    project.import_answers([{"id": str(n), "label": ("card", "rate")[n % 2]} for n in range(6)])
    failing.append(True)
    project.add(rows(10))
    late = project.assignments()[10:]
    assert (set(late["group"].to_pylist()), set(late["confidence"].to_pylist())) == (
        {"unassigned"},
        {0},
    )
    assert "10 rows could not be scored" in project.status()["fault"]
    if format_ == 1:
        stored = Store(*addresses).open("p")
        for name, entry in stored.redis.hgetall(stored.key("manifest")).items():
            stored.redis.hset(stored.key("manifest"), name, json.dumps(json.loads(entry)[:4]))
    assert project.delete_items(["19"]) == 1
    failing.clear()
    eventually(lambda: not project.status()["set_aside"])
    assert project.assignments()["group"].to_pylist() == (["card", "rate"] * 10)[:19]
    assert project.status()["fault"] is None


def test_a_backlog_of_format_1_with_a_type_that_parquet_lacks_is_archived(addresses):
    project = Store(*addresses).create("p", {"ignore": ["span"]})
    spans = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    shards.append(project, pa.table({"x": [0.5], "span": spans}), None, "key", 1 << 30)
    with working(*addresses):
        published.await_archive(project, 30)
    assert next(Archive(project).read())["span"].type == pa.string()
