"""Find items by their cells, group and confidence."""

from collections.abc import Iterable
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from samekind.data import tables
from samekind.data.tables import CONFIDENCE, GROUP, ID
from samekind.errors import InputError
from samekind.results.assignments import Results

SOURCE = "__source"


class Filter(BaseModel):
    text: str = Field("", max_length=1000, description="Part of a cell or an id, in any case")
    column: str | None = Field(None, description="Look for the text only in this column")
    group: str | None = None
    below: float | None = Field(None, ge=0, le=1, description="Confidence under this")


def _containing(batch: pa.Table, names: list[str], text: str) -> pa.Table:
    columns = [tables.as_text(batch[name]) for name in names if name in batch.column_names]
    hits = [pc.match_substring(c, text, ignore_case=True).fill_null(False) for c in columns]
    return batch.filter(reduce(pc.or_, hits)) if hits else batch[:0]


def find(
    results: Results, batches: Iterable[pa.Table], wanted: Filter, limit: int
) -> pa.Table | None:
    """The first `limit` matching items, with their present group, confidence and source."""
    names = [ID, *results.schema.names("text", "category", "boolean", "display", "id")]
    if wanted.column is not None:
        if wanted.column not in results.schema.names():
            raise InputError(f"there is no column {wanted.column!r}")
        names = [wanted.column]
    found, count = [], 0
    for batch in (part for whole in batches for part in tables.slices(whole, 4 << 20)):
        batch = _containing(batch, names, wanted.text) if wanted.text else batch
        if not len(batch):
            continue
        assigned = results.assigned(batch)
        batch = batch.drop_columns(list({GROUP, CONFIDENCE} & set(batch.column_names)))
        for name, column in zip((GROUP, CONFIDENCE, SOURCE), assigned.columns[1:], strict=True):
            batch = batch.append_column(name, column)
        if wanted.group is not None:
            batch = batch.filter(pc.equal(batch[GROUP], wanted.group))
        if wanted.below is not None:
            batch = batch.filter(pc.less(batch[CONFIDENCE], wanted.below))
        found.append(batch[: limit - count])
        if (count := count + len(found[-1])) == limit:
            break
    return tables.concat(found) if count else None
