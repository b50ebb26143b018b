"""Rows that lie near one another."""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2
from sklearn.neighbors import NearestNeighbors

from samekind._util.arrays import Floats, Indices

_K_MEANS_ROUNDS = 6
"""The cells only need to be compact, not to converge."""


def nearest(points: Floats, count: int, step: int = 1) -> tuple[Indices, Floats]:
    """For every `step`-th point, its nearest other points and their squared distances."""
    count = min(count, len(points) - 1)
    search = NearestNeighbors(n_neighbors=count + 1, algorithm="brute", metric="sqeuclidean")
    distances, found = search.fit(points).kneighbors(points[::step])
    itself = found == np.arange(0, len(points), step)[:, None]
    itself[:, -1] |= ~itself.any(1)  # Among many copies, a point may not find itself.
    shape = len(found), count
    return found[~itself].reshape(shape), distances[~itself].reshape(shape).astype(np.float32)


def k_means(points: Floats, count: int) -> Indices:
    """Each point's cell. Some cells may be empty."""
    if len(points) <= count:
        return np.arange(len(points))
    start = points[np.random.default_rng(0).permutation(len(points))[:count]]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return kmeans2(points, start, _K_MEANS_ROUNDS, minit="matrix")[1].astype(np.int64)


def means(points: Floats, owner: Indices, count: int) -> Floats:
    """(count, width): the mean of each owner's points, or zero if it has none."""
    shares = (1 / np.bincount(owner)[owner]).astype(np.float32)
    spread = sparse.csc_array((shares, owner, np.arange(len(owner) + 1)), (count, len(owner)))
    return spread @ points
