"""Distances and probabilities, on float32 rows."""

import numpy as np

from samekind._util.arrays import Floats

_LEAST_PROBABILITY, _LEAST_LOGIT = 1e-17, -40
"""As good as zero, and clear of subnormal numbers, which are very slow."""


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


def odds_against_best(logits: Floats) -> Floats:
    """Of (groups, rows), in place. The best group of each row gets exactly 1."""
    logits -= logits.max(0)
    return np.exp(logits.clip(_LEAST_LOGIT, 0, out=logits), out=logits)


def entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(-1)
