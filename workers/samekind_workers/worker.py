"""What scorers and learners share: a loop that outlasts Redis's restarts."""

import logging
import threading
from abc import ABC, abstractmethod

import redis

from samekind.store.projects import Store
from samekind.store.roster import Presence

log = logging.getLogger("samekind")


class Worker(ABC):
    role: str
    channel: str

    def __init__(self, redis_url: str, archive: str) -> None:
        self.store = Store(redis_url, archive)
        self.presence = Presence(self.store, self.role, self.channel)
        self.stopping = threading.Event()

    @abstractmethod
    def step(self) -> None:
        """Do what is waiting, or wait a moment for something."""

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self.step()
            except redis.RedisError as error:
                log.warning("%s cannot use Redis: %s", self.role, error)
                self.stopping.wait(0.5)
        self.presence.leave()

    def stop(self) -> None:
        """`run` returns after the present step."""
        self.stopping.set()

    def name(self) -> str:
        return self.presence.name
