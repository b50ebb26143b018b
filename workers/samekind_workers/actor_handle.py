"""One actor as the coordinator sees it. Nothing here waits for the actor."""

import time
from typing import Any

import ray
from ray.exceptions import RayError

from samekind_workers.worker import Worker

_SILENT_SECONDS = 10.0
"""Ray takes longer than this to notice a lost node."""


class ActorHandle:
    def __init__(self, kind: type[Worker], cpus: float, *addresses: str) -> None:
        # The second thread takes `report` and `stop` while the first is in `run`.
        self._actor: Any = ray.remote(num_cpus=cpus, max_concurrency=2)(kind).remote(*addresses)  # type: ignore[call-overload]
        self.loop = self._actor.run.remote()
        self._report, self.asked_at = self._actor.report.remote(), time.monotonic()
        self.name: str | None = None
        """None until it has started, which may take a new machine."""
        self.worked = 0.0

    def is_alive(self) -> bool:
        if ray.wait([self.loop], timeout=0)[0]:
            return False
        if not ray.wait([self._report], timeout=0)[0]:
            return self.name is None or time.monotonic() < self.asked_at + _SILENT_SECONDS
        try:
            self.name, self.worked = ray.get(self._report)
        except RayError:
            return False
        self._report, self.asked_at = self._actor.report.remote(), time.monotonic()
        return True

    def drain(self) -> None:
        """It ends after its present step, or at once if it never started."""
        if self.name is None:
            self.kill()
        else:
            self._actor.stop.remote()

    def kill(self) -> None:
        ray.kill(self._actor)
