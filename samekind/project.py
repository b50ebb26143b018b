"""The verbs that `Learner` and a `Client`'s project share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from samekind import limits
from samekind.data import tables, typed
from samekind.data.files import writing
from samekind.data.labels import spelled
from samekind.data.schema import Schema, checked_ids
from samekind.errors import InputError, SamekindError, TooLargeError, quoted
from samekind.model.model import Model
from samekind.options import Options
from samekind.questions import Question
from samekind.results import frames
from samekind.results.assignments import ASSIGNMENTS
from samekind.results.search import Filter

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Edits(Protocol):
    """`results.editor.Editor`, here or behind HTTP."""

    def rename(self, group: str, name: str) -> None: ...
    def merge(self, groups: Sequence[str], into: str) -> None: ...
    def move(self, ids: Sequence[str], group: str | None) -> None: ...
    def review(self, ids: Sequence[str]) -> int: ...
    def matches(self, wanted: Filter, limit: int | None) -> Iterator[pa.Table]: ...


class Project(ABC):
    _frames: frames.FrameIndexes

    def add(self, rows: Any, ids: Sequence[Any] | None = None) -> list[str]:
        """Add a DataFrame, Arrow table, 2-D array or list of dicts, and return the items' ids.

        Without `ids`, an item's id is its arrival number. If a row is refused, none is added.
        """
        added = self._add(rows, ids)
        self._frames.note(rows, added)
        return added

    @abstractmethod
    def ask(self, count: int = 1) -> list[Question]:
        """Lease up to `count` questions. An empty list means that there is nothing to ask."""

    @abstractmethod
    def tell(self, question: Question | str, answer: Any, because: Sequence[str] = ()) -> str:
        """A pair takes a bool, a label a name, a grid the ids that do not belong, and a rule
        `{name: share}`. None is unsure. `because` has the columns that decided it.

        Repeating an answer changes nothing; giving another replaces your first. Returns "counted",
        "unchanged", or "late" if another labeler has answered first.
        """

    @abstractmethod
    def undo(self, question: Question | str) -> None:
        """Take back your answer to a question."""

    def skip(self, question: Question | str) -> None:
        """Leave a question to someone else."""
        self._release(id_of(question), skip=True)

    def release(self, question: Question | str) -> None:
        """Give a question back unanswered, so that anyone can have it at once."""
        self._release(id_of(question), skip=False)

    def flag(self, question: Question | str, item: Any = None, note: str = "") -> str:
        """Keep a question's item out of the groups, as junk. Returns the id that `undo` takes."""
        if item is None:
            if not isinstance(question, Question) or len(question.items) > 1:
                raise InputError("say which of the question's items to flag")
            item = question.items[0]
        return self._flag(id_of(question), checked_ids([item])[0].as_py(), str(note))

    def label(self, count: int | None = None) -> int:
        """Ask questions in the terminal or the notebook's cell. Returns how many were answered."""
        from samekind.interactive.session import Session

        return Session(self).run(count)

    def rename(self, group: Any, name: Any) -> None:
        """Give a group a name that no other has."""
        self._editor().rename(_group(group), _group(name))

    def merge(self, groups: Any, into: Any) -> None:
        """Join one group or several to another, or under a new name."""
        self._editor().merge(list(map(_group, _several(groups))), _group(into))

    def move(self, ids: Any, group: Any = None) -> None:
        """Put items in a group, under a new name, or with None in a new group of their own."""
        if moved := _ids(ids, limits.ITEMS_PER_MOVE):
            self._editor().move(moved, None if group is None else _group(group))

    def review(self, ids: Any) -> int:
        """Have each of these items that has no answer asked about first. Returns how many."""
        return self._editor().review(_ids(ids, limits.REVIEW_ITEMS))

    def search(
        self,
        text: str | None = None,
        group: Any = None,
        *,
        column: str | None = None,
        below: float | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """The rows of `assignments(columns=True)` that have `text` in a cell, or in `column`, are
        in `group`, and have a confidence `below` this."""
        name = None if group is None else _group(group)
        try:
            wanted = Filter(
                text="" if text is None else text, column=column, group=name, below=below
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{first['loc'][0]}={quoted(first['input'])}: {first['msg']}"
            ) from None
        if limit is not None and not (hasattr(limit, "__index__") and limit >= 0):
            raise InputError(f"limit is a whole number from 0, not {quoted(limit)}")
        found = self._editor().matches(wanted, None if limit is None else int(limit))
        return self._frames.attached(pa.concat_tables(found))

    def revert(self, question: Question | str | None = None, *, labeler: str | None = None) -> int:
        """Undo anyone's answer or edit, by its `question` in `answers()`, or all of one labeler's.
        Returns how many."""
        return self._revert(None if question is None else id_of(question), labeler)

    @abstractmethod
    def import_answers(self, rows: Any) -> int:
        """Take rows with `id` and `label`, or `id`, `other_id` and `same`. Returns how many."""

    @abstractmethod
    def answers(self) -> pa.Table:
        """Every answer given, with its labeler, its time and whether it counts."""

    @abstractmethod
    def assignment_batches(self, columns: bool = False) -> Iterator[pa.Table]:
        """`assignments` in parts, for projects larger than memory."""

    def predict(self, rows: Any) -> pa.Table:
        """Group and confidence of rows that are not added. `to_pandas` gives a frame's index."""
        table = self._predict(rows)
        return frames.with_index(table, frames.index_of(rows)) if frames.is_pandas(rows) else table

    @abstractmethod
    def describe(self) -> tuple[Options, Schema]:
        """The options, and the columns with their roles."""

    @abstractmethod
    def model(self) -> Model:
        """The newest model, to save and to use offline."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """Counts, the groups, the estimated quality, conflicts, labelers and column roles."""

    @abstractmethod
    def configure(self, **options: Any) -> None:
        """Change the list of groups, the limits on questions, the lease or the retention."""

    @abstractmethod
    def delete_items(self, ids: Sequence[Any]) -> int:
        """Erase every stored copy of these items. Returns the number of rows erased."""

    def assignments(self, columns: bool = False) -> pa.Table:
        """Id, group, confidence and source of each item, and if asked its original columns.

        `to_pandas` gives each row the index that it had in the frame that was added.
        """
        return self._frames.attached(pa.concat_tables(self.assignment_batches(columns)))

    def aligned(self, frame: Any, ids: Sequence[Any] | None = None) -> Any:
        """`assignments` as a pandas frame with the rows and the index of `frame`.

        Rows are known by `ids`, else by the id column, else by the index that they were added with.
        """
        if not frames.is_pandas(frame):
            raise InputError(f"aligned takes a pandas frame, not {type(frame).__name__}")
        if ids is None and (name := self.describe()[0].id_column) is not None:
            own = tables.respelled(tables.to_table(frame), [name])
            ids = typed.original(own, name) if name in own.column_names else None
        if ids is None and len(frame):
            wanted = pa.array(self._frames.ids_of(frame), pa.string())
        else:
            wanted = checked_ids([] if ids is None else ids, len(frame))
        results = pa.concat_tables(self.assignment_batches()).select(ASSIGNMENTS.names)
        return results.take(pc.index_in(wanted, results["id"])).to_pandas().set_axis(frame.index)

    def export(self, path: str | Path, columns: bool = True) -> int:
        """Write the assignments as CSV, TSV, JSON Lines or Parquet, by the file's name."""
        return writing.write_file(path, self.assignment_batches(columns))

    def plot(self) -> "Figure":
        """The map of the items, and the estimated quality by the number of answers."""
        from samekind.interactive.plot import figure

        return figure(self._overview())

    def _repr_html_(self) -> str | None:
        from samekind.interactive.summary import as_html

        try:
            return as_html(*self._glance())
        except SamekindError:
            return None  # The notebook then shows the plain form, which names the cause.

    @abstractmethod
    def _add(self, rows: Any, ids: Sequence[Any] | None) -> list[str]: ...

    @abstractmethod
    def _predict(self, rows: Any) -> pa.Table: ...

    @abstractmethod
    def _release(self, question: str, skip: bool) -> None: ...

    @abstractmethod
    def _flag(self, question: str, item: str, note: str) -> str: ...

    @abstractmethod
    def _revert(self, question: str | None, labeler: str | None) -> int: ...

    @abstractmethod
    def _editor(self) -> Edits: ...

    @abstractmethod
    def _overview(self) -> dict[str, Any]:
        """The map's `groups` and `dots`, and the quality's `history`."""

    @abstractmethod
    def _glance(self) -> tuple[str, dict[str, Any]]:
        """A title and the status, with no waiting for a service that is down."""


def _several(given: Any) -> list[Any]:
    if hasattr(given, "to_pylist"):
        return given.to_pylist()
    return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]


def _ids(given: Any, most: int) -> list[str]:
    if len(ids := _several(given)) > most:
        raise TooLargeError(f"{len(ids):,} items; give at most {most:,} at a time")
    return checked_ids(ids).to_pylist()


def _group(given: Any) -> str:
    try:
        return spelled(given.as_py() if isinstance(given, pa.Scalar) else given)
    except InputError:
        raise InputError(f"{quoted(given)} is not a group's name") from None


def id_of(question: Question | str) -> str:
    return question.id if isinstance(question, Question) else str(question)
