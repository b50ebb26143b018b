"""The stream of shards, from a producer's batch to the archive."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import pyarrow as pa

from samekind import codec
from samekind.errors import BusyError
from samekind.features import items, tables
from samekind.store.archive import Segment
from samekind.store.connection import SCORED_KEY
from samekind.store.projects import Handle

SHARD_BYTES = 256 << 10
_TEXT_ROWS = 256
"""Embedding is slow, so text comes in shards small enough to share out."""
_UNREAD_SUMMARIES = 256


def append(project: Handle, table: pa.Table, ids: Any, batch_key: str, backlog_bytes: int) -> int:
    """Check a batch and store it once. Returns the sequence number of its first row."""
    seen = project.key("batch:" + blake2b(batch_key.encode(), digest_size=16).hexdigest())
    while True:
        state = project.state()
        schema, checked = state.schema.admit(table, ids, state.options)
        size = max(SHARD_BYTES, 2048 * checked.num_columns)
        parts = tables.slices(checked, size, _TEXT_ROWS if schema.having("text") else 1 << 30)
        shards = [value for part in parts for value in (len(part), codec.table_to_bytes(part))]
        has_ids = int(tables.ID in checked.column_names)
        arguments = state.text("schema"), schema.to_json(), backlog_bytes, has_ids, *shards
        reply = project.run("append", *arguments, extra_key=seen)
        if reply == b"backlog full":
            raise BusyError("the backlog is full: the scorers are behind or stopped")
        if reply != b"schema changed":
            return int(reply)


@dataclass(frozen=True)
class Turn:
    """The shards that one scorer holds."""

    project: Handle
    scorer: str
    tries: int
    shards: dict[bytes, bytes]

    def items(self) -> pa.Table:
        firsts = (int(shard.partition(b"-")[0]) for shard in self.shards)
        parts = map(codec.table_from_bytes, self.shards.values())
        return tables.concat(list(map(items.numbered, parts, firsts)))

    def commit(self, segment: Segment, rows: int, summary: pa.Table | None) -> bool:
        """False if the shards have passed to another scorer."""
        size = sum(map(len, self.shards.values()))
        sent = b"" if summary is None else codec.table_to_bytes(summary)
        arguments = self.scorer, segment.name, segment.entry(), rows, size, sent, *self.shards
        return bool(self.project.run("commit", *arguments, extra_key=SCORED_KEY))


def take(project: Handle, scorer: str, scorers: int, most: int) -> Turn | None:
    tries, entries = project.run("take", scorer, scorers, most, _UNREAD_SUMMARIES)
    shards = {shard: fields[1] for shard, fields in entries}
    return Turn(project, scorer, tries, shards) if shards else None
