"""Sweeps, exports and searches on the scorers, one step at a time."""

import time

import numpy as np
import pyarrow as pa
import pytest
from support import eventually, working

from samekind.data.tables import ID, SEQ
from samekind.model.summary import sample_priority
from samekind.results import answer_log, search
from samekind.store import erasure, exports, heartbeats, id_count, published, scans, shards
from samekind.store.archive import Archive
from samekind.store.freshness import Plan
from samekind.store.projects import Store
from samekind.store.question_queue import QuestionQueue
from samekind_workers import scanning
from samekind_workers import scorer as scorer_module
from samekind_workers.project_runner import ProjectRunner
from samekind_workers.scorer import Scorer
from samekind_workers.upkeep import Upkeep

ROWS, BATCHES = 3000, 8
_PRIORITY = sample_priority(np.arange(ROWS * BATCHES), 0).reshape(BATCHES, ROWS)
ODD = (_PRIORITY[:, 100:1000].argmax(1) + 100 + ROWS * np.arange(BATCHES)).tolist()
"""These rows are far from all others, and none of them is in the sample."""
SECRET = f"note <{ODD[0]}>".encode()


class Flow:
    """A project whose workers move only when they are told to."""

    def __init__(self, addresses, name="p", scorer=None):
        self.project = Store(*addresses).create(
            name, {"ask": "label", "roles": {"note": "display"}}
        )
        self.scorer, self.upkeep = scorer or Scorer(*addresses), Upkeep(*addresses)
        self.queue, rng = QuestionQueue(self.project), np.random.default_rng(0)
        for batch in range(BATCHES):
            x = rng.normal(size=ROWS) + np.arange(ROWS) % 2 * 8
            x[ODD[batch] % ROWS] = 60 + batch
            self.add(x, range(batch * ROWS, (batch + 1) * ROWS))
        first = next(Archive(self.project).read())
        labels = pa.table({"id": ["0", "1", "2", "3"], "label": ["low", "high"] * 2})
        state = self.project.state()
        self.queue.import_answers(
            answer_log.imported(labels, lambda ids: first, state.schema, state.options, "me", 0)
        )
        self.runner = ProjectRunner(self.project)
        self.learn()

    def add(self, x, ids):
        rows = pa.table({"x": x, "note": [f"note <{id_}>" for id_ in ids]})
        key = str(self.project.state()["next_seq"])
        shards.append(self.project, rows, list(map(str, ids)), key, 1 << 30)
        self.scorer.step()

    def learn(self):
        eventually(lambda: not self.runner.step())

    def begin_sweep(self):
        self.queue.lease("one", 1)
        self.learn()
        assert self.project.state()["scans"] == 1

    def scan(self, parts=1 << 30):
        scanner, done = self.scorer._scanner, 0
        while done < parts and scanner.do_a_part(self.scorer.name(), self.project.store.states()):
            done += 1
        return done

    def share(self):
        self.learn()
        return published.status(self.project, 0)["sweep"]["share"]

    def held(self):
        view = published.newest(self.project, self.project.state())[1]
        return set(map(int, view[ID].to_pylist()))

    def exported(self, with_columns=False):
        return exports.export(self.project, with_columns, 10, False)


@pytest.fixture
def flow(addresses, monkeypatch):
    monkeypatch.setattr(scans, "PART_BYTES", 1)
    monkeypatch.setattr(scorer_module, "_LINGER_SECONDS", 0)
    monkeypatch.setattr("samekind_workers.project_runner._PUBLISH_SECONDS", 0)
    monkeypatch.setattr("samekind_workers.project_runner._PUBLISH_SHARE", 1)
    made = Flow(addresses)
    yield made
    made.scorer.heartbeat.leave()
    made.upkeep.heartbeat.leave()


def test_a_sweep_waits_for_a_labeler_and_brings_the_odd_rows(flow):
    assert (flow.scan(), flow.share(), flow.held() >= set(ODD)) == (0, 0, False)
    flow.begin_sweep()
    assert (flow.scan(2), flow.share()) == (2, 2 / BATCHES)
    assert (flow.scan(), flow.share(), flow.held() >= set(ODD)) == (BATCHES - 2, 1, True)
    assert (flow.scan(), flow.project.redis.exists(flow.project.key("scan_data"))) == (0, 0)


def test_a_sweep_outlasts_its_scorer_its_learner_and_changes_to_the_archive(flow):
    flow.begin_sweep()
    flow.scan(1)
    flow.project.redis.delete(flow.project.key("labelers"))
    flow.runner = ProjectRunner(flow.project)
    assert (flow.share(), flow.project.state()["scans"]) == (0, 1)
    flow.project.redis.zadd("samekind:workers", {"scorer-doomed": time.time()})
    lost = scans.take(flow.project, "scorer-doomed")
    heartbeats.mark_dead(flow.project.store, "scorer-doomed")
    archive, name = Archive(flow.project), flow.scorer.name()
    *_, first, second, damaged = archive.segments()
    joined = pa.concat_tables(map(archive.load, (first, second)))
    assert archive.swap(name, [first, second], archive.write(name, joined))
    archive.discard(damaged)
    assert flow.scan() == BATCHES
    lost.finish(b"too late")
    assert (flow.share(), flow.held() >= set(ODD[:-1])) == (1, True)


def test_a_part_that_keeps_killing_scorers_is_passed_over(flow):
    flow.begin_sweep()
    for attempt in range(scanning._TRIES):
        flow.project.redis.zadd("samekind:workers", {f"scorer-{attempt}": time.time()})
        assert scans.take(flow.project, f"scorer-{attempt}").number == 0
        heartbeats.mark_dead(flow.project.store, f"scorer-{attempt}")
    flow.scan(1)
    assert flow.project.redis.hlen(flow.project.key("scan_data")) == 1  # Only the task.
    flow.scan()
    assert flow.share() == 1


