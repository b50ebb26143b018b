"""All that follows from one state of the answers and the working set."""

from dataclasses import dataclass

from samekind._util.arrays import Mask
from samekind.learning.inference.posterior import Posterior
from samekind.learning.strategies.base import BoundStrategy
from samekind.model.model import Model


@dataclass
class Fit:
    """It is replaced whole when anything changes, so nothing in it needs to be invalidated."""

    revision: int
    clustered: Posterior
    """The clusterer's own posterior, from which the next is updated."""
    strategy: BoundStrategy
    names: list[str]
    """The groups' ids, in the order of the posterior's arrays."""
    taken: Mask
    """(rows,): those that have an answer, or whose copy has."""
    sought: int | None
    """The index of the group that the project seeks, once there is such a group."""
    model: tuple[int, Model] | None = None
    """Once it has been asked for, after the length of the stream at that time."""

    @property
    def posterior(self) -> Posterior:
        """The clusterer's and the classifier's together."""
        return self.strategy.context.posterior
