"""A producer's rows as batches: cut, checked beforehand, and sent in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from uuid import uuid4

import pyarrow as pa

from samekind.data import tables
from samekind.data.schema import Schema
from samekind.errors import RowError
from samekind.options import Options

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 100_000

Send = Callable[[pa.Table, int, str, str | None], int]
"""Stores a batch that follows so many rows under a key, and gives its first row's sequence number.
With a last argument, the key of a batch to follow or "", it tries only once."""


def batches(table: pa.Table) -> Iterator[pa.Table]:
    return tables.slices(table, _BATCH_BYTES, _BATCH_ROWS)


def validate_batches(
    parts: Iterable[pa.Table], schema: Schema, options: Options, done: int = 0
) -> Schema:
    """Check batches as the service will, so that a bad row is found before any is sent."""
    for part in parts:
        try:
            schema, _ = schema.admit(*tables.without_ids(part), options)
        except RowError as error:
            raise error.after(done) from None
        done += len(part)
    return schema


def recognized(
    parts: Iterable[pa.Table], runs: list[dict[str, int]], rest: list[pa.Table]
) -> Iterator[tuple[pa.Table, int]]:
    """The leading rows, which are stored as `runs`, with their sequence numbers. What is left of
    the batch in which they end is put in `rest`, and later batches are not read."""
    parts = iter(parts)
    for run in runs:
        first, end = run["first"], run["first"] + run["count"]
        while first < end and (part := rest.pop() if rest else next(parts, None)) is not None:
            known = part.slice(0, end - first)
            if len(known) < len(part):
                rest.append(part.slice(len(known)))
            yield known, first
            first += len(known)


def in_turn(send: Send, parts: Iterable[pa.Table], done: int) -> Iterator[tuple[pa.Table, int]]:
    for part in parts:
        yield part, send(part, done, uuid4().hex, None)
        done += len(part)


def overlapped(send: Send, parts: Iterable[pa.Table], done: int) -> Iterator[tuple[pa.Table, int]]:
    """The next batch travels while one is being stored. The service takes it only after that one;
    if it cannot, it is sent again in its turn."""
    flying: deque[tuple[pa.Table, int, str, Future[int]]] = deque()

    def landed() -> tuple[pa.Table, int]:
        part, offset, key, first = flying.popleft()
        return part, send(part, offset, key, None) if first.exception() else first.result()

    with ThreadPoolExecutor(2) as pool:
        for part in parts:
            key, after = uuid4().hex, flying[-1][2] if flying else ""
            flying.append((part, done, key, pool.submit(send, part, done, key, after)))
            done += len(part)
            if len(flying) > 1:
                yield landed()
        while flying:
            yield landed()
