"""The Ray driver: it keeps one learner running, and as many scorers as the backlog calls for."""

import threading
import time
from contextlib import suppress
from logging import INFO, WARNING

import ray
import redis

from samekind._util import logs
from samekind.store import heartbeats, scorer_limits
from samekind.store.freshness import Plan
from samekind.store.projects import State, Store
from samekind_workers.actor_handle import ActorHandle
from samekind_workers.autoscaler import Scaler
from samekind_workers.learner_actor import LearnerActor
from samekind_workers.scorer import Scorer
from samekind_workers.worker import Worker

_ROUND_SECONDS, _DRAIN_SECONDS, _LEARNER_PATIENCE_SECONDS = 0.5, 8, 10


def _lag(state: State) -> float:
    """How many seconds a shard or a sweep has waited for the scorers."""
    began = Plan.of(state).sweep_began / 1000
    return max(state.lag(), time.time() - began if began and state["scans"] else 0)


class Coordinator:
    """Owns the actors, which end with it. All state is in Redis and the archive."""

    def __init__(
        self,
        redis_url: str,
        archive: str,
        limits: scorer_limits.Limits,
        calm_seconds: float,
        cpus: float,
    ) -> None:
        self._addresses, self._limits, self._cpus = (redis_url, archive), limits, cpus
        self._store, self._scaler = Store(redis_url, archive), Scaler(calm_seconds)
        scorer_limits.declare(self._store, limits)
        # An earlier coordinator's scorers hold shards. Any that still lives takes a new name.
        heartbeats.mark_dead(self._store, *heartbeats.living(self._store))
        self._learner = self._start(LearnerActor)
        self._scorers: list[ActorHandle] = []
        self._draining: list[ActorHandle] = []
        self._worked_by_the_gone = self._room_made_at = 0.0

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self._tend()
                self._resize()
            except redis.RedisError as error:
                logs.event(
                    WARNING, "cannot use Redis", role="coordinator", cause=type(error).__name__
                )
            stopping.wait(_ROUND_SECONDS)
        actors = [self._learner, *self._scorers, *self._draining]
        for actor in actors:
            actor.drain()
        ray.wait([m.loop for m in actors], num_returns=len(actors), timeout=_DRAIN_SECONDS)
        with suppress(redis.RedisError):
            heartbeats.mark_dead(self._store, *heartbeats.living(self._store))

    def _start(self, kind: type[Worker]) -> ActorHandle:
        return ActorHandle(kind, self._cpus, *self._addresses)

    def _tend(self) -> None:
        actors = [self._learner, *self._scorers, *self._draining]
        gone = [actor for actor in actors if not actor.is_alive()]
        for actor in gone:
            actor.kill()
            self._worked_by_the_gone += actor.worked
            if actor not in self._draining:
                logs.event(WARNING, "replacing a worker that ended", worker=actor.name)
        self._scorers = [actor for actor in self._scorers if actor not in gone]
        self._draining = [actor for actor in self._draining if actor not in gone]
        if self._learner in gone:
            self._learner = self._start(LearnerActor)
        heartbeats.mark_dead(self._store, *(actor.name for actor in gone if actor.name))

    def _resize(self) -> None:
        now, running = time.monotonic(), sum(m.name is not None for m in self._scorers)
        states = self._store.states().values()
        lag = max(map(_lag, states), default=0)
        worked = self._worked_by_the_gone + sum(m.worked for m in self._scorers + self._draining)
        limits = scorer_limits.limits(self._store) or self._limits
        wanted = self._scaler.wanted(now, limits, running, lag, worked)
        if any(state["set_aside"] for state in states):
            wanted = max(wanted, min(limits.max, 1))  # Someone must try those rows again.
        waited = now - max(self._learner.asked_at, self._room_made_at)
        if self._learner.name is None and waited > _LEARNER_PATIENCE_SECONDS and running > 1:
            wanted, self._room_made_at = min(wanted, running - 1), now
        elif self._learner.name is None and self._room_made_at > self._learner.asked_at:
            wanted = min(wanted, len(self._scorers))  # The CPU that was freed is for the learner.
        if wanted != len(self._scorers):
            logs.event(
                INFO, "scaling", scorers=wanted, before=len(self._scorers), lag=round(lag, 1)
            )
        self._scorers.sort(key=lambda actor: actor.name is None)
        while len(self._scorers) > wanted:
            self._draining.append(self._scorers.pop())
            self._draining[-1].drain()
        self._scorers += [self._start(Scorer) for _ in range(wanted - len(self._scorers))]
