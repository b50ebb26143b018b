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
from samekind.data.tables import ID, SEQ
from samekind.errors import UnavailableError
from samekind.model.model import Model
from samekind.results import assignments
from samekind.store import erasure, id_count
from samekind.store.archive import Archive, damage_text
from samekind.store.projects import ProjectStore, State
from samekind.store.question_queue import QuestionQueue

_SHORT_BACKLOG = 100_000
"""The status waits for the ids of this many rows to be counted. More would take too long."""
_NO_REPORT = {
    "groups": 0,
    "group_list": [],
    "quality": None,
    "conflicts": [],
    "labelers": {},
    "importance": {},
    "inferred": 0,
}


def newest(project: ProjectStore, state: State) -> tuple[Model | None, pa.Table]:
    """The model and the view that overrides it."""
    return _fetch(project, state["version"])


@lru_cache(16)
def _fetch(project: ProjectStore, version: int) -> tuple[Model | None, pa.Table]:
    model, view = project.redis.hmget(project.key("results"), ["model", "view"])
    return (
        Model.from_bytes(model) if model else None,
        assignments.view_of(codec.table_from_bytes(view))
        if view
        else assignments.VIEW.empty_table(),
    )


def current(project: ProjectStore, state: State) -> assignments.Results:
    return assignments.Results(state.schema, state.options.id_column, *newest(project, state))


def standing_items(
    project: ProjectStore,
    state: State,
    start: int = 0,
    end: int | None = None,
    skip_damaged: bool = False,
) -> Iterator[pa.Table]:
    """The archived items, less those whose id came again."""
    archive, end = Archive(project), state["archived_to"] if end is None else end
    dropped = assignments.superseded(
        archive.read(start, end, [ID, SEQ], skip_damaged) if state["has_own_ids"] else ()
    )
    return assignments.without(archive.read(start, end, None, skip_damaged), dropped)


def part(project: ProjectStore, name: str) -> Any:
    return json.loads(project.redis.hget(project.key("results"), name) or "null")


def overview(project: ProjectStore, members: bool) -> dict[str, Any]:
    """The learner makes one only while someone is looking."""
    name = "members" if members else "map"
    project.run("watch", name, 5)
    found = project.wait(lambda: part(project, name), 10, "the learner")
    history = sorted(
        map(json.loads, project.redis.hvals(project.key("history"))), key=itemgetter("answers")
    )
    return {**found, "history": history}


def await_archive(project: ProjectStore, seconds: float) -> int:
    """Wait until every item so far is archived. Returns the sequence number after the last."""
    end = project.state()["next_seq"]
    project.wait(lambda: project.state()["archived_to"] >= end or None, seconds, "the scorers")
    return end


def await_learner(project: ProjectStore, seconds: float, summaries: bool = True) -> State:
    """Wait for results that reflect every answer so far, and every archived item."""
    if summaries:
        project.run("freshen")
    now = project.state()
    wanted = {
        "log": QuestionQueue(project).counts()["log"],
        "summaries": now["summaries"] * summaries,
    }
    wanted["revision"] = now["revision"]

    def reflected() -> State | None:
        state = project.state()
        return state if all(state[f"published_{k}"] >= n for k, n in wanted.items()) else None

    state = project.wait(reflected, seconds, "the learner")
    if summaries and state["stocked_outgrown"] and state["summaries"] == now["summaries"]:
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
        **(part(project, "report") or _NO_REPORT),
        "columns": state.schema.roles(),
        "to_review": counts["to_review"],
        "set_aside": state["set_aside"],
        "damaged": damaged,
        "erasing": erasure.pending(project, state),
        "fault": fault(state, damaged),
    }
