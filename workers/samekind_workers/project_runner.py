"""One project in the learner actor."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

from samekind._util import codec
from samekind.data.tables import ID, KEY, SEQ
from samekind.learning.core import Core
from samekind.learning.refresh import LARGE_TEAM
from samekind.learning.reporting import status
from samekind.learning.reporting.view import view
from samekind.learning.supervised.trainer import Trained
from samekind.store import erasure
from samekind.store.freshness import Plan, Progress, Publication
from samekind.store.learner_store import LearnerStore, PendingWork
from samekind.store.projects import ProjectStore
from samekind.store.question_queue import QuestionQueue
from samekind_workers.sweep_runner import SHORT_ROWS, SweepRunner

_SPARE_QUESTIONS, _MOST_SPARE = 3, 320
_SMALL_TEAM, _SPARE_EACH = 8, 7
"""Each labeler beyond a small team takes about so many questions while a plan lasts."""
_PLAN_SECONDS = 2.5
"""While half of its questions are left, a team or an unused stream gets a new plan this often."""
_BACKGROUND_THREADS = 3
"""For a refresh, a training, and one of those that has been given up but still runs."""
_PUBLISH_SECONDS, _UNHURRIED_SECONDS = 0.5, 2.0
_PUBLISH_SHARE = 0.05
"""A publication's cost grows with the answers. Unless awaited, they take this share of the time."""
_UNTRAINED_GROWTH = 1.25
"""If the log has grown by this factor, as by an import, results wait for the training."""
_SNAPSHOT_SUMMARIES, _SNAPSHOT_BYTES = 64, 32 << 20
_IDLE_SECONDS = 30.0
"""How long the stream may outgrow the working set while nobody is looking."""


