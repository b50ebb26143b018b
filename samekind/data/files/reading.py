"""Any supported file, pipe or request body as a stream of tables."""

import codecs
import gzip
import json
import queue
import re
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from samekind.data import tables
from samekind.data.files import lines
from samekind.data.files.delimited import read_delimited
from samekind.data.files.json_rows import read_json
from samekind.errors import InputError, RowError

BLOCK_BYTES = 4 << 20
_FLUSH_SECONDS = 0.25
_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".txt": "text",
    ".text": "text",
    ".log": "text",
}
_OTHER_FILES = {
    b"PK\x03\x04": "a spreadsheet or zip archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel file; save it as CSV",
    b"PAR1": "Parquet, which must be a plain file, not piped or gzipped",
    b"\x93NUMPY": "a NumPy array, which must be a plain file, not piped or gzipped",
}


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a text file. None leaves it to the file."""

    format: str | None = None
    """One of "csv", "json", "jsonl", "lines", or "text" for whichever of those it plainly is."""
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    verbatim: tuple[str, ...] | None = ()
    """Columns, such as ids, in which nothing is a number. None is all of them."""


def read_file(file: Any, name: str, options: ReadOptions) -> Iterator[pa.Table]:
    """`file` is a buffered binary file. If it cannot seek, rows come out as they come in."""
    live, start = not file.seekable(), file.peek(6)
    if not live and start.startswith(b"PAR1"):
        return _read_parquet(file)
    if not live and start.startswith(b"\x93NUMPY"):
        return _read_npy(file)
    if start.startswith(b"\x1f\x8b"):
        file = gzip.GzipFile(fileobj=file)
    blocks = _timed_blocks(file) if live else iter(lambda: file.read(BLOCK_BYTES), b"")
    suffix = Path(re.sub(r"([.-]\d+)*(\.gz)?$", "", name.lower())).suffix  # As in app.log.2.gz.
    return read_text(blocks, options.format or _SUFFIXES.get(suffix), options)


def read_text(
    blocks: Iterator[bytes], form: str | None, options: ReadOptions
) -> Iterator[pa.Table]:
    texts = _decoded(blocks, options.encoding)
    head = ""
    while not head.strip() and (text := next(texts, None)) is not None:
        head += text
    if not head.strip():
        return
    if form is None:
        form = {"{": "jsonl", "[": "json"}.get(head.lstrip()[0], "csv")
    if form == "text":
        form = "csv" if options.delimiter else lines.format_within(head, options.header)
    if form == "lines":
        yield from lines.read_lines(chain([head], texts))
    elif form == "csv":
        yield from read_delimited(chain([head], texts), options)
    else:
        yield from read_json(chain([head], texts), document=form == "json")


def _decoded(blocks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    line = 1
    try:
        first = next(blocks, b"")
        for mark, what in _OTHER_FILES.items():
            if first.startswith(mark):
                raise InputError(f"this is {what}")
        encoding = encoding or json.detect_encoding(first)
        decoder = codecs.getincrementaldecoder(encoding)()
        for index, block in enumerate(chain([first], blocks, [b""])):
            text = decoder.decode(block, final=not block)
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))
            yield text if index else text.lstrip("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line += error.object[: error.start].count(b"\n")
        advice = "save the file as UTF-8, or name its encoding, such as cp1252"
        raise InputError(f"line {line} is not {encoding} text: {advice}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip file is damaged: {error}") from None


def _timed_blocks(file: Any) -> Iterator[bytes]:
    """Blocks that end when they are full, or a moment after their first byte."""
    pieces: queue.Queue[bytes | Exception] = queue.Queue(256)

    def pump() -> None:
        try:
            while piece := file.read1(1 << 16):
                pieces.put(piece)
            pieces.put(b"")
        except Exception as error:  # Raised again by the reader.
            pieces.put(error)

    threading.Thread(target=pump, daemon=True).start()
    while piece := pieces.get():
        block, deadline = bytearray(), time.monotonic() + _FLUSH_SECONDS
        with suppress(queue.Empty):
            while piece:
                if isinstance(piece, Exception):
                    raise piece
                block += piece
                if len(block) >= BLOCK_BYTES or time.monotonic() > deadline:
                    break
                piece = pieces.get(timeout=max(0, deadline - time.monotonic()))
        yield bytes(block)
        if not piece:
            return


def _read_parquet(file: Any) -> Iterator[pa.Table]:
    from pyarrow import parquet

    try:
        reader = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        sample = next(reader.iter_batches(256), None)
        rows = BLOCK_BYTES * len(sample) // max(sample.nbytes, 1) + 1 if sample else 1
        for batch in reader.iter_batches(rows):
            yield tables.to_table(tables.unnested(pa.table(batch)))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged: {error}") from None


def _read_npy(file: Any) -> Iterator[pa.Table]:
    def mapped() -> Any:
        try:
            return np.atleast_1d(np.load(file.name, mmap_mode="r"))
        except ValueError as error:
            raise InputError(f"cannot read the array: {error}") from None

    whole = mapped()
    step = BLOCK_BYTES // max(whole[:1].nbytes, 1) + 1
    for start in range(0, len(whole), step):
        try:
            # Mapped anew for each part, or every page read would stay in memory.
            yield tables.to_table(np.array(mapped()[start : start + step]))
        except RowError as error:
            raise error.after(start) from None
        file.seek(min((start + step) * whole[:1].nbytes, whole.nbytes))
