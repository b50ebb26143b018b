"""A project's items in Parquet segments. Readers trust only the manifest."""

import json
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self, TypeVar
from uuid import uuid4

import pyarrow as pa

from samekind._util import codec
from samekind.data import tables
from samekind.data.tables import SEQ
from samekind.errors import DamagedError
from samekind.store import segment_files
from samekind.store.projects import ProjectStore

T = TypeVar("T")
_SMALL_BYTES = 1 << 20
_FAN_IN = 16
"""So many segments under that size are joined into one."""
_HOUR_SECONDS = 3600
CHECK_SECONDS = 5.0
"""How long a download may be held back to look for damage. Any found later breaks it off."""
_UNREADABLE = (OSError, ValueError, KeyError)
"""What Arrow raises for bytes that are not the Parquet file they should be."""
DESTROYED = "destroyed"
"""Stands for the worker in the name of a damaged segment whose file an erasure has removed."""


class ReplacedError(Exception):
    """The segment has left the manifest since that was read."""


class Segment(NamedTuple):
    name: str
    first: int
    end: int
    """Its sequence numbers lie in [first, end). Other segments may hold some of those."""
    size: int
    time: float
    """When its newest item was archived."""
    rows: int | None = None
    checksum: int | None = None
    """The file's CRC-32. Format 1 recorded neither this nor the rows."""
    set_aside: int = 0
    """How many of its rows could not be scored: all or none."""

    def entry(self) -> str:
        """As the manifest has it."""
        fields = self.first, self.end, self.size, self.time, self.rows, self.checksum
        return json.dumps([*fields, self.set_aside])

    @classmethod
    def of(cls, name: str, entry: str | bytes) -> Self:
        first, end, size, archived, *since_format_2 = json.loads(entry)
        rows, checksum, set_aside = since_format_2 or (None, None, 0)
        return cls(name, first, end, size, archived, rows, checksum, set_aside)


def segments_of(manifest: dict[bytes, bytes]) -> list[Segment]:
    found = (Segment.of(name.decode(), entry) for name, entry in manifest.items())
    return sorted(found, key=lambda segment: (segment.first, segment.end))


def damage_text(damaged: Sequence[dict[str, Any]]) -> str:
    """For entries of `Archive.damaged`."""
    text = "the segment {file}, with rows {first:,} to {last:,}, {cause}".format(**damaged[0])
    return text + (f" (and {len(damaged) - 1:,} more are damaged)" if len(damaged) > 1 else "")


