"""Questions, and the answers that make up the log."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from hashlib import blake2b
from numbers import Real
from typing import Any, Literal, Self
from uuid import UUID

import numpy as np

from samekind import limits
from samekind.data import items
from samekind.data.conditions import Condition
from samekind.data.items import Record
from samekind.data.labels import fold, spelled
from samekind.data.schema import FEATURES, Schema
from samekind.errors import InputError, quoted
from samekind.kinds import KINDS, Kind, Value
from samekind.options import Options

_NAME = "="


@dataclass(frozen=True)
class Question:
    """What one labeler is shown."""

    id: str
    kind: str
    items: tuple[str, ...]
    """Item ids: two for a pair, one for a label, and for a grid the one to match, then the rest.

    For a rule, some items that meet its conditions.
    """
    fields: tuple[Record, ...] = field(default=(), compare=False, repr=False)
    """For each item, the cells that a labeler may see."""
    suggestions: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """For a label or a rule, the known names, likeliest first."""
    conditions: tuple[Condition, ...] = field(default=(), compare=False, repr=False)
    """For a rule: of the items that meet all of these, what share is in each group?"""

    def sent(self) -> dict[str, Any]:
        """As HTTP has it."""
        return {
            "id": self.id,
            "kind": self.kind,
            "items": self.items,
            "fields": self.fields,
            "suggestions": self.suggestions,
            "conditions": self.conditions,
        }

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        lists = (tuple(sent[name]) for name in ("items", "fields", "suggestions", "conditions"))
        return cls(sent["id"], sent["kind"], *lists)


@dataclass(frozen=True)
class PlannedQuestion:
    """A question as the learner plans and stores it.

    Items are named by key, a digest of id and content, so the log holds nothing of an item that
    has been deleted, and an answer never passes to other content sent under the same id.
    """

    id: str
    kind: str
    keys: tuple[str, ...]
    """In the order of `Question.items`. A pair's first is compared with its second."""
    founders: tuple[str, ...] = ()
    """The items that start a group of their own if they are found different."""
    audit: float | None = None
    """For an item drawn at random, the model's confidence at that moment."""
    suggestions: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    """The labelers whose answers this question checks."""
    review: bool = False
    """Whether an owner has asked for it."""
    source: str = ""
    target: str = ""
    """For an owner's edit, the groups that it is from and to, as nodes of the answers' graph."""
    united: tuple[str, ...] = ()
    """For a merge, the answered items of both groups. What set them apart no longer counts."""
    conditions: tuple[Condition, ...] = ()
    """They quote an item's cells, so they stay out of the log and are erased with it."""

    @property
    def behavior(self) -> Kind:
        return KINDS[self.kind]

    @property
    def is_edit(self) -> bool:
        return self.behavior.is_edit

    @property
    def subjects(self) -> tuple[str, ...]:
        """The items that it is about."""
        return self.keys[self.behavior.subject_span]

    @property
    def partner(self) -> str:
        """The item that those are compared with."""
        return self.keys[self.behavior.partner_place]

    def stored(self) -> dict[str, Any]:
        """The scripts in Redis read `id`, `kind`, `keys`, `avoid` and `review`."""
        return {
            "id": self.id,
            "kind": self.kind,
            "keys": self.keys,
            "founders": self.founders,
            "audit": self.audit,
            "suggestions": self.suggestions,
            "avoid": self.avoid,
            "review": self.review,
            "source": self.source,
            "target": self.target,
            "united": self.united,
            "conditions": self.conditions,
        }

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            id=stored["id"],
            kind=stored["kind"],
            keys=tuple(stored["keys"]),
            founders=tuple(stored["founders"]),
            audit=stored["audit"],
            suggestions=tuple(stored["suggestions"]),
            avoid=tuple(stored["avoid"]),
            review=stored["review"],
            source=stored["source"],
            target=stored["target"],
            united=tuple(stored["united"]),
            conditions=tuple(stored["conditions"]),
        )


def question_for(planned: PlannedQuestion, records: list[Record]) -> Question:
    ids, fields = zip(*(items.shown(item).values() for item in records), strict=True)
    return Question(planned.id, planned.kind, ids, fields, planned.suggestions, planned.conditions)


def name_node(name: str) -> str:
    """What stands for a group's name in an edit, and in the graph of the answers."""
    return _NAME + fold(name)


def is_name(node: str) -> bool:
    return node.startswith(_NAME)


def question_id(keys: tuple[str, ...], occasion: object) -> str:
    """The same question planned twice has the same id, so refilling a queue is idempotent."""
    return blake2b(repr((keys, occasion)).encode(), digest_size=10).hexdigest()


def imported_id(keys: tuple[str, ...], labeler: str) -> str:
    return question_id(keys, ("imported", labeler))


