"""Arrow and Parquet bodies. A few bytes of either can stand for gigabytes, so size comes first."""

import struct
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from samekind import limits
from samekind._util import codec
from samekind.data import tables
from samekind.errors import InputError, TooLargeError


def check_rows(count: int) -> None:
    if count > limits.BODY_ROWS:
        raise TooLargeError(f"more than {limits.BODY_ROWS} rows; send it in parts")


def check_unpacked(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise TooLargeError(
            f"the rows unpack to over {limits.UNPACKED_BYTES} bytes; send it in parts"
        )


def from_arrow(data: bytes) -> pa.Table:
    for message in pa.MessageReader.open_stream(data):
        if message.type != "schema" and _is_compressed(message):
            raise InputError("send the Arrow stream uncompressed, or gzip all of it")
    table = codec.table_from_bytes(data)
    check_rows(len(table))
    table.validate()
    return _admitted(table)


def from_parquet(data: bytes) -> pa.Table:
    from pyarrow import parquet

    about = parquet.read_metadata(pa.BufferReader(data))
    check_rows(about.num_rows)
    leaves = [about.schema.column(index) for index in range(about.num_columns)]
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [(group.column(i), leaf) for group in groups for i, leaf in enumerate(leaves)]
    check_unpacked(
        sum(
            max(c.total_uncompressed_size, c.num_values * max(4, leaf.length)) for c, leaf in chunks
        )
    )
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    return _admitted(parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read())


def _admitted(table: pa.Table) -> pa.Table:
    check_unpacked(sum(_unpacked_size(chunk, 0) for c in table.columns for chunk in c.chunks))
    table.validate(full=True)  # Only now, since this reads every value.
    return tables.to_table(tables.unnested(table))


def _unpacked_size(array: Any, depth: int) -> int:
    kind, types = array.type, pa.types
    if depth > limits.NESTING:
        raise TooLargeError(f"a column is nested deeper than {limits.NESTING} levels")
    if types.is_struct(kind):
        return len(array) + sum(_unpacked_size(field, depth + 1) for field in array.flatten())
    if tables.is_list(kind) or types.is_map(kind):
        return len(array) + _unpacked_size(array.values, depth + 1)
    if isinstance(kind, pa.BaseExtensionType):
        return _unpacked_size(array.storage, depth)
    values = array.dictionary if types.is_dictionary(kind) else array
    if types.is_nested(values.type) or types.is_run_end_encoded(values.type):
        raise InputError(f"columns of type {kind} are not supported")
    if values.type in (pa.string_view(), pa.binary_view()):
        # Views may overlap. Each is 16 bytes, and starts with its length.
        lengths = pa.Array.from_buffers(pa.int32(), 4 * len(values), [None, values.buffers()[1]])[
            ::4
        ]
    elif values is array:
        return max(array.nbytes, 4 * len(array))
    elif "string" in str(values.type) or "binary" in str(values.type):
        lengths = pc.binary_length(values)
    else:
        return 32 * len(array)
    lengths = pc.abs(lengths if values is array else lengths.take(array.indices))
    return 4 * len(array) + (pc.sum(lengths).as_py() or 0)


def _is_compressed(message: Any) -> bool:
    """pyarrow unpacks as it reads and does not tell first, so this asks the FlatBuffers header:
    Message.header, for a dictionary its data, then RecordBatch.compression."""
    header, place = message.metadata.to_pybytes(), 0

    def number(form: str, at: int) -> int:
        return struct.unpack_from(form, header, at)[0]

    for field in (2, 1, 3) if message.type == "dictionary" else (2, 3):
        table = place + number("<I", place)
        slots, slot = table - number("<i", table), 4 + 2 * field
        if slot >= number("<H", slots) or not number("<H", slots + slot):
            return False
        place = table + number("<H", slots + slot)
    return True
