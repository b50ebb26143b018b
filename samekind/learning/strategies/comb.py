"""COMB: an EXP3 bandit that picks one of three strategies for each item."""

import numpy as np

from samekind.learning.strategies import baselines, dual, pairwise
from samekind.learning.strategies.base import Scene
from samekind.model.acquisition import Formula

_ARMS = (baselines.uncertainty, pairwise.farthest_first, dual.dwus)
_EXPLORATION, _RATE = 0.15, 0.15


def comb(scene: Scene) -> Formula:
    """An arm is rewarded by how much the answers about its items surprised the model."""
    beliefs, memory = scene.beliefs, scene.memory
    answered, earlier = len(beliefs.evidence.rows), memory.get("answered")
    if earlier != answered:
        gains = np.array(memory.get("gains", [0.0] * len(_ARMS)))
        if earlier is not None and answered > earlier and beliefs.evidence.groups:
            new = beliefs.evidence.rows[earlier:]
            foretold = (beliefs.prior[new] * beliefs.evidence.allowed()[earlier:]).sum(1)
            gains[memory["arm"]] += _RATE * (1 - foretold.mean()) / memory["chance"]
        weights = np.exp(gains - gains.max())
        chances = (1 - _EXPLORATION) * weights / weights.sum() + _EXPLORATION / len(_ARMS)
        arm = int(scene.rng().choice(len(_ARMS), p=chances))
        memory.update(answered=answered, gains=gains.tolist(), arm=arm, chance=float(chances[arm]))
    return _ARMS[memory["arm"]](scene)
