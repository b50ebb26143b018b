"""Questions, and the answers that make up the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, Self

import numpy as np

from samekind import limits
from samekind.errors import InputError, quoted
from samekind.features.tables import ID, KEY
from samekind.options import UNASSIGNED, Options, fold

Value = bool | str | tuple[str, ...] | None
Record = dict[str, Any]
"""One item as plain values, by column name."""


@dataclass(frozen=True)
class Question:
    """What one labeler is shown."""

    id: str
    kind: str
    items: tuple[str, ...]
    """Item ids: two for a pair, one for a label, and for a grid the one to match, then the rest."""
    fields: tuple[Record, ...] = field(default=(), compare=False, repr=False)
    """For each item, the cells that a labeler may see."""
    suggestions: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """For a label, the known names, likeliest first."""

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        return cls(**_with_tuples(sent))


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()}


@dataclass(frozen=True)
class Query:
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


def question_id(keys: tuple[str, ...], occasion: object) -> str:
    """The same question planned twice has the same id, so restocking a queue is idempotent."""
    return blake2b(repr((keys, occasion)).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True)
class Answer:
    """One entry of the answer log.

    An "answer" replaces any earlier one to the same question, an "undo" takes it back, and a
    "late" one came after another labeler's: it is kept but does not count.
    """

    query: Query
    value: Value
    labeler: str
    time: float
    action: Literal["answer", "undo", "late"] = "answer"

    def stored(self) -> dict[str, Any]:
        query = {**vars(self.query), "suggestions": self.query.suggestions[:1]}
        return {**vars(self), "query": query}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**_with_tuples(stored), "query": Query.of(stored["query"])})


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
    if kind != "grid":
        raise InputError("an edit takes no answer")
    if not isinstance(value, list | tuple | set):
        raise InputError(f"a grid takes the ids that do not belong, or unsure, not {quoted(value)}")
    keys = {record[ID]: record[KEY] for record in shown[1:] if record}
    if strangers := [item for item in value if str(item) not in keys]:
        raise InputError(f"{quoted(strangers[0])} is not among the items to compare in this grid")
    return tuple(sorted({keys[str(item)] for item in value}))


def checked_name(value: object, options: Options) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"a label question takes a group name or unsure, not {quoted(value)}")
    name = str(value).strip()
    if len(name) > limits.NAME_CHARS or not name.isprintable():
        raise InputError(f"a group name is at most {limits.NAME_CHARS} printable characters")
    listed = {fold(known): known.strip() for known in options.groups}
    if options.locked and fold(name) not in listed:
        raise InputError(f"{quoted(name)} is not in the project's locked list of groups")
    if fold(name) == UNASSIGNED:
        raise InputError(f"{UNASSIGNED!r} marks items without a group; answer unsure instead")
    return listed.get(fold(name), name)


def same_value(first: Value, second: Value) -> bool:
    if isinstance(first, str) and isinstance(second, str):
        return fold(first) == fold(second)
    return first == second


def checked_count(count: object) -> int:
    if not isinstance(count, int | np.integer) or not 0 <= count <= limits.QUESTIONS_PER_ASK:
        raise InputError(f"ask for 0 to {limits.QUESTIONS_PER_ASK} questions, not {quoted(count)}")
    return int(count)
