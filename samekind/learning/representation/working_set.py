"""The bounded part of the stream that the learner holds."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats, Indices, Mask
from samekind.data import items, tables
from samekind.data.schema import SHOWN, Schema
from samekind.data.tables import EMBEDDING, ID, KEY, NOVELTY, RATING, SEQ
from samekind.model.summary import RECENT, WORKING_SET_ROWS, leaning, lowest, sample_priority

_NOVEL_ARRIVALS, _BEST_ARRIVALS = 256, 128
_AGEING = {NOVELTY: 0.9, RATING: 0.8}
"""What was novel or well rated under an earlier model counts for less with each refresh."""
LEAST_SAMPLE = 768
"""So many rows of the fair sample come before the shortlist, since every estimate rests on them."""
_PINNED, _NEEDED, _WANTED, _SPENT = -3, -2, -1, 2
"""Priorities, lowest first. That of any other row is its `sample_priority`, from 0 to 1."""
_STRATA, _MOST_CORRECTION = 16, 1.33
"""Weights are evened out between so many stretches of the stream. Chance makes a stretch's count
differ by less than this factor, so a greater gap means that items are gone from it."""


class WorkingSet:
    """Pinned items, a fair sample, the last sweep's shortlist, and notable arrivals."""

    def __init__(self, seed: int) -> None:
        self.cutoff = 1.0
        """Every unanswered item with a lower `sample_priority` is held. At 1, that is all."""
        self.shortlist: Indices = np.zeros(0, np.int64)
        """The sequence numbers that the last sweep chose."""
        self.keys: set[str] = set()
        """Of the table that `trimmed` last gave."""
        self._seed = seed
        self._parts: list[pa.Table] = []
        self._tidy = True

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def offer(self, table: pa.Table, schema: Schema) -> None:
        own = (ID, SEQ, KEY, EMBEDDING, RATING, NOVELTY)
        names = set(table.column_names)
        self._parts.append(table.select([n for n in (*schema.names(*SHOWN), *own) if n in names]))
        self._tidy = False

    def latest(self, count: int, schema: Schema) -> pa.Table:
        """The last items of the stream."""
        seqs = np.concatenate([part[SEQ].to_numpy() for part in self._parts])
        first = seqs[lowest(-seqs, count)].min()
        parts = [
            p.filter(pc.field(SEQ) >= first) for p in self._parts if pc.max(p[SEQ]).as_py() >= first
        ]
        return items.completed(tables.concat(parts).sort_by(SEQ), schema)

    def remove(self, mask: Mask) -> None:
        """`mask` is over the table that `trimmed` last gave."""
        self._parts = [] if mask.all() else [self._parts[0].filter(~mask)]
        self.keys = {key for part in self._parts for key in part[KEY].to_pylist()}

    def age(self) -> None:
        table = self._parts[0]
        for name, factor in _AGEING.items():
            aged = pa.array(table[name].to_numpy() * factor)
            table = table.set_column(table.schema.get_field_index(name), name, aged)
        self._parts = [table]

    def trimmed(self, schema: Schema, pinned: Collection[str], spent: Collection[str]) -> pa.Table:
        """At most WORKING_SET_ROWS items with keys, in stream order, each id in its latest version.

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
        seqs = table[SEQ].to_numpy()
        drawn = sample_priority(seqs, self._seed)
        is_pinned, is_spent = (
            pc.is_in(table[KEY], pa.array(list(keys), pa.string())).to_numpy()
            for keys in (pinned, spent)
        )
        priority, listed = drawn.copy(), np.isin(seqs, self.shortlist)
        wanted = listed.copy()
        wanted[lowest(np.where(listed, np.inf, -table[RATING].to_numpy()), _BEST_ARRIVALS)] = True
        wanted[lowest(-table[NOVELTY].to_numpy(), _NOVEL_ARRIVALS)] = True
        priority[wanted] += _WANTED  # If they do not all fit, the lot decides among them.
        needed = lowest(np.where(is_spent, np.inf, drawn), LEAST_SAMPLE)
        priority[needed] = priority[-RECENT:] = _NEEDED
        priority[is_spent] = _SPENT
        priority[is_pinned] = _PINNED
        keep = np.zeros(len(table), bool)
        keep[lowest(priority, WORKING_SET_ROWS)] = True
        self.cutoff = float(drawn[~keep & ~is_spent].min(initial=self.cutoff))
        return keep

    def weights(self, seqs: Indices) -> Floats:
        """How many of the stream's items each of these rows stands for: 0 outside the sample."""
        if self.cutoff >= 1:
            return np.ones(len(seqs))
        rows = np.flatnonzero(sample_priority(seqs, self._seed) < self.cutoff)
        weights = np.zeros(len(seqs))
        weights[rows] = np.maximum(1 / (self.cutoff * leaning(seqs[rows])), 1)
        if len(rows) >= LEAST_SAMPLE:
            strata = np.array_split(rows, _STRATA)
            lengths = np.diff([*(seqs[part[0]] for part in strata), seqs[rows[-1]] + 1])
            factors = lengths / [weights[part].sum() for part in strata]
            factors = (factors / np.median(factors)).clip(1 / _MOST_CORRECTION, _MOST_CORRECTION)
            weights[rows] *= np.repeat(factors, list(map(len, strata)))
        return weights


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
