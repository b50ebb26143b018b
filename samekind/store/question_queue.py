"""The labelers' side of the question queue, and the answer log."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from samekind.data.items import Record
from samekind.data.tables import ID, KEY
from samekind.errors import ConflictError, NotFoundError, UnavailableError, quoted
from samekind.questions import (
    Answer,
    PlannedQuestion,
    Question,
    checked_columns,
    checked_value,
    question_for,
)
from samekind.store.projects import ProjectStore, State, attempts

_PATIENCE_SECONDS = 2.0
_EMPTY_SECONDS = 20.0
"""How long to wait for a learner that has stocked nothing, unless a fault is known."""


def record_arguments(records: Iterable[Record]) -> list[str]:
    return [value for record in records for value in (record[KEY], json.dumps(record))]


class QuestionQueue:
    def __init__(self, project: ProjectStore) -> None:
        self._project = project

    def lease(self, labeler: str, count: int) -> list[Question]:
        """Waits briefly for a learner that is behind, then takes what there is."""
        state = self._project.state()
        options, limit = state.options, state.options.question_limit(state["next_seq"])
        limits = -1 if math.isinf(limit) else limit, options.questions_per_hour or -1
        for spent in attempts(_PATIENCE_SECONDS if state.text("fault") else _EMPTY_SECONDS):
            patient = int(spent < _PATIENCE_SECONDS)
            reply = self._project.run(
                "lease", labeler, count, options.lease_seconds, patient, *limits
            )
            if reply != b"wait":
                return [
                    question_for(
                        PlannedQuestion.of(json.loads(query)), list(map(json.loads, records))
                    )
                    for query, records in reply
                ]
        cause = state.text("fault") or "it is starting or behind"
        raise UnavailableError(f"the learner has no questions yet: {cause}")

    def find(self, question: str) -> PlannedQuestion:
        return self._with_state(question)[0]

    def _with_state(self, question: str) -> tuple[PlannedQuestion, State]:
        key, read = self._project.key, self._project.redis.pipeline(transaction=False)
        read.hget(key("questions"), question).sismember(key("kept"), question).hgetall(key("state"))
        stored, handed_out, fields = read.execute()
        if stored is None or not handed_out:
            raise NotFoundError(f"there is no question {quoted(question)} in this project")
        return PlannedQuestion.of(json.loads(stored)), self._project.state(fields)

    def tell(self, question: str, value: object, labeler: str, because: Sequence[str] = ()) -> str:
        """Returns "counted", "unchanged", or "late" if another labeler has answered first."""
        query, state = self._with_state(question)
        options, columns = state.options, checked_columns(because, state.schema)
        found = self.records(query.keys if query.kind == "grid" else ())
        checked = checked_value(query.kind, value, options, [found.get(k, {}) for k in query.keys])
        if int(query.id[:8], 16) < options.overlap * 16**8 and not query.avoid:
            # Queued first, so that a crash in between loses neither: the labeler's retry ends it.
            second = replace(query, id=f"{query.id}-second", audit=None, avoid=(labeler,))
            self._project.redis.sadd(self._project.key("skipped"), second.id + labeler)
            self.request([(second, [])])
        return self._log(Answer(query, checked, labeler, time.time(), because=columns)).decode()

    def release(self, question: str, skipper: str | None) -> None:
        """Offer a leased question to others now."""
        self._project.run("release", self.find(question).id, skipper or "")

    def flag(self, question: str, item: str, note: str, labeler: str) -> None:
        """Keep one of a question's items out of the groups. Undo it as `{question}-flag`."""
        query = self.find(question)
        records = [record for record in self.records(query.keys).values() if record[ID] == item]
        if not records:
            raise NotFoundError(f"this question does not show an item {quoted(item)}")
        flag, key = (
            PlannedQuestion(f"{query.id}-flag", "flag", (records[0][KEY],)),
            self._project.key,
        )
        transaction = self._project.redis.pipeline()
        transaction.hset(key("notes"), flag.keys[0], note).zrem(key("leases"), query.id)
        self._log(
            Answer(flag, True, labeler, time.time()), json.dumps(flag.stored()), via=transaction
        )
        transaction.execute()

    def notes(self) -> dict[str, str]:
        stored = self._project.redis.hgetall(self._project.key("notes"))
        return {key.decode(): note.decode() for key, note in stored.items()}

    def request(self, questions: Sequence[tuple[PlannedQuestion, list[Record]]]) -> int:
        """Queue questions ahead of the learner's. Returns how many were not queued already."""
        transaction = self._project.redis.pipeline()
        for query, records in questions:
            arguments = query.id, json.dumps(query.stored()), *record_arguments(records)
            self._project.run("request", *arguments, via=transaction)
        return transaction.execute().count(1)

    def revert(self, answers: Iterable[Answer]) -> int:
        """Undo answers on behalf of whoever gave them."""
        transaction = self._project.redis.pipeline()
        for answer in answers:
            self._log(replace(answer, value=None, time=time.time(), action="undo"), via=transaction)
        return transaction.execute().count(b"counted")

    def undo(self, question: str, labeler: str) -> None:
        if (
            self._log(Answer(self.find(question), None, labeler, time.time(), "undo"))
            == b"not yours"
        ):
            raise ConflictError("the answer that counts for this question is another labeler's")

    def import_answers(self, answers: Sequence[tuple[Answer, list[Record]]]) -> None:
        transaction = self._project.redis.pipeline()
        for answer, records in answers:
            stored = json.dumps(answer.query.stored()), *record_arguments(records)
            self._log(answer, *stored, via=transaction)
        transaction.execute()

    def _log(self, answer: Answer, *imported: str, via: Any = None) -> Any:
        comparable = "" if answer.action == "undo" else json.dumps(answer.comparable())
        entries = (json.dumps(a.stored()) for a in (answer, replace(answer, action="late")))
        arguments = answer.query.id, answer.labeler, comparable, *entries, *imported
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
