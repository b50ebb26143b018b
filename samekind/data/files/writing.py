"""Tables to CSV, TSV, JSON Lines and Parquet."""

import gzip
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv

from samekind._util import codec
from samekind.data import tables
from samekind.data.files.formulas import defused
from samekind.errors import InputError

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_ROWS_PER_CHUNK = 16384
_DECIMAL_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def format_of(path: str | Path) -> str:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise InputError(f"cannot tell the format of {str(path)!r}: use {', '.join(_FORMATS)}")
    return _FORMATS[suffix]


def write_file(path: str | Path, batches: Iterable[pa.Table]) -> int:
    """The file appears whole or not at all. Returns the number of rows."""
    form, rows = format_of(path), 0

    def counted() -> Iterator[pa.Table]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            yield batch

    with ExitStack() as stack:
        file: Any = stack.enter_context(codec.replacing(path))
        if str(path).lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file))
        file.writelines(encoded(counted(), form))
    return rows


def encoded(batches: Iterable[pa.Table], form: str) -> Iterator[bytes]:
    """The bytes of a file, a piece at a time. The tables all have one schema."""
    if form not in ("arrow", "parquet"):
        batches = map(_with_units, batches)
    if form == "jsonl":
        for batch in batches:
            for start in range(0, len(batch), _ROWS_PER_CHUNK):
                rows = tables.plain(batch.slice(start, _ROWS_PER_CHUNK))
                yield "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        return
    sink, writer = _Sink(), None
    for batch in batches:
        if form in ("csv", "tsv"):
            batch = _for_spreadsheets(batch)
        writer = writer or _writer(sink, batch.schema, form)  # type: ignore[arg-type]
        writer.write_table(batch)
        yield sink.drain()
    if writer is not None:
        writer.close()
        yield sink.drain()


def _with_units(table: pa.Table) -> pa.Table:
    """A duration would be a bare count of its type's unit, so it is written as in ISO 8601."""
    for index, kind in enumerate(table.schema.types):
        if pa.types.is_duration(kind):
            places = _DECIMAL_PLACES[kind.unit]
            counts = table[index].cast(pa.int64()).to_pylist()
            seconds = (n if n is None else Decimal(n).scaleb(-places).normalize() for n in counts)
            texts = [None if each is None else f"PT{each:f}S" for each in seconds]
            table = table.set_column(index, table.field(index).name, pa.array(texts, pa.string()))
    return table


def _writer(sink: IO[bytes], schema: pa.Schema, form: str) -> Any:
    if form == "arrow":
        return pa.ipc.new_stream(sink, schema)
    if form == "parquet":
        from pyarrow import parquet

        return parquet.ParquetWriter(sink, schema)
    options = csv.WriteOptions(delimiter="\t" if form == "tsv" else ",")
    return csv.CSVWriter(sink, schema, write_options=options)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = [
        c if tables.is_numeric(c.type) else defused(tables.as_text(c)) for c in table.columns
    ]
    return pa.table(columns, defused(pa.array(table.column_names)).to_pylist())


class _Sink:
    """A file whose contents are taken away as they are written."""

    closed = False

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._pieces.append(bytes(data))  # Arrow reuses its buffer.
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
