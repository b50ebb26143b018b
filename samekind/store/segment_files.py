"""Parquet files in a local folder or an object store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import fs, parquet

from samekind._util import codec
from samekind.data.tables import SEQ, vector_column

_ELEMENTS = b"elements"
_CACHED_BYTES = 4 << 20
"""Larger segments come from a fast stream, which would fill the page cache with unread files."""


class Files:
    def __init__(self, location: str) -> None:
        location = location if "://" in location else str(Path(location).resolve())
        self._system, self._root = fs.FileSystem.from_uri(location)
        self._local = isinstance(self._system, fs.LocalFileSystem)

    def write(self, folder: str, name: str, table: pa.Table) -> None:
        texts = [field.name for field in table.schema if field.type == pa.string()]
        with self._durably(folder, name) as file:
            parquet.write_table(
                _packed(table).replace_schema_metadata({"samekind_format": str(codec.FORMAT)}),
                file,
                compression=dict.fromkeys(texts, "lz4"),
                column_encoding={SEQ: "DELTA_BINARY_PACKED"},
                write_batch_size=1 << 14,
                use_dictionary=False,
                write_statistics=False,
            )

    def write_bytes(self, folder: str, name: str, data: bytes) -> None:
        with self._durably(folder, name) as file:
            file.write(data)

    @contextmanager
    def _durably(self, folder: str, name: str) -> Iterator[Any]:
        """A file to write. Once the block ends, it would survive a power cut."""
        directory = f"{self._root}/{folder}"
        if self._local:
            self._system.create_dir(directory)
        with self._system.open_output_stream(f"{directory}/{name}", compression=None) as file:
            yield file
        for path in (f"{directory}/{name}", directory, self._root) if self._local else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
                if os.fstat(descriptor).st_size > _CACHED_BYTES and hasattr(os, "posix_fadvise"):
                    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            finally:
                os.close(descriptor)

    def read_bytes(self, folder: str, name: str) -> bytes:
        with self._system.open_input_file(f"{self._root}/{folder}/{name}") as file:
            return file.read()

    def read(self, folder: str, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._system.open_input_file(f"{self._root}/{folder}/{name}") as file:
            return _unpacked(parquet.ParquetFile(file).read(columns, use_threads=False))

    def schema(self, folder: str, name: str) -> pa.Schema:
        stored = parquet.read_schema(f"{self._root}/{folder}/{name}", filesystem=self._system)
        return _unpacked(stored.empty_table()).schema

    def names(self, folder: str) -> list[str]:
        selector = fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True)
        return [info.base_name for info in self._system.get_file_info(selector)]

    def remove(self, folder: str, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(f"{self._root}/{folder}/{name}")

    def remove_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_dir(f"{self._root}/{folder}")


def _packed(table: pa.Table) -> pa.Table:
    """Parquet is several times slower with lists than with bytes, so whole vectors go as those."""
    for index, kind in enumerate(table.schema.types):
        if pa.types.is_fixed_size_list(kind) and pa.types.is_floating(kind.value_type):
            flat, size = [c.flatten() for c in table[index].chunks], kind.value_type.byte_width
            if table[index].null_count or any(values.null_count for values in flat):
                continue
            packed = pa.binary(kind.list_size * size)
            chunks = [
                pa.Array.from_buffers(
                    packed, len(v) // kind.list_size, [None, pa.py_buffer(v.to_numpy())]
                )
                for v in flat
            ]
            field = pa.field(table.field(index).name, packed, False, {_ELEMENTS: f"<f{size}"})
            table = table.set_column(index, field, pa.chunked_array(chunks, packed))
    return table


def _unpacked(table: pa.Table) -> pa.Table:
    for index, field in enumerate(table.schema):
        if elements := (field.metadata or {}).get(_ELEMENTS):
            kind, packed = np.dtype(elements), table[index].combine_chunks()
            width = field.type.byte_width // kind.itemsize
            values = np.frombuffer(packed.buffers()[1] or b"", kind, len(packed) * width)
            table = table.set_column(index, field.name, vector_column(values.reshape(-1, width)))
    return table.replace_schema_metadata(None)
