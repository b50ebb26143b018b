"""Every item's group: the answers, then the learner's view of its working set, then the model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Indices, Mask
from samekind.data import copies, items, tables
from samekind.data.joining import Reader
from samekind.data.labels import UNASSIGNED
from samekind.data.schema import Schema
from samekind.data.tables import CONFIDENCE, EMBEDDING, GROUP, ID, KEY, SEQ
from samekind.model.model import Model, scored

ASSIGNMENTS = pa.schema(
    {"id": pa.string(), "group": pa.string(), "confidence": pa.float32(), "source": pa.string()}
)
FINGERPRINT = "__fingerprint"
VIEW = pa.schema(
    [(ID, pa.string()), (KEY, pa.string()), (FINGERPRINT, pa.uint64()), *list(ASSIGNMENTS)[1:]]
)
"""The items whose group the learner gives itself, in place of the model. One that has a
fingerprint gives the same to its copies."""


def view_of(stored: pa.Table) -> pa.Table:
    """A view of format 1 has no fingerprints."""
    return tables.cast_to(stored, VIEW)


def superseded(batches: Iterable[pa.Table]) -> Indices:
    """The sequence numbers of the items whose id came again later."""
    parts = [batch.select([ID, SEQ]) for batch in batches]
    if not parts:
        return np.zeros(0, np.int64)
    both = pa.concat_tables(parts)
    latest = both.group_by(ID).aggregate([(SEQ, "max")])[f"{SEQ}_max"]
    return np.setdiff1d(both[SEQ].to_numpy(), latest.to_numpy(), assume_unique=True)


def without(batches: Iterable[pa.Table], dropped: Indices) -> Iterator[pa.Table]:
    dropped = np.sort(dropped)
    for batch in batches:
        if len(dropped):
            seqs = batch[SEQ].to_numpy()
            at = np.searchsorted(dropped, seqs).clip(max=len(dropped) - 1)
            batch = batch.filter(dropped[at] != seqs)
        if len(batch):
            yield batch


def latest_versions(batches: Iterable[pa.Table], ids: Iterable[str]) -> pa.Table | None:
    """The standing item of each id that is there."""
    wanted = pa.array(list(ids), pa.string())
    found = [part for b in batches if len(part := b.filter(pc.is_in(b[ID], wanted)))]
    if not found:
        return None
    table = tables.concat(found)
    return table.filter(~np.isin(table[SEQ].to_numpy(), superseded([table])))


def unembedded(batch: pa.Table, schema: Schema) -> Mask:
    """The rows that have text and no embedding, because they were set aside."""
    found, names = np.zeros(len(batch), bool), set(batch.column_names)
    if EMBEDDING in names and not batch[EMBEDDING].null_count:
        return found
    for name in names.intersection(schema.names("text")):
        texts = pc.utf8_trim_whitespace(tables.as_text(batch[name]))
        found |= pc.not_equal(texts, "").fill_null(False).to_numpy(zero_copy_only=False)
    return found & batch[EMBEDDING].is_null().to_numpy() if EMBEDDING in names else found


def original_columns(schema: Schema, stored: Iterable[pa.Schema], read: Reader) -> pa.Schema:
    """The user's columns, in their order, with types that hold every batch."""
    common = tables.common_schema(stored, read)
    return pa.schema([common.field(name) for name in schema.names() if name in common.names])


@dataclass(frozen=True)
class Results:
    schema: Schema
    id_column: str | None
    model: Model | None
    view: pa.Table

    def stored(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_json(),
            "id_column": self.id_column,
            "model": self.model and self.model.to_bytes(),
            "view": self.view,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        model = stored["model"] and Model.from_bytes(stored["model"])
        return cls(Schema.from_json(stored["schema"]), stored["id_column"], model, stored["view"])

    def assign(
        self, batches: Iterable[pa.Table], originals: pa.Schema | None = None
    ) -> Iterator[pa.Table]:
        """At least one table, all of one schema. `originals` adds those columns of the items."""
        return self.laid_out(((self.assigned(batch), batch) for batch in batches), originals)

    def laid_out(
        self, assigned: Iterable[tuple[pa.Table, pa.Table]], originals: pa.Schema | None
    ) -> Iterator[pa.Table]:
        """As `assign`, from each batch's assignments and its items."""
        yield self._widened(ASSIGNMENTS.empty_table(), pa.table({}), originals)
        for result, batch in assigned:
            yield self._widened(result, batch, originals)

    def assigned(self, batch: pa.Table) -> pa.Table:
        batch = scored(batch, self.model)
        columns = [
            batch[GROUP],
            batch[CONFIDENCE],
            pa.chunked_array([pa.repeat("model", len(batch))]),
        ]
        if (waiting := unembedded(batch, self.schema)).any():
            columns[0] = pc.if_else(waiting, UNASSIGNED, columns[0])
            columns[1] = pc.if_else(waiting, pa.scalar(0, pa.float32()), columns[1])
        places = self._places_in_view(batch)
        if (known := places >= 0).any():
            overrides = self.view.select(ASSIGNMENTS.names[1:]).take(places[known])
            columns = [
                pc.replace_with_mask(old.combine_chunks(), pa.array(known), new.combine_chunks())
                for old, new in zip(columns, overrides.columns, strict=True)
            ]
        return pa.table([batch[ID], *columns], ASSIGNMENTS)

    def _places_in_view(self, batch: pa.Table) -> Indices:
        """For each item its own row, or else that of an answered copy, or else -1."""
        places = np.full(len(batch), -1)
        if self.view[FINGERPRINT].null_count < len(self.view):
            found = pc.index_in(copies.fingerprints(batch, self.schema), self.view[FINGERPRINT])
            places[:] = found.fill_null(-1).to_numpy()
        rows = np.flatnonzero(pc.is_in(batch[ID], self.view[ID]).to_numpy())
        if len(rows):
            keys = pa.array(items.content_keys(batch.take(rows), self.schema))
            own = pc.index_in(keys, self.view[KEY]).fill_null(-1).to_numpy()
            places[rows[own >= 0]] = own[own >= 0]
        return places

    def _widened(self, result: pa.Table, batch: pa.Table, originals: pa.Schema | None) -> pa.Table:
        if originals is None:
            return result
        names, columns = ASSIGNMENTS.names, result.columns
        taken = {*names, *originals.names}
        for name, column in zip(
            originals.names, tables.cast_to(batch, originals).columns, strict=True
        ):
            if name == "id" == self.id_column:
                continue
            if name in ASSIGNMENTS.names:
                while name in taken:
                    name = f"original_{name}"
            names.append(name)
            columns.append(column)
        return pa.table(columns, names)
