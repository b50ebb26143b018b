"""Distances, neighbors and probabilities, on float32 rows."""

import numpy as np

from samekind._util.arrays import Floats, Indices


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances = a @ (-2 * b).T
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def nearest(points: Floats, count: int, step: int = 1) -> tuple[Indices, Floats]:
    """For every `step`-th point, its nearest other points and their squared distances."""
    count = min(count, len(points) - 1)
    rows = np.arange(0, len(points), step)
    indices, distances = [], []
    for tile in np.array_split(rows, len(rows) // 256 + 1):
        table = squared_distances(points[tile], points)
        table[np.arange(len(tile)), tile] = np.inf
        indices.append(np.argpartition(table, count, 1)[:, :count].copy())
        distances.append(np.take_along_axis(table, indices[-1], 1))
    return np.concatenate(indices), np.concatenate(distances)


def means(points: Floats, owner: Indices, count: int) -> Floats:
    """(count, width): the mean of each owner's points, or zero if it has none."""
    from scipy import sparse  # Imported where it is used, so that a client starts without SciPy.

    shares = (1 / np.bincount(owner)[owner]).astype(np.float32)
    spread = sparse.csc_array((shares, owner, np.arange(len(owner) + 1)), (count, len(owner)))
    return spread @ points


def k_means(points: Floats, count: int) -> Indices:
    """Each point's cell, after a few rounds."""
    if len(points) <= count:
        return np.arange(len(points))
    centers = points[np.random.default_rng(0).permutation(len(points))[:count]]
    for _ in range(6):
        cells = squared_distances(points, centers).argmin(1)
        centers = means(points, cells, count)
    return cells


def unit_rows(points: Floats) -> Floats:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + np.float32(1e-12))


def softmax(scores: Floats, axis: int = -1) -> Floats:
    """Never exactly zero, so logarithms and entropies stay finite."""
    shifted = np.maximum(scores - scores.max(axis, keepdims=True), -40)
    odds = np.exp(shifted, out=shifted)
    odds /= odds.sum(axis, keepdims=True)
    return odds


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(-1)
