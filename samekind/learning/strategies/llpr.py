"""Locally linear propagation reconstruction: cover the data patch by patch."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from samekind._util.arrays import Floats, Indices, Mask
from samekind.learning.representation.graph_kernel import NEIGHBORS
from samekind.learning.representation.neighbors import nearest
from samekind.learning.representation.space import Space
from samekind.learning.strategies.base import Strategy, StrategyContext
from samekind.model.acquisition import Acquisition, Bound

_STEPS = 3
"""Further than this, a patch is no longer flat."""
_MANY_GROUPS = 10
"""From so many on, the paper starts where clustering is hardest."""
_INFERRED_PER_MEMBER = 3
"""More would outweigh the answers."""
_WIDTH = 4
"""Of the Gaussian kernel, in median squared distances to a neighbor."""
_RIDGE, _LEAST_RIDGE = 1e-2, 1e-4
"""Of a patch's trace, and at least. Neighbors that outnumber the dimensions need it."""
_LOW_PRIORITY = 0.1
"""For a row that is neither flat nor important."""


class _Patches(NamedTuple):
    weights: Any
    """Sparse (rows, rows): each row as a weighted sum of its neighbors."""
    influence: Any
    """The same, propagated: how much of each row is reconstructed from each other."""
    flat: Mask
    important: Mask


def _patches(space: Space) -> _Patches:
    points, size = space.points, len(space)
    if size < 2:
        alone = sparse.eye_array(size, format="csr")
        return _Patches(alone, alone, np.ones(size, bool), np.ones(size, bool))
    neighbors, distances = nearest(points, NEIGHBORS)
    count, width = neighbors.shape[1], _WIDTH * float(np.median(distances)) + 1e-6
    offsets = points[neighbors] - points[:, None]
    products = offsets @ offsets.transpose(0, 2, 1)
    group_votes = distances[:, :, None] + distances[:, None] - 2 * products
    # The Gram matrix of the offsets to the neighbors, in the space of a Gaussian kernel.
    own = np.exp(-distances.astype(np.float64) / width)
    gram = 1 - own[:, :, None] - own[:, None] + np.exp(-group_votes.clip(0) / width)
    ridge = (_RIDGE * np.einsum("ijj->i", gram) + _LEAST_RIDGE)[:, None, None] * np.eye(count)
    shares = np.linalg.solve(gram + ridge, np.ones((size, count, 1)))[..., 0].clip(1e-9)
    shares /= shares.sum(1, keepdims=True)
    residual = np.einsum("ij,ijk,ik->i", shares, gram, shares)
    starts = np.arange(size + 1) * count
    weights = sparse.csr_array((shares.ravel(), neighbors.ravel(), starts), (size, size))
    influence = step = sparse.eye_array(size, format="csr")
    for _ in range(_STEPS):
        step = step @ weights
        influence = influence + step
    importance = influence.sum(0)
    flat, important = residual <= np.median(residual), importance >= np.median(importance)
    return _Patches(weights, influence, flat, important)


def new_coverage(context: StrategyContext) -> Floats:
    """Locally linear propagation reconstruction (Chang and Lin, 2015), as we read it.

    W, sparse (rows, rows), rebuilds each row from its neighbors, and P = I + W + W² + W³
    propagates that. With a, which is (rows,), 1 for the answered rows and k the neighbors:

        gain(j) = sum over i of exp(-k (P a)(i)) P(i, j)

    With many groups, that is weighted by the uncertainty around the row, W u.
    """
    posterior = context.posterior
    patches = posterior.space.derived(_patches)
    answered = np.zeros(len(posterior.space))
    answered[posterior.training.rows] = 1
    # An answered item covers a row that takes as much from it as from an average neighbor.
    uncovered = np.exp(-NEIGHBORS * (patches.influence @ answered))
    gain = (
        uncovered @ patches.influence * np.where(patches.flat | patches.important, 1, _LOW_PRIORITY)
    )
    if max(len(posterior.training.groups), posterior.hint or 0) >= _MANY_GROUPS:
        gain *= patches.weights @ posterior.uncertainty
    return gain


def by_landmarks(context: StrategyContext) -> Acquisition:
    posterior = context.posterior
    rows = posterior.process.probes
    ratings = (new_coverage(context) / posterior.expected_questions)[rows]
    return Bound("nearest_rating", landmarks=posterior.space.points[rows], ratings=ratings)


def inferred_links(space: Space, members: Indices, columns: Indices) -> dict[int, int]:
    """The group of each row that shares a flat patch with members of that group and of no other.

    A flat member reaches the few flat rows that it reconstructs most and that reconstruct it.
    """
    patches = space.derived(_patches)
    weights, rivals = patches.weights, dict[int, int]()
    mutual = weights[members].minimum(weights[:, members].T).tocsr()
    claims: dict[int, int] = {}
    for index, (member, column) in enumerate(zip(members.tolist(), columns.tolist(), strict=True)):
        span = slice(*mutual.indptr[index : index + 2])
        near = mutual.indices[span][np.argsort(-mutual.data[span], kind="stable")]
        for row in near.tolist():
            rivals[row] = column if rivals.get(row, column) == column else -1
        if patches.flat[member]:
            claims |= dict.fromkeys(
                near[patches.flat[near]][:_INFERRED_PER_MEMBER].tolist(), column
            )
    return {row: column for row, column in claims.items() if rivals[row] == column}


LLPR = Strategy(by_landmarks, new_coverage, inferred_links)
