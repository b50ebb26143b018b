"""The verbs that `Learner` and a `Client`'s project share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from samekind.data.files import writing
from samekind.model.model import Model
from samekind.questions import Question


class Project(ABC):
    @abstractmethod
    def add(self, rows: Any, ids: Sequence[Any] | None = None) -> list[str]:
        """Add a DataFrame, Arrow table, 2-D array or list of dicts, and return the items' ids.

        Without `ids`, an item's id is its arrival number. If a row is refused, none is added.
        """

    @abstractmethod
    def ask(self, count: int = 1) -> list[Question]:
        """Lease up to `count` questions. An empty list means that there is nothing to ask."""

    @abstractmethod
    def tell(self, question: Question | str, answer: Any, because: Sequence[str] = ()) -> None:
        """A pair takes a bool, a label a name, a grid the ids that do not belong, and a rule
        `{name: share}`. None is unsure. `because` has the columns that decided it.

        Repeating an answer changes nothing; giving another replaces your first.
        """

    @abstractmethod
    def undo(self, question: Question | str) -> None:
        """Take back the answer to a question."""

    @abstractmethod
    def import_answers(self, rows: Any) -> int:
        """Take rows with `id` and `label`, or `id`, `other_id` and `same`. Returns how many."""

    @abstractmethod
    def answers(self) -> pa.Table:
        """Every answer given, with its labeler, its time and whether it counts."""

    @abstractmethod
    def assignment_batches(self, columns: bool = False) -> Iterator[pa.Table]:
        """`assignments` in parts, for projects larger than memory."""

    @abstractmethod
    def predict(self, rows: Any) -> pa.Table:
        """Group and confidence of rows that are not added."""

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
        """Id, group, confidence and source of each item, and if asked its original columns."""
        return pa.concat_tables(self.assignment_batches(columns))

    def export(self, path: str | Path, columns: bool = True) -> int:
        """Write the assignments as CSV, TSV, JSON Lines or Parquet, by the file's name."""
        return writing.write_file(path, self.assignment_batches(columns))


def id_of(question: Question | str) -> str:
    return question.id if isinstance(question, Question) else str(question)
