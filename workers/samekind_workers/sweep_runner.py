"""One project's sweeps, from the learner's side."""

import time
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa

from samekind._util import codec
from samekind.learning.core import Core
from samekind.model.sweep import Sweep
from samekind.store import id_count, scans
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, State

_PARTIAL_SECONDS, _NEEDED_PARTIAL_SECONDS = 30.0, 3.0
"""A long sweep's finds are taken this often, or sooner if the questions have run out. Each time
costs a refresh."""
SHORT_ROWS, _OUTRUN_ANSWERS = 2_000_000, 5
"""A sweep of so many rows takes about a second. Labelers who give so many answers in that time are
programs, and would spend a small budget before it ends, so they wait for it."""


@dataclass
class _Run:
    sweep: Sweep
    began: int
    awaited_from: int
    end: int
    """It reaches at least this sequence number."""
    taken_at: float
    posted: scans.PostedScan | None = None
    """None while the superseded rows are being counted."""
    checked_to: int | None = None
    """Finds are ready. They wait until the count has reached this sequence number."""


class SweepRunner:
    """A sweep is not kept through the learner's death: the next learner starts another."""

    def __init__(self, project: ProjectStore, core: Core) -> None:
        self._project, self._core = project, core
        self._run: _Run | None = None

    @property
    def began(self) -> int:
        return self._run.began if self._run else 0

    @property
    def awaited_from(self) -> int:
        return self._run.awaited_from if self._run else 0

    def start_if_due(self, state: State, log: int) -> None:
        if (sweep := self._core.start_sweep()) is not None:
            self.cancel()
            self._run = _Run(
                sweep,
                began=int(time.time() * 1000),
                awaited_from=log + _OUTRUN_ANSWERS if state["scored"] <= SHORT_ROWS else 0,
                end=state["archived_to"],
                taken_at=time.monotonic(),
            )

    def cancel(self) -> None:
        run, self._run = self._run, None
        if run and run.posted:
            run.posted.drop()

    def post(self, state: State) -> None:
        """Hand a sweep that has been started to the scorers."""
        if (run := self._run) is None or run.posted is not None:
            return
        if (counted := id_count.superseded(self._project, run.end)) is not None:
            superseded, end = counted
            scored = [s for s in Archive(self._project).segments() if not s.set_aside]
            scan = scans.Scan(scans.SWEEP, scans.parts_of(scored, 0, end), superseded, True)
            run.posted = scans.PostedScan.post(self._project, state, scan, run.sweep.to_bytes())

    def collect(self, state: State, is_needed: bool) -> bool:
        """Give the core what the scorers have done. Returns whether that calls for a new plan."""
        if (run := self._run) is None or (posted := run.posted) is None:
            return False
        if (share := posted.share()) is None:
            self._core.sweeper.cancel()
            self._run = None
            return True
        pause = _NEEDED_PARTIAL_SECONDS if is_needed else _PARTIAL_SECONDS
        if share < 1:
            self._core.take_shortlist(None, share)
            if not share or time.monotonic() < run.taken_at + pause:
                return False
        # An id may have come again since the sweep began.
        run.checked_to = run.checked_to or state["archived_to"]
        if (counted := id_count.superseded(self._project, run.checked_to)) is None:
            return False
        found = (counted[0].removed_from(codec.table_from_bytes(r)) for r in posted.results())
        shortlist: pa.Table | None = reduce(run.sweep.merged, filter(len, found), None)
        self._core.take_shortlist(shortlist, share)
        run.taken_at, run.checked_to = time.monotonic(), None
        if share == 1:
            self.cancel()
        return True
