"""Questions, and the answers that make up the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from samekind import limits
from samekind.data import items
from samekind.data.conditions import Condition
from samekind.data.items import Record
from samekind.data.labels import checked_name
from samekind.data.schema import FEATURES, Schema
from samekind.data.tables import ID, KEY
from samekind.errors import InputError, quoted
from samekind.options import Options, fold

Value = bool | str | tuple[str, ...] | dict[str, float] | None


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

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        return cls(**_with_tuples(sent))


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()}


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
    def is_edit(self) -> bool:
        return self.kind in ("move", "merge", "flag")

    @property
    def subjects(self) -> tuple[str, ...]:
        """The items that it is about."""
        return self.keys[1:] if self.kind == "grid" else self.keys[:1]

    @property
    def partner(self) -> str:
        """The item that those are compared with."""
        return self.keys[0 if self.kind == "grid" else -1]

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**_with_tuples(stored))


def question_for(query: PlannedQuestion, records: list[Record]) -> Question:
    ids, fields = zip(*(items.shown(item).values() for item in records), strict=True)
    return Question(query.id, query.kind, ids, fields, query.suggestions, query.conditions)


def question_id(keys: tuple[str, ...], occasion: object) -> str:
    """The same question planned twice has the same id, so restocking a queue is idempotent."""
    return blake2b(repr((keys, occasion)).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True)
class Answer:
    """One entry of the answer log.

    An "answer" replaces any earlier one to the same question, an "undo" takes it back, and a
    "late" one came after another labeler's: it is kept but does not count.
    """

    query: PlannedQuestion
    value: Value
    labeler: str
    time: float
    action: Literal["answer", "undo", "late"] = "answer"
    because: tuple[str, ...] = ()
    """The columns that the labeler marked as deciding."""

    def stored(self) -> dict[str, Any]:
        query = {**vars(self.query), "suggestions": self.query.suggestions[:1], "conditions": ()}
        return {**vars(self), "query": query}

    def comparable(self) -> Any:
        """Equal for two answers that say the same."""
        value: Any = fold(self.value) if isinstance(self.value, str) else self.value
        if isinstance(value, dict):
            value = sorted((fold(name), share) for name, share in value.items())
        return value, self.because

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**_with_tuples(stored), "query": PlannedQuestion.of(stored["query"])})


def checked_value(kind: str, value: object, options: Options, shown: Sequence[Record]) -> Value:
    """An answer as it is logged, or an error that says what this kind of question takes."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None:
        return None
    if kind == "pair":
        if not isinstance(value, bool):
            raise InputError(f"a pair question takes true, false or unsure, not {quoted(value)}")
        return value
    if kind == "label":
        return checked_name(value, options)
    if kind == "rule":
        return _checked_shares(value, options)
    if kind != "grid":
        raise InputError("an edit takes no answer")
    if not isinstance(value, list | tuple | set):
        raise InputError(f"a grid takes the ids that do not belong, or unsure, not {quoted(value)}")
    keys = {record[ID]: record[KEY] for record in shown[1:] if record}
    if strangers := [item for item in value if str(item) not in keys]:
        raise InputError(f"{quoted(strangers[0])} is not among the items to compare in this grid")
    return tuple(sorted({keys[str(item)] for item in value}))


def _checked_shares(value: object, options: Options) -> dict[str, float]:
    given = {value: 1} if isinstance(value, str) else value
    if not isinstance(given, Mapping) or not 0 < len(given) <= limits.GROUP_NAMES:
        raise InputError(f"a rule takes each group's share, as {{name: 0.9}}, not {quoted(value)}")
    for share in given.values():
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InputError(f"a share is a number from 0 to 1, not {quoted(share)}")
    shares = {checked_name(name, options): float(share) for name, share in given.items()}
    if len(set(map(fold, shares))) < len(given):
        raise InputError("a group is named twice")
    if (total := sum(shares.values())) > 1.02:
        raise InputError(f"the shares add up to {total:.0%}")
    return shares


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
