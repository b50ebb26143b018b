"""Which archived rows are superseded by a later one with their id. Scans pass them over."""

import time
import zlib
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa

from samekind._util.arrays import Indices, Mask
from samekind.data.tables import ID, SEQ
from samekind.results import assignments
from samekind.store.archive import Archive
from samekind.store.projects import ProjectStore, State

_BLOCK_ROWS = 4096
_NO_ROWS = bytes(_BLOCK_ROWS // 8)
_SEQ_BITS = 40
"""Of an entry's 64 bits. The others hold a second hash of its id."""
_HASHED_ROWS = 1 << 14
"""So many ids are hashed at a time, since the learner's thread cannot run meanwhile."""
_FEW_ROWS = 100_000
"""The ids of so many rows are read sooner than a count is waited for."""


@dataclass(frozen=True)
class Superseded:
    """A set of sequence numbers, as one bit each. Blocks without any are left out."""

    blocks: dict[int, bytes] = field(default_factory=dict)

    def add(self, seqs: Indices) -> list[int]:
        """Returns the numbers of the blocks that it changed."""
        seqs = np.sort(seqs)
        numbers, firsts = np.unique(seqs // _BLOCK_ROWS, return_index=True)
        for number, part in zip(numbers.tolist(), np.split(seqs, firsts)[1:], strict=True):
            bits = np.unpackbits(np.frombuffer(self.blocks.get(number, _NO_ROWS), np.uint8))
            bits[part % _BLOCK_ROWS] = 1
            self.blocks[number] = np.packbits(bits).tobytes()
        return numbers.tolist()

    def _has(self, seqs: Indices) -> Mask:
        numbers = range(seqs.min() // _BLOCK_ROWS, seqs.max() // _BLOCK_ROWS + 1)
        packed = np.frombuffer(b"".join(self.blocks.get(n, _NO_ROWS) for n in numbers), np.uint8)
        places = seqs - numbers.start * _BLOCK_ROWS
        return (packed[places >> 3] & (0x80 >> (places & 7))) > 0

    def removed_from(self, items: pa.Table) -> pa.Table:
        if self.blocks and len(items) and (gone := self._has(items[SEQ].to_numpy())).any():
            return items.filter(~gone)
        return items


def is_current(state: State, end: int) -> bool:
    """Whether the stored count covers the rows before `end`, and every erasure and damage."""
    has_changes = state["counted_changes"] == state["archive_changes"]
    return not state["has_own_ids"] or (has_changes and state["counted_to"] >= end)


def superseded(project: ProjectStore, end: int) -> tuple[Superseded, int] | None:
    """Those before some sequence number from `end` on, and that number. None until counted."""
    state = project.state()
    if not state["has_own_ids"]:
        return Superseded(), end
    if is_current(state, end):
        read = project.redis.pipeline().hgetall(project.key("state"))
        fields, blocks = read.hgetall(project.key("superseded")).execute()
        if is_current(state := project.state(fields), end):
            return Superseded({int(n): bits for n, bits in blocks.items()}), state["counted_to"]
    if state["scored"] > _FEW_ROWS:
        return None
    found = Superseded()
    found.add(assignments.superseded(Archive(project).read(0, end, [ID, SEQ], skip_damaged=True)))
    return found, end


class IdCount:
    """Follows one project's archive, with 16 bytes for each distinct id. It is built anew from the
    archive's ids after a restart, an erasure or damage.

    Ids are compared by 88 bits of hash, which among a billion agree by chance once in 600 million.
    """

    def __init__(self, project: ProjectStore, state: State) -> None:
        self._project, self.changes = project, state["archive_changes"]
        self._runs: list[tuple[Indices, Indices]] = []
        """Sorted hashes, and each one's entry: its second hash and its latest sequence number.
        Each run is over twice as long as the next, so there are few."""
        self._superseded, self._unstored = Superseded(), set[int]()
        self._end = self._repeated = 0
        self._stored_to = -1

    def advance(self, state: State, seconds: float) -> None:
        """Read on for about this long, and store the count if that reaches the archive's end."""
        deadline, end = time.monotonic() + seconds, state["archived_to"]
        for batch in Archive(self._project).read(self._end, end, [ID, SEQ], skip_damaged=True):
            self._add(*_hashed(batch))
            self._end = batch[SEQ][-1].as_py() + 1
            if time.monotonic() > deadline and self._end < end:
                return
        self._end, blocks = end, self._superseded.blocks
        changed = chain.from_iterable((number, blocks[number]) for number in self._unstored)
        reach = self._stored_to, end
        if self._project.run("store_count", self.changes, *reach, self._repeated, *changed):
            self._stored_to, self._unstored = end, set()
        else:
            self._stored_to, self._unstored = -1, set(blocks)

    def _add(self, hashes: Indices, entries: Indices) -> None:
        order = np.argsort(hashes, kind="stable")
        hashes, entries = hashes[order], entries[order]
        comes_again = np.r_[(hashes[:-1] == hashes[1:]) & _agree(entries[:-1], entries[1:]), False]
        earlier = [entries[comes_again]]
        hashes, entries = hashes[~comes_again], entries[~comes_again]
        for known_hashes, known_entries in self._runs:
            places = known_hashes.searchsorted(hashes).clip(max=len(known_hashes) - 1)
            is_known = (known_hashes[places] == hashes) & _agree(known_entries[places], entries)
            earlier.append(known_entries[places[is_known]])
            known_entries[places[is_known]] = entries[is_known]
            hashes, entries = hashes[~is_known], entries[~is_known]
        seqs = np.concatenate(earlier) & ((1 << _SEQ_BITS) - 1)
        self._repeated += len(seqs)
        self._unstored.update(self._superseded.add(seqs))
        if len(hashes):
            while self._runs and len(self._runs[-1][0]) <= 2 * len(hashes):
                known_hashes, known_entries = self._runs.pop()
                places = known_hashes.searchsorted(hashes)
                hashes = np.insert(known_hashes, places, hashes)
                entries = np.insert(known_entries, places, entries)
            self._runs.append((hashes, entries))


def _hashed(batch: pa.Table) -> tuple[Indices, Indices]:
    hashes, checks = np.empty((2, len(batch)), np.int64)
    for start in range(0, len(batch), _HASHED_ROWS):
        rows = slice(start, start + _HASHED_ROWS)
        ids = batch[ID][rows].cast(pa.binary()).to_pylist()
        hashes[rows] = np.fromiter(map(hash, ids), np.int64)
        checks[rows] = np.fromiter(map(zlib.crc32, ids), np.int64)
    return hashes, (checks << _SEQ_BITS) | batch[SEQ].to_numpy()


def _agree(first: Indices, second: Indices) -> Mask:
    return first >> _SEQ_BITS == second >> _SEQ_BITS
