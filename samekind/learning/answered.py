"""Every item that an answer has shown, whether or not it is in the working set."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from samekind.data import copies, tables
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY

_PART_ROWS = 4096
"""Records become a table so many at a time, since they take several times its memory."""


class AnsweredItems:
    def __init__(self) -> None:
        self.ids: dict[str, str] = {}
        """The id of each, by key."""
        self.order: dict[str, int] = {}
        """The place of each in the order in which they came, by key."""
        self._parts: list[pa.Table] = []
        self._records: list[Record] = []
        self._by_fingerprint: dict[int, list[str]] = defaultdict(list)
        self._fingerprinted = 0

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, key: object) -> bool:
        return key in self.ids

    def add(self, record: Record, fingerprint: int | None) -> None:
        """Giving the item's fingerprint saves making a table of it now."""
        key = record[KEY]
        if fingerprint is not None and self._fingerprinted == len(self):
            self._by_fingerprint[fingerprint].append(key)
            self._fingerprinted += 1
        self.ids[key], self.order[key] = record[ID], len(self)
        self._records.append(record)
        if len(self._records) >= _PART_ROWS:
            self._whole()

    def _whole(self) -> pa.Table:
        if self._records:
            self._parts, self._records = [*self._parts, tables.from_plain(self._records)], []
        self._parts = [tables.concat(self._parts)]
        return self._parts[0]

    def table(self, keys: Sequence[str]) -> pa.Table:
        return self._whole().take(pa.array([self.order[key] for key in keys], pa.int64()))

    def by_fingerprint(self, schema: Schema) -> Mapping[int, list[str]]:
        """The keys of each set of copies, oldest first."""
        if self._fingerprinted < len(self):
            rest = self._whole().slice(self._fingerprinted)
            found = copies.fingerprints(rest, schema).tolist()
            for fingerprint, key in zip(found, rest[KEY].to_pylist(), strict=True):
                self._by_fingerprint[fingerprint].append(key)
            self._fingerprinted = len(self)
        return self._by_fingerprint

    def remove(self, keys: Collection[str]) -> None:
        if self.ids.keys().isdisjoint(keys):
            return
        table = self._whole()
        self._parts = [table.filter(pc.invert(pc.is_in(table[KEY], pa.array(list(keys)))))]
        self.ids = {key: item for key, item in self.ids.items() if key not in keys}
        self.order = {key: place for place, key in enumerate(self.ids)}
        self._by_fingerprint, self._fingerprinted = defaultdict(list), 0
