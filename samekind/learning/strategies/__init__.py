"""A strategy rates every row of the working set: the higher, the sooner it is asked about."""

from collections.abc import Callable

import numpy as np

from samekind.arrays import Floats
from samekind.learning.beliefs import Beliefs
from samekind.learning.regression import NOISE
from samekind.learning.stacking import entropy

Strategy = Callable[[Beliefs, np.random.Generator], Floats]


def auto(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    """The row's own doubt, times the doubt that its answer would clear, there and elsewhere."""
    regression, doubt = beliefs.regression, beliefs.doubt
    cleared = regression.explained(doubt / (regression.variance + NOISE))
    return doubt * (cleared + 0.3 * doubt)


def uncertainty(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    return entropy(beliefs.prior) + 1e-6 * random(beliefs, rng)


def random(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    return rng.random(len(beliefs.space))


STRATEGIES: dict[str, Strategy] = {"auto": auto, "random": random, "uncertainty": uncertainty}
