"""The learner actor. It hosts the core of each project that has something to do."""

import threading
import time

from samekind.store.connection import LEARNERS_CHANNEL
from samekind.store.learner_store import with_work
from samekind.store.projects import FencedError, ProjectStore
from samekind_workers.project_runner import ProjectRunner
from samekind_workers.setbacks import Setbacks
from samekind_workers.upkeep import Upkeep
from samekind_workers.worker import Worker

_ROUND_SECONDS = 1.0
_FATAL_STARTS, _BENCH_SECONDS = 3, 60.0
"""A project whose start has ended this many learners in a row is left alone for this long."""
_IDLE_RUNNERS, _IDLE_SECONDS = 4, 120.0
"""A runner takes about 150 MB, so only this many projects keep theirs once they fall idle."""


class LearnerActor(Worker):
    """Holds only what the snapshot, the summaries and the answer log give back after a crash."""

    role, channel = "learner", LEARNERS_CHANNEL

    def __init__(self, redis_url: str, archive: str) -> None:
        super().__init__(redis_url, archive)
        self._runners: dict[str, ProjectRunner] = {}
        self._unpublished: set[str] = set()
        self._busy_at: dict[str, float] = {}
        self._setbacks = Setbacks("learning", 5.0)
        self._addresses = redis_url, archive
        self._next_round = 0.0

    def run(self) -> None:
        upkeep = Upkeep(*self._addresses)

        def keep_up() -> None:
            try:
                upkeep.run()
            finally:
                self.stop()  # So that the coordinator starts both anew.

        thread = threading.Thread(target=keep_up, daemon=True)
        thread.start()
        try:
            super().run()
        finally:
            upkeep.stop()
        thread.join()

    def step(self) -> None:
        due = (
            self.heartbeat.wait_for_wakeups(0.05 if self._unpublished else 0.5) | self._unpublished
        )
        now = time.monotonic()
        if now > self._next_round:  # Calls are lost while Redis restarts.
            self._next_round = now + _ROUND_SECONDS
            states = self.store.states()
            due |= with_work(states)
            self._vacate({project.uid for project in states}, now)
        self._unpublished = set()
        for uid in due:
            if self._setbacks.is_due(project := ProjectStore(self.store, uid)):
                self._busy_at[uid] = now
                with self._setbacks.contained(project):
                    self._visit(project)

    def _vacate(self, existing: set[str], now: float) -> None:
        by_activity = sorted(self._runners.keys() & existing, key=self._busy_at.__getitem__)
        idle = [uid for uid in by_activity if now > self._busy_at[uid] + _IDLE_SECONDS]
        self._runners = {
            uid: self._runners[uid] for uid in by_activity if uid not in idle[:-_IDLE_RUNNERS]
        }

    def _visit(self, project: ProjectStore) -> None:
        # Out of the list while it works: after any failure it is built again from the store.
        runner = self._runners.pop(project.uid, None)
        if (is_start := runner is None) and self._is_benched(project):
            return
        try:
            runner = runner or ProjectRunner(project)
            if runner.step():
                self._unpublished.add(project.uid)
            self._runners[project.uid] = runner
        except FencedError:
            self._setbacks.put_off(project, 10)
        finally:
            if is_start:
                project.redis.hdel(project.key("state"), "unproven_starts")

    def _is_benched(self, project: ProjectStore) -> bool:
        """One that takes the whole process down, as by its need for memory, must not go on to."""
        state = project.state()
        seconds = state["started_at"] + _BENCH_SECONDS - time.time()
        if state["unproven_starts"] < _FATAL_STARTS or seconds <= 0:
            return False
        project.report_fault("learning", "learning failed: the learner died; it may lack memory")
        self._setbacks.put_off(project, seconds)
        return True
