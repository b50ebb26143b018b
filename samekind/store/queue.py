"""The labelers' side of the question queue, and the answer log."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from samekind.errors import ConflictError, NotFoundError, UnavailableError, quoted
from samekind.features import items
from samekind.features.tables import ID, KEY
from samekind.options import fold
from samekind.questions import Answer, Query, Question, Record, checked_value
from samekind.store.projects import Handle, attempts

_PATIENCE_SECONDS = 2.0


class Queue:
    def __init__(self, project: Handle) -> None:
        self._project = project

    def lease(self, labeler: str, count: int) -> list[Question]:
        """Waits briefly for a learner that is behind, then takes what there is."""
        state = self._project.state()
        options, limit = state.options, state.options.question_limit(state["next_seq"])
        limits = -1 if math.isinf(limit) else limit, options.questions_per_hour or -1
        for spent in attempts(_PATIENCE_SECONDS):
            patient = int(spent < _PATIENCE_SECONDS)
            reply = self._project.run(
                "lease", labeler, count, options.lease_seconds, patient, *limits
            )
            if reply != b"wait":
                return [
                    items.question_for(Query.of(json.loads(query)), list(map(json.loads, records)))
                    for query, records in reply
                ]
        cause = state.text("fault") or "it is starting or behind"
        raise UnavailableError(f"the learner has no questions yet: {cause}")

    def find(self, question: str) -> Query:
        read = self._project.redis.pipeline()
        read.hget(self._project.key("questions"), question)
        stored, handed_out = read.sismember(self._project.key("kept"), question).execute()
        if stored is None or not handed_out:
            raise NotFoundError(f"there is no question {quoted(question)} in this project")
        return Query.of(json.loads(stored))

    def tell(self, question: str, value: object, labeler: str) -> str:
        """Returns "counted", "unchanged", or "late" if another labeler has answered first."""
        query = self.find(question)
        checked = checked_value(query.kind, value, self._project.state().options)
        return self._log(Answer(query, checked, labeler, time.time())).decode()

    def undo(self, question: str, labeler: str) -> None:
        if (
            self._log(Answer(self.find(question), None, labeler, time.time(), "undo"))
            == b"not yours"
        ):
            raise ConflictError("the answer that counts for this question is another labeler's")

    def import_answers(self, answers: Sequence[tuple[Answer, list[Record]]]) -> None:
        transaction = self._project.redis.pipeline()
        for answer, records in answers:
            shown = [value for record in records for value in (record[KEY], json.dumps(record))]
            self._log(answer, json.dumps(vars(answer.query)), *shown, via=transaction)
        transaction.execute()

    def _log(self, answer: Answer, *imported: str, via: Any = None) -> Any:
        value = fold(answer.value) if isinstance(answer.value, str) else answer.value
        comparable = "" if answer.action == "undo" else json.dumps(value)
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
        return dict(zip(("answers", "open", "log"), read.execute(), strict=True))
