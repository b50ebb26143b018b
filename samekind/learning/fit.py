"""All that follows from one state of the answers and the working set."""

from dataclasses import dataclass
from functools import cached_property

from samekind.learning.inference.posterior import Posterior
from samekind.learning.strategies.base import BoundStrategy
from samekind.model.model import Model


@dataclass
class Fit:
    """It is replaced whole when anything changes, so nothing in it needs to be invalidated."""

    revision: int
    strategy: BoundStrategy
    names: list[str]
    """The groups' ids, in the order of the posterior's arrays."""
    model: tuple[int, Model] | None = None
    """Once it has been asked for, after the length of the stream at that time."""

    @cached_property
    def posterior(self) -> Posterior:
        return self.strategy.context.posterior
