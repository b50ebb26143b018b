"""Whatever users call rows, as Arrow tables whose cells stay as they were given."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from samekind import limits
from samekind._util.arrays import Floats
from samekind.data import typed
from samekind.data.arrow_types import as_text as as_text
from samekind.data.arrow_types import is_absent, storable, text_of
from samekind.data.arrow_types import is_list as is_list
from samekind.data.arrow_types import is_numeric as is_numeric
from samekind.data.joining import cast_to as cast_to
from samekind.data.joining import common_schema as common_schema
from samekind.data.joining import concat as concat
from samekind.errors import InputError, RowError, TooLargeError, quoted

# samekind's own columns, stored beside the user's.
ID, SEQ, KEY, EMBEDDING = "__id", "__seq", "__key", "__embedding"
GROUP, CONFIDENCE, NOVELTY, RATING = "__group", "__confidence", "__novelty", "__rating"
RESERVED = frozenset({ID, SEQ, KEY, EMBEDDING, GROUP, CONFIDENCE, NOVELTY, RATING})
ARRAY_COLUMN = "features"
_SPARSE = {b"sparse": b"1"}


def to_table(rows: Any) -> pa.Table:
    """A DataFrame, Arrow table, 2-D array, dict of columns, or list of dicts, lists or texts."""
    if isinstance(rows, np.ndarray):
        table = _from_array(rows)
    elif hasattr(rows, "iloc") and hasattr(rows, "columns"):
        table = _from_frame(rows.columns, (rows.iloc[:, i] for i in range(rows.shape[1])))
    elif hasattr(rows, "get_columns"):
        table = _from_frame(rows.columns, rows.get_columns())
    elif isinstance(rows, pa.Table):
        table = rows
    elif isinstance(rows, Mapping):
        table = _from_columns(rows)
    elif isinstance(rows, list | tuple):
        table = _from_list(rows)
    elif hasattr(rows, "to_frame"):
        table = to_table(rows.to_frame())
    elif hasattr(rows, "__arrow_c_stream__"):
        try:
            table = pa.table(rows)
        except pa.ArrowException as error:
            raise InputError(f"the rows are not a table: {error}") from None
    else:
        raise InputError(
            "rows must be a DataFrame, an Arrow table, a 2-D array or a list of dicts, "
            f"not {type(rows).__name__}"
        )
    names = table.column_names
    if max(sum(not typed.is_companion(n) for n in names), len(names) / 2) > limits.COLUMNS:
        raise TooLargeError(f"{len(names)} columns; the limit is {limits.COLUMNS}")
    if len(set(names)) < len(names):
        raise InputError(f"column {Counter(names).most_common(1)[0][0]!r} appears twice")
    # Built anew, so that no field keeps its writer's metadata or a ban on nulls.
    columns = list(map(storable, table.columns, names))
    return pa.table(columns, names, metadata=table.schema.metadata) if names else table


def unnested(table: pa.Table) -> pa.Table:
    """Fields of objects become dotted columns."""
    table = to_table(table)  # An object without fields is then text, and is not lost.
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def is_sparse(table: pa.Table) -> bool:
    """Whether the rows were dicts, in which an absent key is simply a missing value."""
    return b"sparse" in (table.schema.metadata or {})


def without_ids(table: pa.Table) -> tuple[pa.Table, pa.ChunkedArray | None]:
    """Over HTTP, ids travel as a column of the batch."""
    return (table.drop_columns([ID]), table[ID]) if ID in table.column_names else (table, None)


def respelled(table: pa.Table, wanted: Iterable[str | None]) -> pa.Table:
    """A column that differs from a wanted, absent one only in case takes its name."""
    names, known = table.column_names, set(wanted)
    absent = {name.casefold(): name for name in known.difference(names) if name}
    if not absent:
        return table
    new = {name: absent.pop(name.casefold(), name) for name in names if name not in known}
    new |= {typed.PREFIX + old: typed.PREFIX + name for old, name in new.items()}
    names = [new.get(name, name) for name in names]
    return table.rename_columns(names).replace_schema_metadata(table.schema.metadata)


def vector_column(matrix: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])


def _from_frame(names: Iterable[Any], columns: Iterable[Any]) -> pa.Table:
    return pa.table(list(map(_column, columns)), names=list(map(str, names)))


def _from_array(array: Floats) -> pa.Table:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.dtype.kind not in "fiub":
        return _from_list(array.tolist())
    if array.ndim < 2 or 0 in array.shape[1:]:
        raise InputError(f"an array needs one row per item, but its shape is {array.shape}")
    kind = array.dtype.newbyteorder("=")
    if kind.kind == "b" or kind == np.float16:
        kind = np.dtype(np.float32)
    matrix = array.astype(kind, copy=False).reshape(len(array), int(np.prod(array.shape[1:])))
    return pa.table({ARRAY_COLUMN: vector_column(matrix)})


def _from_columns(columns: Mapping[Any, Any]) -> pa.Table:
    if any(isinstance(v, str) or not hasattr(v, "__len__") for v in columns.values()):
        raise InputError("rows must be a list of dicts; put a single row in a list")
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError("the columns have different lengths")
    return pa.table({str(name): _column(values) for name, values in columns.items()})


def _from_list(rows: Sequence[Any]) -> pa.Table:
    if rows and all(isinstance(row, str) for row in rows):
        return pa.table({"text": _column(rows)})
    if rows and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise RowError(index, f"{len(row)} values, but the first row has {len(rows[0])}")
        vectors = _column([list(row) for row in rows])
        if is_list(vectors.type) and is_numeric(vectors.type.value_type):
            return pa.table({ARRAY_COLUMN: vectors})
        return _from_columns(dict(enumerate(zip(*rows, strict=True))))
    names: dict[Any, Any] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise RowError(index, f"expected an object with named fields, found {quoted(row)}")
        names.update(row)
        if len(names) > limits.COLUMNS:
            raise TooLargeError(f"row {index + 1}: more than {limits.COLUMNS} columns")
    if rows and not names:
        raise RowError(0, "no fields")
    columns = list(_flattened(rows, names, ()))
    table = pa.table([column for _, column in columns], names=[name for name, _ in columns])
    return table.replace_schema_metadata(_SPARSE)


def _flattened(
    rows: Sequence[Any], names: Iterable[Any], path: tuple[str, ...]
) -> Iterator[tuple[str, pa.Array]]:
    """Columns from dicts. Nested objects give dotted names."""
    if len(path) > limits.NESTING:
        raise TooLargeError(f"field {path[0]!r} is nested deeper than {limits.NESTING} levels")
    for name in names:
        values = [row.get(name) for row in rows]
        if dict in set(map(type, values)):
            inner = [value if isinstance(value, dict) else {} for value in values]
            keys = dict.fromkeys(key for value in inner for key in value)
            yield from _flattened(inner, keys, (*path, str(name)))
            values = [None if isinstance(value, dict) else value for value in values]
            if keys and all(value is None for value in values):
                continue
        yield ".".join((*path, str(name))), _column(values)


def _column(values: Any) -> pa.Array:
    """Values of one type keep it. A mixture becomes text, which loses nothing."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return vector_column(values)
    kind = getattr(values, "dtype", None)
    if getattr(kind, "hasobject", False) or type(kind).__name__ == "Object":  # NumPy's or polars'.
        values = list(values)
    try:
        if hasattr(type(values), "to_arrow"):
            return values.to_arrow()
        if not isinstance(values, list | tuple) or _are_alike(values):
            column = pa.array(values, from_pandas=True)
            if not is_list(column.type) or is_numeric(column.type.value_type):
                return column
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass
    texts = [text_of(value) for value in values]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError as error:
        raise RowError(texts.index(error.object), "text that is not valid Unicode") from None


