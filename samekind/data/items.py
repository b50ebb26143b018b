"""What makes a row an item: its sequence number, its id, and a key for its content."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import tables
from samekind.data.schema import FEATURES, SHOWN, SPELLED, Schema
from samekind.data.tables import EMBEDDING, ID, KEY, SEQ

Record = dict[str, Any]
"""One item as plain values, by column name."""


def numbered(table: pa.Table, first: int) -> pa.Table:
    """The batch with sequence numbers, which also serve as ids where none were given."""
    numbers = pa.array(np.arange(first, first + len(table)))
    if ID not in table.column_names:
        table = table.append_column(ID, numbers.cast(pa.string()))
    return table.append_column(SEQ, numbers)


def completed(table: pa.Table, schema: Schema) -> pa.Table:
    """Stored rows, with nulls for the features that got their role after the rows came."""
    names = set(table.column_names)
    for name in schema.names(*FEATURES) + [EMBEDDING] * bool(schema.having("text")):
        if name not in names:
            table = table.append_column(name, pa.nulls(len(table)))
    return table


def content_keys(table: pa.Table, schema: Schema) -> list[str]:
    """A digest of each row's id and of what a labeler sees, whatever format it came in."""
    table = completed(table, schema)
    names = set(table.column_names)
    digests = [blake2b(item.encode(), digest_size=10) for item in table[ID].to_pylist()]
    numeric = schema.having("number", "date", "vector")
    if numeric:
        values = np.hstack([column.key_values(table) for column in numeric]) + np.float32(0)
        # A missing value adds nothing, so keys survive an empty column getting its role.
        places = np.concatenate(
            [
                np.full(3 if column.role == "date" else column.width or 1, place, np.uint16)
                for place, column in enumerate(schema.columns)
                if column.role in ("number", "date", "vector")
            ]
        )
        for digest, row, given in zip(digests, values, ~np.isnan(values), strict=True):
            digest.update(row[given].tobytes() + places[given].tobytes())
    for name in schema.names(*SPELLED):
        if name in names:
            texts = pc.utf8_trim_whitespace(tables.as_text(table[name])).to_pylist()
            for digest, text in zip(digests, texts, strict=True):
                digest.update(f"\0{name}\0{text}".encode() if text else b"")
    return [digest.hexdigest() for digest in digests]


def records(table: pa.Table, schema: Schema) -> list[Record]:
    """Keyed items as they are kept with questions and answers."""
    names = set(table.column_names)
    kept = [name for name in (*schema.names(*SHOWN), ID, SEQ, KEY, EMBEDDING) if name in names]
    return tables.plain(table.select(kept))


def keyed(table: pa.Table, schema: Schema) -> pa.Table:
    return table.append_column(KEY, pa.array(content_keys(table, schema), pa.string()))


def shown(record: Record) -> dict[str, Any]:
    """An item's id, and the cells that people may see."""
    return {
        "id": record[ID],
        "fields": {k: v for k, v in record.items() if k not in tables.RESERVED},
    }
