"""A cheap stage settles the clear rows, and every part of the model together takes the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import odds_against_best
from samekind.data.tables import SEQ
from samekind.errors import RowError
from samekind.features.featurizer import Featurizer
from samekind.model.classifier import Classifier, pooled
from samekind.model.prototypes import Prototypes

_CHUNK_VALUES, _LEAST_ROWS, _MOST_ROWS = 1 << 19, 1024, 8192
"""So many features are scored at a time, which keeps them in the processor's cache."""


class Chunk:
    """Some rows of a table. What is worked out for them is worked out once."""

    def __init__(self, table: pa.Table, rows: slice | Indices, prototypes: Prototypes) -> None:
        self.table, self.rows, self._prototypes = table, rows, prototypes
        self._features: dict[int, Floats] = {}

    def features(self, featurizer: Featurizer) -> Floats:
        if id(featurizer) not in self._features:
            try:
                self._features[id(featurizer)] = featurizer.transform(self.table)
            except RowError as error:
                raise error.after(getattr(self.rows, "start", 0)) from None
        return self._features[id(featurizer)]

    @cached_property
    def by_prototypes(self) -> tuple[Floats, Floats]:
        """The odds against the best group and the squared distances, each (groups, rows)."""
        seqs = self.table[SEQ].to_numpy() if SEQ in self.table.column_names else None
        features = self.features(self._prototypes.featurizer)
        logits, distances = self._prototypes.logits(features, seqs)
        return odds_against_best(logits), distances


@dataclass(frozen=True, eq=False)
class Cascade:
    prototypes: Prototypes
    classifier: Classifier | None = None
    group_of: Indices | None = None
    """For each of the classifier's classes, its group, or -1 if that is gone."""
    weight: float = 0.0
    """The classifier's share in the second stage. The prototypes have the rest."""
    first: int | None = None
    """The member of the classifier that is the first stage, or None for the prototypes."""
    threshold: float = 0.0
    """A row that the first stage is less sure of goes on to the second."""

    def odds(self, table: pa.Table) -> Iterator[tuple[Chunk, Floats, Floats]]:
        """Rows with their odds against the best group, (groups, rows), and the sum of those.

        Every row comes once, and after that the unclear ones come again with better odds.
        """
        step = min(max(_LEAST_ROWS, _CHUNK_VALUES // len(self.prototypes.projection)), _MOST_ROWS)
        unclear = np.zeros(len(table), bool)
        for start in range(0, len(table), step):
            chunk = Chunk(table.slice(start, step), slice(start, start + step), self.prototypes)
            odds = self.first_odds(chunk)
            total = odds.sum(0)
            unclear[chunk.rows] = total * self.threshold > 1
            yield chunk, odds, total
        rows = np.flatnonzero(unclear)
        rest = table.filter(unclear) if len(rows) else table
        for start in range(0, len(rows), step):
            chunk = Chunk(rest.slice(start, step), rows[start : start + step], self.prototypes)
            odds = self.second_probabilities(chunk)
            odds /= odds.max(0)
            yield chunk, odds, odds.sum(0)

    def first_odds(self, chunk: Chunk) -> Floats:
        if self.first is None or self.classifier is None:
            return chunk.by_prototypes[0]
        logits = self.classifier.members[self.first].logits(
            chunk.features(self.classifier.featurizer)
        )
        logits *= np.float32(self.classifier.sharpness[self.first])
        return odds_against_best(logits)

    def second_probabilities(self, chunk: Chunk) -> Floats:
        assert self.classifier is not None and self.group_of is not None
        trained = self.classifier.probabilities(chunk.features(self.classifier.featurizer))
        if self.weight == 1 and self.has_same_groups:
            return trained
        odds = chunk.by_prototypes[0]
        return pooled(odds / odds.sum(0), trained, self.group_of, self.weight)

    @cached_property
    def has_same_groups(self) -> bool:
        """Whether the classifier's classes are the model's groups, in order."""
        groups = np.arange(len(self.prototypes.starts) - 1)
        return self.group_of is not None and np.array_equal(self.group_of, groups)

    def stored(self) -> dict[str, Any]:
        """Without the classifier, which is large and seldom changes."""
        return {
            "prototypes": self.prototypes.stored(),
            "group_of": self.group_of,
            "weight": self.weight,
            "first": self.first,
            "threshold": self.threshold,
        }

    @classmethod
    def of(cls, stored: dict[str, Any], classifier: Classifier | None) -> Self:
        return cls(
            prototypes=Prototypes.of(stored["prototypes"]),
            classifier=classifier,
            group_of=stored["group_of"],
            weight=stored["weight"],
            first=stored["first"],
            threshold=stored["threshold"],
        )
