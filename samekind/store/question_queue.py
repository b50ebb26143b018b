"""The labelers' side of the question queue, and the answer log, in Redis."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from samekind.base_queue import Entry, Outcome, Queue
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY
from samekind.errors import UnavailableError
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion, Question, question_for
from samekind.store.projects import ProjectStore, State, attempts

_PATIENCE_SECONDS = 2.0
_EMPTY_SECONDS = 20.0
"""How long to wait for a learner that has no question ready, unless a fault is known."""


def record_arguments(records: Iterable[Record]) -> list[str]:
    return [value for record in records for value in (record[KEY], json.dumps(record))]


class QuestionQueue(Queue):
    def __init__(self, project: ProjectStore) -> None:
        self._project = project

    def now(self) -> float:
        return time.time()

    def lease(self, labeler: str, count: int) -> list[Question]:
        """Waits briefly for a learner that is behind, then takes what there is."""
        state = self._project.state()
        options, limit = state.options, state.options.question_limit(state["next_seq"])
        # The script holds all standing answers against the limit.
        in_all = -1 if math.isinf(limit) else limit + self._unasked(state)
        limits = in_all, options.questions_per_hour or -1
        for spent in attempts(_PATIENCE_SECONDS if state.text("fault") else _EMPTY_SECONDS):
            patient = int(spent < _PATIENCE_SECONDS)
            reply = self._project.run(
                "lease", labeler, count, options.lease_seconds, patient, *limits
            )
            if reply != b"wait":
                return [
                    question_for(
                        PlannedQuestion.of(json.loads(planned)), list(map(json.loads, records))
                    )
                    for planned, records in reply
                ]
        cause = state.text("fault") or "it is starting or behind"
        raise UnavailableError(f"the learner has no questions yet: {cause}")

    def _unasked(self, state: State) -> int:
        """How many standing answers are imports or edits. For format 1 they are counted once."""
        if state.text("unasked"):
            return state["unasked"]
        is_unasked: dict[str, bool] = {}
        length = 0
        while True:
            for answer in self.log(length):
                length += 1
                if answer.action != "late":
                    is_unasked[answer.question.id] = (
                        answer.action != "undo" and not answer.was_asked
                    )
            if self._project.run("unasked", length, count := sum(is_unasked.values())):
                return count

    def spent(self) -> int:
        unasked = self._unasked(self._project.state())
        return max(self._project.redis.hlen(self._project.key("answered")) - unasked, 0)

    def is_answered(self, question: str) -> bool:
        return bool(self._project.redis.hexists(self._project.key("answered"), question))

    def _handed_out(self, question: str) -> tuple[PlannedQuestion | None, Options, Schema]:
        key, read = self._project.key, self._project.redis.pipeline(transaction=False)
        read.hget(key("questions"), question).sismember(key("kept"), question).hgetall(key("state"))
        stored, handed_out, fields = read.execute()
        planned = PlannedQuestion.of(json.loads(stored)) if stored and handed_out else None
        state = self._project.state(fields)
        return planned, state.options, state.schema

    def _exclude(self, question: str, labeler: str) -> None:
        self._project.redis.sadd(self._project.key("skipped"), question + labeler)

    def _release(self, question: str, skipper: str | None) -> None:
        self._project.run("release", question, skipper or "")

    def _append_flag(self, entry: Entry, question: str, note: str) -> None:
        key, transaction = self._project.key, self._project.redis.pipeline()
        transaction.hset(key("notes"), entry[0].question.keys[0], note).zrem(
            key("leases"), question
        )
        self._log(*entry, via=transaction)
        transaction.execute()

    def notes(self) -> dict[str, str]:
        stored = self._project.redis.hgetall(self._project.key("notes"))
        return {key.decode(): note.decode() for key, note in stored.items()}

    def request(self, questions: Sequence[tuple[PlannedQuestion, list[Record]]]) -> int:
        transaction = self._project.redis.pipeline()
        for planned, records in questions:
            arguments = planned.id, json.dumps(planned.stored()), *record_arguments(records)
            self._project.run("request", *arguments, via=transaction)
        return transaction.execute().count(1)

    def _append(self, entries: Iterable[Entry]) -> list[Outcome]:
        entries = list(entries)
        if len(entries) == 1:  # A transaction would cost a labeler another round trip.
            return [self._log(*entries[0]).decode()]
        transaction = self._project.redis.pipeline()
        for entry in entries:
            self._log(*entry, via=transaction)
        return [reply.decode() for reply in transaction.execute()]

    def _log(self, answer: Answer, records: list[Record] | None, via: Any = None) -> Any:
        comparable = "" if answer.action == "undo" else json.dumps(answer.comparable())
        entries = (json.dumps(a.stored()) for a in (answer, replace(answer, action="late")))
        arguments = [
            answer.question.id,
            answer.labeler,
            comparable,
            *entries,
            int(answer.was_asked),
        ]
        if records is not None:
            arguments += [json.dumps(answer.question.stored()), *record_arguments(records)]
        return self._project.run("answer", *arguments, via=via)

    def log(self, start: int = 0, end: int = 0) -> list[Answer]:
        """The entries from `start` up to `end`, or all of them."""
        entries = self._project.redis.lrange(self._project.key("log"), start, end - 1)
        return [Answer.of(json.loads(entry)) for entry in entries]

    def records(self, keys: Sequence[str]) -> dict[str, Record]:
        """Those of these items that have not been deleted."""
        found = self._project.redis.hmget(self._project.key("items"), keys) if keys else []
        return {key: json.loads(text) for key, text in zip(keys, found, strict=True) if text}

    def all_records(self) -> Any:
        for _, text in self._project.redis.hscan_iter(self._project.key("items"), count=500):
            yield json.loads(text)

    def ids(self) -> dict[str, str]:
        return {record[KEY]: record[ID] for record in self.all_records()}

    def counts(self) -> dict[str, int]:
        key, read = self._project.key, self._project.redis.pipeline()
        read.hlen(key("answered")).zcount(key("leases"), time.time(), "+inf").llen(key("log"))
        read.zcard(key("requested")).zcard(key("ready"))
        names = "answers", "open", "log", "to_review", "ready"
        return dict(zip(names, read.execute(), strict=True))
