"""A project in one process, with no servers."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind import registry
from samekind._util import codec
from samekind.data import items, tables
from samekind.data.schema import Schema, checked_ids
from samekind.data.tables import ID, SEQ
from samekind.errors import InputError
from samekind.features import text
from samekind.learning import snapshots
from samekind.learning.core import Core
from samekind.learning.methods import Methods
from samekind.learning.reporting.status import report
from samekind.learning.reporting.view import view
from samekind.local.queue import LocalQueue
from samekind.model.model import Model, predictions, required, scored
from samekind.model.summary import summarize
from samekind.options import Options
from samekind.project import Project, id_of
from samekind.questions import (
    Answer,
    Question,
    checked_columns,
    checked_count,
    checked_value,
    question_for,
)
from samekind.results import answer_log, assignments

_PART_BYTES = 16 << 20
_OWN = "(your own)"
"""Stands in the options for a method that was given as an object, which cannot be saved."""


class Learner(Project):
    """Takes the options that `docs/reference.md` lists. Here `strategy` may also be a function
    `rate(probabilities, features)`, and `estimator` a scikit-learn classifier.

    >>> learner = Learner(ask="label")
    >>> ids = learner.add([{"size": size} for size in (1.0, 1.2, 1.1, 8.0, 8.3, 8.1)])
    >>> for question in learner.ask(2):
    ...     learner.tell(question, "small" if question.fields[0]["size"] < 5 else "large")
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
        self._queue = LocalQueue()
        self._parts: list[tuple[float, pa.Table]] = []
        self._unobserved: list[pa.Table] = []
        self._next_seq = 0
        self._has_own_ids = False
        self._results: assignments.Results | None = None

    @property
    def options(self) -> Options:
        return self._core.options

    def add(self, rows: Any, ids: Sequence[Any] | None = None) -> list[str]:
        table = tables.to_table(rows)
        if not len(table):
            return checked_ids([] if ids is None else ids, 0).to_pylist()
        schema, table = self._core.schema.admit(table, ids, self.options)
        self._has_own_ids |= ID in table.column_names
        # A copy, or the items would change when the caller reuses an array.
        table = pa.table([pa.concat_arrays(c.chunks) for c in table.columns], table.column_names)
        table = text.embedded(items.numbered(table, self._next_seq), schema, self.options.encoder)
        self._core.configure(self.options, schema)
        self._next_seq += len(table)
        self._parts.append((self._clock(), table))
        self._unobserved.append(table)
        self._results = None
        return table[ID].to_pylist()

    def _batches(self) -> Iterator[pa.Table]:
        return _regrouped([table for _, table in self._parts])

    def _standing(self) -> Iterator[pa.Table]:
        """The items, less those whose id came again."""
        dropped = assignments.superseded(self._batches() if self._has_own_ids else ())
        return assignments.without(self._batches(), dropped)

    def _caught_up(self) -> Core:
        """Do for the added rows what the service's scorers do."""
        core = self._core
        if self._unobserved:
            model, held = core.model(), core.working_table() if self._has_own_ids else None
            watched = None if held is None else held[ID].combine_chunks()
            for table in _regrouped(self._unobserved):
                core.observe(
                    summarize(scored(table, model, rated=True), self.options.seed, watched)
                )
            self._unobserved = []
        if self.options.retention_days is not None:
            oldest = self._clock() - self.options.retention_days * 86400
            if expired := [t for added, t in self._parts if added < oldest and len(t)]:
                self._erase([], expired[-1][SEQ][-1].as_py() + 1)
        return core

    def ask(self, count: int = 1) -> list[Question]:
        core, queue, now = self._caught_up(), self._queue, self._clock()
        count = int(min(checked_count(count), queue.allowance(self.options, self._next_seq, now)))
        if count and (sweep := core.start_sweep()):
            core.take_shortlist(sweep.shortlist(self._standing()))
        queries = core.plan(count, queue.open(now))
        keys = dict.fromkeys(key for query in queries for key in query.keys)
        records = dict(zip(keys, core.records(list(keys)), strict=True))
        for query in queries:
            queue.keep(query, (records[key] for key in query.keys))
            queue.lease(query, now, self.options.lease_seconds)
        return [question_for(query, queue.items_of(query)) for query in queries]

    def tell(self, question: Question | str, answer: Any, because: Sequence[str] = ()) -> None:
        query = self._queue.find(id_of(question))
        shown = [self._queue.records.get(key, {}) for key in query.keys]
        value = checked_value(query.kind, answer, self.options, shown)
        columns = checked_columns(because, self._core.schema)
        self._log(Answer(query, value, self.labeler, self._clock(), because=columns))

    def undo(self, question: Question | str) -> None:
        query = self._queue.find(id_of(question))
        self._log(Answer(query, None, self.labeler, self._clock(), "undo"))

    def _log(self, answer: Answer) -> None:
        if self._queue.append(answer):
            self._caught_up().absorb(answer, self._queue.items_of(answer.query))
            self._results = None

    def import_answers(self, rows: Any) -> int:
        table, schema = tables.to_table(rows), self._caught_up().schema
        answers = answer_log.imported(
            table, self._batches, schema, self.options, self.labeler, self._clock()
        )
        for answer, records in answers:
            self._queue.keep(answer.query, records)
            self._log(answer)
        return len(answers)

    def answers(self) -> pa.Table:
        return answer_log.log_table(self._queue.log, self._caught_up().pool.answered.ids)

    def _current(self) -> assignments.Results:
        core = self._caught_up()
        if self._results is None:
            model, known = core.model(), view(core)
            self._results = assignments.Results(core.schema, self.options.id_column, model, known)
        return self._results

    def assignment_batches(self, columns: bool = False) -> Iterator[pa.Table]:
        current = self._current()
        schemas = (table.schema for _, table in self._parts)
        originals = (
            assignments.original_columns(current.schema, schemas, self._batches)
            if columns
            else None
        )
        return current.assign(self._standing(), originals)

    def predict(self, rows: Any) -> pa.Table:
        return predictions(rows, self._current().model)

    def model(self) -> Model:
        return required(self._current().model)

    def status(self) -> dict[str, Any]:
        core, count = self._caught_up(), sum(len(table) for _, table in self._parts)
        return {
            "items": count,
            "scored": count,
            "backlog": 0,
            "answers": len(self._queue.standing),
            "open": len(self._queue.open(self._clock())),
            **report(core),
            "columns": core.schema.roles(),
        }

    def configure(self, **options: Any) -> None:
        self._core.configure(self.options.adjusted(options), self._core.schema)
        self._results = None

    def delete_items(self, ids: Sequence[Any]) -> int:
        self._caught_up()
        return self._erase(checked_ids(ids).to_pylist(), 0)

    def _erase(self, ids: list[str], before: int) -> int:
        doomed, erased, parts = pa.array(ids, pa.string()), 0, []
        for added, table in self._parts:
            gone = pc.is_in(table[ID], doomed).to_numpy() | (table[SEQ].to_numpy() < before)
            erased += int(np.count_nonzero(gone))
            if not gone.all():
                parts.append((added, table.filter(~gone) if gone.any() else table))
        self._parts, self._results, named = parts, None, set(ids)
        keys = self._queue.discard(lambda record: record[ID] in named or record[SEQ] < before)
        self._core.forget(ids, before, keys)
        return erased

    def save(self, path: str | Path) -> None:
        """Write the items, the answers and the present results to one file."""
        current = self._current()
        state = {
            "options": self.options.model_dump(),
            "schema": current.schema.to_json(),
            "parts": self._parts,
            "next_seq": self._next_seq,
            "has_own_ids": self._has_own_ids,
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
        learner._parts = [(added, table) for added, table in state["parts"]]
        learner._next_seq, learner._has_own_ids = state["next_seq"], state["has_own_ids"]
        learner._queue = queue = LocalQueue.of(state["queue"])
        learner._core.configure(learner.options, schema)
        learner._core.restore(state["core"])
        for answer in queue.log:
            learner._core.absorb(answer, queue.items_of(answer.query))
        model = state["model"] and Model.from_bytes(state["model"])
        learner._results = assignments.Results(
            schema, learner.options.id_column, model, state["view"]
        )
        return learner


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    core, known = snapshots.from_format_1(state["core"]), assignments.view_of(state["view"])
    return {**state, "core": core, "view": known}


def _is_name(method: object) -> bool:
    return method is None or isinstance(method, str)


def _regrouped(parts: list[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in tables of a size that is efficient to score."""
    run: list[pa.Table] = []
    size = 0
    for table in parts:
        if run and (size > _PART_BYTES or not table.schema.equals(run[0].schema)):
            yield pa.concat_tables(run)
            run, size = [], 0
        run.append(table)
        size += table.nbytes
    if run:
        yield pa.concat_tables(run)
