"""What the learner has published, and waiting for it to catch up."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import Any

import pyarrow as pa

from samekind._util import codec
from samekind.errors import UnavailableError
from samekind.model.classifier import Classifier
from samekind.model.model import Model
from samekind.results import assignments
from samekind.store import erasure, id_count, scans
from samekind.store.archive import Archive, damage_text
from samekind.store.freshness import Plan, Progress, Publication
from samekind.store.projects import ProjectStore, State
from samekind.store.question_queue import QuestionQueue

_SHORT_BACKLOG = 100_000
"""The status waits for the ids of this many rows to be counted. More would take too long."""
_WANTED_SECONDS, _OVERVIEW_SECONDS = 5, 10
"""An overview is kept up for so long after a request, which waits so long for the first."""
_COUNT_SECONDS = 60
_CACHED_PROJECTS = 16
_NO_REPORT = {
    "groups": 0,
    "group_list": [],
    "quality": None,
    "conflicts": [],
    "labelers": {},
    "importance": {},
    "inferred": 0,
    "sweep": {"share": 0.0, "answers": 0},
}


def newest(project: ProjectStore, state: State) -> tuple[Model | None, pa.Table]:
    """The model and the view that overrides it."""
    return _fetch(project, state["version"])


@lru_cache(_CACHED_PROJECTS)
def _fetch(project: ProjectStore, version: int) -> tuple[Model | None, pa.Table]:
    while True:
        model, view, name = project.redis.hmget(
            project.key("results"), "model", "view", "classifier"
        )
        with suppress(_OutdatedError):
            classifier = _fetch_classifier(project, name) if name else None
            break
    return (
        Model.from_bytes(model, classifier) if model else None,
        assignments.view_of(codec.table_from_bytes(view))
        if view
        else assignments.VIEW.empty_table(),
    )


class _OutdatedError(Exception):
    """A newer classifier has been published since the model was read."""


@lru_cache(_CACHED_PROJECTS)
def _fetch_classifier(project: ProjectStore, name: bytes) -> Classifier:
    if (packed := project.redis.hget(project.key("classifier"), name)) is None:
        raise _OutdatedError
    return Classifier.from_bytes(packed)


def current(project: ProjectStore, state: State) -> assignments.Results:
    return assignments.Results(state.schema, state.options.id_column, *newest(project, state))


def scan_of(
    project: ProjectStore,
    kind: str,
    start: int,
    end: int,
    seconds: float,
    skip_damaged: bool = False,
) -> scans.Scan:
    """Of the archived items from `start` up to at least `end`, once their ids are counted."""
    superseded, end = project.wait(
        lambda: id_count.superseded(project, end), seconds, "the ids to be counted"
    )
    parts = scans.parts_of(Archive(project).segments(), start, end)
    return scans.Scan(kind, parts, superseded, skip_damaged)


def standing_items(
    project: ProjectStore,
    state: State,
    start: int = 0,
    end: int | None = None,
    skip_damaged: bool = False,
) -> Iterator[pa.Table]:
    """The archived items, less those whose id came again."""
    end = state["archived_to"] if end is None else end
    scan = scan_of(project, scans.SEARCH, start, end, _COUNT_SECONDS, skip_damaged)
    return (batch for number in range(len(scan.parts)) for batch in scan.items(project, number))


def part(project: ProjectStore, name: str) -> Any:
    return json.loads(project.redis.hget(project.key("results"), name) or "null")


def overview(project: ProjectStore, members: bool) -> dict[str, Any]:
    """The learner makes one only while someone is looking."""
    name = "members" if members else "map"
    project.run("mark_wanted", name, _WANTED_SECONDS)
    found = project.wait(lambda: part(project, name), _OVERVIEW_SECONDS, "the learner")
    history = sorted(
        map(json.loads, project.redis.hvals(project.key("history"))), key=itemgetter("answers")
    )
    return {**found, "history": history}


def await_archive(project: ProjectStore, seconds: float) -> int:
    """Wait until every item so far is archived. Returns the sequence number after the last."""
    end = project.state()["next_seq"]
    project.wait(lambda: project.state()["archived_to"] >= end or None, seconds, "the scorers")
    return end


def await_learner(
    project: ProjectStore, seconds: float, summaries: bool = True, trained: bool = False
) -> State:
    """Wait for results that reflect every answer so far.

    With `summaries` they reflect every archived item too. With that or `trained`, their classifier
    is not far behind the answers.
    """
    if summaries:
        project.run("request_refresh")
    now = project.state()
    wanted = Progress.available(now, QuestionQueue(project).counts()["log"])
    wanted = wanted if summaries else wanted._replace(summaries=0)

    def reflecting(state: State) -> State | None:
        found = Publication.of(state)
        is_untrained = found.is_training and (summaries or trained)
        return state if found.progress.covers(wanted) and not is_untrained else None

    if seconds and reflecting(now) is None:
        project.run("request_results", wanted.log, wanted.summaries, wanted.revision)
    state = project.wait(lambda: reflecting(project.state()), seconds, "the learner")
    if summaries and Plan.of(state).is_outgrown and state["summaries"] == now["summaries"]:
        return await_learner(project, seconds)  # The summaries that were waited for outgrew it.
    return state


def _await_count(project: ProjectStore, seconds: float) -> None:
    state = project.state()
    end = state["next_seq" if state["items"] - state["scored"] <= _SHORT_BACKLOG else "archived_to"]
    if not id_count.is_current(state, end):
        project.wait(lambda: id_count.is_current(project.state(), end) or None, seconds, "a count")


def fault(state: State, damaged: list[dict[str, Any]]) -> str | None:
    """All that is wrong with a project, for people."""
    causes = [state.fault(), damage_text(damaged) if damaged else ""]
    if count := state["set_aside"]:
        causes.append(f"{count:,} rows could not be scored, and will be tried again")
    return "; ".join(filter(None, causes)) or None


def status(project: ProjectStore, seconds: float = 2) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    with suppress(UnavailableError):
        await_learner(project, seconds, summaries=False)
        _await_count(project, deadline - time.monotonic())
    state, counts = project.state(), QuestionQueue(project).counts()
    backlog, damaged = state["items"] - state["scored"], Archive(project).damaged()
    return {
        "items": state.standing(),
        "scored": state.standing() - backlog,
        "backlog": backlog,
        "answers": counts["answers"],
        "open": counts["open"],
        **_NO_REPORT,
        **(part(project, "report") or {}),
        "columns": state.schema.roles(),
        "to_review": counts["to_review"],
        "set_aside": state["set_aside"],
        "damaged": damaged,
        "erasing": erasure.pending(project, state),
        "fault": fault(state, damaged),
    }
