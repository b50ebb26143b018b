"""The stream of shards, from a producer's batch to the archive."""

import json
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any
from uuid import uuid4

import pyarrow as pa

from samekind._util import codec
from samekind.data import items, tables
from samekind.errors import BusyError, ConflictError, NotFoundError
from samekind.store.archive import Segment
from samekind.store.connection import SCORED_KEY
from samekind.store.projects import ProjectStore, attempts

SHARD_BYTES = 512 << 10
_COLUMN_BYTES, _LARGEST_SHARD_BYTES = 32 << 10, 4 * SHARD_BYTES
"""Each column has a cost of its own, however short it is, so wide rows get larger shards."""
_TEXT_ROWS = 256
"""Embedding is slow, so text comes in shards small enough to share out."""
_UNREAD_SUMMARIES = 256
_TURN_SECONDS = 1.0
_FULL = "the backlog is full: the scorers are behind or stopped"


def _digest(key: str) -> str:
    return blake2b(key.encode(), digest_size=16).hexdigest()


def _mark(project: ProjectStore, batch_key: str) -> str:
    return project.key(f"batch:{_digest(batch_key)}")


def runs_of(project: ProjectStore, source: str) -> list[dict[str, int]]:
    """The sequence numbers that a source's rows got, in their order, as `first` and `count`."""
    return json.loads(project.redis.hget(project.key("sources"), _digest(source)) or "[]")


def append(
    project: ProjectStore,
    table: pa.Table,
    ids: Any,
    batch_key: str,
    backlog_bytes: int,
    after: str = "",
    source: str = "",
    offset: int = 0,
) -> int:
    """Check a batch and store it once. Returns the sequence number of its first row.

    With `after`, it is stored only behind the batch that has that key. With `source`, it is
    that source's rows from `offset` on, and those are recognized for as long as the project lasts.
    """
    seen = _mark(project, batch_key)
    while True:
        state = project.state()
        schema, checked = state.schema.admit(table, ids, state.options)
        crowded = project.store.is_nearly_full()
        if (crowded or state["backlog_bytes"] >= backlog_bytes) and not project.redis.exists(seen):
            raise BusyError("Redis is near its memory limit" if crowded else _FULL)
        size = min(max(SHARD_BYTES, _COLUMN_BYTES * checked.num_columns), _LARGEST_SHARD_BYTES)
        parts = tables.slices(checked, size, _TEXT_ROWS if schema.having("text") else 1 << 30)
        has_ids = int(tables.ID in checked.column_names)
        arguments = [state.text("schema"), schema.to_json(), backlog_bytes, has_ids]
        arguments += [source and _digest(source), offset]
        transaction = project.redis.pipeline()
        for part in parts:
            arguments += [len(part), payload := uuid4().hex]
            transaction.hset(project.key("payloads"), payload, codec.table_to_buffer(part))
        project.run("append_shards", *arguments, extra_key=seen, via=transaction)
        if after and not any(
            project.redis.exists(_mark(project, after)) for _ in attempts(_TURN_SECONDS)
        ):
            raise ConflictError("the batch that this one is to follow has not been stored")
        if (reply := transaction.execute()[-1]) == b"no project":
            project.redis.unlink(project.key("payloads"))
            raise NotFoundError("the project has been deleted")
        if reply == b"out of step":
            stored = sum(run["count"] for run in runs_of(project, source))
            raise ConflictError(f"{stored:,} rows of this source are stored; go on from there")
        if reply == b"backlog full":
            raise BusyError(_FULL)
        if reply != b"schema changed":
            return int(reply)


@dataclass(frozen=True)
class ShardLease:
    """The shards that one scorer holds."""

    project: ProjectStore
    scorer: str
    tries: int
    shards: dict[bytes, bytes]

    def items(self) -> pa.Table:
        # Format 1 admitted types that no segment can hold, and its backlog may still have them.
        parts = [tables.to_table(codec.table_from_bytes(each)) for each in self.shards.values()]
        firsts = [int(shard.partition(b"-")[0]) for shard in self.shards]
        # Shards in a row are numbered together, unless only some of them came with ids.
        runs: list[tuple[int, list[pa.Table]]] = []
        for index, (first, part) in enumerate(zip(firsts, parts, strict=True)):
            follows = index and first == firsts[index - 1] + len(parts[index - 1])
            if not (follows and part.schema.equals(parts[index - 1].schema)):
                runs.append((first, []))
            runs[-1][1].append(part)
        return tables.concat([items.numbered(pa.concat_tables(run), first) for first, run in runs])

    def commit(self, segment: Segment, rows: int, summary: pa.Table | None) -> bool:
        """False if the shards have passed to another scorer."""
        size = sum(map(len, self.shards.values()))
        sent = b"" if summary is None else codec.table_to_bytes(summary)
        arguments = self.scorer, segment.name, segment.entry(), rows, size, sent, *self.shards
        return bool(self.project.run("commit_shards", *arguments, extra_key=SCORED_KEY))


def take(project: ProjectStore, scorer: str, scorers: int, most: int) -> ShardLease | None:
    tries, entries = project.run("take_shards", scorer, scorers, most, _UNREAD_SUMMARIES)
    read = project.redis.pipeline(transaction=False)  # One at a time, so others get their turn.
    for _, fields in entries:
        read.hget(project.key("payloads"), fields[1])
    shards = dict(zip((shard for shard, _ in entries), read.execute(), strict=True))
    # A payload is gone if the project is, or if this scorer was given up for dead meanwhile.
    return ShardLease(project, scorer, tries, shards) if shards and all(shards.values()) else None
