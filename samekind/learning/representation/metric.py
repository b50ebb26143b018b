"""The directions in which rows are compared, and how much each counts."""

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from samekind._util.arrays import Floats
from samekind.learning.representation.graph_kernel import NEIGHBORS
from samekind.learning.representation.neighbors import nearest

_WIDEST_EXACT = 1024
"""Past this many features, a randomized decomposition is quicker."""
_ROUNDS = 3
_SHRINKAGE = 0.1
"""Of the mean spread, added to each direction's, so that none is stretched without limit."""
_SAMPLE_ROWS = 1500
"""Enough to see how neighbors differ."""
_FEWEST_ROWS = 4 * NEIGHBORS
"""With fewer, an item's neighbors are not mostly of its kind."""


def principal_axes(features: Floats, count: int) -> Floats:
    """(width, at most `count`). Narrow features keep their own axes."""
    width = features.shape[1]
    if width <= count:
        return np.eye(width, dtype=np.float32)
    if width > _WIDEST_EXACT:
        return randomized_svd(features, count, random_state=0)[2].T
    centered = features - features.mean(0)
    return linalg.eigh(centered.T @ centered, subset_by_index=(width - count, width - 1))[1]


def local_whitening(points: Floats) -> Floats:
    """A map that shrinks the directions in which neighbors differ.

    Neighbors are mostly of one kind, so those are the directions that matter least. Each round
    finds the neighbors again under the map so far.
    """
    total = np.eye(points.shape[1], dtype=np.float32)
    step = len(points) // _SAMPLE_ROWS + 1
    for _ in range(_ROUNDS if len(points) > _FEWEST_ROWS else 0):
        mapped = points @ total
        neighbors, _ = nearest(mapped, NEIGHBORS, step)
        steps = (mapped[::step, None] - mapped[neighbors]).reshape(-1, len(total))
        spreads, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        if spreads.mean() < 1e-9:
            break
        spreads = np.maximum(spreads, 0) / spreads.mean()
        total = total @ (axes / np.sqrt(spreads + _SHRINKAGE))
    return total
