"""The graph, a forest, a linear trend and k-means, weighted by how well each foretold answers."""

from collections import deque
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind.learning.clusterers.mpck import Mpck
from samekind.learning.clusterers.rolling_forest import RollingForest
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.calibration import fit_weights, softmax
from samekind.learning.inference.detrended_ridge import Trend
from samekind.learning.inference.gaussian_process import KernelRegression
from samekind.learning.inference.training_set import Evidence
from samekind.learning.representation.space import Space
from samekind.options import Options

# Mean and deviation of the weight of the graph, the forest, the trend, k-means, and the term that
# keeps a group with many answers from swallowing its neighbors.
_PRIOR = np.array([6.0, 1.0, 0.5, 0.5, 0.7]), np.array([3.0, 1.0, 2.0, 1.0, 0.4])
_FEW_GROUPS = 8
"""k-means helps with a few broad groups. With many it only costs time."""
_FORECASTS = 256


class _Forecast(NamedTuple):
    """Each model's scores for an item just before its first answer."""

    key: str
    members: tuple[str, ...]
    """One member of each group of that time, to find the group after merges."""
    scores: Floats


class Ensemble:
    features_used: Mask | None = None

    def __init__(self, hoods: Neighborhoods, options: Options) -> None:
        self._hoods, self._seed = hoods, options.seed
        self._weights, self._means = _PRIOR[0], Mpck(hoods, options)
        self._forecasts: deque[_Forecast] = deque(maxlen=_FORECASTS)
        self._seen: set[str] = set()
        self._unweighed = 0

    def move_to(self, space: Space, regression: KernelRegression) -> None:
        self._space, self._regression = space, regression
        self._forest = RollingForest(space.values, np.random.default_rng([self._seed, len(space)]))
        self._means.move_to(space, regression)
        self._trend = Trend(space.values, space.seqs)
        self._latest: tuple[tuple[str, ...], Floats, Floats] | None = None

    def update(self, evidence: Evidence, targets: Floats) -> Floats:
        rows, keys = evidence.rows, self._space.keys
        answered = rows[: len(rows) - evidence.inferred].tolist()
        new = [row for row in answered if keys[row] not in self._seen]
        self._seen = {keys[row] for row in answered}
        if self._latest is not None:
            members, scores, balance = self._latest
            for row in new:
                foretold = np.vstack([scores[:, :, row], balance])
                self._forecasts.append(_Forecast(keys[row], members, foretold))
        self._unweighed += len(new)
        if self._unweighed > len(self._forecasts) // 16:
            self._reweigh(evidence)

        self._forest.grow(rows, targets, evidence.weights, len(new))
        # Groups come first in memory: sums and maxima over them are several times quicker so.
        scores = np.empty((4, len(evidence.groups), len(keys)), np.float32)
        scores[0] = self._regression.scores(rows, targets).T
        scores[1] = np.log(self._forest.votes(rows, targets, evidence.weights).T + np.float32(0.05))
        scores[2] = self._trend.scores(rows, targets, evidence.weights).T
        scores[3] = 0
        if 1 < len(evidence.groups) <= _FEW_GROUPS:
            scores[3] = np.log(self._means.update(evidence, targets).T + np.float32(0.05))
        weights = self._weights.astype(np.float32)
        logits = np.tensordot(weights[:-1], scores, 1)
        balance = -np.log(softmax(logits[:, ::4], 0).sum(1) + 1)
        logits += weights[-1] * balance[:, None]
        self._latest = tuple(group.members[0] for group in evidence.groups), scores, balance
        return softmax(logits, 0).T

    def _reweigh(self, evidence: Evidence) -> None:
        self._unweighed = 0
        keys = (self._space.keys[row] for row in evidence.rows.tolist())
        index_of = {key: i for i, key in enumerate(keys) if evidence.weights[i] == 1}
        forecasts = [forecast for forecast in self._forecasts if forecast.key in index_of]
        if not forecasts:
            return
        allowed = np.pad(evidence.allowed(), ((0, 0), (0, 1)))  # Column -1: a group that is gone.
        columns = {
            members: [evidence.column_of.get(self._hoods.of.get(key), -1) for key in members]  # type: ignore[arg-type]
            for members in {forecast.members for forecast in forecasts}
        }
        widest = max(map(len, columns))
        scores = np.zeros((len(forecasts), len(self._weights), widest))
        outcomes, offered = np.zeros((2, len(forecasts), widest))
        for case, (key, members, foretold) in enumerate(forecasts):
            scores[case, :, : len(members)] = foretold
            outcomes[case, : len(members)] = allowed[index_of[key], columns[members]]
            offered[case, : len(members)] = 1
        known = outcomes.any(1)  # A new group could not have been foretold.
        self._weights = fit_weights(
            scores[known], outcomes[known], offered[known], _PRIOR, evidence.slip
        )
