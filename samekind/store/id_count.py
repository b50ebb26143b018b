"""How many archived rows have an id that comes again, and so are left out of an export."""

import time

import numpy as np
from numpy.typing import NDArray

from samekind.data.tables import ID, SEQ
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, State


def is_current(state: State, end: int) -> bool:
    """Whether the stored count covers the rows before `end`, and every erasure."""
    has_erasures = state["counted_erasures"] == state["archive_erasures"]
    return not state["has_own_ids"] or (has_erasures and state["counted_to"] >= end)


class IdCount:
    """Follows one project's archive, with 8 bytes for each distinct id. It is built anew from the
    archive's ids after a restart or an erasure.

    Ids are compared by a 64-bit hash. Among 50 million, the count is off by one in 15,000 projects.
    """

    def __init__(self, project: ProjectStore, state: State) -> None:
        self._project, self.erasures = project, state["archive_erasures"]
        self._runs: list[NDArray[np.int64]] = []
        """Sorted hashes. Each run is over twice as long as the next, so there are few."""
        self._end = self._repeated = 0

    def advance(self, state: State, seconds: float) -> None:
        """Read on for about this long, and store the count if that reaches the archive's end."""
        deadline, end = time.monotonic() + seconds, state["archived_to"]
        for batch in Archive(self._project).read(self._end, end, [ID, SEQ], skip_damaged=True):
            self._add(np.fromiter(map(hash, batch[ID].to_pylist()), np.int64, len(batch)))
            self._end = batch[SEQ][-1].as_py() + 1
            if time.monotonic() > deadline and self._end < end:
                return
        self._end = end
        self._project.run("counted", self.erasures, end, self._repeated)

    def _add(self, hashes: NDArray[np.int64]) -> None:
        hashes.sort()
        new = hashes[np.r_[True, hashes[1:] != hashes[:-1]]]
        for run in self._runs:
            new = new[run[run.searchsorted(new).clip(max=len(run) - 1)] != new]
        self._repeated += len(hashes) - len(new)
        if len(new):
            while self._runs and len(self._runs[-1]) <= 2 * len(new):
                new = np.concatenate([self._runs.pop(), new])
                new.sort(kind="stable")  # This merges two sorted halves in one pass.
            self._runs.append(new)
