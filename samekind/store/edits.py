"""What an owner does to the groups. Each edit is an entry in the answer log."""

import time
from collections import Counter
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import items
from samekind.data.items import Record
from samekind.data.labels import checked_name, fold
from samekind.data.tables import GROUP, ID, KEY
from samekind.errors import ConflictError, NotFoundError, TooLargeError, quoted
from samekind.learning.constraints.links import is_name, name_node
from samekind.questions import Answer, PlannedQuestion, question_id
from samekind.results import assignments, search
from samekind.store import published
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore
from samekind.store.question_queue import QuestionQueue

REVIEW_ITEMS = 10_000


class Editor:
    """Acts on results that reflect every answer so far, and returns when they reflect the edit."""

    def __init__(self, project: ProjectStore, labeler: str, seconds: float) -> None:
        self._project, self._labeler, self._seconds = project, labeler, seconds
        self._state = published.await_learner(project, seconds, summaries=False)
        self._directory = published.part(project, "directory") or {}
        self._results = published.current(project, self._state)

    def _node(self, group: str) -> tuple[str, str | None]:
        """The node of a group that exists or of a new name, and the name if it is one."""
        known = self._directory.get(group)
        if known is not None and not is_name(known["node"]):
            return known["node"], None
        name = checked_name(group, self._state.options)
        return name_node(name), name

    def _record(self, kind: str, records: list[Record], name: str | None, **fields: Any) -> None:
        query = PlannedQuestion(
            uuid4().hex[:20], kind, tuple(record[KEY] for record in records), **fields
        )
        answer = Answer(query, True if name is None else name, self._labeler, time.time())
        QuestionQueue(self._project).import_answers([(answer, records)])
        published.await_learner(self._project, self._seconds, summaries=False)

    def merge(self, group: str, into: str) -> None:
        """`into` is another group, or a new name for this one."""
        if group not in self._directory:
            raise NotFoundError(f"there is no group {quoted(group)}")
        if into != group:
            (target, name), source = self._node(into), self._directory[group]["node"]
            view, both = self._results.view, pc.field("group").isin([group, name or into])
            united = view.filter(both & (pc.field("source") == "answer"))[KEY].to_pylist()
            self._record("merge", [], name, source=source, target=target, united=tuple(united))

    def move(self, ids: list[str], group: str | None) -> None:
        """Without a group, the items split off from the one that most of them are in."""
        found = assignments.latest_versions(Archive(self._project).read(), ids)
        known = set() if found is None else set(found[ID].to_pylist())
        if found is None or not known.issuperset(ids):
            raise NotFoundError(f"there is no item {quoted(min(set(ids) - known))}")
        target, name = ("", None) if group is None else self._node(group)
        [(usual, _)] = Counter(self._results.assigned(found)["group"].to_pylist()).most_common(1)
        is_new = group is None or fold(group) not in map(fold, self._directory)
        source = self._directory[usual]["node"] if is_new and usual in self._directory else ""
        self._record("move", self._records(found), name, source=source, target=target)

    def _records(self, table: pa.Table) -> list[Record]:
        return items.records(items.keyed(table, self._state.schema), self._state.schema)

    def find(self, wanted: search.Filter, cursor: int, limit: int) -> pa.Table | None:
        batches = published.standing_items(self._project, self._state, cursor)
        return search.find(self._results, batches, wanted, limit)

    def review(self, wanted: search.Filter) -> int:
        """Queue a question for each matching item that no answer has placed. Returns how many."""
        if (found := self.find(wanted, 0, REVIEW_ITEMS + 1)) is None:
            return 0
        if len(found) > REVIEW_ITEMS:
            raise TooLargeError(f"more than {REVIEW_ITEMS:,} items match; narrow the search")
        queue, labels = QuestionQueue(self._project), self._state.options.names_groups
        anchors = queue.records(
            [key for e in self._directory.values() for key in e["examples"][:1]]
        )
        questions = []
        for record, group, source in zip(
            self._records(found),
            found[GROUP].to_pylist(),
            found[search.SOURCE].to_pylist(),
            strict=True,
        ):
            if source == "answer":
                continue
            entry, shown = self._directory.get(group), [record]
            if not labels and (entry is None or not entry["examples"]):
                raise ConflictError("there is no group to compare with yet: answer some questions")
            if entry is not None and not labels:
                shown.append(anchors[entry["examples"][0]])
            keys = tuple(each[KEY] for each in shown)
            names = (group,) if entry is not None and is_name(entry["node"]) else ()
            kind = "label" if labels else "pair"
            questions.append(
                (
                    PlannedQuestion(
                        question_id(keys, "review"), kind, keys, suggestions=names, review=True
                    ),
                    shown,
                )
            )
        return queue.request(questions)
