"""Erasing items: a durable job, whose every step may be repeated.

1. The request waits in the project's list until the rows before it are archived.
2. Upkeep takes the rows out of the segments, and removes every file outside the manifest.
3. The learner takes them out of the questions, the working set and the model, and ends the
   request. That drops every scan.
4. Redis's files are rewritten.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data.tables import ID, SEQ
from samekind.errors import DamagedError, UnavailableError
from samekind.store import scrub
from samekind.store.archive import DESTROYED, Archive, ReplacedError, Segment, segments_of
from samekind.store.projects import ProjectStore, State, attempts

DAY_SECONDS = 86400


class Request(NamedTuple):
    """Erase the rows before `before`, and those before `end` that have one of `ids`."""

    receipt: str
    end: int
    ids: Sequence[str] = ()
    before: int = 0
    damaged: Sequence[str] = ()
    """Segments to give up whole, if they are still damaged."""

    @classmethod
    def of(cls, stored: bytes) -> "Request":
        fields = json.loads(stored)
        named, damaged = fields.get("ids", ()), fields.get("damaged", ())
        return cls(fields["receipt"], fields["end"], named, fields.get("before", 0), damaged)

    def stored(self) -> str:
        rows = {"ids": self.ids, "before": self.before, "damaged": self.damaged}
        return json.dumps({"receipt": self.receipt, "end": self.end, **rows})

    def has_left_the_archive(self, state: State) -> bool:
        return state.text("erased_from_archive") == self.receipt


def receipt_key(project: ProjectStore, receipt: str) -> str:
    return project.key(f"erased:{receipt}")


def _submit(project: ProjectStore, request: Request) -> None:
    receipt = receipt_key(project, request.receipt)
    project.run("request_erasure", request.stored(), extra_key=receipt)


def erase(project: ProjectStore, key: str | None, seconds: float, **what: Any) -> int:
    """Returns the number of rows once every step is done. After a timeout the job goes on.

    `what` has `ids` or `damaged`. With the same and the same `key`, this waits for the same job.
    """
    receipt = blake2b(json.dumps([key or uuid4().hex, what]).encode(), digest_size=16).hexdigest()
    _submit(project, Request(receipt, project.state()["next_seq"], **what))
    for _ in attempts(seconds):
        project.state()  # Raises if the project has been deleted meanwhile.
        outcome = json.loads(project.redis.get(receipt_key(project, receipt)) or "{}")
        if outcome and not scrub.unserved(project.redis, outcome["ticket"]):
            return outcome["rows"]
    left = (pending(project, project.state()) or {}).get("left", "it is about to end")
    raise UnavailableError(f"the erasure is not done, and will go on: {left}")


def expire(project: ProjectStore, state: State, days: float) -> None:
    """Request the erasure of the rows that are older than this."""
    segments, oldest = Archive(project).segments(), time.time() - days * DAY_SECONDS
    before = min([state["archived_to"], *(s.first for s in segments if s.time > oldest)])
    if segments and segments[0].first < before:
        _submit(project, Request(uuid4().hex, before, before=before))


def next_request(project: ProjectStore) -> Request | None:
    stored = project.redis.lindex(project.key("erasures"), 0)
    return None if stored is None else Request.of(stored)


def pending(project: ProjectStore, state: State) -> dict[str, Any] | None:
    """How many erasures are not done, and what is left of the oldest."""
    unscrubbed = scrub.unserved(project.redis, state["scrub_ticket"])
    count = project.redis.llen(project.key("erasures")) + bool(unscrubbed)
    if (request := next_request(project)) is None:
        return {"requests": count, "left": unscrubbed} if unscrubbed else None
    if state["archived_to"] < request.end:
        left = "the rows are still in the backlog"
    elif request.has_left_the_archive(state):
        left = "the rows are still in the questions and the model"
    else:
        left = "the rows are still in the archive"
    return {"requests": count, "left": ": ".join(filter(None, [left, state.fault()]))}


class ArchiveEraser:
    """Step 2 of one request."""

    def __init__(self, project: ProjectStore, worker: str, request: Request) -> None:
        self._project, self._worker, self._request = project, worker, request
        self._archive = Archive(project)
        named = pc.field(ID).isin(pa.array(request.ids, pa.string()))
        self._doomed = (named & (pc.field(SEQ) < request.end)) | (pc.field(SEQ) < request.before)

    def run(self) -> None:
        request, clean = self._request, set[str]()
        self._archive.remove_strays()  # On a full disk, this may make the room that is needed.
        reach = request.end if request.ids or request.damaged else request.before
        while todo := [
            s for s in self._archive.segments() if s.name not in clean and s.first < reach
        ]:
            for segment in todo:
                with suppress(ReplacedError):
                    clean.add(self._cleaned(segment))
        self._archive.remove_strays()
        self._project.run("leave_archive", request.receipt)

    def _cleaned(self, segment: Segment) -> str:
        """Returns the name of what then stands for the segment."""
        archive, request = self._archive, self._request
        if segment.end <= request.before and segment.rows is not None:
            return self._replace(segment, None, segment.rows)
        try:
            if segment.name in request.damaged:
                archive.check(segment)
            if not (request.ids or request.before):
                return segment.name
            if not len(archive.load(segment, [ID, SEQ]).filter(self._doomed)):
                return segment.name
            table = archive.load(segment)
        except DamagedError:
            return self._cleaned_though_damaged(segment)
        rest, new = table.filter(~self._doomed), None
        if len(rest):
            new = archive.write(self._worker, rest, segment.time, bool(segment.set_aside))
        return self._replace(segment, new, len(table) - len(rest))

    def _cleaned_though_damaged(self, segment: Segment) -> str:
        """Rows cannot be taken out. If it may hold one, the file goes, but not its entry."""
        if segment.end <= self._request.before or segment.name in self._request.damaged:
            return self._replace(segment, None, self._rows_in(segment))
        if segment.name.startswith(DESTROYED) or not self._may_hold_doomed(segment):
            return segment.name
        remains = segment._replace(name=self._archive.new_name(DESTROYED))
        self._replace(segment, remains, 0)
        with suppress(DamagedError):
            self._archive.check(remains)  # So that the status goes on naming the rows.
        return remains.name

    def _may_hold_doomed(self, segment: Segment) -> bool:
        if segment.first < self._request.before or self._project.state()["has_own_ids"]:
            return True
        numbers = (int(id_) for id_ in self._request.ids if id_.isascii() and id_.isdigit())
        return any(segment.first <= number < segment.end for number in numbers)

    def _rows_in(self, damaged: Segment) -> int:
        """Where format 1 has not recorded them, they are those that no other segment has."""
        if damaged.rows is not None:
            return damaged.rows
        key, read = self._project.key, self._project.redis.pipeline()
        fields, manifest = read.hgetall(key("state")).hgetall(key("manifest")).execute()
        state = self._project.state(fields)
        rest = state["scored"] - state["erasing_rows"]
        for segment in segments_of(manifest):
            with suppress(DamagedError):
                if segment != damaged:
                    rest -= segment.rows or len(self._archive.load(segment, [SEQ]))
        return min(rest, damaged.end - damaged.first)

    def _replace(self, old: Segment, new: Segment | None, erased: int) -> str:
        if self._archive.swap(self._worker, [old], new, erased):
            return (new or old).name
        if old in self._archive.segments():
            raise OSError("another worker has taken over")
        raise ReplacedError
