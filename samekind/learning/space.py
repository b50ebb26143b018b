"""The working set as the learner sees it between two refreshes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from samekind.arrays import Floats, Indices, Mask
from samekind.features.featurizer import Featurizer
from samekind.features.schema import Schema
from samekind.features.tables import KEY, SEQ
from samekind.learning import geometry
from samekind.learning.relevance import relevance
from samekind.learning.sampling import CAPACITY, lots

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
    axes: Floats
    values: Floats
    """The features, or their principal components where there are many: features @ axes."""
    metric: Floats
    points: Floats
    """values @ metric, of unit length if `spherical`. Distances are taken between these."""
    spherical: bool
    kernel: Floats

    @classmethod
    def build(cls, schema: Schema, items: pa.Table, groups: dict[str, int], seed: int) -> Self:
        """`groups` gives the group of each placed item, which shows the columns that matter."""
        keys = items[KEY].to_pylist()
        featurizer = Featurizer.fit(schema, items)
        features = featurizer.transform(items)
        spherical = featurizer.has_embedding
        axes = geometry.principal_axes(features, _EMBEDDING_WIDTH if spherical else _WIDTH)
        values = features @ axes
        if spherical:
            metric = np.eye(values.shape[1], dtype=np.float32)
            points = geometry.unit_rows(values)
        else:
            labels = np.array([groups.get(key, -1) for key in keys])
            weights = relevance(values, labels)
            # Whitening undoes much of a weight, so it is applied again afterwards.
            metric = weights[:, None] ** 2 * geometry.local_whitening(values * weights)
            points = values @ metric
        kernel = geometry.graph_kernel(points)
        seqs = items[SEQ].to_numpy()
        drawn = lots(seqs, seed)
        sampled = drawn <= (np.inf if len(drawn) < CAPACITY else np.quantile(drawn, 0.45))
        return cls(
            items, keys, seqs, sampled, featurizer, axes, values, metric, points, spherical, kernel
        )

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}
