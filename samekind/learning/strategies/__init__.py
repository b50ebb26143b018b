"""A strategy rates every row of the working set: the higher, the sooner it is asked about."""

from collections.abc import Callable

import numpy as np

from samekind.arrays import Floats
from samekind.learning.beliefs import Beliefs
from samekind.learning.regression import NOISE
from samekind.learning.stacking import entropy

Strategy = Callable[[Beliefs, np.random.Generator], Floats]


def auto(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    """The row's own doubt, times the doubt that its answer would clear among the other rows."""
    regression, doubt = beliefs.regression, beliefs.doubt
    cleared = np.zeros_like(doubt)
    for start in range(0, len(regression.probes), 32):  # A tile at a time stays in the cache.
        tile = slice(start, start + 32)
        cleared += doubt[regression.probes[tile]] @ np.square(regression.covariance[tile])
    return doubt * cleared / (regression.variance + NOISE)


def uncertainty(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    return entropy(beliefs.prior) + 1e-6 * random(beliefs, rng)


def random(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    return rng.random(len(beliefs.space))


STRATEGIES: dict[str, Strategy] = {"auto": auto, "random": random, "uncertainty": uncertainty}