def _are_alike(values: Sequence[Any]) -> bool:
    """Arrow would make True a 1, a text bytes and a time its date, and give all the first zone."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or (len(kinds) == 1 and not issubclass(kinds.pop(), datetime)):
        return True
    return len({_sort_of(value) for value in values if not is_absent(value)}) < 2


def _sort_of(value: Any) -> object:
    if isinstance(value, datetime):
        return datetime, str(value.tzinfo)
    for sort in (bool | np.bool_, int | float | np.number, str, list | tuple | np.ndarray):
        if isinstance(value, sort):
            return sort
    return type(value)


def slices(table: pa.Table, size_bytes: int, most_rows: int = 1 << 30) -> Iterator[pa.Table]:
    """Consecutive parts of about `size_bytes` each."""
    parts = -(-table.nbytes // size_bytes) or 1
    step = max(1, min(most_rows, -(-len(table) // parts)))
    for start in range(0, len(table), step):
        part = table.slice(start, step)
        if parts > 1 and len(part) > 1 and part.nbytes > 2 * size_bytes:
            yield from slices(part, size_bytes)
        else:
            yield part


def plain(table: pa.Table) -> list[dict[str, Any]]:
    """Rows of values that JSON can hold: NaN and infinity become null, dates become text."""
    columns = []
    for column in table.columns:
        kind = column.type.value_type if is_list(column.type) else column.type
        types = pa.types
        native = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
        values = (column if native else as_text(column)).to_pylist()
        columns.append([_finite(v) for v in values] if types.is_floating(kind) else values)
    names = table.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _finite(value: Any) -> Any:
    if isinstance(value, list):
        return [_finite(element) for element in value]
    return value if value is not None and value - value == 0 else None


def from_tuples(rows: Iterable[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    columns = list(zip(*rows, strict=True))
    return pa.table(columns, schema) if columns else schema.empty_table()


def from_plain(records: Sequence[dict[str, Any]]) -> pa.Table:
    return _from_list(records).replace_schema_metadata(None)
