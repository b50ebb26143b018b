"""The bounded sample of the stream that the learner holds."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Mask
from samekind.data import items, tables
from samekind.data.schema import SHOWN, Schema
from samekind.data.tables import EMBEDDING, ID, KEY, NOVELTY, RATING, SEQ
from samekind.model.summary import RECENT, WORKING_SET_ROWS, lowest, sample_priority

_NOVEL, _BEST_RATED = 256, 128
_REFILL_ROWS = 1_000_000


class WorkingSet:
    """Pinned items, the latest, the most novel, the best rated, and a sample of the rest."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._parts: list[pa.Table] = []
        self._tidy = True
        self.keys: set[str] = set()
        """Of the table that `settled` last gave."""

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def offer(self, table: pa.Table, schema: Schema) -> None:
        own = (ID, SEQ, KEY, EMBEDDING, RATING, NOVELTY)
        names = set(table.column_names)
        self._parts.append(table.select([n for n in (*schema.names(*SHOWN), *own) if n in names]))
        self._tidy = False

    def refill(self, batches: Iterable[pa.Table], known: pa.Array, schema: Schema) -> bool:
        """Draw more items from the stored stream. Returns whether there were any."""
        drawn, read = [], 0
        for batch in batches:
            drawn.append(batch.filter(pc.invert(pc.is_in(batch[ID], known))))
            table = tables.concat(drawn)
            drawn = [
                table.take(
                    lowest(
                        sample_priority(table[SEQ].to_numpy(), self._seed), WORKING_SET_ROWS // 2
                    )
                )
            ]
            if (read := read + len(batch)) > _REFILL_ROWS and len(drawn[0]):
                break
        if drawn and len(drawn[0]):
            self.offer(drawn[0], schema)
        return bool(drawn and len(drawn[0]))

    def latest(self, count: int, schema: Schema) -> pa.Table:
        """The last items of the stream."""
        seqs = np.concatenate([part[SEQ].to_numpy() for part in self._parts])
        first = seqs[lowest(-seqs, count)].min()
        parts = [
            p.filter(pc.field(SEQ) >= first) for p in self._parts if pc.max(p[SEQ]).as_py() >= first
        ]
        return items.completed(tables.concat(parts).sort_by(SEQ), schema)

    def remove(self, mask: Mask) -> None:
        """`mask` is over the table that `settled` last gave."""
        self._parts = [] if mask.all() else [self._parts[0].filter(~mask)]

    def age(self) -> None:
        """What was novel or well rated under an earlier model counts for less with each refresh."""
        table = self._parts[0]
        for name, factor in ((NOVELTY, 0.9), (RATING, 0.8)):
            aged = pa.array(table[name].to_numpy() * factor)
            table = table.set_column(table.schema.get_field_index(name), name, aged)
        self._parts = [table]

    def settled(self, schema: Schema, pinned: Collection[str], spent: Collection[str]) -> pa.Table:
        """At most CAPACITY items with keys, in stream order, each id in its latest version.

        `pinned` keys stay. Any other `spent` ones, which need no more questions, go first.
        """
        if not self._tidy:
            table = _filled(tables.concat(self._parts), schema)
            table = _latest_versions(table.take(pc.sort_indices(table[SEQ])), schema)
            if len(table) > WORKING_SET_ROWS:
                table = table.filter(self._kept(table, pinned, spent))
            self._parts, self._tidy = [_keyed(table, schema).combine_chunks()], True
            self.keys = set(self._parts[0][KEY].to_pylist())
        return self._parts[0]

    def _kept(self, table: pa.Table, pinned: Collection[str], spent: Collection[str]) -> Mask:
        priority = sample_priority(table[SEQ].to_numpy(), self._seed)
        priority[lowest(-table[RATING].to_numpy(), _BEST_RATED)] = -1
        priority[lowest(-table[NOVELTY].to_numpy(), _NOVEL)] = -1
        priority[-RECENT:] = -1
        for keys, rank in ((spent, 2), (pinned, -2)):
            priority[pc.is_in(table[KEY], pa.array(list(keys), pa.string())).to_numpy()] = rank
        keep = np.zeros(len(table), bool)
        keep[lowest(priority, WORKING_SET_ROWS)] = True
        return keep


def _filled(table: pa.Table, schema: Schema) -> pa.Table:
    table = items.completed(table, schema)
    if KEY not in table.column_names:
        table = table.append_column(KEY, pa.nulls(len(table), pa.string()))
    for name in (RATING, NOVELTY):
        values = table[name] if name in table.column_names else pa.nulls(len(table), pa.float32())
        table = table.select([n for n in table.column_names if n != name])
        table = table.append_column(name, values.fill_null(0))
    return table


def _latest_versions(table: pa.Table, schema: Schema) -> pa.Table:
    codes = table[ID].combine_chunks().dictionary_encode().indices.to_numpy()
    repeated = np.bincount(codes)[codes] > 1
    if not repeated.any():
        return table
    # The key must be known before trimming: the same content again is still the pinned item.
    table = _keyed(table, schema, repeated)
    return table.take(np.sort(len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]))


def _keyed(table: pa.Table, schema: Schema, among: Mask | bool = True) -> pa.Table:
    missing = table[KEY].is_null().to_numpy() & among
    if not missing.any():
        return table
    keys = pa.array(items.content_keys(table.filter(missing), schema))
    column = pc.replace_with_mask(table[KEY].combine_chunks(), pa.array(missing), keys)
    return table.set_column(table.schema.get_field_index(KEY), KEY, column)
