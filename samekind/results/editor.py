"""What an owner does to the groups. Each edit is an entry in the answer log."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from samekind.base_queue import Queue
from samekind.data import items
from samekind.data.items import Record
from samekind.data.labels import checked_name, fold
from samekind.data.tables import ID, KEY, SEQ
from samekind.errors import ConflictError, NotFoundError, TooLargeError, quoted
from samekind.kinds import LABEL, MERGE, MOVE, PAIR, Kind
from samekind.limits import REVIEW_ITEMS
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion, is_name, name_node, question_id
from samekind.results import assignments, search

Directory = dict[str, dict[str, Any]]
"""For each group, its `node` in the answers' graph and the keys of some `examples`."""
_PAGE_ROWS = 100_000
"""A search holds so many matches at a time."""


class Editor(ABC):
    """Makes one edit or search, on results that reflect every answer so far.

    An edit whose `key` has been used before is not made again.
    """

    def __init__(
        self,
        queue: Queue,
        results: assignments.Results,
        directory: Directory,
        options: Options,
        labeler: str,
        key: str | None = None,
    ) -> None:
        self._queue, self._results, self._directory = queue, results, directory
        self._options, self._labeler, self._key = options, labeler, key or uuid4().hex

    @abstractmethod
    def _standing(self, start: int) -> Iterable[pa.Table]:
        """The items from a sequence number on, with each id once."""

    @abstractmethod
    def _latest(self, ids: Sequence[str]) -> pa.Table | None:
        """The standing item of each id that is there."""

    @abstractmethod
    def _originals(self) -> pa.Schema:
        """The users' columns, as an export has them."""

    @abstractmethod
    def _settle(self) -> None:
        """Return once the results reflect the log."""

    def rename(self, group: str, name: str) -> None:
        is_taken = self._spelled(name) in self._directory.keys() - {self._spelled(group)}
        if is_taken and not self._is_made():
            raise ConflictError(f"there is a group {quoted(name)} already; merge the two instead")
        self.merge([group], name)

    def merge(self, groups: Sequence[str], into: str) -> None:
        """`into` is another group, or a new name for these."""
        self._record([] if self._is_made() else self._merges(groups, into))

    def _merges(self, groups: Sequence[str], into: str) -> list[tuple[Answer, list[Record]]]:
        groups = list(dict.fromkeys(map(self._spelled, groups)))
        for group in groups:
            if group not in self._directory:
                raise NotFoundError(f"there is no group {quoted(group)}")
        target, name = self._node(into)
        answered = self._results.view.filter(pc.field("source") == "answer")
        joined, edits = [self._spelled(into)], list[tuple[Answer, list[Record]]]()
        for group in groups:
            if group != into:
                joined.append(group)
                united = tuple(answered.filter(pc.field("group").isin(joined))[KEY].to_pylist())
                nodes = {"source": self._directory[group]["node"], "target": target}
                edits.append(self._edit(len(edits), MERGE, [], name, united=united, **nodes))
        return edits

    def move(self, ids: Sequence[str], group: str | None) -> None:
        """Without a group, the items split off from the one that most of them are in."""
        found = self._items(ids)
        target, name = ("", None) if group is None else self._node(group)
        [(usual, _)] = Counter(self._results.assigned(found)["group"].to_pylist()).most_common(1)
        is_new = group is None or self._spelled(group) not in self._directory
        source = self._directory[usual]["node"] if is_new and usual in self._directory else ""
        edit = self._edit(0, MOVE, self._records(found), name, source=source, target=target)
        self._record([] if self._is_made() else [edit])

    def find(self, wanted: search.Filter, cursor: int, limit: int) -> pa.Table | None:
        if wanted.group is not None:
            wanted = wanted.model_copy(update={"group": self._spelled(wanted.group)})
        return self._first_matches(wanted, cursor, limit)

    def _first_matches(self, wanted: search.Filter, cursor: int, limit: int) -> pa.Table | None:
        return search.find(self._results, self._standing(cursor), wanted, limit)

    def matches(self, wanted: search.Filter, limit: int | None) -> Iterator[pa.Table]:
        """The matching items as an export has them. A bad filter is refused at once."""
        originals = self._originals()

        def page(cursor: int, done: int) -> pa.Table | None:
            size = _PAGE_ROWS if limit is None else min(_PAGE_ROWS, limit - done)
            return self.find(wanted, cursor, size) if size else None

        def pages(found: pa.Table | None) -> Iterator[pa.Table]:
            done = 0
            while found is not None:
                yield found
                done += len(found)
                is_full = len(found) == _PAGE_ROWS
                found = page(found[SEQ][-1].as_py() + 1, done) if is_full else None

        return self._results.assign(pages(page(0, 0)), originals)

    def review_matches(self, wanted: search.Filter) -> int:
        """`review` for every matching item."""
        if (found := self.find(wanted, 0, REVIEW_ITEMS + 1)) is None:
            return 0
        if len(found) > REVIEW_ITEMS:
            raise TooLargeError(f"more than {REVIEW_ITEMS:,} items match; narrow the search")
        return self._review(found)

    def review(self, ids: Sequence[str]) -> int:
        """Queue a question for each item that no answer has placed. Returns how many."""
        return self._review(self._items(ids)) if ids else 0

    def _review(self, found: pa.Table) -> int:
        examples = [key for entry in self._directory.values() for key in entry["examples"][:1]]
        anchors, questions = self._queue.records(examples), []
        kind = LABEL if self._options.names_groups else PAIR
        assigned = self._results.assigned(found).to_pylist()
        for record, verdict in zip(self._records(found), assigned, strict=True):
            if verdict["source"] == "answer":
                continue
            entry, shown = self._directory.get(verdict["group"]), [record]
            if kind.compares:
                if entry is None or not entry["examples"]:
                    raise ConflictError(
                        "there is no group to compare with yet: answer some questions"
                    )
                shown.append(anchors[entry["examples"][0]])
            keys = tuple(each[KEY] for each in shown)
            names = (verdict["group"],) if entry is not None and is_name(entry["node"]) else ()
            planned = PlannedQuestion(
                question_id(keys, "review"), kind.name, keys, suggestions=names, review=True
            )
            questions.append((planned, shown))
        return self._queue.request(questions)

    def _spelled(self, group: str) -> str:
        """As the results have it, if there is such a group."""
        return next((name for name in self._directory if fold(name) == fold(group)), group)

    def _node(self, group: str) -> tuple[str, str | None]:
        """The node of a group that exists or of a new name, and the name if it is one."""
        known = self._directory.get(self._spelled(group))
        if known is not None and not is_name(known["node"]):
            return known["node"], None
        name = checked_name(group, self._options)
        return name_node(name), name

    def _items(self, ids: Sequence[str]) -> pa.Table:
        found = self._latest(ids)
        known = set() if found is None else set(found[ID].to_pylist())
        if found is None or not known.issuperset(ids):
            raise NotFoundError(f"there is no item {quoted(min(set(ids) - known))}")
        return found

    def _records(self, table: pa.Table) -> list[Record]:
        return items.records(items.keyed(table, self._results.schema), self._results.schema)

    def _edit_id(self, number: int) -> str:
        return question_id((), ("edit", self._key, number))

    def _is_made(self) -> bool:
        return self._queue.is_answered(self._edit_id(0))

    def _edit(
        self, number: int, kind: Kind, records: list[Record], name: str | None, **fields: Any
    ) -> tuple[Answer, list[Record]]:
        keys = tuple(record[KEY] for record in records)
        planned = PlannedQuestion(self._edit_id(number), kind.name, keys, **fields)
        value = True if name is None else name
        return Answer(planned, value, self._labeler, self._queue.now()), records

    def _record(self, edits: list[tuple[Answer, list[Record]]]) -> None:
        self._queue.import_answers(edits)
        self._settle()
