"""What a strategy is, and what it may look at."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.training_set import LinkInference
from samekind.model.acquisition import Acquisition, Rows, UserFunction


@dataclass(frozen=True)
class StrategyContext:
    posterior: Posterior
    seed: int
    memory: dict[str, Any]
    """Plain values that the strategy keeps from one answer to the next. They are saved."""

    def rng(self) -> np.random.Generator:
        """The same until another item is answered, so that planning twice gives one plan."""
        return np.random.default_rng([self.seed, len(self.posterior.training.rows)])

    @property
    def answered(self) -> Floats:
        """(answered rows, dimensions): their points."""
        return self.posterior.space.points[self.posterior.training.rows]


@dataclass(frozen=True)
class Strategy:
    acquisition: Callable[[StrategyContext], Acquisition] | None = None
    """Rates any item, here and in the scorers. Without one, they pass on the least sure."""
    gain: Callable[[StrategyContext], Floats] | None = None
    """(rows,): rates the working set in its stead, and may use the neighbor graph."""
    infer: LinkInference | None = None

    @classmethod
    def from_function(cls, name: str, rate: Callable[[Floats, Floats], Any]) -> Self:
        """`rate(probabilities, features)` gives one rating for each row."""
        return cls(lambda context: UserFunction(name, rate))


class BoundStrategy:
    """A strategy, applied to one posterior."""

    def __init__(self, strategy: Strategy, context: StrategyContext) -> None:
        self._strategy, self.context = strategy, context

    @cached_property
    def acquisition(self) -> Acquisition | None:
        """What the scorers rate their rows by."""
        return self._strategy.acquisition and self._strategy.acquisition(self.context)

    @cached_property
    def _gain(self) -> Floats | None:
        return self._strategy.gain and self._strategy.gain(self.context)

    def ratings(self, by_comparison: bool, rng: np.random.Generator) -> Floats:
        """(rows,), none negative. A gain is divided by the comparisons that it would take."""
        posterior = self.context.posterior
        if self._gain is not None:
            return self._gain / posterior.expected_questions if by_comparison else self._gain
        assert self.acquisition is not None
        space = posterior.space
        rows = Rows(space.features, space.points, posterior.predicted, rng.random(len(space)))
        ratings = self.acquisition(rows)
        return ratings - ratings.min(initial=0)
