"""The `mpck` clusterer: constrained k-means, reclustered only when the working set is refreshed."""

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind.learning.clusterers.constrained_kmeans import ConstrainedKMeans, Constraints
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.calibration import calibrated
from samekind.learning.inference.gaussian_process import KernelRegression
from samekind.learning.inference.training_set import Evidence
from samekind.learning.representation.space import Space
from samekind.options import Options

_SPARE_CLUSTERS = 2
"""Without a hint, room for groups that have yet to be found."""


class Mpck:
    features_used: Mask | None = None

    def __init__(self, hoods: Neighborhoods, options: Options) -> None:
        self._merge, self._hint = options.merge, options.expected_groups()

    def move_to(self, space: Space, regression: KernelRegression) -> None:
        self._values = space.values
        self._means: ConstrainedKMeans | None = None

    def update(self, evidence: Evidence, targets: Floats) -> Floats:
        groups = len(evidence.groups)
        wanted = max(groups, self._hint or groups + _SPARE_CLUSTERS)
        placed = np.where(evidence.soft, targets.argmax(1), evidence.columns)
        allowed = np.where(
            placed[:, None] >= 0, np.eye(groups, dtype=bool)[placed], evidence.allowed()
        )
        constraints = Constraints(evidence.rows, placed, allowed)
        if self._means is None:
            self._means = ConstrainedKMeans(self._values, self._merge)
            self._means.recluster(constraints, min(wanted, 2 * groups + 32))
        self._means.update(constraints, wanted)
        distances = self._means.distances(constraints)
        scores = -np.log1p(distances - distances.min(1, keepdims=True))
        return calibrated(scores, evidence.rows, allowed, evidence.slip, usual=1.5)
