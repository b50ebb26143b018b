"""A scorer: shards in, segments and summaries out. In the time that is left, scans."""

import time
from contextlib import suppress
from logging import ERROR

import pyarrow as pa
import redis

from samekind._util import logs
from samekind.data.tables import EMBEDDING, ID, NOVELTY, RATING
from samekind.errors import DamagedError, NotFoundError, UnavailableError
from samekind.features import text
from samekind.model.model import scored
from samekind.model.summary import summarize
from samekind.results.assignments import unembedded
from samekind.store import heartbeats, published, scorer_limits, shards
from samekind.store.archive import Archive, ReplacedError, Segment
from samekind.store.connection import SCORERS_CHANNEL
from samekind.store.projects import ProjectStore, State, attempts
from samekind_workers.scanning import Scanner
from samekind_workers.setbacks import Setbacks
from samekind_workers.worker import Worker

_SHARDS_PER_TURN, _TEXT_SHARDS_PER_TURN = 24, 2
_SMALL_TURN = 4
"""After a turn of fewer shards than this, there is time to join small segments."""
_SCAN_SHARE = 0.2
"""Of a scorer's time, scans get this much even under a backlog that never ends."""
_TRIES = 4
"""Shards that outlive this many scorers are archived without being scored."""
_LINGER_SECONDS = 0.1
"""After a small turn, let shards gather, so that a steady stream gives larger segments."""
_PEER_SECONDS = 2.0
_FAULT_SECONDS = 1.0
_RETRY_SECONDS = 2, 3600
"""The first and the longest pause between tries of rows that were set aside."""


class Scorer(Worker):
    """Owns nothing but a cached model. If it dies, another takes its shards and starts again."""

    role, channel = "scorer", SCORERS_CHANNEL

    def __init__(self, redis_url: str, archive: str) -> None:
        super().__init__(redis_url, archive)
        self._is_new = True
        self._setbacks = Setbacks("scoring", _FAULT_SECONDS)
        self._compaction = Setbacks("compaction", 30 * _FAULT_SECONDS)
        self._scanner, self._scan_due_at = Scanner(), 0.0

    def _count_scorers(self) -> int:
        """A new one waits briefly for the minimum, so those started together share the work."""
        limits = scorer_limits.limits(self.store) if self._is_new else None
        for _ in attempts(_PEER_SECONDS if limits else 0):
            count = sum(name.startswith(self.role) for name in heartbeats.living(self.store))
            if limits and count >= limits.min:
                break
        self._is_new = False
        return max(count, 1)

    def step(self) -> None:
        scorers = self._count_scorers()
        start, load, states = time.monotonic(), 0.0, self.store.states()
        for project, state in states.items():  # One turn each: all get their share.
            if self._setbacks.is_due(project):
                with self._setbacks.contained(project):
                    load += self._visit(project, state, scorers)
        has_scanned = self._scan(states, is_busy=load >= 1)
        if load or has_scanned:
            self.worked += time.monotonic() - start
        if 0 < load < 1 and not has_scanned:
            self.stopping.wait(start + _LINGER_SECONDS - time.monotonic())
        self.heartbeat.wait_for_wakeups(0 if load or has_scanned else 1)

    def _scan(self, states: dict[ProjectStore, State], is_busy: bool) -> bool:
        start = time.monotonic()
        if is_busy and start < self._scan_due_at:
            return False
        has_scanned = self._scanner.do_a_part(self.name(), states)
        self._scan_due_at = start + (time.monotonic() - start) / _SCAN_SHARE
        return has_scanned

    def _visit(self, project: ProjectStore, state: State, scorers: int) -> float:
        try:
            return self._turn(project, state, scorers) or self._retry(project, state)
        except NotFoundError:
            self.store.files.remove_folder(state.folder)  # This turn may have made it again.
            raise

    def _turn(self, project: ProjectStore, state: State, scorers: int) -> float:
        """Returns the share of a full turn that there was to do."""
        if not state["backlog_bytes"]:
            return 0
        most = _TEXT_SHARDS_PER_TURN if state.schema.having("text") else _SHARDS_PER_TURN
        if (turn := shards.take(project, self.name(), scorers, most)) is None:
            return 0
        table, summary = self._scored_or_set_aside(project, turn)
        archive = Archive(project)
        segment = archive.write(turn.scorer, table, set_aside=summary is None)
        if not turn.commit(segment, len(table), summary):
            archive.discard(segment)
        elif len(turn.shards) < _SMALL_TURN and state["wanted_backup"] < time.time():
            self._compact(project, state)
        return len(turn.shards) / most

    def _compact(self, project: ProjectStore, state: State) -> None:
        if self._compaction.is_due(project):
            with self._compaction.contained(project):
                Archive(project).compact(self.name())
                if state.has_fault("compaction"):
                    project.report_fault("compaction", "")
            project.state()  # Raises if the project was deleted while a segment was written.

    def _scored_or_set_aside(
        self, project: ProjectStore, turn: shards.ShardLease
    ) -> tuple[pa.Table, pa.Table | None]:
        state, table = project.state(), turn.items()
        try:
            if turn.tries <= _TRIES:
                return _scored(project, state, table)
        except (UnavailableError, redis.RedisError):
            raise
        except Exception as error:
            logs.event(ERROR, "scoring failed", error, project=project.uid)
        logs.event(ERROR, "rows set aside", project=project.uid, rows=len(table), tries=turn.tries)
        return scored(table, None), None

    def _retry(self, project: ProjectStore, state: State) -> float:
        """Try one segment of rows that were set aside, if that is due. Returns 1 if it worked."""
        now = time.time()
        if not state["set_aside"] or now < max(state["retry_at"], state["wanted_backup"]):
            return 0
        if not (tries := project.run("claim_retry", *_RETRY_SECONDS)):
            return 0
        archive = Archive(project)
        try:
            if waiting := [segment for segment in archive.segments() if segment.set_aside]:
                return self._score_again(project, waiting[tries % len(waiting)])
            # Format 1 counted such rows without marking their segments.
            if all(self._score_again(project, segment) for segment in archive.segments()):
                project.run("compare_and_set", "set_aside", state["set_aside"], 0)
        except (NotFoundError, redis.RedisError):
            raise
        except Exception as error:
            logs.event(ERROR, "rows stay set aside", error, project=project.uid, tries=tries)
        return 0

    def _score_again(self, project: ProjectStore, segment: Segment) -> bool:
        """Whether none of the segment's rows is left waiting."""
        archive, state = Archive(project), project.state()
        with suppress(ReplacedError, DamagedError):
            table = archive.load(segment)
            if not (segment.set_aside or unembedded(table, state.schema).any()):
                return True
            table = table.select([name for name in table.column_names if name != EMBEDDING])
            table, summary = _scored(project, state, table)
            new = archive.write(name := self.name(), table, segment.time)
            return archive.swap(name, [segment], new, summary=summary)
        return False


def _scored(project: ProjectStore, state: State, table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows as they are archived, and their summary."""
    model, view = published.newest(project, state)
    done = scored(text.embedded(table, state.schema, state.options.encoder), model, True)
    tracked_ids = view[ID].combine_chunks() if state["has_own_ids"] else None
    return done.drop_columns([NOVELTY, RATING]), summarize(done, state.options.seed, tracked_ids)
