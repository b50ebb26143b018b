"""A project's items in Parquet segments. Readers trust only the manifest."""

import json
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import tables
from samekind.data.tables import ID, SEQ
from samekind.store.projects import ProjectStore

_SMALL_BYTES = 1 << 20
_FAN_IN = 16


class Segment(NamedTuple):
    first: int
    end: int
    """Its sequence numbers lie in [first, end). Other segments may hold some of those."""
    size: int
    time: float
    """When its newest item was archived."""
    name: str

    def entry(self) -> str:
        return json.dumps(self[:-1])


class Archive:
    def __init__(self, project: ProjectStore) -> None:
        self._project, self._files, self._folder = project, project.store.files, project.uid

    def segments(self) -> list[Segment]:
        entries = self._project.redis.hgetall(self._project.key("manifest"))
        return sorted(Segment._make([*json.loads(e), name.decode()]) for name, e in entries.items())

    def write(self, worker: str, table: pa.Table, archived: float | None = None) -> Segment:
        """The segment is not part of the archive until a script has put it in the manifest."""
        name = f"{worker}.{uuid4().hex[:12]}.parquet"
        self._files.write(self._folder, name, table)
        first, last = table[SEQ][0].as_py(), table[SEQ][-1].as_py()
        return Segment(first, last + 1, table.nbytes, archived or time.time(), name)

    def discard(self, segment: Segment) -> None:
        self._files.remove(self._folder, segment.name)

    def read(
        self, start: int = 0, end: int = 1 << 62, columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """The items from `start` up to `end`, in stream order."""
        while True:
            segments = [s for s in self.segments() if s.end > start and s.first < end]
            held: list[pa.Table] = []
            try:
                for segment, following in zip(segments, [*segments[1:], None], strict=False):
                    held.append(self._files.read(self._folder, segment.name, columns))
                    safe = end if following is None else max(start, following.first)
                    ready = [part for table in held if len(part := _between(table, start, safe))]
                    held = [part for table in held if len(part := _between(table, safe, end))]
                    start = safe
                    if ready:
                        yield ready[0] if len(ready) == 1 else tables.concat(ready).sort_by(SEQ)
                return
            except FileNotFoundError:
                self._expect_replaced(segment)

    def schemas(self) -> list[pa.Schema]:
        while True:
            schemas = []
            try:
                for segment in self.segments():
                    schemas.append(self._files.schema(self._folder, segment.name))
                return schemas
            except FileNotFoundError:
                self._expect_replaced(segment)

    def _expect_replaced(self, segment: Segment) -> None:
        """A file may vanish under a reader only because another has taken its place."""
        self._project.state()
        if segment in self.segments():
            raise FileNotFoundError(f"the archive has lost {self._folder}/{segment.name}")

    def _swap(self, worker: str, old: Sequence[Segment], table: pa.Table, erased: int) -> bool:
        new = self.write(worker, table, max(s.time for s in old)) if len(table) else None
        added = (new.name, new.entry()) if new else ("", "")
        swapped = self._project.run("swap", worker, *added, erased, *(s.name for s in old))
        for segment in old if swapped else filter(None, [new]):
            self.discard(segment)
        return bool(swapped)

    def compact(self, worker: str) -> None:
        """Join one run of small segments. They are of one hour, so that retention stays sharp."""
        runs = groupby(self.segments(), lambda s: (s.size < _SMALL_BYTES, s.time // 3600))
        for (small, _), segments in runs:
            if small and len(run := list(segments)) >= _FAN_IN:
                try:
                    parts = [self._files.read(self._folder, s.name) for s in run[:_FAN_IN]]
                except FileNotFoundError:
                    return  # Another scorer was first.
                self._swap(worker, run[:_FAN_IN], tables.concat(parts).sort_by(SEQ), 0)
                return

    def erase(self, worker: str, ids: list[str], end: int, before: int) -> int:
        """Remove the rows before `before`, and those before `end` that have one of `ids`."""
        doomed = pc.field(ID).isin(pa.array(ids, pa.string())) & (pc.field(SEQ) < end)
        doomed |= pc.field(SEQ) < before
        erased, clean = 0, set[str]()
        while todo := [
            s for s in self.segments() if s.name not in clean and s.first < (end if ids else before)
        ]:
            try:
                for segment in todo:
                    count = len(
                        self._files.read(self._folder, segment.name, [ID, SEQ]).filter(doomed)
                    )
                    if count:
                        rest = self._files.read(self._folder, segment.name).filter(~doomed)
                        if (
                            not self._swap(worker, [segment], rest, count)
                            and segment in self.segments()
                        ):
                            raise OSError("this worker was given up for dead")
                        erased += count * (segment not in self.segments())
                    clean.add(segment.name)
            except FileNotFoundError:
                self._expect_replaced(segment)
        return erased

    def sweep(self, living: set[str]) -> None:
        """Remove the files that dead workers left outside the manifest."""
        names = self._files.names(self._folder)
        for name in set(names) - {segment.name for segment in self.segments()}:
            if name.partition(".")[0] not in living:
                self._files.remove(self._folder, name)


def _between(table: pa.Table, start: int, end: int) -> pa.Table:
    first, last = table[SEQ].to_numpy().searchsorted([start, end])
    return table.slice(first, max(last - first, 0))
