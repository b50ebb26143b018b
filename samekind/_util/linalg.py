"""Distances and probabilities, on float32 rows."""

import numpy as np

from samekind._util.arrays import Floats

_LEAST_PROBABILITY = 1e-17


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances = a @ (-2 * b).T
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def unit_rows(points: Floats) -> Floats:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + np.float32(1e-12))


def softmax(scores: Floats, axis: int = -1) -> Floats:
    """Never exactly zero, so logarithms and entropies stay finite."""
    from scipy import special  # Imported where it is used, so that a client starts without SciPy.

    probabilities = special.softmax(scores, axis)
    return np.maximum(probabilities, _LEAST_PROBABILITY, out=probabilities)


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(-1)
