"""What the clusterer made of each item just before its first answer.

Its leave-one-out probabilities flatter it, since the metric and the trees have seen the answer.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats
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


class Forecasts:
    def __init__(self) -> None:
        self._kept: deque[Forecast] = deque(maxlen=_KEPT)

    def record(self, before: Posterior, keys: list[str]) -> None:
        """`keys` are the items that are answered now."""
        space, known = before.space, set(before.training.rows.tolist())
        rows = [
            row for key in keys if (row := space.row_of.get(key)) is not None and row not in known
        ]
        if len(before.training.groups) > 1 and len(rows) <= max(_FEW_ANSWERS, len(known)):
            numbers = [group.number for group in before.training.groups]
            for row in rows:
                self._kept.append(Forecast(space.keys[row], numbers, before.predicted[row].copy()))

    def under(self, training: TrainingSet) -> dict[str, Floats]:
        """By key, over the present groups. A group that is newer than a forecast gets NaN."""
        index_of = {group.number: index for index, group in enumerate(training.groups)}
        found = {}
        for key, numbers, probabilities in self._kept:
            line = np.full(len(index_of) + 1, np.nan, np.float32)
            line[[index_of.get(number, -1) for number in numbers]] = probabilities
            found[key] = line[:-1]
        return found
