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

Send = Callable[[pa.Table, str, str | None], int]
"""Stores a batch under a key, and gives its first row's sequence number. With a third argument,
the key of a batch to follow or "", it tries only once."""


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


def overlapped(send: Send, parts: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, int]]:
    """The next batch travels while one is being stored. The service takes it only after that one;
    if it cannot, it is sent again in its turn."""
    flying: deque[tuple[pa.Table, str, Future[int]]] = deque()

    def landed() -> tuple[pa.Table, int]:
        part, key, first = flying.popleft()
        return part, send(part, key, None) if first.exception() else first.result()

    with ThreadPoolExecutor(2) as pool:
        for part in parts:
            key, after = uuid4().hex, flying[-1][1] if flying else ""
            flying.append((part, key, pool.submit(send, part, key, after)))
            if len(flying) > 1:
                yield landed()
        while flying:
            yield landed()
