"""The owner's edits and searches, on a project in the store."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from samekind.results import assignments, search
from samekind.results.editor import Editor
from samekind.store import exports, published
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore
from samekind.store.question_queue import QuestionQueue


class StoreEditor(Editor):
    """With `fresh` it first waits for the backlog, so that it sees every item so far."""

    def __init__(
        self,
        project: ProjectStore,
        labeler: str,
        seconds: float,
        fresh: bool = False,
        key: str | None = None,
    ) -> None:
        if fresh:
            published.await_archive(project, seconds)
        self._project, self._seconds = project, seconds
        self._state = state = published.await_learner(project, seconds, summaries=fresh)
        results, directory = published.current(project, state), published.part(project, "directory")
        queue = QuestionQueue(project)
        super().__init__(queue, results, directory or {}, state.options, labeler, key)

    def _standing(self, start: int) -> Iterable[pa.Table]:
        return published.standing_items(self._project, self._state, start)

    def _first_matches(self, wanted: search.Filter, cursor: int, limit: int) -> pa.Table | None:
        return exports.find(self._project, self._state, wanted, cursor, limit, self._seconds)

    def _latest(self, ids: Sequence[str]) -> pa.Table | None:
        return assignments.latest_versions(Archive(self._project).read(), ids)

    def _originals(self) -> pa.Schema:
        archive = Archive(self._project)
        return assignments.original_columns(self._state.schema, archive.schemas(), archive.read)

    def _settle(self) -> None:
        published.await_learner(self._project, self._seconds, summaries=False)
