"""The learner actor. It hosts the core of each project that has something to do."""

import time
from logging import ERROR

import redis

from samekind._util import logs
from samekind.errors import NotFoundError
from samekind.store.connection import LEARNERS_CHANNEL
from samekind.store.learner_store import with_work
from samekind.store.projects import FencedError, ProjectStore
from samekind_workers.project_runner import ProjectRunner
from samekind_workers.worker import Worker

_ROUND_SECONDS = 1.0
_IDLE_RUNNERS, _IDLE_SECONDS = 4, 120.0
"""A seat takes about 150 MB, so only this many projects keep theirs once they fall idle."""


class LearnerActor(Worker):
    """Holds only what the snapshot, the summaries and the answer log give back after a crash."""

    role, channel = "learner", LEARNERS_CHANNEL

    def __init__(self, redis_url: str, archive: str) -> None:
        super().__init__(redis_url, archive)
        self._runners: dict[str, ProjectRunner] = {}
        self._unpublished: set[str] = set()
        self._busy_at: dict[str, float] = {}
        self._retry_at: dict[str, float] = {}
        """Projects that failed or were taken over, and when to try them again."""
        self._next_round = 0.0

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
            self.store.empty_trash()
        self._unpublished = set()
        for uid in due:
            if now > self._retry_at.get(uid, 0):
                self._busy_at[uid] = now
                self._visit(ProjectStore(self.store, uid))

    def _vacate(self, existing: set[str], now: float) -> None:
        by_activity = sorted(self._runners.keys() & existing, key=self._busy_at.__getitem__)
        idle = [uid for uid in by_activity if now > self._busy_at[uid] + _IDLE_SECONDS]
        self._runners = {
            uid: self._runners[uid] for uid in by_activity if uid not in idle[:-_IDLE_RUNNERS]
        }

    def _visit(self, project: ProjectStore) -> None:
        uid = project.uid
        # Out of the list while it works: after any failure it is built again from the store.
        runner = self._runners.pop(uid, None)
        try:
            runner = runner or ProjectRunner(project)
            if runner.step(self.name()):
                self._unpublished.add(uid)
            self._runners[uid] = runner
        except NotFoundError:
            pass
        except FencedError:
            self._retry_at[uid] = time.monotonic() + 10
        except redis.RedisError:
            raise
        except Exception as error:
            logs.event(ERROR, "the learner failed", error, project=uid)
            self._retry_at[uid] = time.monotonic() + 5
            project.report_fault(f"the learner failed with {type(error).__name__}; see the log")
