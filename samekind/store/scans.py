"""A scan reads the archive in parts, which the scorers share: for a sweep, an export or a search.

A part is a range of sequence numbers, so segments may be joined or replaced meanwhile. A dead
scorer's part goes to another. An erasure drops every scan, with its model and its results.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from uuid import uuid4

import pyarrow as pa

from samekind._util import codec
from samekind.store.archive import Archive, Segment
from samekind.store.id_count import Superseded
from samekind.store.projects import ProjectStore, State, attempts

PART_BYTES = 16 << 20
"""Of rows in memory. New shards wait for no more than one part."""
_PARTS_AHEAD = 32
"""So many results may wait for an export, each with a few bytes for a row."""
_PATIENCE_SECONDS = 15.0
"""An export waits so long for a living scorer's part, and then does it itself."""
SWEEP, EXPORT, SEARCH = "sweep", "export", "search"


class Part(NamedTuple):
    start: int
    end: int
    segments: list[Segment]
    """Where its rows were when the scan began."""


def parts_of(segments: Sequence[Segment], start: int, end: int) -> list[Part]:
    parts: list[Part] = []
    run: list[Segment] = []
    size = 0
    for segment in (s for s in segments if s.end > start and s.first < end):
        if size >= PART_BYTES and segment.first > start:
            parts.append(Part(start, segment.first, run))
            start, size = segment.first, 0
            run = [earlier for earlier in run if earlier.end > start]
        run.append(segment)
        size += segment.size
    return [*parts, Part(start, end, run)] if run else parts


@dataclass(frozen=True)
class Scan:
    kind: str
    parts: list[Part]
    superseded: Superseded
    skip_damaged: bool

    def items(
        self, project: ProjectStore, number: int, columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """A part's standing items, in stream order."""
        start, end, segments = self.parts[number]
        for batch in Archive(project).read(start, end, columns, self.skip_damaged, segments):
            if len(standing := self.superseded.removed_from(batch)):
                yield standing

    def stored(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "parts": [
                [start, end, [[segment.name, segment.entry()] for segment in segments]]
                for start, end, segments in self.parts
            ],
            "superseded": list(self.superseded.blocks.items()),
            "skip_damaged": self.skip_damaged,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        parts = [
            Part(start, end, [Segment.of(name, entry) for name, entry in segments])
            for start, end, segments in stored["parts"]
        ]
        superseded = Superseded(dict(stored["superseded"]))
        return cls(stored["kind"], parts, superseded, stored["skip_damaged"])


@dataclass(frozen=True)
class PostedScan:
    """The side of whoever wants the results."""

    project: ProjectStore
    id: str

    @classmethod
    def post(cls, project: ProjectStore, state: State, scan: Scan, job: Any) -> Self:
        """`job` is what to do with the items, and `state` must be no newer than its model."""
        is_sweep, posted = scan.kind == SWEEP, cls(project, uuid4().hex[:16])
        first = 0 if is_sweep else 1
        record = {
            "kind": scan.kind,
            "parts": len(scan.parts),
            "next": first,  # The first part that nobody has taken.
            "offered": len(scan.parts) if is_sweep else first + _PARTS_AHEAD,
            "done": 0,
            "leases": {},  # For each part that is being done, its scorer and its tries.
            "slots": {},  # The names of the results that are stored.
            "taken_at": 0,
        }
        task = codec.pack("scan", {"scan": scan.stored(), "job": job})
        fence = state["scrub_ticket"], state["epoch"] if is_sweep else ""
        project.run("post_scan", posted.id, json.dumps(record), task, *fence)
        return posted

    def _record(self) -> dict[str, Any] | None:
        return json.loads(self.project.redis.hget(self.project.key("scans"), self.id) or "null")

    def share(self) -> float | None:
        """Of its parts that are done. None if it has been dropped."""
        if (record := self._record()) is None:
            return None
        return record["done"] / record["parts"] if record["parts"] else 1.0

    def results(self) -> Iterator[bytes]:
        for slot in (self._record() or {}).get("slots", ()):
            if found := self.project.redis.hget(self.project.key("scan_data"), f"{self.id}:{slot}"):
                yield found

    def collect(self, number: int) -> bytes | None:
        """A part's result. None if no scorer has it, and then none will take it."""
        for spent in attempts(_PATIENCE_SECONDS):
            patient = int(spent < _PATIENCE_SECONDS)
            reply = self.project.run("collect_part", self.id, number, _PARTS_AHEAD, patient)
            if reply != 1:
                break
        return reply or None

    def drop(self) -> None:
        self.project.run("drop_scan", self.id)


class PartLease(NamedTuple):
    """A scorer's side."""

    project: ProjectStore
    scorer: str
    scan_id: str
    number: int
    tries: int

    def task(self) -> tuple[Scan, Any] | None:
        """The scan and its job. None if it has been dropped."""
        data = self.project.redis.hget(self.project.key("scan_data"), f"{self.scan_id}:task")
        if data is None:
            return None
        task = codec.unpack("scan", data)
        return Scan.of(task["scan"]), task["job"]

    def finish(self, result: bytes = b"", slot: str | None = None) -> None:
        """The result replaces any other in its slot, which by default is the part's own."""
        where = self.scan_id, self.number, self.scorer, slot or self.number
        self.project.run("finish_part", *where, result)


def take(project: ProjectStore, scorer: str) -> PartLease | None:
    if not (reply := project.run("take_part", scorer)):
        return None
    return PartLease(project, scorer, reply[0].decode(), reply[1], reply[2])


def posted_ids(project: ProjectStore) -> set[str]:
    return set(map(bytes.decode, project.redis.hkeys(project.key("scans"))))
