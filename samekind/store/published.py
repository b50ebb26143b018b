"""What the learner has published, and waiting for it to catch up."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import Any
from uuid import uuid4

import pyarrow as pa

from samekind._util import codec
from samekind.data.tables import ID, SEQ
from samekind.errors import UnavailableError
from samekind.model.model import Model
from samekind.results import assignments
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, State
from samekind.store.question_queue import QuestionQueue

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
        codec.table_from_bytes(view) if view else assignments.VIEW.empty_table(),
    )


def current(project: ProjectStore, state: State) -> assignments.Results:
    return assignments.Results(state.schema, state.options.id_column, *newest(project, state))


def standing_items(
    project: ProjectStore, state: State, start: int = 0, end: int | None = None
) -> Iterator[pa.Table]:
    """The archived items, less those whose id came again."""
    archive, end = Archive(project), state["archived_to"] if end is None else end
    dropped = assignments.superseded(
        archive.read(start, end, [ID, SEQ]) if state["has_own_ids"] else ()
    )
    return assignments.without(archive.read(start, end), dropped)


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


def status(project: ProjectStore, seconds: float = 2) -> dict[str, Any]:
    with suppress(UnavailableError):
        await_learner(project, seconds, summaries=False)
    state, counts = project.state(), QuestionQueue(project).counts()
    return {
        "items": state["items"],
        "scored": state["scored"],
        "backlog": state["items"] - state["scored"],
        "answers": counts["answers"],
        "open": counts["open"],
        **(part(project, "report") or _NO_REPORT),
        "columns": state.schema.roles(),
        "to_review": counts["to_review"],
        "set_aside": state["set_aside"],
        "fault": state.text("fault") or None,
    }


def erase(project: ProjectStore, ids: list[str], seconds: float) -> int:
    """Have the learner erase these items. The request stands even if the wait times out."""
    receipt = uuid4().hex
    request = {"ids": ids, "end": project.state()["next_seq"], "receipt": receipt}
    project.run("request_erasure", json.dumps(request))
    done = project.key(f"erased:{receipt}")
    rows = project.wait(lambda: project.redis.get(done), seconds, "the deletion, which will go on")
    project.store.scrub()
    return int(rows)
