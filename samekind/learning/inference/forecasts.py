"""What the clusterer made of each item just before its first answer.

Its leave-one-out probabilities flatter it, since the metric and the trees have seen the answer.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.training_set import TrainingSet

_KEPT = 400
"""Earlier forecasts came from a clusterer that knew much less."""
_FEW_ANSWERS = 32
"""So does one that is overtaken by more answers than it had, and more than these, at once."""


class Forecast(NamedTuple):
    key: str
    numbers: list[int | None]
    """Of the groups of that time."""
    probabilities: Floats


class Explorations(NamedTuple):
    """How many unexplored items were answered, and how many of those were not what they seemed."""

    answered: int
    surprises: int


class Forecasts:
    def __init__(self) -> None:
        self._kept: deque[Forecast] = deque(maxlen=_KEPT)
        self._explored: dict[str, int | None] = {}
        """For each item that was unexplored, the number of the group that it was taken for."""

    def record(self, before: Posterior, keys: list[str]) -> None:
        """`keys` are the items that are answered now."""
        space, known = before.space, set(before.training.rows.tolist())
        rows = [
            row for key in keys if (row := space.row_of.get(key)) is not None and row not in known
        ]
        numbers = [group.number for group in before.training.groups]
        if not numbers or len(rows) > max(_FEW_ANSWERS, len(known)):
            return
        for row in rows:
            self._kept.append(Forecast(space.keys[row], numbers, before.predicted[row].copy()))
            if before.unexplored[row]:
                self._explored[space.keys[row]] = numbers[before.best[row]]

    def explorations(self, neighborhoods: Neighborhoods) -> Explorations:
        found = (neighborhoods.by_node.get(key) for key in self._explored)
        pairs = zip(found, self._explored.values(), strict=True)
        surprises = sum(group is not None and group.number != number for group, number in pairs)
        return Explorations(len(self._explored), surprises)

    def under(self, training: TrainingSet) -> dict[str, Floats]:
        """By key, over the present groups. A group that is newer than a forecast gets NaN."""
        index_of = {group.number: index for index, group in enumerate(training.groups)}
        found = {}
        for key, numbers, probabilities in self._kept:
            line = np.full(len(index_of) + 1, np.nan, np.float32)
            line[[index_of.get(number, -1) for number in numbers]] = probabilities
            found[key] = line[:-1]
        return found
