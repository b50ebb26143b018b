"""A sweep rates stored items again with a newer model, and keeps a shortlist for the learner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from samekind._util import codec
from samekind._util.arrays import Floats, Indices, Mask
from samekind.data import copies, tables
from samekind.data.schema import SHOWN, Schema
from samekind.data.tables import EMBEDDING, ID, NOVELTY, RATING, SEQ
from samekind.model.model import Model
from samekind.model.summary import WORKING_SET_ROWS, lowest, sample_priority

_BEST_RATED, _MOST_NOVEL = 256, 128
"""The length of a shortlist. A longer one would crowd the fair sample out of the working set."""
_BEST_RATED_IF_RARE = 1024
"""The sample has hardly any row of a rare group, so all that is learned of it comes from here."""
_STRATUM, _FINGERPRINT = "__stratum", "__fingerprint"
_FIRST_ROWS, _MOST_ROWS = 1 << 13, 1 << 17
"""Rows are rated in runs that double, since all of the first ones are good enough to look at."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """It changes nothing, and shortlists merge in any order, so any part may be done twice."""

    model: Model
    schema: Schema
    seed: int
    taken: Indices
    """The sorted fingerprints of the items that need no question."""
    sample_below: float
    """Items with a lower `sample_priority` are passed on too, to fill a sample that has run low."""

    def shortlist(
        self, batches: Iterable[pa.Table], held: pa.Table | None = None
    ) -> pa.Table | None:
        """The best rated of each group, the most novel, and the sample. None if none is left.

        It goes on from `held`, the shortlist of other batches.
        """
        step = _FIRST_ROWS if held is None else _MOST_ROWS
        for batch in batches:
            start = 0
            while start < len(batch):
                held = self.merged(held, self._contenders(batch.slice(start, step), held))
                start, step = start + step, min(2 * step, _MOST_ROWS)
        return held

    def merged(self, first: pa.Table | None, second: pa.Table | None) -> pa.Table | None:
        if not (parts := [part for part in (first, second) if part is not None]):
            return None
        table = tables.concat(parts)
        table = table.take(np.unique(table[SEQ].to_numpy(), return_index=True)[1])
        keep, priority = self.chosen(table), sample_priority(table[SEQ].to_numpy(), self.seed)
        sample = lowest(priority, WORKING_SET_ROWS)
        keep[sample[priority[sample] < self.sample_below]] = True
        return table.filter(keep)

    def chosen(self, shortlist: pa.Table) -> Mask:
        """Its rows that are there for their rating or novelty. Of copies, only the first is."""
        rows = np.unique(shortlist[_FINGERPRINT].to_numpy(), return_index=True)[1]
        strata, ratings, novelty = (
            shortlist[n].to_numpy()[rows] for n in (_STRATUM, RATING, NOVELTY)
        )
        keep = np.zeros(len(shortlist), bool)
        keep[rows[_ranks(strata, ratings) < self._quota]] = True
        keep[rows[lowest(-novelty, _MOST_NOVEL)]] = True
        return keep

    @property
    def _strata(self) -> int:
        """Each group has an equal part of the list, so that a rare one's boundary counts as much
        as a common one's. A strategy that rates for itself is taken at its word."""
        return len(self.model.names) if self.model.acquisition is None else 1

    @property
    def _quota(self) -> int:
        length = _BEST_RATED_IF_RARE if (self.model.rarity > 1).any() else _BEST_RATED
        return max(length // self._strata, 1)

    def _contenders(self, batch: pa.Table, held: pa.Table | None) -> pa.Table | None:
        """The rows that beat the list so far, and that nobody has answered, nor a copy."""
        scores = self.model.scores(batch, rated=True)
        strata = scores.best % self._strata
        least_ratings, least_novelty = self._bars(held)
        passing = (scores.rating > least_ratings[strata]) | (scores.novelty > least_novelty)
        if self.sample_below:
            passing |= sample_priority(batch[SEQ].to_numpy(), self.seed) < self.sample_below
        wanted = {*self.schema.names(*SHOWN), ID, SEQ, EMBEDDING}
        found = batch.select([name for name in batch.column_names if name in wanted]).filter(
            passing
        )
        fingerprints = copies.fingerprints(found, self.schema)
        added = {_STRATUM: strata, RATING: scores.rating, NOVELTY: scores.novelty}
        for name, values in added.items():
            found = found.append_column(name, pa.array(values[passing]))
        found = found.append_column(_FINGERPRINT, pa.array(fingerprints))
        found = found.filter(~_among(fingerprints, self.taken))
        return found if len(found) else None

    def _bars(self, held: pa.Table | None) -> tuple[Floats, float]:
        """The rating that a row must beat in each stratum, and the novelty."""
        bars = np.full(self._strata, -np.inf, np.float32)
        if held is None:
            return bars, -np.inf
        chosen = self.chosen(held)
        strata, ratings, novelty = (held[n].to_numpy()[chosen] for n in (_STRATUM, RATING, NOVELTY))
        last = _ranks(strata, ratings) == self._quota - 1
        bars[strata[last]] = ratings[last]
        return bars, np.sort(novelty)[-_MOST_NOVEL] if len(novelty) >= _MOST_NOVEL else -np.inf

    def to_bytes(self) -> bytes:
        stored: dict[str, Any] = {
            "model": self.model.to_bytes(),
            "schema": self.schema.to_json(),
            "seed": self.seed,
            "taken": self.taken,
            "sample_below": self.sample_below,
        }
        return codec.pack("sweep", stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = codec.unpack("sweep", data)
        model, schema = Model.from_bytes(stored["model"]), Schema.from_json(stored["schema"])
        return cls(model, schema, stored["seed"], stored["taken"], stored["sample_below"])


def _ranks(strata: Indices, ratings: Floats) -> Indices:
    """Each row's place in its stratum, from 0 for the best rated."""
    order = np.lexsort((-ratings, strata))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return ranks


def _among(values: Indices, ordered: Indices) -> Mask:
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)
