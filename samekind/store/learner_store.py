"""The learner's side of the store. Every write is fenced by the epoch."""

import json
import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple
from uuid import uuid4

import pyarrow as pa

from samekind._util import codec
from samekind.data.items import Record
from samekind.learning import snapshots
from samekind.model.classifier import Classifier
from samekind.model.model import Model
from samekind.questions import PlannedQuestion
from samekind.store import erasure
from samekind.store.freshness import Plan, Progress, Publication, is_settled
from samekind.store.projects import FencedError, ProjectStore, State
from samekind.store.question_queue import record_arguments

_LATELY_SECONDS = 15
"""A labeler who has asked within this time counts as present."""


class PendingWork(NamedTuple):
    state: State
    progress: Progress
    open: list[PlannedQuestion]
    ready: int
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
        if not is_settled(state, log) or erasures or state.has_fault("learning"):
            found.add(project.uid)
    return found


class LearnerStore:
    def __init__(self, project: ProjectStore) -> None:
        self._project, self._key = project, project.key
        self._epoch = project.run("claim_project")
        self._stored_items: set[str] = set()
        self._open: dict[bytes, PlannedQuestion] = {}
        self._classifier: Classifier | None = None
        self._classifier_name: str | None = None
        """Of the one in the store: empty for none, and None if that must go whatever it is."""
        self._leftovers = [key.decode() for key in project.redis.hkeys(self._key("items"))]

    def pending(self) -> PendingWork:
        key, read = self._key, self._project.redis.pipeline()
        read.hgetall(key("state")).llen(key("log")).zrange(key("leases"), 0, -1)
        read.zcard(key("ready")).lindex(key("erasures"), 0)
        read.zcount(key("labelers"), time.time() - _LATELY_SECONDS, "+inf")
        fields, log, leased, ready, request, labelers = read.execute()
        state = self._project.state(fields)
        if state["epoch"] != self._epoch:
            raise FencedError
        new = [question for question in leased if question not in self._open]
        stored = self._project.redis.hmget(key("questions"), new) if new else []
        known = self._open | {
            q: PlannedQuestion.of(json.loads(s)) for q, s in zip(new, stored, strict=True) if s
        }
        self._open = {question: known[question] for question in leased if question in known}
        progress = Progress.available(state, log)
        return PendingWork(state, progress, list(self._open.values()), ready, request, labelers)

    def summary(self, state: State, number: int) -> bytes:
        index = number - state["snapshot_summaries"]
        if (found := self._project.redis.lindex(self._key("summaries"), index)) is None:
            raise FencedError
        return found

    def snapshot(self) -> dict[str, Any] | None:
        stored = self._project.redis.get(self._key("snapshot"))
        return stored and codec.unpack("snapshot", stored, snapshots.MIGRATIONS)

    def save_snapshot(self, summaries: int, snapshot: dict[str, Any]) -> None:
        self._project.run(
            "store_snapshot", self._epoch, summaries, codec.pack("snapshot", snapshot)
        )

    def lacking(self, planned_questions: Iterable[PlannedQuestion]) -> list[str]:
        """The items of these questions that `replace_questions` must be given."""
        return sorted(
            {key for planned in planned_questions for key in planned.keys} - self._stored_items
        )

    def replace_questions(
        self,
        planned_questions: Sequence[PlannedQuestion],
        records: list[Record],
        withdrawn: Sequence[str],
        plan: Plan,
    ) -> None:
        change = {
            "queries": [
                {**planned.stored(), "json": json.dumps(planned.stored())}
                for planned in planned_questions
            ],
            "released": [*self._stored_items, *self._leftovers],
            "withdrawn": withdrawn,
            "fields": plan.stored(),
        }
        shown = record_arguments(records)
        self._project.run("replace_questions", self._epoch, json.dumps(change), *shown)
        self._stored_items, self._leftovers = (
            {key for planned in planned_questions for key in planned.keys},
            [],
        )

    def publish(
        self, publication: Publication, model: Model | None, view: pa.Table, parts: dict[str, Any]
    ) -> None:
        """`parts` are stored as JSON. One is the report."""
        classifier = model.cascade.classifier if model else None
        sent = self._classifier_change(classifier)
        fields = {name: json.dumps(part) for name, part in parts.items()} | {
            "model": model.to_bytes(with_classifier=False) if model else b"",
            "classifier": (self._classifier_name or "") if classifier else "",
            "view": codec.table_to_bytes(view),
        }
        answers = sum(record["answers"] for record in parts["report"]["labelers"].values())
        quality = parts["report"]["quality"]
        # Two significant digits keep the history short.
        point = (
            (f"{answers:.2g}", json.dumps({"answers": answers, **quality})) if quality else ("", "")
        )
        reflected = json.dumps(publication.stored())
        self._project.run("publish", self._epoch, reflected, *point, *sent, *chain(*fields.items()))

    def _classifier_change(self, classifier: Classifier | None) -> tuple[str, bytes]:
        """One that a model does without stays, since the next may want it again."""
        is_stored = classifier is None or classifier is self._classifier
        if is_stored and self._classifier_name is not None:
            return "keep", b""
        self._classifier, self._classifier_name = classifier, uuid4().hex if classifier else ""
        return self._classifier_name, classifier.packed if classifier else b""

    def erase_items(self, keys: set[str]) -> None:
        self._project.run("erase_items", self._epoch, *keys)
        questions = self._key("questions")
        for question, stored in self._project.redis.hscan_iter(questions, count=1000):
            if (planned := json.loads(stored))["conditions"] and not keys.isdisjoint(
                planned["keys"]
            ):
                self._project.redis.hset(
                    questions, question, json.dumps(planned | {"conditions": []})
                )
        self._stored_items -= keys
        self._classifier_name = None

    def finish_erasure(self, request: bytes) -> None:
        receipt = erasure.receipt_key(self._project, erasure.Request.of(request).receipt)
        self._project.run("finish_erasure", self._epoch, request, extra_key=receipt)
