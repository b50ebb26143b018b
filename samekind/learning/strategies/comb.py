"""COMB: a bandit that picks one of three strategies for each item."""

import numpy as np

from samekind.learning.strategies import baselines, dual, pairwise
from samekind.learning.strategies.base import Strategy, StrategyContext
from samekind.model.acquisition import Acquisition

_ARMS = (baselines.uncertainty, pairwise.farthest_first, dual.dwus)
_EXPLORATION = 0.15
"""The share of picks that are even among the arms, so that a poor start can be made good."""
_LEARNING_RATE = 0.15


def comb(context: StrategyContext) -> Acquisition:
    """After Baram, El-Yaniv and Luz (2004), with EXP3 as the bandit and surprise as its reward.

    With g, which is (arms,), the gains so far, an arm is drawn with the chance

        q = (1 - exploration) softmax(g) + exploration / arms

    and then gains rate * (1 - p) / q, where p is the probability that the model gave the answers
    about that arm's items.
    """
    posterior, memory = context.posterior, context.memory
    training = posterior.training
    answered, earlier = len(training.rows), memory.get("answered")
    if earlier != answered:
        gains = np.array(memory.get("gains", [0.0] * len(_ARMS)))
        if earlier is not None and answered > earlier and training.groups:
            predicted = posterior.predicted[training.rows[earlier:]]
            foretold = (predicted * training.allowed()[earlier:]).sum(1)
            gains[memory["arm"]] += _LEARNING_RATE * (1 - foretold.mean()) / memory["chance"]
        weights = np.exp(gains - gains.max())
        chances = (1 - _EXPLORATION) * weights / weights.sum() + _EXPLORATION / len(_ARMS)
        arm = int(context.rng().choice(len(_ARMS), p=chances))
        memory.update(answered=answered, gains=gains.tolist(), arm=arm, chance=float(chances[arm]))
    return _ARMS[memory["arm"]](context)


COMB = Strategy(comb)