class Archive:
    def __init__(self, project: ProjectStore) -> None:
        self._project, self._files = project, project.store.files

    @cached_property
    def folder(self) -> str:
        return self._project.state().folder

    def segments(self) -> list[Segment]:
        return segments_of(self._project.redis.hgetall(self._project.key("manifest")))

    def damaged(self) -> list[dict[str, Any]]:
        """The segments that were found damaged, with the sequence numbers that they span."""
        found = map(json.loads, self._project.redis.hvals(self._project.key("damaged")))
        return sorted(found, key=lambda entry: entry["first"])

    def damaged_names(self) -> set[str]:
        return set(map(bytes.decode, self._project.redis.hkeys(self._project.key("damaged"))))

    def new_name(self, worker: str) -> str:
        """It holds the number of cleanups so far. After one more, the scripts refuse it."""
        return f"{worker}.{self._project.state()['cleanups']}_{uuid4().hex[:12]}.parquet"

    def write(
        self, worker: str, table: pa.Table, archived: float | None = None, set_aside: bool = False
    ) -> Segment:
        """The segment is not part of the archive until a script has put it in the manifest."""
        data, name = segment_files.encoded(table), self.new_name(worker)
        self._files.write(self.folder, name, data)
        return Segment(
            name,
            first=table[SEQ][0].as_py(),
            end=table[SEQ][-1].as_py() + 1,
            size=table.nbytes,
            time=archived or time.time(),
            rows=len(table),
            checksum=zlib.crc32(data),
            set_aside=len(table) if set_aside else 0,
        )

    def discard(self, segment: Segment) -> None:
        self._files.remove(self.folder, segment.name)

    def content(self, segment: Segment) -> bytes:
        """The file's bytes, if they are whole."""
        if segment.name.startswith(DESTROYED):
            raise self._damage(segment, "was damaged, and an erasure has removed what was left")
        try:
            data = self._files.read(self.folder, segment.name)
        except FileNotFoundError:
            raise self._damage(segment, "is missing") from None
        if segment.checksum is None:
            try:
                segment_files.decoded(data).validate(full=True)
            except _UNREADABLE:
                raise self._damage(segment, "cannot be read") from None
        elif zlib.crc32(data) != segment.checksum:
            raise self._damage(segment, "is cut short or changed")
        return data

    def load(self, segment: Segment, columns: list[str] | None = None) -> pa.Table:
        if columns is None:
            return segment_files.decoded(self.content(segment))
        # Only the whole file can tell damage from a store that cannot be reached.
        with suppress(*_UNREADABLE):
            table = self._files.read_columns(self.folder, segment.name, columns)
            if segment.rows in (None, len(table)):
                return table
        return self.load(segment).select(columns)

    def _damage(self, segment: Segment, cause: str) -> Exception:
        """The error for a file that is not as the manifest says. Damage is noted for the status."""
        self._project.state()  # Raises if the whole project has been deleted.
        if not self._files.has_folder(self.folder):  # As when a volume is not mounted.
            return FileNotFoundError(f"the archive has no folder {self.folder}")
        entry = {
            "file": f"{self.folder}/{segment.name}",
            "first": segment.first,
            "last": segment.end - 1,
            "rows": segment.rows,
            "cause": cause,
        }
        if not self._project.run("note_damage", segment.name, json.dumps(entry)):
            return ReplacedError()
        return DamagedError(
            f"{damage_text([entry])}: put the file back, restore a backup, or skip what is damaged"
        )

    def _listed(self) -> list[bytes]:
        self._project.state()
        return self._project.redis.hkeys(self._project.key("manifest"))

    def check(self, segment: Segment) -> None:
        """Raises if it is damaged. A file that has been put back counts as whole again."""
        with suppress(ReplacedError):
            self.content(segment)
        self._project.run("note_damage", segment.name, "")

    def check_briefly(self, skip_damaged: bool, seconds: float = CHECK_SECONDS) -> None:
        """Before a download, while an error can still be given in place of it."""
        known, deadline = self.damaged_names(), time.monotonic() + seconds
        for segment in sorted(self.segments(), key=lambda segment: segment.name not in known):
            if segment.name in known or time.monotonic() < deadline:
                try:
                    self.check(segment)
                except DamagedError:
                    if not skip_damaged:
                        raise

    def _each(
        self, read: Callable[[Segment], T], segments: list[Segment], skip_damaged: bool
    ) -> Iterator[T | None]:
        known = self.damaged_names() if skip_damaged else set()
        for segment in segments:
            try:
                yield None if segment.name in known else read(segment)
            except DamagedError:
                if not skip_damaged:
                    raise
                yield None

    def read(
        self,
        start: int = 0,
        end: int = 1 << 62,
        columns: list[str] | None = None,
        skip_damaged: bool = False,
        listed: list[Segment] | None = None,
    ) -> Iterator[pa.Table]:
        """The items from `start` up to `end`, in stream order.

        `listed` are their segments as of some earlier time, which saves reading the manifest.
        """
        while True:
            segments = [s for s in listed or self.segments() if s.end > start and s.first < end]
            listed = None
            loaded = self._each(lambda s: self.load(s, columns), segments, skip_damaged)
            held: list[pa.Table] = []
            with suppress(ReplacedError):
                for new, following in zip(loaded, [*segments[1:], None], strict=False):
                    held += [] if new is None else [new]
                    safe = end if following is None else max(start, following.first)
                    ready = [part for table in held if len(part := _between(table, start, safe))]
                    held = [part for table in held if len(part := _between(table, safe, end))]
                    start = safe
                    if ready:
                        yield ready[0] if len(ready) == 1 else tables.concat(ready).sort_by(SEQ)
                return

    def _schema(self, segment: Segment) -> pa.Schema:
        with suppress(*_UNREADABLE):
            return self._files.schema(self.folder, segment.name)
        return self.load(segment).schema

    def schemas(self, skip_damaged: bool = False) -> list[pa.Schema]:
        while True:
            with suppress(ReplacedError):
                found = self._each(self._schema, self.segments(), skip_damaged)
                return [schema for schema in found if schema is not None]

    def swap(
        self,
        worker: str,
        old: Sequence[Segment],
        new: Segment | None,
        erased: int | None = None,
        summary: pa.Table | None = None,
    ) -> bool:
        """Put `new` in the place of `old`, unless someone else has replaced any of those.

        An erasure gives its number of rows, and rows that were set aside bring their summary.
        """
        change = {
            "worker": worker,
            "old": [segment.name for segment in old],
            "set_aside": (new.set_aside if new else 0) - sum(s.set_aside for s in old),
        }
        change |= {"name": new.name, "entry": new.entry()} if new else {}
        change |= {} if erased is None else {"erased": erased}
        sent = b"" if summary is None else codec.table_to_bytes(summary)
        swapped = self._project.run("replace_segments", json.dumps(change), sent)
        for segment in old if swapped else filter(None, [new]):
            self.discard(segment)
        return bool(swapped)

    def compact(self, worker: str) -> None:
        """Join one run of small segments. They are of one hour, so that retention stays sharp."""
        damaged = self.damaged_names()

        def kind(segment: Segment) -> tuple[bool, float]:
            is_sound = not segment.set_aside and segment.name not in damaged
            return is_sound and segment.size < _SMALL_BYTES, segment.time // _HOUR_SECONDS

        for (joinable, _), segments in groupby(self.segments(), kind):
            if joinable and len(run := list(segments)[:_FAN_IN]) == _FAN_IN:
                with suppress(ReplacedError, DamagedError):
                    table = tables.concat([self.load(segment) for segment in run]).sort_by(SEQ)
                    self.swap(worker, run, self.write(worker, table, max(s.time for s in run)))
                return

    def remove_strays(self) -> None:
        """Remove the files outside the manifest. Any that was still to be committed is refused."""
        names = set(self._files.names(self.folder))
        if names.difference(map(bytes.decode, self._listed())):
            self._project.run("begin_cleanup")
            for name in names.difference(map(bytes.decode, self._listed())):
                self._files.remove(self.folder, name)


def _between(table: pa.Table, start: int, end: int) -> pa.Table:
    first, last = table[SEQ].to_numpy().searchsorted([start, end])
    return table.slice(first, max(last - first, 0))
