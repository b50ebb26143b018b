"""What scorers and learners share: a loop that outlasts Redis's restarts."""

import threading
from abc import ABC, abstractmethod
from logging import WARNING

import redis

from samekind._util import allocator, logs
from samekind.store.heartbeats import Heartbeat
from samekind.store.projects import Store

_RETRY_SECONDS = 0.5


class Worker(ABC):
    role: str
    channel: str

    def __init__(self, redis_url: str, archive: str) -> None:
        self.store = Store(redis_url, archive)
        self.heartbeat = Heartbeat(self.store, self.role, self.channel)
        self.stopping = threading.Event()
        self.worked = 0.0
        """Seconds spent on shards and scans."""

    @abstractmethod
    def step(self) -> None:
        """Do what is waiting, or wait a moment for something."""

    def run(self) -> None:
        logs.start()
        allocator.keep_freed_memory()
        while not self.stopping.is_set():
            try:
                self.step()
            except redis.RedisError as error:
                logs.event(WARNING, "cannot use Redis", role=self.role, cause=type(error).__name__)
                self.stopping.wait(_RETRY_SECONDS)
            except OSError as error:
                logs.event(WARNING, "cannot use the archive", role=self.role, cause=str(error))
                self.stopping.wait(_RETRY_SECONDS)
        self.heartbeat.leave()

    def stop(self) -> None:
        """`run` returns after the present step."""
        self.stopping.set()

    def report(self) -> tuple[str, float]:
        return self.name(), self.worked

    def name(self) -> str:
        return self.heartbeat.name
