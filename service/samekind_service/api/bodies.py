"""Rows in a request's body, and tables in a response."""

import gzip
import io
import json
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import msgpack
import numpy as np
import pyarrow as pa
from fastapi import Depends, Request
from fastapi.responses import StreamingResponse

from samekind import limits
from samekind.client.http import ARROW
from samekind.data import tables
from samekind.data.files import json_rows, reading, writing
from samekind.data.schema import checked_ids
from samekind.errors import InputError, TooLargeError
from samekind_service.api import columnar
from samekind_service.api.guard import check_size

Format = Literal["csv", "tsv", "jsonl", "parquet", "arrow"]
MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "arrow": ARROW,
}
_TEXT_FORMATS = {MEDIA_TYPES["csv"]: "csv", MEDIA_TYPES["tsv"]: "csv", "text/plain": "text"}
ROWS_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
            **{MEDIA_TYPES[form]: {"schema": {"type": "string"}} for form in ("csv", "jsonl")},
            "text/plain": {"schema": {"type": "string"}},
            **{
                kind: {"schema": {"type": "string", "format": "binary"}}
                for kind in (ARROW, "application/msgpack")
            },
        },
    }
}


@dataclass(frozen=True)
class Body:
    data: bytes
    media_type: str
    compressed: bool
    options: reading.ReadOptions

    def verbatim(self) -> Self:
        """For a body in which nothing is a number."""
        return replace(self, options=replace(self.options, verbatim=None))

    def table(self) -> pa.Table:
        """The rows, with any ids that were given beside them as a column."""
        data = self._inflated() if self.compressed else self.data
        try:
            if self.media_type == ARROW:
                return columnar.from_arrow(data)
            if self.media_type.endswith("msgpack"):
                return _from_document(_from_msgpack(data))
            if self.media_type == "application/json":
                _check_containers(data.count(b"[") + data.count(b"{"))
                return _from_document(json.loads(data))
            if data.startswith(b"PAR1"):
                return columnar.from_parquet(data)
            return self._from_text(data)
        except InputError:
            raise
        except (
            ValueError,
            TypeError,
            AttributeError,
            OSError,
            RecursionError,
            struct.error,
            pa.ArrowException,
        ) as error:
            raise InputError(f"the body is not valid {self.media_type}: {error}") from None

    def _from_text(self, data: bytes) -> pa.Table:
        form = _TEXT_FORMATS.get(self.media_type)
        blocks = (
            data[at : at + reading.BLOCK_BYTES] for at in range(0, len(data), reading.BLOCK_BYTES)
        )
        parts: list[pa.Table] = []
        if form != "csv" and data.lstrip().startswith(b"{"):
            columnar.check_rows(data.count(b"}\n") + data.count(b"}\r\n"))
        for part in reading.read_text(blocks, form, self.options):
            parts.append(part)
            columnar.check_rows(sum(map(len, parts)))
            columnar.check_unpacked(sum(each.nbytes for each in parts))
        return tables.concat(parts) if parts else pa.table({})

    def _inflated(self) -> bytes:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(self.data)).read(limits.BODY_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the body is not valid gzip: {error}") from None
        check_size(len(data))
        return data


def _check_containers(count: int) -> None:
    """Each becomes a Python object, some fifty times the size of its brackets."""
    if count > limits.BODY_CONTAINERS:
        raise TooLargeError(
            f"more than {limits.BODY_CONTAINERS} lists and objects; send it in parts"
        )


def _from_msgpack(data: bytes) -> Any:
    found = 0

    def counted(value: Any) -> Any:
        nonlocal found
        if (found := found + 1) > limits.BODY_CONTAINERS:
            _check_containers(found)
        return _array(value) if type(value) is dict else value

    longest = limits.BODY_CONTAINERS
    return msgpack.unpackb(data, object_hook=counted, list_hook=counted, max_array_len=longest)


def _array(value: dict[Any, Any]) -> Any:
    if value.keys() == {"dtype", "shape", "data"}:
        return np.frombuffer(value["data"], np.dtype(value["dtype"])).reshape(value["shape"])
    return value


def _from_document(document: Any) -> pa.Table:
    rows, ids = document, None
    if isinstance(document, dict) and "rows" in document and document.keys() <= {"rows", "ids"}:
        rows, ids = document["rows"], document.get("ids")
    elif isinstance(document, dict):
        rows = json_rows.unwrapped(document)
    columnar.check_rows(len(rows) if isinstance(rows, list | np.ndarray) else 0)
    table = tables.to_table(rows)
    columnar.check_rows(len(table))
    return table if ids is None else table.append_column(tables.ID, checked_ids(ids, len(table)))


async def _body(
    request: Request,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    quotes: bool | None = None,
) -> Body:
    data = await request.body()
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    options = reading.ReadOptions(None, encoding, delimiter, decimal, header, quotes)
    return Body(data, media_type, data.startswith(b"\x1f\x8b"), options)


Rows = Annotated[Body, Depends(_body)]


def table_response(batches: Iterable[pa.Table], form: str, **headers: str) -> StreamingResponse:
    """A failure midway breaks the connection, so a part is never taken for the whole."""
    return StreamingResponse(writing.encoded(batches, form), 200, headers, MEDIA_TYPES[form])
