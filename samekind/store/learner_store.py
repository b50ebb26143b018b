"""The learner's side of the store. Every write is fenced by the epoch."""

import json
import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from samekind._util import codec
from samekind.data.items import Record
from samekind.learning import snapshots
from samekind.model.model import Model
from samekind.questions import PlannedQuestion
from samekind.store import erasure
from samekind.store.projects import FencedError, ProjectStore, State
from samekind.store.question_queue import record_arguments

_LATELY_SECONDS = 15


class Progress(NamedTuple):
    """How much of what the learner reads there is, or how much a result reflects."""

    log: int
    summaries: int
    revision: int


class PendingWork(NamedTuple):
    state: State
    progress: Progress
    open: list[PlannedQuestion]
    stock: int
    erasure: bytes | None
    labelers: int
    """How many have asked lately. Those who wait for a question hold none."""


def with_work(states: dict[ProjectStore, State]) -> set[str]:
    """The uids of the projects whose results lag, or whose items are to be erased."""
    if not states:
        return set()
    read = next(iter(states)).redis.pipeline(transaction=False)
    for project in states:
        read.llen(project.key("log")).llen(project.key("erasures"))
    lengths, found = iter(read.execute()), set()
    for (project, state), log, erasures in zip(states.items(), lengths, lengths, strict=True):
        progress = Progress(log, state["summaries"], state["revision"])._asdict().items()
        lags = any(state[f"{s}_{k}"] != n for s in ("stocked", "published") for k, n in progress)
        if lags or state["stocked_outgrown"] or erasures or state.has_fault("learning"):
            found.add(project.uid)
    return found


class LearnerStore:
    def __init__(self, project: ProjectStore) -> None:
        self._project, self._key = project, project.key
        self._epoch = project.run("claim")
        self._stocked: set[str] = set()
        self._open: dict[bytes, PlannedQuestion] = {}
        self._leftovers = [key.decode() for key in project.redis.hkeys(self._key("items"))]

    def inbox(self) -> PendingWork:
        key, read = self._key, self._project.redis.pipeline()
        read.hgetall(key("state")).llen(key("log")).zrange(key("leases"), 0, -1)
        read.zcard(key("ready")).lindex(key("erasures"), 0)
        read.zcount(key("labelers"), time.time() - _LATELY_SECONDS, "+inf")
        fields, log, leased, stock, request, labelers = read.execute()
        state = self._project.state(fields)
        if state["epoch"] != self._epoch:
            raise FencedError
        new = [question for question in leased if question not in self._open]
        stored = self._project.redis.hmget(key("questions"), new) if new else []
        known = self._open | {
            q: PlannedQuestion.of(json.loads(s)) for q, s in zip(new, stored, strict=True) if s
        }
        self._open = {question: known[question] for question in leased if question in known}
        progress = Progress(log, state["summaries"], state["revision"])
        return PendingWork(state, progress, list(self._open.values()), stock, request, labelers)

    def summary(self, state: State, number: int) -> bytes:
        index = number - state["snapshot_summaries"]
        if (found := self._project.redis.lindex(self._key("summaries"), index)) is None:
            raise FencedError
        return found

    def snapshot(self) -> dict[str, Any] | None:
        stored = self._project.redis.get(self._key("snapshot"))
        return stored and codec.unpack("snapshot", stored, snapshots.MIGRATIONS)

    def save_snapshot(self, summaries: int, snapshot: dict[str, Any]) -> None:
        self._project.run("snapshot", self._epoch, summaries, codec.pack("snapshot", snapshot))

    def lacking(self, queries: Iterable[PlannedQuestion]) -> list[str]:
        """The items of these questions that `stock` must be given."""
        return sorted({key for query in queries for key in query.keys} - self._stocked)

    def stock(
        self,
        queries: Sequence[PlannedQuestion],
        records: list[Record],
        withdrawn: Sequence[str],
        stocked: dict[str, int],
    ) -> None:
        plan = {
            "queries": [
                {**query.stored(), "json": json.dumps(query.stored())} for query in queries
            ],
            "released": [*self._stocked, *self._leftovers],
            "withdrawn": withdrawn,
            "stocked": stocked,
        }
        shown = record_arguments(records)
        self._project.run("stock", self._epoch, json.dumps(plan), *shown)
        self._stocked, self._leftovers = {key for query in queries for key in query.keys}, []

    def publish(
        self, progress: Progress, model: Model | None, view: pa.Table, parts: dict[str, Any]
    ) -> None:
        """`parts` are stored as JSON. One is the report."""
        fields = {name: json.dumps(part) for name, part in parts.items()} | {
            "model": model.to_bytes() if model else b"",
            "view": codec.table_to_bytes(view),
        }
        answers = sum(record["answers"] for record in parts["report"]["labelers"].values())
        quality = parts["report"]["quality"]
        # Two significant digits keep the history short.
        point = (
            (f"{answers:.2g}", json.dumps({"answers": answers, **quality})) if quality else ("", "")
        )
        self._project.run("publish", self._epoch, *progress, *point, *chain(*fields.items()))

    def erase_items(self, keys: set[str]) -> None:
        self._project.run("erase_items", self._epoch, *keys)
        questions = self._key("questions")
        for question, stored in self._project.redis.hscan_iter(questions, count=1000):
            if (query := json.loads(stored))["conditions"] and not keys.isdisjoint(query["keys"]):
                self._project.redis.hset(
                    questions, question, json.dumps(query | {"conditions": []})
                )
        self._stocked -= keys

    def finish_erasure(self, request: bytes) -> None:
        receipt = erasure.receipt_key(self._project, erasure.Request.of(request).receipt)
        self._project.run("finish_erasure", self._epoch, request, extra_key=receipt)
