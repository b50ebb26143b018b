"""Requests that are each past one limit: the media type, the body, and words of the refusal."""

import gzip
import io
import json

import msgpack
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from samekind import limits
from samekind.client.http import ARROW

JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
ROWS = limits.BODY_ROWS + 1


def _arrow(column, **options):
    table, sink = pa.table({"x": column}), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _parquet(column):
    parquet.write_table(pa.table({"x": column}), sink := io.BytesIO(), store_schema=False)
    return sink.getvalue()


def _repeated_text():
    return pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 500_000])


def _overlapping_views():
    _, view, text = pa.array(["a" * 500_000], pa.string_view()).buffers()
    views = pa.py_buffer(view.to_pybytes()[:16] * 100_000)
    return pa.Array.from_buffers(pa.string_view(), 100_000, [None, views, text])


def _deep():
    row = {"x": 1}
    for _ in range(limits.NESTING + 1):
        row = {"inner": row}
    return json.dumps([row])


CASES = {
    "body": (CSV, lambda: b"x" * (limits.BODY_BYTES + 1), "in parts"),
    "gzipped body": (CSV, lambda: gzip.compress(bytes(8 << 20)) * 1000, "in parts"),
    "CSV rows": (CSV, lambda: b"x\n" + b"1\n" * 16_000_000, "rows"),
    "JSON rows": (JSON, lambda: b"[" + b",".join([b'{"x":1}'] * ROWS) + b"]", "rows"),
    "JSON Lines rows": ("application/x-ndjson", lambda: b'{"x":1}\n' * 4 * ROWS, "rows"),
    "JSON lists": (JSON, lambda: b"[" + b"[]," * 11_000_000 + b"[]]", "lists and objects"),
    "msgpack lists": (
        "application/msgpack",
        lambda: msgpack.packb([[[]] * 1000] * 30_000),
        "lists",
    ),
    "Arrow rows": (ARROW, lambda: _arrow(pa.nulls(2_000_000_000)), "rows"),
    "Arrow dictionary": (ARROW, lambda: _arrow(_repeated_text()), "unpack"),
    "Arrow views": (ARROW, lambda: _arrow(_overlapping_views()), "unpack"),
    "Arrow compressed": (
        ARROW,
        lambda: _arrow(np.zeros(900_000), compression="zstd"),
        "uncompressed",
    ),
    "Parquet rows": (PARQUET, lambda: _parquet(np.zeros(ROWS)), "rows"),
    "Parquet dictionary": (PARQUET, lambda: _parquet(_repeated_text()), "unpack"),
    "CSV columns": (CSV, lambda: (b"x," * 2_000_000 + b"y\n") * 2, "columns"),
    "JSON columns": (JSON, lambda: json.dumps([dict.fromkeys(range(500_000), 1)]), "columns"),
    "nesting": (JSON, _deep, "nested"),
    "cell": (JSON, lambda: json.dumps([{"x": "a b " * 7_000_000}]), "longer than"),
    "row": (CSV, lambda: b'x,y\n1,"' + b"a\n" * 15_000_000, "quote"),
    "vector": (JSON, lambda: json.dumps([[0] * 2_000_000]), "values a row"),
    "id": (JSON, lambda: json.dumps({"rows": [[1]], "ids": ["a" * 1_000_000]}), "characters"),
}
