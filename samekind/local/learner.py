"""A project in one process, with no servers."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from samekind import registry
from samekind._util import codec
from samekind.data import items, tables
from samekind.data.schema import Schema, checked_ids
from samekind.data.tables import ID, SEQ
from samekind.errors import InputError
from samekind.features import text
from samekind.interactive.summary import counted
from samekind.learning import snapshots
from samekind.learning.core import Core
from samekind.learning.methods import Methods
from samekind.learning.reporting.status import overview, report
from samekind.learning.reporting.view import groups, view
from samekind.local.editor import LocalEditor
from samekind.local.queue import LocalQueue, from_format_1
from samekind.local.rows import Rows, regrouped
from samekind.model.model import Model, predictions, required, scored
from samekind.model.summary import summarize
from samekind.options import Options
from samekind.project import Project, id_of
from samekind.questions import Question, checked_count
from samekind.results import answer_log, assignments
from samekind.results.frames import FrameIndexes

_CURVE_GROWTH = 1.25
"""The learning curve gets a point whenever the answers have grown by this factor."""
_OWN = "(your own)"
"""Stands in the options for a method that was given as an object, which cannot be saved."""


class Learner(Project):
    """Takes the options that `docs/reference.md` lists. Here `strategy` may also be a function
    `rate(probabilities, features)`, and `estimator` a scikit-learn classifier.

    >>> learner = Learner(ask="label")
    >>> ids = learner.add([{"size": size} for size in (1.0, 1.2, 1.1, 8.0, 8.3, 8.1)])
    >>> for question in learner.ask(2):
    ...     learner.tell(question, "small" if question.fields[0]["size"] < 5 else "large")
    'counted'
    'counted'
    >>> learner.assignments()["group"].to_pylist()
    ['small', 'small', 'small', 'large', 'large', 'large']
    """

    def __init__(
        self, *, labeler: str = "me", clock: Callable[[], float] = time.time, **options: Any
    ) -> None:
        self.labeler = labeler
        """Whom the next answers are credited to."""
        self._clock = clock
        own = {k: v for k, v in options.items() if k in registry.GROUPS and not _is_name(v)}
        checked = Options.of(**options | dict.fromkeys(own, _OWN))
        self._core = Core(checked, methods=Methods.of(checked, own))
        self._rows, self._frames = Rows(), FrameIndexes()
        self._queue = LocalQueue(self._core, self._rows, clock)
        self._unobserved: list[pa.Table] = []
        self._absorbed = 0
        self._history: dict[int, dict[str, float]] = {}
        self._results: assignments.Results | None = None

    @property
    def options(self) -> Options:
        return self._core.options

    def __repr__(self) -> str:
        """It fits nothing, so looking at a learner changes none of its questions."""
        counts = {"items": self._rows.count(), "groups": len(groups(self._core))}
        return f"<Learner: {counted(counts | self._queue.counts())}>"

    def _glance(self) -> tuple[str, dict[str, Any]]:
        return "Learner", self.status()

    def describe(self) -> tuple[Options, Schema]:
        return self.options, self._core.schema

    def _add(self, rows: Any, ids: Sequence[Any] | None) -> list[str]:
        table = tables.to_table(rows)
        if not len(table):
            return checked_ids([] if ids is None else ids, 0).to_pylist()
        schema, table = self._core.schema.admit(table, ids, self.options)
        self._rows.has_own_ids |= ID in table.column_names
        # A copy, or the items would change when the caller reuses an array.
        table = pa.table([pa.concat_arrays(c.chunks) for c in table.columns], table.column_names)
        table = text.embedded(
            items.numbered(table, self._rows.next_seq), schema, self.options.encoder
        )
        self._core.configure(self.options, schema)
        self._rows.append(table, self._clock())
        self._unobserved.append(table)
        self._results = None
        return table[ID].to_pylist()

    def _caught_up(self) -> Core:
        """Do for the added rows what the service's scorers do, and absorb the new answers."""
        core = self._core
        if self._unobserved:
            model, held = core.model(), core.working_table() if self._rows.has_own_ids else None
            tracked_ids = None if held is None else held[ID].combine_chunks()
            for table in regrouped(self._unobserved):
                core.observe(
                    summarize(scored(table, model, rated=True), self.options.seed, tracked_ids)
                )
            self._unobserved = []
        if self.options.retention_days is not None:
            oldest = self._clock() - self.options.retention_days * 86400
            if before := self._rows.end_of_those_before(oldest):
                self._erase([], before)
        self._absorb()
        return core

    def _absorb(self) -> None:
        for answer in self._queue.log(self._absorbed):
            self._core.absorb(answer, self._queue.items_of(answer.question))
            self._absorbed += 1
            self._results = None

    def ask(self, count: int = 1) -> list[Question]:
        self._caught_up()
        questions = self._queue.lease(self.labeler, checked_count(count))
        last = next(reversed(self._history), 0)
        if questions and len(self._queue.standing) > last * _CURVE_GROWTH:
            self._note_quality()
        return questions

    def _note_quality(self) -> None:
        if (quality := self._core.quality()) is not None:
            answers = len(self._queue.standing)
            point = {"estimate": quality.estimate, "low": quality.low, "high": quality.high}
            self._history.pop(answers, None)
            self._history[answers] = {"answers": answers, **point}

    def tell(self, question: Question | str, answer: Any, because: Sequence[str] = ()) -> str:
        outcome = self._queue.tell(id_of(question), answer, self.labeler, because)
        self._caught_up()
        return outcome

    def undo(self, question: Question | str) -> None:
        self._queue.undo(id_of(question), self.labeler)
        self._caught_up()

    def _release(self, question: str, skip: bool) -> None:
        self._queue.release(question, self.labeler if skip else None)

    def _flag(self, question: str, item: str, note: str) -> str:
        flag = self._queue.flag(question, item, note, self.labeler)
        self._caught_up()
        return flag

    def _revert(self, question: str | None, labeler: str | None) -> int:
        count = self._queue.revert(question, labeler)
        self._caught_up()
        return count

    def _editor(self) -> LocalEditor:
        parts = self._core, self._queue, self._rows
        return LocalEditor(*parts, self._current(), self.labeler, self._caught_up)

    def import_answers(self, rows: Any) -> int:
        table, schema = tables.to_table(rows), self._caught_up().schema
        answers = answer_log.imported(
            table, self._rows.latest, schema, self.options, self.labeler, self._clock()
        )
        self._queue.import_answers(answers)
        self._absorb()
        return len(answers)

    def answers(self) -> pa.Table:
        return answer_log.log_table(self._queue.log(), self._caught_up().pool.answered.ids)

    def _current(self) -> assignments.Results:
        core = self._caught_up()
        if self._results is None:
            model, known = core.model(), view(core)
            self._results = assignments.Results(core.schema, self.options.id_column, model, known)
        return self._results

    def assignment_batches(self, columns: bool = False) -> Iterator[pa.Table]:
        current = self._current()
        originals = self._rows.originals(current.schema) if columns else None
        return current.assign(self._rows.standing(), originals)

    def _predict(self, rows: Any) -> pa.Table:
        return predictions(rows, self._current().model)

    def model(self) -> Model:
        return required(self._current().model)

    def status(self) -> dict[str, Any]:
        core, count = self._caught_up(), self._rows.count()
        self._note_quality()
        return {
            "items": count,
            "scored": count,
            "backlog": 0,
            **self._queue.counts(),
            **report(core),
            "columns": core.schema.roles(),
            "set_aside": 0,
            "damaged": [],
            "erasing": None,
            "fault": None,
        }

    def _overview(self) -> dict[str, Any]:
        found = overview(self._caught_up(), with_members=False)
        self._note_quality()
        return {**found, "history": [point for _, point in sorted(self._history.items())]}

    def configure(self, **options: Any) -> None:
        self._core.configure(self.options.adjusted(options), self._core.schema)
        self._results = None

    def delete_items(self, ids: Sequence[Any]) -> int:
        self._caught_up()
        return self._erase(checked_ids(ids).to_pylist(), 0)

    def _erase(self, ids: list[str], before: int) -> int:
        erased, named = self._rows.erase(ids, before), set(ids)
        self._frames.forget(list(set(erased) - self._rows.present(erased)))
        self._results = None
        keys = self._queue.discard(lambda record: record[ID] in named or record[SEQ] < before)
        self._core.forget(ids, before, keys)
        return len(erased)

    def save(self, path: str | Path) -> None:
        """Write the items, the answers and the present results to one file."""
        current = self._current()
        state = {
            "options": self.options.model_dump(),
            "schema": current.schema.to_json(),
            **self._rows.stored(),
            "frames": self._frames.stored(),
            "history": list(self._history.values()),
            "queue": self._queue.stored(),
            "core": self._core.snapshot(),
            "model": current.model and current.model.to_bytes(),
            "view": current.view,
        }
        with codec.replacing(path) as file:
            file.write(codec.pack("learner", state))

    @classmethod
    def load(cls, path: str | Path, **methods: Any) -> Self:
        """A strategy or an estimator of your own is not in the file: give it again."""
        state = codec.unpack("learner", Path(path).read_bytes(), {1: _from_format_1})
        for option in registry.GROUPS:
            if state["options"].get(option) == _OWN and option not in methods:
                raise InputError(f"this learner had your own {option}: load it with {option}=...")
        for option in methods.keys() - registry.GROUPS:
            raise InputError(f"load takes only methods; set {option} with configure")
        learner, schema = cls(**state["options"] | methods), Schema.from_json(state["schema"])
        learner._rows.restore(state)
        learner._queue.restore(state["queue"])
        learner._frames.restore(state["frames"])
        learner._history = {point["answers"]: point for point in state["history"]}
        learner._core.configure(learner.options, schema)
        learner._core.restore(state["core"])
        learner._absorb()
        model = state["model"] and Model.from_bytes(state["model"])
        learner._results = assignments.Results(
            schema, learner.options.id_column, model, state["view"]
        )
        return learner


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    core, known = snapshots.from_format_1(state["core"]), assignments.view_of(state["view"])
    added = {"queue": from_format_1(state["queue"]), "frames": [], "history": []}
    return {**state, "core": core, "view": known, **added}


def _is_name(method: object) -> bool:
    return method is None or isinstance(method, str)
