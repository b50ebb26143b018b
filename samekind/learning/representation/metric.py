"""The metric."""

import numpy as np

from samekind._util.arrays import Floats
from samekind._util.linalg import nearest
from samekind.learning.representation.graph_kernel import NEIGHBORS


def principal_axes(features: Floats, count: int) -> Floats:
    """(width, at most `count`). Narrow features keep their own axes."""
    width = features.shape[1]
    if width <= count:
        return np.eye(width, dtype=np.float32)
    if width > 1024:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(features, count, random_state=0)[2].T
    from scipy import linalg

    centered = features - features.mean(0)
    return linalg.eigh(centered.T @ centered, subset_by_index=(width - count, width - 1))[1]


def local_whitening(points: Floats, rounds: int = 3, shrinkage: float = 0.1) -> Floats:
    """A map that shrinks the directions in which neighbors differ.

    Neighbors are mostly of one kind, so those are the directions that matter least. Each round
    finds the neighbors again under the map so far.
    """
    total = np.eye(points.shape[1], dtype=np.float32)
    step = len(points) // 1500 + 1
    for _ in range(rounds if len(points) > 4 * NEIGHBORS else 0):
        mapped = points @ total
        neighbors, _ = nearest(mapped, NEIGHBORS, step)
        steps = (mapped[::step, None] - mapped[neighbors]).reshape(-1, len(total))
        spreads, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        if spreads.mean() < 1e-9:
            break
        spreads = np.maximum(spreads, 0) / spreads.mean()
        total = total @ (axes / np.sqrt(spreads + shrinkage))
    return total