@pytest.mark.parametrize("is_counted", [False, True])
def test_a_superseded_row_is_never_shortlisted(flow, monkeypatch, is_counted):
    if is_counted:
        monkeypatch.setattr(id_count, "_FEW_ROWS", 0)
    before, during = sorted(set(ODD) - flow.held())[:2]
    flow.add([0.25], [before])
    if is_counted:
        flow.upkeep.tend()
    flow.begin_sweep()
    flow.scan()
    flow.add([0.75], [during])
    if is_counted:
        assert flow.share() < 1
        flow.upkeep.tend()
    assert flow.share() == 1
    table = flow.runner._core.working_table()
    assert set(ODD) - set(table[SEQ].to_pylist()) == {before, during}


def test_an_erasure_leaves_nothing_in_a_sweep(flow, addresses):
    def stored():
        return b"".join(flow.project.redis.hvals(flow.project.key("scan_data")))

    flow.begin_sweep()
    flow.scan(2)
    late, state = scans.take(flow.project, flow.scorer.name()), flow.project.state()
    scan, job = late.task()
    assert SECRET in stored()
    erasure._submit(flow.project, erasure.Request("receipt", ROWS, [str(ODD[0])]))
    flow.upkeep.tend()
    flow.learn()
    late.finish(SECRET)
    assert scans.PostedScan.post(flow.project, state, scan, job).share() is None
    assert flow.scan() == BATCHES
    assert SECRET not in stored()
    assert (flow.share(), set(ODD) - flow.held()) == (1, {ODD[0]})


def test_an_empty_queue_is_not_the_end_while_a_sweep_is_under_way(flow):
    flow.begin_sweep()
    flow.project.redis.delete(flow.project.key("ready"))
    flow.project.redis.hset(flow.project.key("state"), "plan_is_exhausted", 1)
    assert Plan.of(flow.project.state()).sweep_began
    assert flow.project.run("lease", "one", 1, 60, 0, -1, -1) == b"wait"


def test_projects_take_turns_behind_shards_but_are_not_starved(flow, addresses, monkeypatch):
    other = Flow(addresses, "other", flow.scorer)
    other.upkeep.heartbeat.leave()
    for each in (flow, other):
        each.begin_sweep()
    flow.scan(4)
    assert flow.share() == other.share() == 2 / BATCHES
    monkeypatch.setattr(scorer_module, "_SHARDS_PER_TURN", 1)
    monkeypatch.setattr(scorer_module, "_SCAN_SHARE", 1e-6)
    for number in range(3):
        flow.add([0.5], [f"{99_000 + number}"])
    assert flow.share() + other.share() == 5 / BATCHES


@pytest.mark.parametrize("with_columns", [False, True])
def test_an_export_is_the_same_whoever_does_its_parts(flow, with_columns):
    flow.add([7.5, 0.25], [4, ROWS + 1])
    flow.learn()
    alone = pa.concat_tables(flow.exported(with_columns))
    assert len(alone) == len(set(alone["id"].to_pylist())) == ROWS * BATCHES
    shared = flow.exported(with_columns)
    head = [next(shared) for _ in range(3)]
    assert flow.scan(3) == 3
    flow.project.redis.zadd("samekind:workers", {"scorer-doomed": time.time()})
    assert scans.take(flow.project, "scorer-doomed")
    heartbeats.mark_dead(flow.project.store, "scorer-doomed")
    assert pa.concat_tables([*head, *shared]).equals(alone)
    assert flow.project.redis.exists(*map(flow.project.key, ("scans", "scan_data"))) == 0


def test_an_export_leaves_out_what_is_erased_after_a_scorer_read_it(flow):
    export = flow.exported()
    head = [next(export) for _ in range(3)]
    flow.scan()
    erasure._submit(flow.project, erasure.Request("receipt", ROWS * BATCHES, [str(ODD[4])]))
    flow.upkeep.tend()
    found = pa.concat_tables([*head, *export]).to_pylist()
    assert len(found) == ROWS * BATCHES - 1
    assert np.mean([row["group"] == ("low", "high")[int(row["id"]) % 2] for row in found]) > 0.99


def test_a_search_finds_the_same_on_the_scorers(flow, monkeypatch):
    def find(cursor, limit):
        wanted, state = search.Filter(text="005>"), flow.project.state()
        return exports.find(flow.project, state, wanted, cursor, limit, 10)[ID].to_pylist()

    expected = [str(n) for n in range(1005, ROWS * BATCHES, 1000)]
    assert find(0, 100) == expected
    collect, done = scans.PostedScan.collect, []
    monkeypatch.setattr(
        scans.PostedScan, "collect", lambda *given: done.append(flow.scan()) or collect(*given)
    )
    assert (find(0, 100), sum(done), find(4006, 12)) == (expected, BATCHES - 1, expected[4:16])


def test_the_count_agrees_with_the_ids(addresses, monkeypatch):
    monkeypatch.setattr(id_count, "_FEW_ROWS", 0)
    project, rng, ids = Store(*addresses).create("p", {}), np.random.default_rng(0), []
    for _ in range(2):
        with working(*addresses):
            for size in (1, 4000, 30, 900):
                ids += (new := list(map(str, rng.integers(6000, size=size))))
                shards.append(project, pa.table({"x": np.ones(size)}), new, str(len(ids)), 1 << 30)
                published.await_archive(project, 30)
                found = pa.concat_tables(published.standing_items(project, project.state()))
                latest = {id_: seq for seq, id_ in enumerate(ids)}
                assert found[SEQ].to_pylist() == sorted(latest.values())