class ProjectRunner:
    """One project's core, kept in step with the store."""

    def __init__(self, project: ProjectStore) -> None:
        self._project, self._queue = project, QuestionQueue(project)
        self._store = LearnerStore(project)
        state = project.state()
        self._core = Core(state.options, ThreadPoolExecutor(_BACKGROUND_THREADS))
        self._core.configure(state.options, state.schema)
        if snapshot := self._store.snapshot():
            self._core.restore(snapshot)
        self._read = Progress(0, state["snapshot_summaries"], 0)
        self._sweeps = SweepRunner(project, self._core)
        self._owes_a_sweep = bool(Plan.of(state).sweep_began)
        self._plan: Plan | None = None
        """None if the ready questions are outdated, whatever they reflect."""
        self._was_for_labelers = False
        self._publication: Publication | None = None
        self._published_training: Trained | None = None
        self._published_views: set[str] = set()
        self._published_share = self._publish_cost = 0.0
        self._trained_log = self._unsaved_bytes = self._wanted = 0
        self._used_at = time.monotonic()
        self._planned_at = self._published_at = -math.inf

    def step(self) -> bool:
        """Returns whether there is a plan to make, or there are results to publish or wait for."""
        work, trainer = self._store.pending(), self._core.modeler.trainer
        self._catch_up(work)
        if work.erasure is not None:
            request = erasure.Request.of(work.erasure)
            if request.has_left_the_archive(work.state):
                self._erase(request)
                self._store.finish_erasure(work.erasure)
                return True
        has_found = self._sweeps.collect(work.state, Plan.of(work.state).is_exhausted)
        if has_found or trainer.has_finished:
            self._plan = self._publication = None
        is_planned = self._refill(work)
        self._sweeps.post(work.state)
        views = {name for name in ("map", "members") if work.state[f"wanted_{name}"] > time.time()}
        is_published = self._is_published(views)
        if not is_published and time.monotonic() > self._published_at + self._pause(work, views):
            self._publish(views)
            is_published = True
        is_long_idle = time.monotonic() > self._used_at + _IDLE_SECONDS
        if Plan.of(work.state).is_outgrown and (views or is_long_idle):
            self._project.run("request_refresh")
        unsaved = self._read.summaries - work.state["snapshot_summaries"]
        if unsaved >= _SNAPSHOT_SUMMARIES or self._unsaved_bytes > _SNAPSHOT_BYTES:
            self._save()
        if work.state.has_fault("learning"):
            self._project.report_fault("learning", "")
        return not (is_planned and is_published) or trainer.is_under_way

    def _is_published(self, views: set[str]) -> bool:
        trainer = self._core.modeler.trainer
        return (
            self._publication is not None
            and self._publication.progress == self._read
            and self._published_share == self._core.sweeper.share
            and self._published_training is trainer.trained
            and (trainer.is_under_way or not self._publication.is_training)
            and views <= self._published_views
        )

    def _pause(self, work: PendingWork, views: set[str]) -> float:
        last = Publication.of(work.state)
        is_awaited = last.is_training or not last.progress.covers(Progress.awaited(work.state))
        if is_awaited or not views <= self._published_views:
            return _PUBLISH_SECONDS
        # While only rows are coming in, the cores are better left to the scorers.
        only_rows = last.progress == self._read._replace(summaries=last.progress.summaries)
        is_unhurried = only_rows and work.state["backlog_bytes"] and not views
        least = _UNHURRIED_SECONDS if is_unhurried else _PUBLISH_SECONDS
        return max(least, self._publish_cost / _PUBLISH_SHARE)

    def _catch_up(self, work: PendingWork) -> None:
        self._core.configure(work.state.options, work.state.schema)
        for number in range(self._read.summaries, work.progress.summaries):
            summary = self._store.summary(work.state, number)
            self._core.observe(codec.table_from_bytes(summary))
            self._unsaved_bytes += len(summary)
        if work.progress.log > self._read.log:
            answers = self._queue.log(self._read.log, work.progress.log)
            keys = {
                key for answer in answers for key in answer.question.keys
            } - self._core.pool.answered.ids.keys()
            records = self._queue.records(list(keys))
            for answer in answers:
                self._core.absorb(
                    answer, [records[k] for k in answer.question.keys if k in records]
                )
        was, self._read = self._read, work.progress
        self._core.refresher.idle = (was.log, was.revision) == (self._read.log, self._read.revision)
        self._used_at = self._used_at if self._core.refresher.idle else time.monotonic()

    def _refill(self, work: PendingWork) -> bool:
        """Replace the ready questions if they are outdated or too few. False if it is put off."""
        core, last, demand = self._core, self._plan, max(work.state["demand"], 1)
        if work.labelers and not self._was_for_labelers:
            last = None  # A sweep may be due, now that someone would gain by it.
        # Whoever has just asked will answer before asking again, and that brings a new plan.
        if last and last.progress == self._read and (last.is_exhausted or work.ready >= demand):
            return True
        core.refresher.team = team = max(len(work.open), work.labelers)
        core.refresher.is_stream_long = bool(work.labelers) and work.state["scored"] > SHORT_ROWS
        is_unhurried = team >= LARGE_TEAM or (core.refresher.idle and work.state["backlog_bytes"])
        is_configured = last and last.progress.revision == self._read.revision
        lasts = is_unhurried and is_configured and 2 * work.ready > max(self._wanted, demand)
        if lasts and time.monotonic() < self._planned_at + _PLAN_SECONDS:
            return False
        stale = {planned.id for planned in work.open if core.neighborhoods.has_settled(planned)}
        pending = [planned for planned in work.open if planned.id not in stale]
        spare = min(_SPARE_EACH * (team - _SMALL_TEAM), _MOST_SPARE)
        self._wanted = demand + max(_SPARE_QUESTIONS, spare)
        planned_questions = core.plan(self._wanted, pending, work.labelers)
        records = core.records(self._store.lacking(planned_questions))
        is_exhausted, is_good_enough = len(planned_questions) <= demand, core.is_good_enough()
        if (work.labelers or is_exhausted or self._owes_a_sweep) and not is_good_enough:
            self._sweeps.start_if_due(work.state, self._read.log)
        is_waiting = team < LARGE_TEAM and core.refresher.idle
        self._plan = Plan(
            self._read,
            asked_about=work.state["asked_about"],
            is_outgrown=is_waiting and core.refresher.is_outgrown(core.pool.seen),
            serves_a_team=team >= LARGE_TEAM,
            is_exhausted=is_exhausted,
            is_good_enough=is_good_enough,
            sweep_began=self._sweeps.began,
            sweep_awaited_from=self._sweeps.awaited_from,
        )
        self._store.replace_questions(planned_questions, records, list(stale), self._plan)
        self._was_for_labelers, self._owes_a_sweep = bool(work.labelers), False
        self._planned_at = time.monotonic()
        return True

    def _publish(self, views: set[str]) -> None:
        core, self._published_at = self._core, time.monotonic()
        core.model()  # Its cost does not grow with the answers, and is left out.
        start = time.thread_time()
        parts = {"report": status.report(core), "directory": status.directory(core)}
        parts |= {name: status.overview(core, name == "members") for name in views}
        known, model = view(core), core.model()  # Last, since a training may end meanwhile.
        if not core.modeler.trainer.is_under_way:
            self._trained_log = self._read.log
        is_training = self._read.log > _UNTRAINED_GROWTH * self._trained_log
        self._publication = Publication(self._read, is_training)
        self._store.publish(self._publication, model, known, parts)
        self._published_views, self._published_share = views, core.sweeper.share
        self._published_training = core.modeler.trainer.trained
        self._publish_cost = time.thread_time() - start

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
        self._owes_a_sweep = bool(self._sweeps.began)
        self._sweeps.cancel()
        self._core.forget(request.ids, before, keys)
        self._save()
        self._publish(set())
        self._plan = None
