"""A column with its role, and its cells as numbers."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from samekind._util.arrays import Floats
from samekind.data import cells, dates


class Column(NamedTuple):
    name: str
    role: str
    width: int = 0
    """The length of a vector."""
    order: str = ""
    """How a date such as 01/02/2024 is read."""
    arrow_type: str = ""
    """The one type besides text in which it is stored, if its cells count by their text."""
    since: int = 2
    """The format in which it got its role. Keys, embeddings and models rest on how it was read
    then, so it is read that way for good."""

    def stored(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "role": self.role,
            "width": self.width,
            "order": self.order,
            "type": self.arrow_type,
            "since": self.since,
        }

    @classmethod
    def of(cls, stored: dict[str, Any] | list[Any]) -> Self:
        if not isinstance(stored, dict):  # In a model of format 1.
            stored = dict(zip(("name", "role", "width", "order"), stored, strict=True))
        return cls(
            name=stored["name"],
            role=stored["role"],
            width=stored["width"],
            order=stored["order"],
            arrow_type=stored.get("type", ""),
            since=stored.get("since", 1),
        )

    def values(self, table: pa.Table, kind: Any = np.float32) -> Floats:
        """A number, date or vector column as a (rows, n) matrix."""
        column = table[self.name]
        if self.role == "vector":
            return cells.vectors(column, self.name, self.width, kind)
        if self.role == "date":
            local = self.since > 1
            return dates.features(column, self.name, self.order, self.since, local).astype(kind)
        return cells.numbers(column, self.name, kind)[:, None]

    def key_values(self, table: pa.Table) -> Floats:
        """What an item's key digests: float32, and the same from each type that a join may give."""
        column = table[self.name]
        if self.role == "date":
            in_utc = dates.features(column, self.name, self.order, self.since, local=False)
            return in_utc.astype(np.float32)
        if self.role == "vector" or self.since == 1:
            return self.values(table)
        if pa.types.is_decimal(column.type):  # Arrow rounds a decimal and its text differently.
            column = column.cast(pa.string())
        return cells.numbers(column, self.name, np.float64).astype(np.float32)[:, None]

    def check(self, table: pa.Table) -> None:
        cells.refuse_infinite(self.values(table), self.name, self.role == "vector")
