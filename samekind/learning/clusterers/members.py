"""The members of the ensemble. Each gives every row a score for every group."""

import warnings
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from samekind._util.arrays import Floats
from samekind.errors import InputError
from samekind.learning.clusterers.base import ClustererSetup
from samekind.learning.clusterers.mpck import Mpck
from samekind.learning.clusterers.rolling_forest import RollingForest
from samekind.learning.inference.detrended_ridge import DetrendedRidge
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.training_set import OUTDATED, TrainingSet, is_placed
from samekind.learning.representation.space import Space

_FLOOR = np.float32(0.05)
"""Added to a probability before its logarithm, so that no one member can rule a group out."""
_FEW_GROUPS = 8
"""k-means helps with a few broad groups. With many it only costs time."""
_REFIT_SHARE = 1 / 16
"""A user's estimator may be slow, so it is fitted again once its rows have grown by this."""
_TOO_FEW_ROWS = 50
"""Below this, an estimator that cannot be fitted is taken to need more answers."""
_TOO_FEW_MEMBERS = 5
"""The same for its smallest group: an estimator that cross-validates needs one in each fold."""


class Member(Protocol):
    """Lasts as long as the working set."""

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats | float:
        """(groups, rows), after `answers` new answers. An answered row's own is left out."""


class Graph:
    """The mean of a Gaussian process on the neighbor graph: K(x, X) (K(X, X) + s I)⁻¹ Y."""

    prior = 6.0, 3.0

    def __init__(self, setup: ClustererSetup, space: Space, process: GaussianProcess) -> None:
        self._process = process

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats:
        return self._process.scores(training.rows, targets).T


class Forest:
    """The logarithm of the share of extremely randomized trees that vote for each group."""

    prior = 1.0, 1.0

    def __init__(self, setup: ClustererSetup, space: Space, process: GaussianProcess) -> None:
        rng = np.random.default_rng([setup.options.seed, len(space)])
        self._forest = RollingForest(space.values, rng)

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats:
        self._forest.grow(training.rows, targets, training.weights, answers)
        return np.log(self._forest.votes(training.rows, targets, training.weights).T + _FLOOR)


class Trend:
    """Ridge regression on each row less the mean of the rows just before it."""

    prior = 0.5, 2.0

    def __init__(self, setup: ClustererSetup, space: Space, process: GaussianProcess) -> None:
        self._ridge = DetrendedRidge(space.values, space.seqs)

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats:
        return self._ridge.scores(training.rows, targets, training.weights).T


class KMeans:
    """The logarithm of the `mpck` clusterer's probabilities, while groups are few."""

    prior = 0.5, 1.0

    def __init__(self, setup: ClustererSetup, space: Space, process: GaussianProcess) -> None:
        self._mpck = Mpck(setup)
        self._mpck.reset(space, process)

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats | float:
        if not 1 < len(training.groups) <= _FEW_GROUPS:
            return 0
        return np.log(self._mpck.update(training, targets).T + _FLOOR)


class Estimator:
    """The logarithm of a scikit-learn classifier's probabilities, from the scaled features.

    It cannot leave one answer out, so it gives no opinion on the rows that it was fitted on.
    """

    prior = 1.0, 1.0

    def __init__(self, setup: ClustererSetup, space: Space, process: GaussianProcess) -> None:
        self._estimator, self._features = _seeded(setup.estimator, setup), space.features
        self._groups: list[Any] = []
        self._fitted: set[tuple[int, int]] = set()
        self._scores: Floats | float = 0

    def scores(self, training: TrainingSet, targets: Floats, answers: int) -> Floats | float:
        placed = is_placed(targets) & (training.weights > OUTDATED)
        rows, labels = training.rows[placed], targets.argmax(1)[placed]
        cases = set(zip(rows.tolist(), labels.tolist(), strict=True))
        changed = len(cases ^ self._fitted) > _REFIT_SHARE * len(self._fitted)
        if changed or training.groups != self._groups:
            self._groups, self._fitted = training.groups, cases
            self._scores = self._fit(rows, labels) if len(set(labels)) > 1 else 0
        return self._scores

    def _fit(self, rows: Floats, labels: Floats) -> Floats | float:
        probabilities = np.zeros((len(self._groups), len(self._features)), np.float32)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                fitted = clone(self._estimator).fit(self._features[rows], labels)
            probabilities[fitted.classes_] = fitted.predict_proba(self._features).T
        except ValueError as error:
            if len(rows) < _TOO_FEW_ROWS or np.bincount(labels).min() < _TOO_FEW_MEMBERS:
                return 0
            raise InputError(f"the estimator cannot be fitted: {error}") from error
        probabilities[:, rows] = 0
        return np.log(np.nan_to_num(probabilities) + _FLOOR)


def _seeded(estimator: Any, setup: ClustererSetup) -> Any:
    """A copy that follows the project's seed wherever the user has set none."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, setup.options.seed % 2**32))
