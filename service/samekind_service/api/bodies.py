"""Rows in a request's body, and tables in a response."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import msgpack
import numpy as np
import pyarrow as pa
from fastapi import Depends, Request
from fastapi.responses import StreamingResponse

from samekind import codec, limits
from samekind.connection import ARROW
from samekind.errors import InputError, TooLargeError
from samekind.features import tables
from samekind.features.schema import checked_ids
from samekind.files import json_rows, reading, writing
from samekind_service.api.guard import check_size

Format = Literal["csv", "tsv", "jsonl", "parquet", "arrow"]
MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "arrow": ARROW,
}
_EXPANSION = 8
"""How much larger than the limit on a body its rows may be in memory."""
ROWS_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
            **{MEDIA_TYPES[form]: {"schema": {"type": "string"}} for form in ("csv", "jsonl")},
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

    def table(self) -> pa.Table:
        """The rows, with any ids that were given beside them as a column."""
        data = self._inflated() if self.compressed else self.data
        try:
            if self.media_type == ARROW:
                table = _from_arrow(data)
            elif self.media_type.endswith("msgpack"):
                table = _from_document(msgpack.unpackb(data, object_hook=_array))
            elif self.media_type == "application/json":
                table = _from_document(json.loads(data))
            else:
                form = {"text/csv": "csv", MEDIA_TYPES["tsv"]: "csv"}.get(self.media_type)
                parts, size = [], 0
                file, options = (
                    io.BufferedReader(io.BytesIO(data)),
                    replace(self.options, format=form),
                )
                for part in reading.read_file(file, "", options):
                    check_size((size := size + part.nbytes) // _EXPANSION)
                    parts.append(part)
                table = tables.concat(parts) if parts else pa.table({})
        except InputError:
            raise
        except (
            ValueError,
            TypeError,
            AttributeError,
            OSError,
            RecursionError,
            pa.ArrowException,
        ) as error:
            raise InputError(f"the body is not valid {self.media_type}: {error}") from None
        if len(table) > limits.BODY_ROWS:
            raise TooLargeError(f"{len(table)} rows; send at most {limits.BODY_ROWS} at a time")
        return table

    def _inflated(self) -> bytes:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(self.data)).read(limits.BODY_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the body is not valid gzip: {error}") from None
        check_size(len(data))
        return data


def _from_arrow(data: bytes) -> pa.Table:
    table = codec.table_from_bytes(data)
    check_size(table.nbytes // _EXPANSION)
    table.validate(full=True)
    return tables.to_table(table)


def _array(value: dict[Any, Any]) -> Any:
    if value.keys() == {"dtype", "shape", "data"}:
        return np.frombuffer(value["data"], np.dtype(value["dtype"])).reshape(value["shape"])
    return value


def _from_document(document: Any) -> pa.Table:
    if isinstance(document, dict) and "rows" in document and document.keys() <= {"rows", "ids"}:
        table, ids = tables.to_table(document["rows"]), document.get("ids")
        return (
            table if ids is None else table.append_column(tables.ID, checked_ids(ids, len(table)))
        )
    return tables.to_table(
        json_rows.unwrapped(document) if isinstance(document, dict) else document
    )


async def _body(
    request: Request,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Body:
    data = await request.body()
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    options = reading.ReadOptions(None, encoding, delimiter, decimal, header)
    return Body(data, media_type, data.startswith(b"\x1f\x8b"), options)


Rows = Annotated[Body, Depends(_body)]


def table_response(batches: Iterable[pa.Table], form: str, **headers: str) -> StreamingResponse:
    """A failure midway breaks the connection, so a part is never taken for the whole."""
    return StreamingResponse(writing.encoded(batches, form), 200, headers, MEDIA_TYPES[form])