@dataclass(frozen=True)
class Answer:
    """One entry of the answer log.

    An "answer" replaces any earlier one to the same question, an "undo" takes it back, and a
    "late" one came after another labeler's: it is kept but does not count.
    """

    question: PlannedQuestion
    value: Value
    labeler: str
    time: float
    action: Literal["answer", "undo", "late"] = "answer"
    because: tuple[str, ...] = ()
    """The columns that the labeler marked as deciding."""

    @property
    def was_asked(self) -> bool:
        """Imports and edits were not, so they spend none of a project's limits."""
        question = self.question
        return not question.is_edit and question.id != imported_id(question.keys, self.labeler)

    def comparisons(self) -> list[tuple[str, str, bool]]:
        question = self.question
        return (
            [] if self.value is None else question.behavior.comparisons(question.keys, self.value)
        )

    def labels(self) -> list[tuple[str, str]]:
        question = self.question
        return [] if self.value is None else question.behavior.labels(question.keys, self.value)

    def shares(self) -> dict[str, float]:
        return {} if self.value is None else self.question.behavior.shares(self.value)

    def names(self) -> list[str]:
        return [] if self.value is None else self.question.behavior.names(self.value)

    def stored(self) -> dict[str, Any]:
        """Only the first suggestion is kept: an audit is judged by it."""
        brief = {"suggestions": self.question.suggestions[:1], "conditions": ()}
        return {
            "query": self.question.stored() | brief,
            "value": self.value,
            "labeler": self.labeler,
            "time": self.time,
            "action": self.action,
            "because": self.because,
        }

    def comparable(self) -> Any:
        """Equal for two answers that say the same."""
        value: Any = fold(self.value) if isinstance(self.value, str) else self.value
        if isinstance(value, dict):
            value = sorted((fold(name), share) for name, share in value.items())
        return value, self.because

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        value = stored["value"]
        return cls(
            PlannedQuestion.of(stored["query"]),
            value=tuple(value) if isinstance(value, list) else value,
            labeler=stored["labeler"],
            time=stored["time"],
            action=stored["action"],
            because=tuple(stored["because"]),
        )


def plain_answer(value: Any) -> Any:
    """An answer in values that JSON can hold, with each label spelled as it will be stored."""
    if isinstance(value, Enum):
        return plain_answer(value.value)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Mapping):
        shares = {name if type(name) is str else spelled(name): v for name, v in value.items()}
        if len(shares) < len(value):
            raise InputError("a group is named twice")
        return {name: plain_answer(share) for name, share in shares.items()}
    if isinstance(value, np.ndarray) and not value.ndim:
        return plain_answer(value[()])
    if isinstance(value, list | tuple | set | frozenset) or np.ndim(value):
        return list(map(plain_answer, value))
    if isinstance(value, Real | Decimal) and math.isfinite(value):
        return json.loads(spelled(float(value) if isinstance(value, Fraction) else value))
    if isinstance(value, UUID):
        return spelled(value)
    raise InputError(f"{quoted(value)} is no answer: give a bool, a name, ids or shares")


def with_statuses(log: Sequence[Answer]) -> list[tuple[Answer, str]]:
    """Each answer ever given, and whether it is counted, replaced, undone or late."""
    statuses: dict[int, str] = {}
    standing: dict[str, int] = {}
    for index, answer in enumerate(log):
        if (
            answer.action != "late"
            and (earlier := standing.pop(answer.question.id, None)) is not None
        ):
            statuses[earlier] = "undone" if answer.action == "undo" else "replaced"
        if answer.action == "answer":
            standing[answer.question.id] = index
        if answer.action != "undo":
            statuses[index] = "late" if answer.action == "late" else "counted"
    return [(log[index], status) for index, status in statuses.items()]


def checked_value(kind: str, value: object, options: Options, shown: Sequence[Record]) -> Value:
    """An answer as it is logged, or an error that says what this kind of question takes."""
    value = plain_answer(value)
    return None if value is None else KINDS[kind].checked(value, options, shown)


def checked_columns(names: object, schema: Schema) -> tuple[str, ...]:
    """The columns of an explanation. One value of a vector is written as `features[3]`."""
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list | tuple | set):
        raise InputError(f"an explanation is a list of columns, not {quoted(names)}")
    known = set(schema.names(*FEATURES))
    for name in names:
        vector, _, place = str(name).rpartition("[")
        widths = [column.width for column in schema.having("vector") if column.name == vector]
        if str(name) not in known and place not in (f"{i}]" for i in range(sum(widths))):
            raise InputError(f"{quoted(name)} is not a column that the groups are learned from")
    return tuple(sorted(set(map(str, names))))


def checked_count(count: object) -> int:
    if not isinstance(count, int | np.integer) or not 0 <= count <= limits.QUESTIONS_PER_ASK:
        raise InputError(f"ask for 0 to {limits.QUESTIONS_PER_ASK} questions, not {quoted(count)}")
    return int(count)
