"""Batches whose columns differ in type, as one table. Joining neither changes a cell nor fails."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa
from pyarrow import types

from samekind.data import typed
from samekind.data.arrow_types import as_text, is_bytes, is_list, is_text

Reader = Callable[[], Iterable[pa.Table]]
"""Gives the batches. It is called only if a column's types differ."""


def common_schema(schemas: Iterable[pa.Schema], read: Reader) -> pa.Schema:
    """Types that hold every batch's cells: a wider one where their values all fit, or else text."""
    found: dict[str, dict[pa.DataType, None]] = defaultdict(dict)
    for schema in schemas:
        for name, kind in zip(schema.names, schema.types, strict=True):
            found[name][kind] = None
    given = {name: [k for k in kinds if k != pa.null()] for name, kinds in found.items()}
    common = {name: _widest(kinds) for name, kinds in given.items()}
    widened = [name for name in given if len(given[name]) > 1 and not is_text(common[name])]
    for batch in read() if widened else ():
        for name in set(widened).intersection(batch.column_names):
            if not _fits(batch[name], common[name]):
                common[name] = pa.string()
    return pa.schema(common)


def _family(kind: pa.DataType) -> object:
    """Within a family, a value means the same in each type that can hold it."""
    if is_list(kind):
        return "list", _family(kind.value_type)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_null(kind):
        return "number"
    if types.is_timestamp(kind):
        return "timestamp", kind.tz
    if types.is_decimal(kind):
        return "decimal"
    return "bytes" if is_bytes(kind) else kind


def _widest(kinds: list[pa.DataType]) -> pa.DataType:
    if len(kinds) < 2:
        return kinds[0] if kinds else pa.null()
    if len(set(map(_family, kinds))) > 1:
        return pa.string()
    try:
        schemas = [pa.schema({"cells": kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _fits(column: pa.ChunkedArray, kind: pa.DataType) -> bool:
    """A safe cast refuses to round, wrap or overflow."""
    try:
        _cast(column, kind)
    except pa.ArrowException:
        return False
    return True


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if column.type == kind:
        return column
    return as_text(column) if kind == pa.string() else column.cast(kind)


def cast_to(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table in a `common_schema`. Where that has no place for typed cells, they stand."""
    if table.schema.equals(schema):
        return table
    present, wanted, columns = set(table.column_names), set(schema.names), []
    for name, kind in zip(schema.names, schema.types, strict=True):
        if name not in present:
            columns.append(pa.nulls(len(table), kind))
        elif typed.PREFIX + name in wanted:
            columns.append(_cast(table[name], kind))
        else:
            columns.append(_cast(typed.original(table, name), kind))
    return pa.table(columns, schema=schema)


def concat(tables: Sequence[pa.Table]) -> pa.Table:
    if all(table.schema.equals(tables[0].schema) for table in tables[1:]):
        return pa.concat_tables(tables)
    schema = common_schema((table.schema for table in tables), lambda: tables)
    joined = pa.concat_tables([cast_to(table, schema) for table in tables])
    return joined.replace_schema_metadata(tables[0].schema.metadata)
