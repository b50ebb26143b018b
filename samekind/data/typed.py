"""Cells as they were typed, where a file's locale made us read them as something else.

A column holds `1234.5` for `1.234,5`, so that whatever reads it later needs no locale. What was
typed travels beside it in a column of its own, null where the two agree, and is what is exported.
"""

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data.arrow_types import as_text

PREFIX = "__typed:"


def is_companion(name: str) -> bool:
    return name.startswith(PREFIX)


def original(table: pa.Table, name: str) -> pa.ChunkedArray:
    if table.schema.get_field_index(PREFIX + name) < 0:
        return table[name]
    return pc.coalesce(as_text(table[PREFIX + name]), as_text(table[name]))
