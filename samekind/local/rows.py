"""A `Learner`'s items, in memory."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Indices
from samekind.data.schema import Schema
from samekind.data.tables import ID, SEQ
from samekind.results import assignments

_BATCH_BYTES = 16 << 20
_SEQ_DIGITS = 18
"""More would not fit a sequence number."""


class Part(NamedTuple):
    added: float
    table: pa.Table
    seqs: Indices


class IdIndex:
    """The rows that may have an id, with 16 bytes for each row."""

    def __init__(self) -> None:
        self._runs: list[tuple[Indices, Indices]] = []
        """Sorted hashes and their sequence numbers. Each run is over twice the next."""

    def add(self, table: pa.Table) -> None:
        hashes, seqs = _hashes(table[ID].to_pylist()), table[SEQ].to_numpy()
        while self._runs and len(self._runs[-1][0]) <= 2 * len(hashes):
            older, older_seqs = self._runs.pop()
            hashes, seqs = np.concatenate([older, hashes]), np.concatenate([older_seqs, seqs])
        order = np.argsort(hashes)
        self._runs.append((hashes[order], seqs[order]))

    def candidates(self, ids: list[str]) -> list[int]:
        wanted, found = _hashes(ids), []
        for hashes, seqs in self._runs:
            starts, ends = hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right")
            for place in np.flatnonzero(ends > starts):
                found += seqs[starts[place] : ends[place]].tolist()
        return found


def _hashes(ids: list[str]) -> Indices:
    return np.fromiter(map(hash, ids), np.int64, len(ids))


class Rows:
    def __init__(self) -> None:
        self.next_seq = 0
        self.has_own_ids = False
        self._parts: list[Part] = []
        self._index, self._indexed = IdIndex(), 0
        self._superseded: Indices | None = None

    def append(self, table: pa.Table, now: float) -> None:
        self._parts.append(Part(now, table, table[SEQ].to_numpy()))
        self.next_seq += len(table)
        self._superseded = None

    def originals(self, schema: Schema) -> pa.Schema:
        tables = [part.table for part in self._parts]
        schemas = (table.schema for table in tables)
        return assignments.original_columns(schema, schemas, lambda: regrouped(tables))

    def _dropped(self) -> Indices:
        if self._superseded is None:
            tables = (part.table for part in self._parts)
            self._superseded = assignments.superseded(tables if self.has_own_ids else ())
        return self._superseded

    def count(self) -> int:
        """With each id once."""
        return sum(len(part.seqs) for part in self._parts) - len(self._dropped())

    def standing(self, start: int = 0) -> Iterator[pa.Table]:
        """The items from a sequence number on, less those whose id came again."""
        tables = (part.table.slice(part.seqs.searchsorted(start)) for part in self._parts)
        return assignments.without(regrouped(list(tables)), self._dropped())

    def latest(self, ids: Iterable[str]) -> pa.Table | None:
        """The standing item of each id that is there, at a cost that goes by the ids."""
        ids, by_part = list(ids), defaultdict(list)
        for seq in sorted(set(self._candidates(ids))):
            by_part[bisect_right(self._parts, seq, key=lambda part: part.seqs[0]) - 1].append(seq)
        by_part.pop(-1, None)
        found = []
        for place, seqs in by_part.items():
            part = self._parts[place]
            rows = part.seqs.searchsorted(seqs).clip(max=len(part.seqs) - 1)
            found.append(part.table.take(rows[part.seqs[rows] == seqs]))
        return assignments.latest_versions(regrouped(found), ids)

    def present(self, ids: Iterable[str]) -> set[str]:
        found = self.latest(ids)
        return set() if found is None else set(found[ID].to_pylist())

    def _candidates(self, ids: list[str]) -> list[int]:
        if not self.has_own_ids:
            return [int(item) for item in ids if item.isdecimal() and len(item) <= _SEQ_DIGITS]
        for part in self._parts[self._indexed :]:
            self._index.add(part.table)
        self._indexed = len(self._parts)
        return self._index.candidates(ids)

    def end_of_those_before(self, time: float) -> int:
        """The sequence number after the rows that were added before then, or 0."""
        old = list(takewhile(lambda part: part.added < time, self._parts))
        return int(old[-1].seqs[-1]) + 1 if old else 0

    def erase(self, ids: list[str], before: int) -> list[str]:
        """Drop these ids, and all rows before a sequence number. Returns each dropped row's id."""
        doomed, erased, parts = pa.array(ids, pa.string()), [], []
        for part in self._parts:
            gone = pc.is_in(part.table[ID], doomed).to_numpy() | (part.seqs < before)
            erased += part.table[ID].filter(gone).to_pylist()
            if not gone.any():
                parts.append(part)
            elif not gone.all():
                parts.append(Part(part.added, part.table.filter(~gone), part.seqs[~gone]))
        self._parts, self._superseded = parts, None
        self._index, self._indexed = IdIndex(), 0
        return erased

    def stored(self) -> dict[str, Any]:
        return {
            "parts": [[part.added, part.table] for part in self._parts],
            "next_seq": self.next_seq,
            "has_own_ids": self.has_own_ids,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        for added, table in stored["parts"]:
            self.append(table, added)
        self.next_seq, self.has_own_ids = stored["next_seq"], stored["has_own_ids"]


def regrouped(parts: list[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in tables of a size that is efficient to score."""
    run: list[pa.Table] = []
    size = 0
    for table in parts:
        if run and (size > _BATCH_BYTES or not table.schema.equals(run[0].schema)):
            yield pa.concat_tables(run)
            run, size = [], 0
        run.append(table)
        size += table.nbytes
    if run:
        yield pa.concat_tables(run)
