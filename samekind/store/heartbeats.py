"""Which workers are alive, and how they are woken."""

import threading
import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

import redis

from samekind.store.connection import SCORED_KEY, WORKERS_KEY
from samekind.store.projects import Store

_BEAT_SECONDS, _DEAD_SECONDS = 1.0, 10.0


def living(store: Store) -> set[str]:
    """Also marks the silent as dead. That is final: the scripts refuse their writes."""
    now, _ = store.redis.time()
    store.redis.zremrangebyscore(WORKERS_KEY, "-inf", now - _DEAD_SECONDS)
    return {name.decode() for name in store.redis.zrange(WORKERS_KEY, 0, -1)}


def mark_dead(store: Store, *names: str) -> None:
    if names:
        store.redis.zrem(WORKERS_KEY, *names)


def rows_by_scorer(store: Store) -> dict[str, int]:
    scorers = sorted(name for name in living(store) if name.startswith("scorer"))
    counts = store.redis.hmget(SCORED_KEY, scorers) if scorers else []
    return {name: int(count or 0) for name, count in zip(scorers, counts, strict=True)}


class Heartbeat:
    """A worker's heartbeat and wake-ups. One that was marked as dead takes a new name."""

    def __init__(self, store: Store, role: str, channel: str) -> None:
        self._store, self._role = store, role
        self._subscription: Any = store.redis.pubsub(ignore_subscribe_messages=True)
        self._subscription.subscribe(channel)
        self._stopped = threading.Event()
        self.name = self._enlist()
        threading.Thread(target=self._beat, daemon=True).start()

    def _enlist(self) -> str:
        name = f"{self._role}-{uuid4().hex[:8]}"
        self._store.redis.zadd(WORKERS_KEY, {name: self._store.redis.time()[0]})
        return name

    def _beat(self) -> None:
        client = self._store.redis
        while not self._stopped.wait(_BEAT_SECONDS):
            with suppress(redis.RedisError):
                client.zadd(WORKERS_KEY, {self.name: client.time()[0]}, xx=True)
                if client.zscore(WORKERS_KEY, self.name) is None and not self._stopped.is_set():
                    client.hdel(SCORED_KEY, self.name)
                    self.name = self._enlist()

    def wait_for_wakeups(self, seconds: float) -> set[str]:
        """The uids of the projects that have called, waiting up to `seconds` for the first."""
        uids: set[str] = set()
        deadline = time.monotonic() + seconds
        while (message := self._subscription.get_message(timeout=0 if uids else seconds)) or (
            not uids and time.monotonic() < deadline
        ):
            uids.update([message["data"].decode()] if message else [])
        return uids

    def leave(self) -> None:
        self._stopped.set()
        with suppress(redis.RedisError):
            mark_dead(self._store, self.name)
            self._store.redis.hdel(SCORED_KEY, self.name)
        self._subscription.close()
