"""The Arrow types in which cells are stored, and any column as text."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from samekind.errors import InputError

_COMMON = frozenset(
    {pa.null(), pa.bool_(), pa.int64(), pa.float32(), pa.float64(), pa.string(), pa.large_string()}
)
# Parquet would give each of these back as the other type, or compute nothing with it.
_STORED_AS = {
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.time32("s"): pa.time32("ms"),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.bool8(): pa.bool_(),
}
_FAILURES = (pa.ArrowException, ValueError, OverflowError, KeyError)


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def is_numeric(kind: pa.DataType) -> bool:
    return types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind)


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind)


def is_bytes(kind: pa.DataType) -> bool:
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)


def is_absent(value: Any) -> bool:
    """None, or one of the ways in which NumPy and pandas say it."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def text_of(value: Any) -> str | None:
    if is_absent(value):
        return None
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, np.datetime64):
        value = value.tolist()
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as strings: lists and objects as JSON, bytes in hexadecimal."""
    if types.is_nested(column.type) or is_bytes(column.type):
        return pa.chunked_array([_spelled(column)])
    return pc.cast(column, pa.string())


def _spelled(values: Any) -> pa.Array:
    return pa.array(map(text_of, values.to_pylist()), pa.string())


def storable(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """The same cells in a type that shards, Parquet and every export can hold."""
    if column.type in _COMMON:
        return column
    try:
        chunks = column.chunks or [pa.nulls(0, column.type)]
        return pa.chunked_array([_converted(chunk) for chunk in chunks])
    except _FAILURES as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"column {name!r}: cannot store type {column.type}: {cause}") from None


def _converted(array: pa.Array) -> pa.Array:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType) and kind != pa.bool8():
        if kind.extension_name in ("pandas.period", "pandas.interval"):
            return pa.array(map(text_of, array.to_pandas()), pa.string())
        return _spelled(array) if kind == pa.uuid() else _converted(array.storage)
    if kind in _STORED_AS:
        return _converted(array.cast(_STORED_AS[kind]))
    if types.is_dictionary(kind):
        return _converted(array.dictionary).take(array.indices)
    if types.is_run_end_encoded(kind):
        return _converted(pc.run_end_decode(array))
    if types.is_temporal(kind) and not types.is_interval(kind):
        return _checked_times(array)
    if types.is_decimal(kind) and not 0 <= kind.scale <= kind.precision:
        return array.cast(pa.string())
    if types.is_decimal(kind) and kind.bit_width < 128:
        return array.cast(pa.decimal128(kind.precision, kind.scale))
    if types.is_struct(kind) and 0 < len(kind) == len(set(kind.names)):
        fields = [_converted(field) for field in array.flatten()]
        array = pa.StructArray.from_arrays(fields, kind.names, mask=array.is_null())
    elif types.is_list_view(kind) or types.is_large_list_view(kind):
        return _converted(pa.array(array.to_pylist(), pa.list_(kind.value_type)))
    elif is_list(kind) and kind.value_type == pa.float16():
        return array.cast(pa.list_(pa.float32()))
    if not _is_kept(array.type):
        return _spelled(array)
    if types.is_nested(kind) and _has_times(kind):
        _spelled(array)  # Exports spell it through Python, which has fewer years and zones.
    return array


def _checked_times(array: pa.Array) -> pa.Array:
    """An unknown time zone, or a year past any calendar, fails here and not in an export."""
    kind = array.type
    if types.is_timestamp(kind) and kind.unit == "s":
        array = array.cast(pa.timestamp("ms", kind.tz))
    if not types.is_duration(kind):
        ends = pa.array(pc.min_max(array).values(), array.type)
        if any("out of range" in (text or "") for text in ends.cast(pa.string()).to_pylist()):
            raise ValueError("a value is out of range")
    return array


def _is_kept(kind: pa.DataType) -> bool:
    """Whether Parquet gives back this type, and all that is within it, as it is."""
    if isinstance(kind, pa.BaseExtensionType) or kind in _STORED_AS:
        return False
    if is_list(kind):
        return getattr(kind, "list_size", 1) > 0 and _is_kept(kind.value_type)
    if types.is_map(kind):
        return _is_kept(kind.key_type) and _is_kept(kind.item_type)
    if types.is_struct(kind):
        return 0 < len(kind) == len(set(kind.names)) and all(_is_kept(f.type) for f in kind)
    if types.is_decimal(kind):
        return kind.bit_width >= 128 and 0 <= kind.scale <= kind.precision
    if types.is_temporal(kind):
        return not types.is_interval(kind) and not (types.is_timestamp(kind) and kind.unit == "s")
    return kind in _COMMON or is_numeric(kind) or is_bytes(kind)


def _has_times(kind: pa.DataType) -> bool:
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return types.is_temporal(kind) or any(map(_has_times, inner))
