"""A scorer's share of the sweeps, exports and searches."""

import time
from collections.abc import Callable, Iterable, Iterator
from logging import ERROR
from typing import Any, NamedTuple

import pyarrow as pa
import redis

from samekind._util import codec, logs
from samekind.errors import NotFoundError
from samekind.model.sweep import Sweep
from samekind.results.assignments import unembedded
from samekind.store import exports, scans
from samekind.store.projects import ProjectStore, State
from samekind_workers.setbacks import Setbacks

_TRIES = 3
"""A part that outlives this many scorers is passed over, or left to its export."""
_FAULT_SECONDS = 1.0
_KEPT_TASKS = 8
"""Each holds a model."""


class _Task(NamedTuple):
    project: ProjectStore
    scan: scans.Scan
    work: Callable[[Iterable[pa.Table]], bytes]


class Scanner:
    def __init__(self) -> None:
        self._tasks: dict[str, _Task] = {}
        """By the scan's id, the latest used last."""
        self._served_at: dict[ProjectStore, float] = {}
        self._setbacks = Setbacks("scanning", _FAULT_SECONDS)

    def do_a_part(self, scorer: str, states: dict[ProjectStore, State]) -> bool:
        """For the project that has waited longest. Returns whether there was one."""
        served = {p: self._served_at.get(p, 0) for p, state in states.items() if state["scans"]}
        self._served_at = served
        self._tasks = {id_: task for id_, task in self._tasks.items() if task.project in served}
        for project in filter(self._setbacks.is_due, sorted(served, key=served.__getitem__)):
            with self._setbacks.contained(project):
                if (lease := scans.take(project, scorer)) is not None:
                    served[project] = time.monotonic()
                    self._do(lease)
                    if states[project].has_fault("scanning"):
                        project.report_fault("scanning", "")
                    return True
        return False

    def _do(self, lease: scans.PartLease) -> None:
        result, slot = b"", None
        try:
            if lease.tries <= _TRIES and (task := self._task(lease)) is not None:
                result = task.work(task.scan.items(lease.project, lease.number))
                slot = lease.scorer if task.scan.kind == scans.SWEEP else None
        except (OSError, NotFoundError, redis.RedisError):
            raise  # The part stays this scorer's, and is tried again.
        except Exception as error:
            logs.event(ERROR, "a part of a scan failed", error, project=lease.project.uid)
        lease.finish(result, slot)

    def _task(self, lease: scans.PartLease) -> _Task | None:
        if (task := self._tasks.pop(lease.scan_id, None)) is None:
            if (found := lease.task()) is None:
                return None
            scan, job = found
            is_sweep = scan.kind == scans.SWEEP
            work = _shortlister(job) if is_sweep else exports.scorers_side(scan.kind, job)
            task, posted = _Task(lease.project, scan, work), scans.posted_ids(lease.project)
            kept = [
                (i, t) for i, t in self._tasks.items() if t.project != task.project or i in posted
            ]
            self._tasks = dict(kept[1 - _KEPT_TASKS :])
        self._tasks[lease.scan_id] = task
        return task


def _shortlister(job: Any) -> Callable[[Iterable[pa.Table]], bytes]:
    """Its result covers all parts that it has done, so the learner merges one for each scorer."""
    sweep, held = Sweep.from_bytes(job), None

    def rated(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for batch in batches:
            waiting = unembedded(batch, sweep.schema)
            yield batch.filter(~waiting) if waiting.any() else batch

    def shortlist(batches: Iterable[pa.Table]) -> bytes:
        nonlocal held
        held = sweep.shortlist(rated(batches), held)
        return b"" if held is None else codec.table_to_bytes(held)

    return shortlist
