"""Rows of one file that share an id, found without holding the file's ids in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Indices, Mask
from samekind.data import typed
from samekind.data.arrow_types import as_text
from samekind.errors import InputError, quoted

_BUCKETS = 64
"""One is in memory at a time: under half a byte for each row of the file."""
_ENTRY = np.dtype([("id", np.uint64), ("content", np.uint64), ("row", np.int64)])
Hashes = np.ndarray[Any, Any]


class Ledger(ExitStack):
    """A hash of each row's id, and maybe of its content, in temporary files."""

    def __enter__(self) -> Self:
        self._files = [self._scratch() for _ in range(_BUCKETS)]
        self.rows = 0
        return self

    def _scratch(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def note(self, ids: pa.ChunkedArray, content: pa.Table | None = None) -> None:
        entries = np.zeros(len(ids), _ENTRY)
        entries["id"], entries["row"] = _hashes(ids), self.rows + np.arange(len(ids))
        if content is not None:
            entries["content"] = _row_hashes(content)
        buckets = (entries["id"] % _BUCKETS).astype(np.uint8)
        ends = np.cumsum(np.bincount(buckets, minlength=_BUCKETS))
        parts = np.split(entries.take(np.argsort(buckets, kind="stable")), ends[:-1])
        for file, part in zip(self._files, parts, strict=True):
            file.write(part.tobytes())
        self.rows += len(ids)

    def _buckets(self) -> Iterator[Any]:
        for file in self._files:
            file.seek(0)
            yield np.frombuffer(file.read(), _ENTRY)

    def distinct(self) -> int:
        ordered = (np.sort(entries["id"]) for entries in self._buckets())
        return self.rows - sum(int(np.count_nonzero(ids[1:] == ids[:-1])) for ids in ordered)

    def _successions(self) -> Iterator[tuple[Any, Any]]:
        """Each entry whose id comes again, and the next with that id."""
        for entries in self._buckets():
            entries = entries.take(np.argsort(entries["id"], kind="stable"))
            again = entries["id"][1:] == entries["id"][:-1]
            yield entries[:-1][again], entries[1:][again]

    def first_conflict(self) -> tuple[int, int] | None:
        """The earliest two rows with one id that differ."""
        found = []
        for earlier, later in self._successions():
            if len(differing := np.flatnonzero(earlier["content"] != later["content"])):
                index = differing[later["row"][differing].argmin()]
                found.append((int(earlier["row"][index]), int(later["row"][index])))
        return min(found, key=lambda rows: rows[1], default=None)

    def superseded(self) -> Mask:
        """For each row, whether its id comes again."""
        mask = np.memmap(self._scratch(), bool, "w+", shape=self.rows)
        for earlier, _ in self._successions():
            mask[earlier["row"]] = True
        return mask


def count_items(table: pa.Table, column: str) -> int:
    """How many ids one table has. Differing rows under one id are refused."""
    if column not in table.column_names:
        return len(table)
    with Ledger() as ledger:
        ledger.note(table[column], table)
        if (conflict := ledger.first_conflict()) is not None:
            raise conflict_error(conflict, column, as_text(table[column])[conflict[0]].as_py())
        return ledger.distinct()


def conflict_error(rows: tuple[int, int], column: str, item: str, advice: str = "") -> InputError:
    cause = f"rows {rows[0] + 1} and {rows[1] + 1} differ, but {column!r} is {quoted(item)} in both"
    return InputError(cause + advice)


def _mixed(values: Hashes) -> Hashes:
    """The finalizer of SplitMix64."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def _hashes(column: pa.ChunkedArray) -> Hashes:
    """Of each cell's text: the sum of a hash of each byte with its place. 0 for an empty cell."""
    text = as_text(column).fill_null("").combine_chunks()
    lengths = pc.binary_length(text).to_numpy()
    _, offsets, data = text.buffers()
    bounds: Indices = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    values = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    bounds = bounds - bounds[0]
    places = np.arange(1, len(values) + 1) - np.repeat(bounds[:-1], lengths)
    sums = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(_mixed((places << 8 | values).view(np.uint64)), out=sums[1:])
    return sums[bounds[1:]] - sums[bounds[:-1]]


def _row_hashes(table: pa.Table) -> Hashes:
    """The same whatever the order of the columns, and whether an empty one is there."""
    names = [name for name in table.column_names if not typed.is_companion(name)]
    total = np.zeros(len(table), np.uint64)
    for name, salt in zip(names, _hashes(pa.chunked_array([names], pa.string())), strict=True):
        total += _mixed(_hashes(table[name]) * (salt | np.uint64(1)))
    return total
