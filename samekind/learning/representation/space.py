"""The working set as the learner sees it between two refreshes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa

from samekind._util import linalg
from samekind._util.arrays import Floats, Indices, Mask
from samekind.data import copies
from samekind.data.schema import Schema
from samekind.data.tables import KEY, SEQ
from samekind.features.featurizer import Featurizer
from samekind.learning.representation.feature_relevance import column_relevance, emphasis, relevance
from samekind.learning.representation.graph_kernel import graph_kernel
from samekind.learning.representation.metric import local_whitening, principal_axes

T = TypeVar("T")
_WIDTH, _EMBEDDING_WIDTH = 64, 128
_UNSAMPLED_MASS = 0.02
"""Of a row that was not drawn by lot."""
_FEWEST_FAIR_ROWS = 512


@dataclass(frozen=True)
class Space:
    """Rows are in stream order, and "row" means a position here throughout this package."""

    items: pa.Table
    keys: list[str]
    seqs: Indices
    weights: Floats
    """How many of the stream's items each row stands for: 0 if it was not drawn by lot."""
    fingerprints: Indices
    featurizer: Featurizer
    features: Floats
    emphasis: Floats
    """The weight that labelers' explanations give each feature."""
    axes: Floats
    values: Floats
    """The features, or their principal components where there are many: features @ axes."""
    metric: Floats
    points: Floats
    """values @ metric, of unit length if `spherical`. Distances are taken between these."""
    spherical: bool
    kernel: Floats
    _derived: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        featurizer: Featurizer,
        schema: Schema,
        items: pa.Table,
        weights: Floats,
        groups: Indices,
        explanations: Counter[str],
    ) -> Self:
        """Each row's group, or -1, and labelers' explanations show which columns matter."""
        features = featurizer.transform(items)
        spherical = featurizer.has_embedding
        spans = featurizer.origins()
        stress = emphasis(spans, explanations)
        telling = stress * column_relevance(features, featurizer, groups)
        axes = principal_axes(features * telling, _EMBEDDING_WIDTH if spherical else _WIDTH)
        values, scales = features @ axes, telling @ axes**2
        if spherical:
            metric = np.diag(scales)
            points = linalg.unit_rows(values * scales)
        else:
            if featurizer.pixel_columns():
                scales *= relevance(values, groups)
            fair = _fair_rows(weights)
            # Whitening undoes much of a weight, so it is applied again afterwards.
            metric = scales[:, None] ** 2 * local_whitening((values * scales)[fair])
            points = values @ metric
        return cls(
            items=items,
            keys=items[KEY].to_pylist(),
            seqs=items[SEQ].to_numpy(),
            weights=weights,
            fingerprints=copies.fingerprints(items, schema),
            featurizer=featurizer,
            features=features,
            emphasis=stress,
            axes=axes,
            values=values,
            metric=metric,
            points=points,
            spherical=spherical,
            kernel=graph_kernel(points, masses_of(weights)),
        )

    @cached_property
    def sampled(self) -> Mask:
        return self.weights > 0

    @cached_property
    def fair_rows(self) -> Indices:
        return _fair_rows(self.weights)

    @cached_property
    def holds_all(self) -> bool:
        """Whether the stream has no unanswered item beyond these."""
        return bool((self.weights == 1).all())

    @cached_property
    def first_copy(self) -> dict[int, int]:
        """The first row that has each fingerprint."""
        return dict(
            zip(*(part.tolist() for part in np.unique(self.fingerprints, True)), strict=True)
        )

    @cached_property
    def originals(self) -> Indices:
        """For each row, the first that is a copy of it, which is mostly itself."""
        return np.array([self.first_copy[each] for each in self.fingerprints.tolist()], np.int64)

    def fingerprint_of(self, key: str) -> int | None:
        return int(self.fingerprints[self.row_of[key]]) if key in self.row_of else None

    def derived(self, make: Callable[["Space"], T]) -> T:
        """`make(self)`, worked out once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}


def masses_of(weights: Floats) -> Floats:
    """How much each row counts in the graph, and in a prototype."""
    return np.where(weights > 0, 1, _UNSAMPLED_MASS).astype(np.float32)


def _fair_rows(weights: Floats) -> Indices:
    """The sample, which shows the stream as it is. Once answers have used that up, all rows."""
    sample = np.flatnonzero(weights)
    return sample if len(sample) >= _FEWEST_FAIR_ROWS else np.arange(len(weights))
