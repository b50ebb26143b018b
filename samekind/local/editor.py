"""The owner's edits and searches, in a `Learner`."""

from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa

from samekind.learning.core import Core
from samekind.learning.reporting.status import directory
from samekind.local.queue import LocalQueue
from samekind.local.rows import Rows
from samekind.results.assignments import Results
from samekind.results.editor import Editor


class LocalEditor(Editor):
    def __init__(
        self,
        core: Core,
        queue: LocalQueue,
        rows: Rows,
        results: Results,
        labeler: str,
        catch_up: Callable[[], object],
    ) -> None:
        super().__init__(queue, results, directory(core), core.options, labeler)
        self._rows, self._catch_up = rows, catch_up

    def _standing(self, start: int) -> Iterable[pa.Table]:
        return self._rows.standing(start)

    def _latest(self, ids: Sequence[str]) -> pa.Table | None:
        return self._rows.latest(ids)

    def _originals(self) -> pa.Schema:
        return self._rows.originals(self._results.schema)

    def _settle(self) -> None:
        self._catch_up()
