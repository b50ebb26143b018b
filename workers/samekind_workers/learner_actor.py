"""The learner actor. It hosts the core of each project that has something to do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import redis

from samekind.store.connection import LEARNERS_CHANNEL
from samekind.store.learner_store import with_work
from samekind.store.projects import FencedError, ProjectStore
from samekind_workers.project_runner import ProjectRunner
from samekind_workers.setbacks import Setbacks
from samekind_workers.upkeep import Upkeep
from samekind_workers.worker import Worker

_ROUND_SECONDS = 1.0
_BUSY_SECONDS, _CALM_SECONDS = 0.05, 0.5
"""The longest wait for a wake-up, with and without a project that has something left to do."""
_THREADS = 8
"""So many projects are served at once, so that one's training or refresh holds up no other."""
_FAULT_SECONDS, _FENCED_SECONDS = 5, 10
_FATAL_STARTS, _SUSPENDED_SECONDS = 3, 60.0
"""A project whose start has ended this many learners in a row is left alone for this long."""
_IDLE_RUNNERS, _IDLE_SECONDS = 4, 120.0
"""A runner takes about 150 MB, so only this many projects keep theirs once they fall idle."""


class LearnerActor(Worker):
    """Holds only what the snapshot, the summaries and the answer log give back after a crash."""

    role, channel = "learner", LEARNERS_CHANNEL

    def __init__(self, redis_url: str, archive: str) -> None:
        super().__init__(redis_url, archive)
        self._runners: dict[str, ProjectRunner] = {}
        self._threads, self._lock = ThreadPoolExecutor(_THREADS), threading.Lock()
        self._called: set[str] = set()
        self._in_service: set[str] = set()
        self._unfinished: set[str] = set()
        self._suspect_start = threading.Lock()
        self._busy_at: dict[str, float] = {}
        self._setbacks = Setbacks("learning", _FAULT_SECONDS)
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
            self._threads.shutdown(cancel_futures=True)
        thread.join()

    def step(self) -> None:
        is_busy = self._in_service or self._unfinished
        due = self.heartbeat.wait_for_wakeups(_BUSY_SECONDS if is_busy else _CALM_SECONDS)
        now = time.monotonic()
        if now > self._next_round:  # Calls are lost while Redis restarts.
            self._next_round = now + _ROUND_SECONDS
            states = self.store.states()
            due |= with_work(states)
            self._drop_idle_runners({project.uid for project in states}, now)
        with self._lock:
            due, self._unfinished = due | self._unfinished, set()
        for uid in due:
            self._call(uid)

    def _drop_idle_runners(self, existing: set[str], now: float) -> None:
        with self._lock:
            waiting = self._runners.keys() - self._in_service
            by_activity = sorted(waiting & existing, key=self._busy_at.__getitem__)
            idle = [uid for uid in by_activity if now > self._busy_at[uid] + _IDLE_SECONDS]
            for uid in (*(waiting - existing), *idle[:-_IDLE_RUNNERS]):
                del self._runners[uid]

    def _call(self, uid: str) -> None:
        """A project is served by one thread at a time, and again if it calls meanwhile."""
        with self._lock:
            self._called.add(uid)
            if uid not in self._in_service and not self.stopping.is_set():
                self._in_service.add(uid)
                self._threads.submit(self._serve, uid)

    def _serve(self, uid: str) -> None:
        with self._lock:
            self._called.discard(uid)
            # Out of the list while it works: after any failure it is built again from the store.
            runner = self._runners.pop(uid, None)
        project, is_unfinished = ProjectStore(self.store, uid), False
        if self._setbacks.is_due(project):
            self._busy_at[uid], earlier, runner = time.monotonic(), runner, None
            with suppress(redis.RedisError), self._setbacks.contained(project):
                runner, is_unfinished = self._visit(project, earlier)
        with self._lock:
            self._runners.update({uid: runner} if runner else {})
            self._unfinished.update([uid] if is_unfinished else [])
            self._in_service.discard(uid)
            is_called = uid in self._called
        if is_called:
            self._call(uid)

    def _visit(
        self, project: ProjectStore, runner: ProjectRunner | None
    ) -> tuple[ProjectRunner | None, bool]:
        """The runner to keep, and whether it has something left to do."""
        try:
            return (runner, runner.step()) if runner else self._start(project)
        except FencedError:
            self._setbacks.put_off(project, _FENCED_SECONDS)
            return None, False

    def _start(self, project: ProjectStore) -> tuple[ProjectRunner | None, bool]:
        if self._is_suspended(project):
            return None, False
        # Those that were starting when a learner died start one by one, which shows the culprit.
        with self._suspect_start if project.state()["unproven_starts"] else nullcontext():
            try:
                runner = ProjectRunner(project)
                return runner, runner.step()
            finally:
                project.redis.hdel(project.key("state"), "unproven_starts")

    def _is_suspended(self, project: ProjectStore) -> bool:
        """One that takes the whole process down, as by its need for memory, must not go on to."""
        state = project.state()
        seconds = state["started_at"] + _SUSPENDED_SECONDS - time.time()
        if state["unproven_starts"] < _FATAL_STARTS or seconds <= 0:
            return False
        project.report_fault("learning", "learning failed: the learner died; it may lack memory")
        self._setbacks.put_off(project, seconds)
        return True
