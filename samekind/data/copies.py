"""Copies: items that a labeler cannot tell apart, whatever their ids."""

from functools import lru_cache
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind import limits
from samekind._util.arrays import Indices
from samekind.data import tables
from samekind.data.schema import SPELLED, Schema

_CHUNK_VALUES = 1 << 16
"""So many numbers are hashed at a time, which keeps them in the processor's cache."""


def fingerprints(table: pa.Table, schema: Schema) -> Indices:
    """(rows,) uint64, equal for copies. A missing cell adds nothing, as an absent column does."""
    total, present = np.zeros(len(table), np.uint64), set(table.column_names)
    for column in schema.having("number", "date", "vector"):
        step = _CHUNK_VALUES // (column.width or 1) + 1
        for start in range(0, len(table) * (column.name in present), step):
            cells = table.select([column.name]).slice(start, step)
            values = column.values(cells, np.float64) + 0.0  # Adding 0 makes -0 into 0.
            bits = values.view(np.uint64)
            missing = np.isnan(values)
            # A round number differs from another only in its high bits, which a product would lose.
            bits ^= bits >> np.uint64(44)
            bits ^= bits >> np.uint64(22)
            bits += np.uint64(1)
            bits[missing] = 0
            total[start : start + step] += bits @ _factors(column.name, values.shape[1])
    for name in present.intersection(schema.names(*SPELLED)):
        texts = tables.as_text(table[name]).combine_chunks().dictionary_encode("encode")
        distinct = pc.utf8_trim_whitespace(texts.dictionary).to_pylist()
        digests = b"".join(_digest(f"{name}\0{text}") if text else bytes(8) for text in distinct)
        total += np.frombuffer(digests, "<u8")[texts.indices.to_numpy()]
    return total


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=8).digest()


@lru_cache(limits.COLUMNS)
def _factors(name: str, count: int) -> Indices:
    digests = b"".join(_digest(f"{name}\0{place}") for place in range(count))
    return np.frombuffer(digests, "<u8") | np.uint64(1)
