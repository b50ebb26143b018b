"""What a clusterer is."""

from typing import Any, NamedTuple, Protocol

from samekind._util.arrays import Floats, Mask
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.training_set import TrainingSet
from samekind.learning.representation.space import Space
from samekind.options import Options


class ClustererSetup(NamedTuple):
    """What a clusterer is made with."""

    neighborhoods: Neighborhoods
    options: Options
    estimator: Any
    """The project's scikit-learn classifier, or None."""


class Clusterer(Protocol):
    features_used: Mask | None
    """(features,), or None if it uses them all."""

    def reset(self, space: Space, process: GaussianProcess) -> None:
        """The working set was refreshed."""

    def update(self, training: TrainingSet, targets: Floats) -> Floats:
        """Take the changed answers, without reclustering.

        `targets` is (training rows, groups), and the result (rows of the working set, groups).
        An answered row's result leaves its own answer out, so that a wrong answer stands out.
        """
