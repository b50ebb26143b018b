"""What a batch rule is."""

from typing import Protocol

from numpy.random import Generator

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.posterior import Posterior


class BatchRule(Protocol):
    def __call__(
        self, posterior: Posterior, ratings: Floats, count: int, pending: Indices, rng: Generator
    ) -> Indices:
        """Up to `count` rows of the working set, best first.

        `ratings` is (rows,), below zero where a row may not be picked. `pending` has the rows of
        the open questions.
        """
