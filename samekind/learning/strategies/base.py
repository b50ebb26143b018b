"""What a strategy may look at."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.inference.posterior import Beliefs


@dataclass(frozen=True)
class Scene:
    beliefs: Beliefs
    seed: int
    memory: dict[str, Any]
    """Plain values that the strategy keeps from one answer to the next. They are saved."""

    def rng(self) -> np.random.Generator:
        """The same until another item is answered, so that planning twice gives one plan."""
        return np.random.default_rng([self.seed, len(self.beliefs.evidence.rows)])

    @property
    def answered(self) -> Floats:
        """The points of the answered items."""
        return self.beliefs.space.points[self.beliefs.evidence.rows]
