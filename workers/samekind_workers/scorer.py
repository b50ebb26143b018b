"""A scorer: shards in, segments and summaries out."""

import time
from logging import ERROR, WARNING

import pyarrow as pa

from samekind._util import logs
from samekind.data.tables import ID, NOVELTY, RATING
from samekind.errors import NotFoundError, UnavailableError
from samekind.features import text
from samekind.model.model import scored
from samekind.model.summary import summarize
from samekind.store import heartbeats, published, scorer_limits, shards
from samekind.store.archive import Archive
from samekind.store.connection import SCORERS_CHANNEL
from samekind.store.projects import ProjectStore, State, attempts
from samekind_workers.worker import Worker

_SHARDS_PER_TURN = 24
_TRIES = 4
"""Shards that outlive this many scorers are archived without being scored."""
_LINGER_SECONDS = 0.1
"""After a small turn, let shards gather, so that a steady stream gives larger segments."""
_PEER_SECONDS = 2.0


class Scorer(Worker):
    """Owns nothing but a cached model. If it dies, another takes its shards and starts again."""

    role, channel = "scorer", SCORERS_CHANNEL
    _is_new = True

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
        start, load = time.monotonic(), 0.0
        for project, state in self.store.states().items():  # One turn each: all get their share.
            try:
                load += self._turn(project, state, scorers)
            except NotFoundError:
                self.store.files.remove_folder(project.uid)
            except (OSError, UnavailableError) as error:
                logs.event(WARNING, "shards wait", project=project.uid, cause=str(error))
                project.report_fault(str(error))
        if load:
            self.worked += time.monotonic() - start
        if 0 < load < 1:
            self.stopping.wait(start + _LINGER_SECONDS - time.monotonic())
        self.heartbeat.wait_for_wakeups(0 if load else 1)

    def _turn(self, project: ProjectStore, state: State, scorers: int) -> float:
        """Returns the share of a full turn that there was to do."""
        if not state["backlog_bytes"]:
            return 0
        most = 2 if state.schema.having("text") else _SHARDS_PER_TURN
        if (turn := shards.take(project, self.name(), scorers, most)) is None:
            return 0
        table, summary = self._scored(project, turn)
        archive = Archive(project)
        segment = archive.write(turn.scorer, table.drop_columns([NOVELTY, RATING]))
        if not turn.commit(segment, len(table), summary):
            archive.discard(segment)
        elif len(turn.shards) < 4 and state["watch_backup"] < time.time():
            archive.compact(turn.scorer)
        return len(turn.shards) / most

    def _scored(
        self, project: ProjectStore, turn: shards.ShardLease
    ) -> tuple[pa.Table, pa.Table | None]:
        state, table = project.state(), turn.items()
        model, view = published.newest(project, state)
        try:
            if turn.tries <= _TRIES:
                done = scored(
                    text.embedded(table, state.schema, state.options.encoder), model, True
                )
                watched = view[ID].combine_chunks() if state["has_own_ids"] else None
                return done, summarize(done, state.options.seed, watched)
        except UnavailableError:
            raise
        except Exception as error:
            logs.event(ERROR, "scoring failed", error, project=project.uid)
        logs.event(ERROR, "rows set aside", project=project.uid, rows=len(table), tries=turn.tries)
        return scored(table, None, True), None
