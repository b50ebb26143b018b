"""The slow work on the archive, in a thread beside the learner so that no labeler waits for it."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

from samekind.errors import DamagedError
from samekind.store import erasure, id_count, scrub, trash
from samekind.store.archive import Archive
from samekind.store.connection import LEARNERS_CHANNEL
from samekind.store.projects import ProjectStore, State
from samekind_workers.setbacks import Setbacks
from samekind_workers.worker import Worker

_CLEANUP_SECONDS = 600.0
"""How often files outside the manifest are removed."""
_RECHECK_SECONDS = 10.0
"""How often a damaged file is read, to see whether it has been put back."""
_EXPIRY_SHARE, _LONGEST_EXPIRY_SECONDS = 0.05, 3600
"""Rows outstay their retention by at most this share of it, or this long."""
_COUNT_SECONDS = 0.5
"""One project's turn at counting ids."""
_COUNT_IDLE_SECONDS = 600.0
"""How long a project's ids stay in memory after its last row."""
_CALM_SECONDS, _FAULT_SECONDS = 0.5, 2.0
_ROUND_SECONDS = 0.05
"""The least time for a round, since every answer in any project calls for one."""


@dataclass
class _Chores:
    """When each was last done for one project."""

    cleaned_at: float = -math.inf
    rechecked_at: float = -math.inf
    expired_at: float = -math.inf
    counted_at: float = -math.inf
    count: id_count.IdCount | None = None


class Upkeep(Worker):
    """Erases, expires, cleans up and counts. It holds nothing that the store does not give back."""

    role, channel = "upkeep", LEARNERS_CHANNEL

    def __init__(self, redis_url: str, archive: str) -> None:
        super().__init__(redis_url, archive)
        self._chores: dict[ProjectStore, _Chores] = {}
        self._setbacks = Setbacks("upkeep", _FAULT_SECONDS)

    def step(self) -> None:
        start = time.monotonic()
        has_more = self.tend()
        self.stopping.wait(start + _ROUND_SECONDS - time.monotonic())
        self.heartbeat.wait_for_wakeups(0 if has_more else _CALM_SECONDS)

    def tend(self) -> bool:
        """One round of all projects. Returns whether there is more to do at once."""
        states, has_more = self.store.states(), False
        self._chores = {project: self._chores.get(project) or _Chores() for project in states}
        read = self.store.redis.pipeline(transaction=False)
        for project in states:
            read.exists(project.key("erasures"))
        for (project, state), is_erasing in zip(states.items(), read.execute(), strict=True):
            if self._setbacks.is_due(project):
                with self._setbacks.contained(project):
                    if is_erasing:
                        self._erase(project, state)
                    else:
                        self._expire(project, state)
                    self._tidy(project)
                    has_more |= self._count(project, state)
                    if state.has_fault("upkeep"):
                        project.report_fault("upkeep", "")
        trash.empty(self.store)
        return scrub.advance(self.store.redis) or has_more

    def _erase(self, project: ProjectStore, state: State) -> None:
        request = erasure.next_request(project)
        is_ready = request is not None and state["archived_to"] >= request.end
        if request and is_ready and not request.has_left_the_archive(state):
            erasure.ArchiveEraser(project, self.name(), request).run()

    def _expire(self, project: ProjectStore, state: State) -> None:
        chores, now, days = self._chores[project], time.monotonic(), state.options.retention_days
        if days is None:
            return
        pause = min(days * erasure.DAY_SECONDS * _EXPIRY_SHARE, _LONGEST_EXPIRY_SECONDS)
        if now > chores.expired_at + pause:
            erasure.expire(project, state, days)
            chores.expired_at = now

    def _tidy(self, project: ProjectStore) -> None:
        chores, now, archive = self._chores[project], time.monotonic(), Archive(project)
        if now > chores.cleaned_at + _CLEANUP_SECONDS:
            archive.remove_strays()
            chores.cleaned_at = now
        if now > chores.rechecked_at + _RECHECK_SECONDS:
            damaged = archive.damaged_names()
            for segment in archive.segments() if damaged else ():
                with suppress(DamagedError):
                    if segment.name in damaged:
                        archive.check(segment)
            chores.rechecked_at = time.monotonic()

    def _count(self, project: ProjectStore, state: State) -> bool:
        """Returns whether there was anything to count."""
        chores, now = self._chores[project], time.monotonic()
        if id_count.is_current(state, state["archived_to"]):
            if now > chores.counted_at + _COUNT_IDLE_SECONDS:
                chores.count = None
            return False
        if chores.count is None or chores.count.changes != state["archive_changes"]:
            chores.count = id_count.IdCount(project, state)
        chores.count.advance(state, _COUNT_SECONDS)
        chores.counted_at = now
        return True
