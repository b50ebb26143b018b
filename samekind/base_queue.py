"""What every question queue promises: `local/queue.py` and `store/question_queue.py` keep it.

A labeler is offered first the questions whose lease has ended, then those that were requested,
oldest first, then the learner's. Nobody gets a question that they have skipped, nor a check of
their own answer while someone else is about. Only answers to questions spend the limits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY
from samekind.errors import ConflictError, InputError, NotFoundError, quoted
from samekind.kinds import FLAG
from samekind.options import Options
from samekind.questions import (
    Answer,
    PlannedQuestion,
    Question,
    checked_columns,
    checked_value,
    with_statuses,
)

Outcome = Literal["counted", "unchanged", "late", "not yours"]
Entry = tuple[Answer, list[Record] | None]
"""An answer, and its items unless its question was handed out."""
NOTE_CHARS = 2000
_DRAWN_DIGITS = 8
"""So many hex digits of a question's id decide whether it gets a second opinion."""


class Queue(ABC):
    @abstractmethod
    def lease(self, labeler: str, count: int) -> list[Question]:
        """Up to `count` questions that nobody else holds."""

    @abstractmethod
    def request(self, questions: Sequence[tuple[PlannedQuestion, list[Record]]]) -> int:
        """Queue questions ahead of the learner's. Returns how many were not queued, open or
        answered already."""

    @abstractmethod
    def log(self, start: int = 0) -> list[Answer]: ...

    @abstractmethod
    def records(self, keys: Sequence[str]) -> dict[str, Record]:
        """Those of these items that have not been deleted."""

    @abstractmethod
    def is_answered(self, question: str) -> bool: ...

    @abstractmethod
    def spent(self) -> int:
        """How many of the answers that count were asked for."""

    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def _handed_out(self, question: str) -> tuple[PlannedQuestion | None, Options, Schema]:
        """The question, if it was ever handed out, and what its answer is checked against."""

    @abstractmethod
    def _append(self, entries: Iterable[Entry]) -> list[Outcome]:
        """Log all or none. The first labeler to answer owns the question until they undo: another's
        answer is logged once, as late, and another's undo is "not yours"."""

    @abstractmethod
    def _exclude(self, question: str, labeler: str) -> None:
        """Never offer it to this labeler."""

    @abstractmethod
    def _release(self, question: str, skipper: str | None) -> None:
        """End its lease, if it has one, and never offer it to `skipper`."""

    @abstractmethod
    def _append_flag(self, entry: Entry, question: str, note: str) -> None:
        """Log a flag with its note, and close the question that showed its item."""

    def _known(self, question: str) -> tuple[PlannedQuestion, Options, Schema]:
        planned, options, schema = self._handed_out(question)
        if planned is None:
            raise NotFoundError(f"there is no question {quoted(question)} in this project")
        return planned, options, schema

    def find(self, question: str) -> PlannedQuestion:
        return self._known(question)[0]

    def tell(
        self, question: str, value: object, labeler: str, because: Sequence[str] = ()
    ) -> Outcome:
        """Returns "counted", "unchanged", or "late" if another labeler has answered first."""
        planned, options, schema = self._known(question)
        columns = checked_columns(because, schema)
        found = self.records(planned.keys if planned.behavior.takes_ids else ())
        shown = [found.get(key, {}) for key in planned.keys]
        checked = checked_value(planned.kind, value, options, shown)
        draw = int(planned.id[:_DRAWN_DIGITS], 16) / 16**_DRAWN_DIGITS
        if draw < options.overlap and not planned.avoid:
            # Queued first, so that a crash in between loses neither: the labeler's retry ends it.
            second = replace(planned, id=f"{planned.id}-second", audit=None, avoid=(labeler,))
            self._exclude(second.id, labeler)
            self.request([(second, [])])
        answer = Answer(planned, checked, labeler, self.now(), because=columns)
        return self._append([(answer, None)])[0]

    def undo(self, question: str, labeler: str) -> None:
        answer = Answer(self.find(question), None, labeler, self.now(), "undo")
        if self._append([(answer, None)]) == ["not yours"]:
            raise ConflictError("the answer that counts for this question is another labeler's")

    def release(self, question: str, skipper: str | None) -> None:
        """Offer a leased question to others now."""
        self._release(self.find(question).id, skipper)

    def flag(self, question: str, item: str, note: str, labeler: str) -> str:
        """Keep one of a question's items out of the groups. Returns the id that undoes it."""
        planned = self.find(question)
        records = [record for record in self.records(planned.keys).values() if record[ID] == item]
        if not records:
            raise NotFoundError(f"this question does not show an item {quoted(item)}")
        if len(note) > NOTE_CHARS:
            raise InputError(f"a note is at most {NOTE_CHARS} characters")
        key = records[0][KEY]
        flag = PlannedQuestion(f"{planned.id}-flag", FLAG.name, (key,))
        if self.is_answered(flag.id) and self.find(flag.id).keys != flag.keys:
            flag = replace(flag, id=f"{flag.id}-{planned.keys.index(key)}")
        self._append_flag((Answer(flag, True, labeler, self.now()), records[:1]), planned.id, note)
        return flag.id

    def import_answers(self, answers: Sequence[tuple[Answer, list[Record]]]) -> None:
        self._append(answers)

    def revert(self, question: str | None, labeler: str | None) -> int:
        """Undo one answer, or all of one labeler's, on behalf of whoever gave them."""
        if (question is None) == (labeler is None):
            raise InputError("name either a question or a labeler")
        undos = [
            (replace(answer, value=None, time=self.now(), action="undo"), None)
            for answer, status in with_statuses(self.log())
            if status == "counted" and (answer.question.id == question or answer.labeler == labeler)
        ]
        return self._append(reversed(undos)).count("counted")
