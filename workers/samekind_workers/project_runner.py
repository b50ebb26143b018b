"""One project in the learner actor."""

import time
from concurrent.futures import ThreadPoolExecutor

from samekind._util import codec
from samekind.data.tables import ID, KEY, SEQ
from samekind.learning.core import Core
from samekind.learning.refresh import LARGE_TEAM
from samekind.learning.reporting import status
from samekind.learning.reporting.view import view
from samekind.store import erasure
from samekind.store.learner_store import LearnerStore, PendingWork, Progress
from samekind.store.projects import ProjectStore
from samekind.store.question_queue import QuestionQueue

_SPARE_QUESTIONS, _MOST_SPARE = 3, 320
_PLAN_SECONDS = 2.5
"""While half of its stock is left, a team or an unwatched stream gets a new plan this often."""
_BACKGROUND = ThreadPoolExecutor(1)
_PUBLISH_SECONDS, _UNWATCHED_SECONDS = 0.5, 2.0
_SNAPSHOT_SUMMARIES, _SNAPSHOT_BYTES = 64, 32 << 20
_REST_SECONDS = 30.0
"""How long the stream may outgrow the working set while nobody is looking."""


class ProjectRunner:
    """One project's core, kept in step with the store."""

    def __init__(self, project: ProjectStore) -> None:
        self._project, self._queue = project, QuestionQueue(project)
        self._store = LearnerStore(project)
        state = project.state()
        self._core = Core(state.options, _BACKGROUND)
        self._core.configure(state.options, state.schema)
        if snapshot := self._store.snapshot():
            self._core.restore(snapshot)
        self._read = Progress(0, state["snapshot_summaries"], 0)
        self._stocked: Progress | None = None
        self._published: Progress | None = None
        self._has_more = True
        self._shown: set[str] = set()
        self._unsaved_bytes = 0
        self._wanted = 0
        self._used_at = time.monotonic()
        self._planned_at = self._published_at = -1e9

    def step(self) -> bool:
        """Returns whether there are results left to publish, or a plan to make."""
        inbox = self._store.inbox()
        self._catch_up(inbox)
        if inbox.erasure is not None:
            request = erasure.Request.of(inbox.erasure)
            if request.has_left_the_archive(inbox.state):
                self._erase(request)
                self._store.finish_erasure(inbox.erasure)
                return True
        unplanned = not self._restock(inbox)
        watched = {
            name for name in ("map", "members") if inbox.state[f"watch_{name}"] > time.time()
        }
        behind = self._published != self._read or not watched <= self._shown
        if behind and time.monotonic() > self._published_at + self._pause(inbox, watched):
            self._publish(watched)
            behind = False
        rested = time.monotonic() > self._used_at + _REST_SECONDS
        if inbox.state["stocked_outgrown"] and (watched or rested):
            self._project.run("freshen")
        unsaved = self._read.summaries - inbox.state["snapshot_summaries"]
        if unsaved >= _SNAPSHOT_SUMMARIES or self._unsaved_bytes > _SNAPSHOT_BYTES:
            self._save()
        if inbox.state.has_fault("learning"):
            self._project.report_fault("learning", "")
        return behind or unplanned

    def _pause(self, inbox: PendingWork, watched: set[str]) -> float:
        """While only rows are coming in, the cores are better left to the scorers."""
        only_rows = self._published == self._read._replace(
            summaries=inbox.state["published_summaries"]
        )
        unhurried = only_rows and inbox.state["backlog_bytes"] and not watched
        return _UNWATCHED_SECONDS if unhurried else _PUBLISH_SECONDS

    def _catch_up(self, inbox: PendingWork) -> None:
        self._core.configure(inbox.state.options, inbox.state.schema)
        for number in range(self._read.summaries, inbox.progress.summaries):
            summary = self._store.summary(inbox.state, number)
            self._core.observe(codec.table_from_bytes(summary))
            self._unsaved_bytes += len(summary)
        if inbox.progress.log > self._read.log:
            answers = self._queue.log(self._read.log, inbox.progress.log)
            keys = {
                key for answer in answers for key in answer.query.keys
            } - self._core.pool.answered.ids.keys()
            records = self._queue.records(list(keys))
            for answer in answers:
                self._core.absorb(answer, [records[k] for k in answer.query.keys if k in records])
        was, self._read = self._read, inbox.progress
        self._core.refresher.idle = (was.log, was.revision) == (self._read.log, self._read.revision)
        self._used_at = self._used_at if self._core.refresher.idle else time.monotonic()

    def _restock(self, inbox: PendingWork) -> bool:
        """False if it is put off."""
        demand = max(inbox.state["demand"], 1)
        # Whoever has just asked will answer before asking again, and that brings a new plan.
        if self._stocked == self._read and not (self._has_more and inbox.stock < demand):
            return True
        team = max(len(inbox.open), inbox.labelers)
        unhurried = team >= LARGE_TEAM or (
            self._core.refresher.idle and inbox.state["backlog_bytes"]
        )
        configured = self._stocked and self._stocked.revision == self._read.revision
        lasts = unhurried and configured and 2 * inbox.stock > max(self._wanted, demand)
        if lasts and time.monotonic() < self._planned_at + _PLAN_SECONDS:
            return False
        stale = {query.id for query in inbox.open if self._core.neighborhoods.has_settled(query)}
        pending = [query for query in inbox.open if query.id not in stale]
        self._wanted = wanted = demand + max(_SPARE_QUESTIONS, min(7 * (team - 8), _MOST_SPARE))
        queries = self._core.plan(wanted, pending, inbox.labelers)
        self._stocked, self._has_more = self._read, len(queries) > demand
        stocked = {
            **self._read._asdict(),
            "asked_about": inbox.state["asked_about"],
            "outgrown": int(
                team < LARGE_TEAM
                and self._core.refresher.idle
                and self._core.refresher.is_outgrown(self._core.pool.seen)
            ),
            "team": int(team >= LARGE_TEAM),
            "all": int(not self._has_more),
            "enough": int(self._core.is_good_enough()),
        }
        records = self._core.records(self._store.lacking(queries))
        self._store.stock(queries, records, list(stale), stocked)
        self._planned_at = time.monotonic()
        return True

    def _publish(self, watched: set[str]) -> None:
        core, self._published_at = self._core, time.monotonic()
        parts = {"report": status.report(core), "directory": status.directory(core)}
        parts |= {name: status.overview(core, name == "members") for name in watched}
        self._store.publish(self._read, core.model(), view(core), parts)
        self._published, self._shown = self._read, watched

    def _save(self) -> None:
        self._store.save_snapshot(self._read.summaries, self._core.snapshot())
        self._unsaved_bytes = 0

    def _erase(self, request: erasure.Request) -> None:
        """Every step may be repeated, so a crash midway only delays the erasure."""
        named, end, before = set(request.ids), request.end, request.before
        keys = {
            record[KEY]
            for record in self._queue.all_records()
            if (record[ID] in named and record[SEQ] < end) or record[SEQ] < before
        }
        self._store.erase_items(keys)
        self._core.forget(request.ids, before, keys)
        self._save()
        self._publish(set())
        self._stocked = None
