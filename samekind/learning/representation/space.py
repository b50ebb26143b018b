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
from samekind.data.schema import Schema
from samekind.data.tables import KEY, SEQ
from samekind.features.featurizer import Featurizer
from samekind.learning.representation.feature_relevance import emphasis, relevance
from samekind.learning.representation.graph_kernel import graph_kernel
from samekind.learning.representation.metric import local_whitening, principal_axes
from samekind.model.summary import WORKING_SET_ROWS, sample_priority

T = TypeVar("T")
_WIDTH, _EMBEDDING_WIDTH = 64, 128


@dataclass(frozen=True)
class Space:
    """Rows are in stream order, and "row" means a position here throughout this package."""

    items: pa.Table
    keys: list[str]
    seqs: Indices
    sampled: Mask
    """The rows that were drawn by lot, and not kept for being recent, novel or answered."""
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
        schema: Schema,
        items: pa.Table,
        groups: dict[str, int],
        explanations: Counter[str],
        seed: int,
    ) -> Self:
        """The group of each placed item, and labelers' marks, show which columns matter."""
        keys = items[KEY].to_pylist()
        featurizer = Featurizer.fit(schema, items)
        features = featurizer.transform(items)
        spherical = featurizer.has_embedding
        stress = emphasis(featurizer.origins(), explanations)
        axes = principal_axes(features * stress, _EMBEDDING_WIDTH if spherical else _WIDTH)
        values, weights = features @ axes, stress @ axes**2
        if spherical:
            metric = np.diag(weights)
            points = linalg.unit_rows(values * weights)
        else:
            weights *= relevance(values, np.array([groups.get(key, -1) for key in keys]))
            # Whitening undoes much of a weight, so it is applied again afterwards.
            metric = weights[:, None] ** 2 * local_whitening(values * weights)
            points = values @ metric
        kernel = graph_kernel(points)
        seqs = items[SEQ].to_numpy()
        drawn = sample_priority(seqs, seed)
        sampled = drawn <= (np.inf if len(drawn) < WORKING_SET_ROWS else np.quantile(drawn, 0.45))
        mapped = axes, values, metric, points, spherical, kernel
        return cls(items, keys, seqs, sampled, featurizer, features, stress, *mapped)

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
