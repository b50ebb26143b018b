"""msgpack with NumPy arrays and Arrow tables, under a format version. Never a pickle."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import msgpack
import numpy as np
import pyarrow as pa

from samekind.errors import InputError

FORMAT = 2
Migrations = Mapping[int, Callable[[Any], Any]]
"""For a format in which a record differs from the next, what turns it into that one."""
_ARRAY, _TABLE = 1, 2


def table_to_buffer(table: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue()).cast("B")


def table_to_bytes(table: pa.Table) -> bytes:
    return bytes(table_to_buffer(table))


def table_from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def _encode(value: object) -> object:
    if isinstance(value, np.ndarray):
        array = value.astype(value.dtype.newbyteorder("<"), copy=False)
        fields = [array.dtype.str, array.shape, array.tobytes()]
        return msgpack.ExtType(_ARRAY, msgpack.packb(fields))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pa.Table):
        return msgpack.ExtType(_TABLE, table_to_bytes(value))
    raise TypeError(f"cannot store a {type(value).__name__}")


def _decode(code: int, data: bytes) -> object:
    if code == _TABLE:
        return table_from_bytes(data)
    dtype, shape, raw = msgpack.unpackb(data)
    return np.frombuffer(raw, dtype).reshape(shape)


def pack(kind: str, content: Any) -> bytes:
    return msgpack.packb(["samekind", kind, FORMAT, content], default=_encode)


def check_format(version: int, what: str) -> None:
    if version > FORMAT:
        raise InputError(f"{what} has format {version}, and this samekind reads {FORMAT}: upgrade")


def unpack(kind: str, data: bytes, migrations: Migrations | None = None) -> Any:
    """The content in the present format, whichever it was stored in."""
    try:
        mark, found, version, content = msgpack.unpackb(data, ext_hook=_decode)
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"this is not a samekind {kind}, or it is damaged") from error
    if (mark, found) != ("samekind", kind):
        raise InputError(f"this is not a samekind {kind}")
    check_format(version, f"this {kind}")
    for earlier, migrate in sorted((migrations or {}).items()):
        if earlier >= version:
            content = migrate(content)
    return content


@contextmanager
def replacing(path: str | Path) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all; an earlier one survives a failure."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
