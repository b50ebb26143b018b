"""The `top-k` batch rule."""

import numpy as np
from numpy.random import Generator

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.posterior import Posterior


def top_k(
    posterior: Posterior, ratings: Floats, count: int, pending: Indices, rng: Generator
) -> Indices:
    """The best ratings, however alike their rows are."""
    best = np.argsort(-ratings, kind="stable")[:count]
    return best[ratings[best] >= 0]
