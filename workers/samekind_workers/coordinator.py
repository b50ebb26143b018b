"""The Ray driver: it keeps one learner and the scorers running."""

import threading
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from samekind_workers.learner import LearnerHost
from samekind_workers.scorer import Scorer
from samekind_workers.worker import Worker, log

_DRAIN_SECONDS = 5


@dataclass
class _Running:
    kind: type[Worker]
    actor: Any
    loop: Any = None


class Coordinator:
    """Owns the actors, which end with it. All state is in Redis and the archive."""

    def __init__(self, redis_url: str, archive: str, scorers: int) -> None:
        self._addresses = redis_url, archive
        self._kinds: list[type[Worker]] = [LearnerHost, *[Scorer] * scorers]

    def _create(self, kind: type[Worker]) -> _Running:
        # The second thread takes `stop` while the first is in `run`.
        actor = ray.remote(num_cpus=1, max_concurrency=2)(kind).remote(*self._addresses)  # type: ignore[call-overload]
        return _Running(kind, actor)

    def run(self, stopping: threading.Event) -> None:
        running = [self._create(kind) for kind in self._kinds]
        names = [entry.actor.name.remote() for entry in running]
        ray.wait(names, num_returns=len(names), timeout=20)  # So that they start level.
        while not stopping.is_set():
            running = [self._tended(entry) for entry in running]
            stopping.wait(0.2)
        for entry in running:
            entry.actor.stop.remote()
        loops = [entry.loop for entry in running]
        ray.wait(loops, num_returns=len(loops), timeout=_DRAIN_SECONDS)

    def _tended(self, entry: _Running) -> _Running:
        if entry.loop is None:
            entry.loop = entry.actor.run.remote()
        if not ray.wait([entry.loop], timeout=0)[0]:
            return entry
        try:
            ray.get(entry.loop)
        except RayError as error:
            log.warning("replacing a %s: %s", entry.kind.role, error)
        ray.kill(entry.actor)
        return self._create(entry.kind)
