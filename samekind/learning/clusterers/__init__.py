"""A clusterer turns the answered rows into a probability for every row and group."""

from typing import Protocol

from samekind._util.arrays import Floats, Mask
from samekind.learning.clusterers.ensemble import Ensemble
from samekind.learning.clusterers.feature_select import FeatureSelect
from samekind.learning.clusterers.mpck import Mpck
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.gaussian_process import KernelRegression
from samekind.learning.inference.training_set import Evidence
from samekind.learning.representation.space import Space
from samekind.options import Options


class Clusterer(Protocol):
    features_used: Mask | None
    """None if it uses them all."""

    def __init__(self, hoods: Neighborhoods, options: Options) -> None: ...

    def move_to(self, space: Space, regression: KernelRegression) -> None:
        """The working set was refreshed."""

    def update(self, evidence: Evidence, targets: Floats) -> Floats:
        """Take the changed answers, without reclustering.

        `targets` is (evidence's rows, groups), and the result (rows of the working set, groups).
        An answered row's result leaves its own answer out, so that a wrong answer stands out.
        """


CLUSTERERS: dict[str, type[Clusterer]] = {
    "ensemble": Ensemble,
    "mpck": Mpck,
    "feature-select": FeatureSelect,
}
