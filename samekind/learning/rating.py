"""A project's strategy, applied to one state of the beliefs."""

from functools import cached_property

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.strategies import STRATEGIES
from samekind.learning.strategies.base import Scene
from samekind.model.acquisition import Formula, Rows


class Rater:
    def __init__(self, name: str, scene: Scene) -> None:
        self.scene, self._strategy = scene, STRATEGIES[name]

    @cached_property
    def formula(self) -> Formula | None:
        """What the scorers rate their shards by."""
        return self._strategy.formula and self._strategy.formula(self.scene)

    @cached_property
    def _gain(self) -> Floats | None:
        return self._strategy.gain and self._strategy.gain(self.scene)

    def ratings(self, by_comparison: bool, rng: np.random.Generator) -> Floats:
        """Of every row of the working set."""
        beliefs = self.scene.beliefs
        if self._gain is not None:
            return self._gain / beliefs.expected_questions if by_comparison else self._gain
        assert self.formula is not None
        lots = rng.random(len(beliefs.space))
        return self.formula(Rows(beliefs.space.points, beliefs.prior, lots))
