"""The `ensemble` clusterer, which is the default."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind._util.linalg import softmax
from samekind.learning.clusterers.base import ClustererSetup
from samekind.learning.clusterers.members import Estimator, Forest, Graph, KMeans, Member, Trend
from samekind.learning.inference.calibration import fit_weights
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.training_set import TrainingSet
from samekind.learning.representation.space import Space

MEMBERS: tuple[Any, ...] = (Graph, Forest, Trend, KMeans)
"""Each has a `prior`: the mean and the deviation of its weight."""
BALANCE_PRIOR = 0.7, 0.4
"""The same for the term that keeps a group with many answers from swallowing its neighbors."""
_BALANCE_STEP = 4
"""Every fourth row is enough to tell the groups' sizes."""
_FORECASTS = 256
"""The weights follow this many latest answers."""
_REWEIGH_SHARE = 1 / 16
"""They are fitted again when this share of those is new."""


class _Forecast(NamedTuple):
    """Each member's scores for an item just before its first answer."""

    key: str
    anchors: tuple[str, ...]
    """One item of each group of that time, to find the group after merges."""
    scores: Floats
    """(members + 1, groups); the last line is the balance."""


class Ensemble:
    """Stacking of several members, weighted by how well each foretold the latest answers.

    With s(m), which is (groups, rows), the scores of member m, and n(g) the size of group g under
    those scores alone:

        p(g | x) = softmax over g of (sum over m of w(m) s(m, g, x) - b log(n(g) + 1))

    The weights w and b maximize the likelihood of answers that the members had not yet seen,
    under a normal prior.
    """

    features_used: Mask | None = None

    def __init__(self, setup: ClustererSetup) -> None:
        self._setup = setup
        self._kinds = MEMBERS if setup.estimator is None else (*MEMBERS, Estimator)
        means, deviations = np.array([*(kind.prior for kind in self._kinds), BALANCE_PRIOR]).T
        self._prior, self.weights = (means, deviations), means
        self._forecasts: deque[_Forecast] = deque(maxlen=_FORECASTS)
        self._seen: set[str] = set()
        self._unweighed = 0

    def reset(self, space: Space, process: GaussianProcess) -> None:
        self._keys, self._counted = space.keys, space.fair_rows[::_BALANCE_STEP]
        self._members: list[Member] = [kind(self._setup, space, process) for kind in self._kinds]
        self._latest: tuple[tuple[str, ...], Floats, Floats] | None = None

    def update(self, training: TrainingSet, targets: Floats) -> Floats:
        answers = self._record_forecasts(training)
        self._unweighed += answers
        if self._unweighed > int(len(self._forecasts) * _REWEIGH_SHARE):
            self._reweigh(training)
        # Groups come first in memory: sums and maxima over them are several times quicker so.
        scores = np.empty((len(self._members), len(training.groups), len(self._keys)), np.float32)
        for place, member in enumerate(self._members):
            scores[place] = member.scores(training, targets, answers)
        weights = self.weights.astype(np.float32)
        logits = np.tensordot(weights[:-1], scores, 1)
        balance = -np.log(softmax(logits[:, self._counted], 0).sum(1) + 1)
        logits += weights[-1] * balance[:, None]
        self._latest = tuple(group.members[0] for group in training.groups), scores, balance
        return softmax(logits, 0).T

    def _record_forecasts(self, training: TrainingSet) -> int:
        """Keep what the last scores said of the rows answered since. Returns how many those are."""
        answered = training.rows[: len(training.rows) - training.inferred].tolist()
        new = [row for row in answered if self._keys[row] not in self._seen]
        self._seen = {self._keys[row] for row in answered}
        if self._latest is not None:
            anchors, scores, balance = self._latest
            for row in new:
                foretold = np.vstack([scores[:, :, row], balance])
                self._forecasts.append(_Forecast(self._keys[row], anchors, foretold))
        return len(new)

    def _reweigh(self, training: TrainingSet) -> None:
        self._unweighed = 0
        keys = (self._keys[row] for row in training.rows.tolist())
        place_of = {key: i for i, key in enumerate(keys) if training.weights[i] == 1}
        forecasts = [forecast for forecast in self._forecasts if forecast.key in place_of]
        if not forecasts:
            return
        allowed = np.pad(training.allowed(), ((0, 0), (0, 1)))  # Index -1: a group that is gone.
        by_node = self._setup.neighborhoods.by_node
        indices = {
            anchors: [training.index_of.get(by_node.get(key), -1) for key in anchors]  # type: ignore[arg-type]
            for anchors in {forecast.anchors for forecast in forecasts}
        }
        widest = max(map(len, indices))
        scores = np.zeros((len(forecasts), len(self.weights), widest))
        outcomes, offered = np.zeros((2, len(forecasts), widest))
        for case, (key, anchors, foretold) in enumerate(forecasts):
            scores[case, :, : len(anchors)] = foretold
            outcomes[case, : len(anchors)] = allowed[place_of[key], indices[anchors]]
            offered[case, : len(anchors)] = 1
        known = outcomes.any(1)  # A new group could not have been foretold.
        self.weights = fit_weights(
            scores[known], outcomes[known], offered[known], self._prior, training.error_rate
        )
