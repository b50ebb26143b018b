"""The items that the learner knows: the working set, and every answered one."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Indices, Mask
from samekind.data.schema import Schema
from samekind.data.tables import ID, SEQ
from samekind.learning.answered import AnsweredItems
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.training_set import training_keys
from samekind.learning.representation.space import Space
from samekind.learning.representation.working_set import WorkingSet
from samekind.model.summary import passed_below


class Pool:
    def __init__(self, neighborhoods: Neighborhoods, seed: int) -> None:
        self.schema = Schema()
        self.working, self.answered = WorkingSet(seed), AnsweredItems()
        self.seen = 0
        """The highest sequence number observed, plus one."""
        self.shown: set[str] = set()
        """The items of open and planned questions, which must outlast a refresh."""
        self.neighborhoods = neighborhoods

    def observe(self, summary: pa.Table) -> None:
        self.working.offer(summary, self.schema)
        self.seen = max(self.seen, pc.max(summary[SEQ]).as_py() + 1)
        self.working.cutoff = min(self.working.cutoff, passed_below(self.seen))

    def table(self, space: Space | None) -> pa.Table | None:
        """The working set, or None while it is empty. `space` is the one in use."""
        working, answered = self.working, self.answered
        pinned = self.shown.union(training_keys(self.neighborhoods, answered.order, answered.order))
        # Arrivals may have pushed out an item that was asked about only afterwards.
        lost = pinned - working.keys
        if space is not None and (rows := [space.row_of[k] for k in lost if k in space.row_of]):
            working.offer(space.items.take(sorted(rows)), self.schema)
            lost -= space.row_of.keys()
        if keys := sorted(key for key in lost if key in answered):
            working.offer(answered.table(keys), self.schema)
        return working.trimmed(self.schema, pinned, answered.ids) if len(working) else None

    def lacks_a_group(self, space: Space) -> bool:
        """Whether some group has an answered item, but none among these rows."""
        return any(
            not any(key in space.row_of for key in group.members)
            and any(key in self.answered for key in group.members)
            for group in self.neighborhoods.groups.values()
        )

    def forget(
        self, space: Space | None, ids: Collection[str], before: int, keys: Collection[str]
    ) -> None:
        self.answered.remove(keys)
        if (held := self.table(space)) is not None:
            gone = pc.is_in(held[ID], pa.array(list(ids), pa.string())).to_numpy()
            self.working.remove(gone | (held[SEQ].to_numpy() < before))

    def _taken(self, fingerprints: Iterable[int]) -> list[int]:
        """Those under which an item has an answer that stands, "unsure" included."""
        by_node, given_up = self.neighborhoods.by_node, self.neighborhoods.given_up()
        copies = self.answered.by_fingerprint(self.schema)
        return [
            fingerprint
            for fingerprint in fingerprints
            if any(key in by_node or key in given_up for key in copies[fingerprint])
        ]

    def taken(self) -> Indices:
        """The sorted fingerprints of the items that need no first question."""
        return np.sort(np.array(self._taken(self.answered.by_fingerprint(self.schema)), np.uint64))

    def taken_rows(self, space: Space) -> Mask:
        """(rows,): the same for the working set."""
        known = space.first_copy.keys() & self.answered.by_fingerprint(self.schema).keys()
        taken = np.zeros(len(space), bool)
        taken[[space.first_copy[fingerprint] for fingerprint in self._taken(known)]] = True
        # An item's record holds its cells as JSON does, which need not give the same fingerprint.
        settled = space.row_of.keys() & self.neighborhoods.by_node.keys()
        settled |= space.row_of.keys() & self.neighborhoods.given_up()
        taken[space.originals[[space.row_of[key] for key in settled]]] = True
        return taken[space.originals]
