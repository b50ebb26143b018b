"""The question queue and answer log of a `Learner`."""

import heapq
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import Any

from samekind.base_queue import Entry, Outcome, Queue
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import KEY
from samekind.learning.core import Core
from samekind.local.rows import Rows
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion, Question, question_for

_HOUR_SECONDS = 3600
_PRESENT_SECONDS = 60
"""Whoever has asked this lately is about, and can be given a check."""


class LocalQueue(Queue):
    """Plans with `core` when it is asked, so it keeps no questions ready."""

    def __init__(self, core: Core, rows: Rows, clock: Callable[[], float]) -> None:
        self._core, self._rows, self._clock = core, rows, clock
        self.standing: dict[str, Answer] = {}
        self._log: list[Answer] = []
        self._late: set[tuple[str, str]] = set()
        self._spent = 0
        self._queries: dict[str, PlannedQuestion] = {}
        """Every question that was handed out or requested."""
        self._records: dict[str, Record] = {}
        self._notes: dict[str, str] = {}
        self._leases: dict[str, float] = {}
        """When the lease of each unanswered question ends, or ended."""
        self._requested: dict[tuple[str, ...], OrderedDict[str, int]] = {}
        """Questions with their turn, by whose answer they check: one's own are never read."""
        self._turns = count()
        self._skipped: set[tuple[str, str]] = set()
        self._issue_times: deque[float] = deque()
        self._last_asked: dict[str, float] = {}

    def now(self) -> float:
        return self._clock()

    def log(self, start: int = 0) -> list[Answer]:
        return self._log[start:]

    def records(self, keys: Sequence[str]) -> dict[str, Record]:
        return {key: self._records[key] for key in keys if key in self._records}

    def items_of(self, planned: PlannedQuestion) -> list[Record]:
        return [self._records[key] for key in planned.keys if key in self._records]

    def is_answered(self, question: str) -> bool:
        return question in self.standing

    def spent(self) -> int:
        return self._spent

    def counts(self) -> dict[str, int]:
        now = self.now()
        return {
            "answers": len(self.standing),
            "open": sum(end > now for end in self._leases.values()),
            "to_review": sum(map(len, self._requested.values())),
        }

    def _allowance(self) -> float:
        """How many more questions the project's limits allow just now."""
        options, now = self._core.options, self.now()
        left = options.question_limit(self._rows.next_seq) - self._spent - self.counts()["open"]
        while self._issue_times and self._issue_times[0] <= now - _HOUR_SECONDS:
            self._issue_times.popleft()
        if options.questions_per_hour is not None:
            left = min(left, options.questions_per_hour - len(self._issue_times))
        return max(left, 0)

    def lease(self, labeler: str, count: int) -> list[Question]:
        if not (wanted := int(min(count, self._allowance()))):
            return []
        self._last_asked[labeler] = self.now()
        chosen = list(islice(self._waiting(labeler), wanted))
        self._hand_out(chosen)
        planned = self._planned(labeler, wanted - len(chosen))
        keys = list(dict.fromkeys(key for planned in planned for key in planned.keys))
        self._keep(planned, self._core.records(keys))
        self._hand_out(planned)
        return [question_for(planned, self.items_of(planned)) for planned in chosen + planned]

    def _waiting(self, labeler: str) -> Iterator[PlannedQuestion]:
        now, neighborhoods = self.now(), self._core.neighborhoods
        ended = sorted((end, q) for q, end in self._leases.items() if end <= now)
        for _, question in ended:
            if neighborhoods.has_settled(self._queries[question]):
                del self._leases[question]
        lapsed = [question for _, question in ended if question in self._leases]
        lines = [line.items() for avoid, line in self._requested.items() if labeler not in avoid]
        requested = (question for question, _ in heapq.merge(*lines, key=lambda each: each[1]))
        for question in chain(lapsed, requested):
            planned = self._queries[question]
            if self._is_for(planned, labeler) and (
                planned.review or not self._core.is_good_enough()
            ):
                yield planned

    def _planned(self, labeler: str, wanted: int) -> list[PlannedQuestion]:
        pending, size = [self._queries[question] for question in self._leases], wanted
        if wanted and (sweep := self._core.start_sweep()):
            self._core.take_shortlist(sweep.shortlist(self._rows.standing()))
        while wanted:
            planned = self._core.plan(size, pending)
            free = [q for q in planned if q.id not in self._leases and q.id not in self.standing]
            chosen = [planned for planned in free if self._is_for(planned, labeler)]
            if len(chosen) >= wanted or len(planned) < size:
                return chosen[:wanted]
            size += len(planned) - len(chosen)
        return []

    def _is_for(self, planned: PlannedQuestion, labeler: str) -> bool:
        if (planned.id, labeler) in self._skipped:
            return False
        if labeler not in planned.avoid:
            return True
        since = self.now() - _PRESENT_SECONDS
        return all(name in planned.avoid or at < since for name, at in self._last_asked.items())

    def _keep(
        self, planned_questions: Iterable[PlannedQuestion], records: Iterable[Record]
    ) -> None:
        self._queries.update({planned.id: planned for planned in planned_questions})
        self._records.update({record[KEY]: record for record in records})

    def _hand_out(self, planned_questions: list[PlannedQuestion]) -> None:
        options, now = self._core.options, self.now()
        for planned in planned_questions:
            self._close(planned)
            self._leases[planned.id] = now + options.lease_seconds
            if options.questions_per_hour is not None:
                self._issue_times.append(now)

    def _close(self, planned: PlannedQuestion) -> None:
        self._leases.pop(planned.id, None)
        if planned.avoid in self._requested:
            self._requested[planned.avoid].pop(planned.id, None)

    def request(self, questions: Sequence[tuple[PlannedQuestion, list[Record]]]) -> int:
        queued = 0
        for planned, records in questions:
            is_queued = any(planned.id in line for line in self._requested.values())
            if is_queued or planned.id in self._leases or planned.id in self.standing:
                continue
            self._keep([planned], records)
            if all(key in self._records for key in planned.keys):
                self._requested.setdefault(planned.avoid, OrderedDict())[planned.id] = next(
                    self._turns
                )
                queued += 1
        return queued

    def _handed_out(self, question: str) -> tuple[PlannedQuestion | None, Options, Schema]:
        return self._queries.get(question), self._core.options, self._core.schema

    def _exclude(self, question: str, labeler: str) -> None:
        self._skipped.add((question, labeler))

    def _release(self, question: str, skipper: str | None) -> None:
        if question in self._leases:
            self._leases[question] = 0
        if skipper:
            self._exclude(question, skipper)

    def _append_flag(self, entry: Entry, question: str, note: str) -> None:
        self._notes[entry[0].question.keys[0]] = note
        self._leases.pop(question, None)
        self._append([entry])

    def _append(self, entries: Iterable[Entry]) -> list[Outcome]:
        outcomes = []
        for answer, records in entries:
            if records is not None:
                self._keep([answer.question], records)
            outcomes.append(outcome := self._judged(answer))
            if outcome == "counted":
                self._enter(answer)
            elif outcome == "late" and (answer.question.id, answer.labeler) not in self._late:
                self._enter(replace(answer, action="late"))
        return outcomes

    def _judged(self, answer: Answer) -> Outcome:
        earlier, is_undo = self.standing.get(answer.question.id), answer.action == "undo"
        if earlier is None:
            return "unchanged" if is_undo else "counted"
        if earlier.labeler != answer.labeler:
            return "not yours" if is_undo else "late"
        is_repeated = not is_undo and earlier.comparable() == answer.comparable()
        return "unchanged" if is_repeated else "counted"

    def _enter(self, answer: Answer) -> None:
        """An entry is never judged again, so format 1's, which anyone could replace, stand."""
        self._log.append(answer)
        if answer.action == "late":
            self._late.add((answer.question.id, answer.labeler))
            return
        if (earlier := self.standing.pop(answer.question.id, None)) is not None:
            self._spent -= earlier.was_asked
        if answer.action == "answer":
            self.standing[answer.question.id] = answer
            self._spent += answer.was_asked
            self._close(answer.question)

    def discard(self, doomed: Callable[[Record], bool]) -> set[str]:
        """Drop items, and close the questions that show them. Returns their keys."""
        keys = {key for key, record in self._records.items() if doomed(record)}
        for key in keys:
            del self._records[key]
            self._notes.pop(key, None)
        for planned in self._queries.values():
            if not keys.isdisjoint(planned.keys):
                self._close(planned)
                self._queries[planned.id] = replace(planned, conditions=())
        return keys

    def stored(self) -> dict[str, Any]:
        turns = {q: turn for line in self._requested.values() for q, turn in line.items()}
        return {
            "queries": [planned.stored() for planned in self._queries.values()],
            "records": self._records,
            "times": list(self._issue_times),
            "log": [answer.stored() for answer in self._log],
            "open": list(self._leases),
            "requested": sorted(turns, key=turns.__getitem__),
            "skipped": sorted(self._skipped),
            "notes": self._notes,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        """Whoever held a lease is gone, so its question is offered again."""
        self._keep(map(PlannedQuestion.of, stored["queries"]), stored["records"].values())
        for answer in stored["log"]:
            self._enter(Answer.of(answer))
        self._issue_times, self._notes = deque(stored["times"]), stored["notes"]
        self._leases = dict.fromkeys(stored["open"], 0)
        self._skipped = set(map(tuple, stored["skipped"]))
        self.request([(self._queries[question], []) for question in stored["requested"]])


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    return {**stored, "open": [], "requested": [], "skipped": [], "notes": {}}
