"""The `mpck` clusterer: constrained k-means, reclustered only when the working set is refreshed."""

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind.learning.clusterers.base import ClustererSetup
from samekind.learning.clusterers.constrained_kmeans import ConstrainedKMeans, Constraints
from samekind.learning.inference.calibration import calibrated
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.training_set import TrainingSet
from samekind.learning.representation.space import Space

_SPARE_CLUSTERS = 2
"""Without a hint, room for groups that have yet to be found."""
_MOST_SPARE_CLUSTERS = 32
"""Beyond twice the groups. A hint of thousands would otherwise start as many clusters."""
_SHARPNESS = 1.5
"""The usual weight of the log-distances, before answers calibrate it."""


class Mpck:
    """MPCK-means (Bilenko, Basu and Mooney, 2004), updated in place as Gandhini and Venkatesh Babu
    propose.

    It minimizes the sum over rows of |x - c|² in a learned diagonal metric, plus a penalty for
    each broken constraint. With d, which is (rows, groups), the distances to each group's nearest
    center:

        p(g | x) = softmax over g of -w log(1 + d(x, g) - min d(x))
    """

    features_used: Mask | None = None

    def __init__(self, setup: ClustererSetup) -> None:
        self._merge, self._hint = setup.options.merge, setup.options.expected_groups()

    def reset(self, space: Space, process: GaussianProcess) -> None:
        self._values = space.values
        self._means: ConstrainedKMeans | None = None

    def update(self, training: TrainingSet, targets: Floats) -> Floats:
        groups = len(training.groups)
        wanted = max(groups, self._hint or groups + _SPARE_CLUSTERS)
        placed = np.where(training.soft, targets.argmax(1), training.group_index)
        allowed = np.where(
            placed[:, None] >= 0, np.eye(groups, dtype=bool)[placed], training.allowed()
        )
        constraints = Constraints(training.rows, placed, allowed)
        if self._means is None:
            self._means = ConstrainedKMeans(self._values, self._merge)
            self._means.recluster(constraints, min(wanted, 2 * groups + _MOST_SPARE_CLUSTERS))
        self._means.update(constraints, wanted)
        distances = self._means.distances(constraints)
        scores = -np.log1p(distances - distances.min(1, keepdims=True))
        return calibrated(scores, training.rows, allowed, training.error_rate, _SHARPNESS)
