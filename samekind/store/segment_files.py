"""Parquet files in a local folder or an object store."""

import io
import os
from contextlib import suppress
from pathlib import Path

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

    def make_folder(self, folder: str) -> None:
        if self._local:
            Path(self._root).mkdir(0o700, parents=True, exist_ok=True)
            Path(self._root, folder).mkdir(0o700, exist_ok=True)

    def identity(self) -> str:
        """Of a local archive, something that a copy of it does not share. Otherwise empty."""
        with suppress(OSError):  # An archive that cannot be written shows as a fault later.
            self.make_folder("")
            return identity(Path(self._root)) if self._local else ""
        return ""

    def make_private(self, folder: str) -> None:
        if self._local and self.has_folder(folder):
            Path(self._root, folder).chmod(0o700)

    def has_folder(self, folder: str) -> bool:
        """In an object store, only the bucket can be missing."""
        path = f"{self._root}/{folder}" if self._local else self._root.partition("/")[0]
        return self._system.get_file_info(path).type == fs.FileType.Directory

    def _path(self, folder: str, name: str) -> str:
        return "/".join(filter(None, [self._root, folder, name]))

    def write(self, folder: str, name: str, data: bytes) -> None:
        """Once this returns, the file would survive a power cut. If it fails, none is left."""
        path = self._path(folder, name)
        self.make_folder(folder)
        try:
            if self._local:
                Path(path).touch(0o600)
            with self._system.open_output_stream(path, compression=None) as file:
                file.write(data)
            for each in (path, self._path(folder, ""), self._root) if self._local else ():
                _sync(each)
        except BaseException:
            with suppress(OSError):  # What cannot be removed now is left to a cleanup.
                self._system.delete_file(path)
            raise

    def read(self, folder: str, name: str) -> bytes:
        with self._system.open_input_file(self._path(folder, name)) as file:
            return file.read()

    def read_columns(self, folder: str, name: str, columns: list[str]) -> pa.Table:
        """Reads only their pages, and checks each against its own checksum."""
        with self._system.open_input_file(self._path(folder, name)) as file:
            stored = parquet.ParquetFile(file, page_checksum_verification=True)
            return _unpacked(stored.read(columns, use_threads=False)).select(columns)

    def schema(self, folder: str, name: str) -> pa.Schema:
        stored = parquet.read_schema(self._path(folder, name), filesystem=self._system)
        return _unpacked(stored.empty_table()).schema

    def names(self, folder: str) -> list[str]:
        selector = fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True)
        return [info.base_name for info in self._system.get_file_info(selector)]

    def remove(self, folder: str, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(self._path(folder, name))

    def remove_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_dir(self._path(folder, ""))
        self.remove("", claim_file(folder))


def identity(folder: Path) -> str:
    """A folder keeps its inode when it is renamed or mounted elsewhere. A copy gets another."""
    return str(folder.stat().st_ino)


def claim_file(folder: str) -> str:
    """Beside a folder of format 1, it names the installation that was first to open it."""
    return f"{folder}.owner"


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if os.fstat(descriptor).st_size > _CACHED_BYTES and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)


def encoded(table: pa.Table) -> bytes:
    texts = [field.name for field in table.schema if field.type == pa.string()]
    sink = io.BytesIO()  # Arrow's own buffer costs fresh pages each time it grows.
    parquet.write_table(
        _packed(table).replace_schema_metadata({"samekind_format": str(codec.FORMAT)}),
        sink,
        compression=dict.fromkeys(texts, "lz4"),
        column_encoding={SEQ: "DELTA_BINARY_PACKED"},
        write_batch_size=1 << 14,
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    return sink.getvalue()


def decoded(data: bytes) -> pa.Table:
    return _unpacked(parquet.ParquetFile(pa.BufferReader(data)).read(use_threads=False))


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
