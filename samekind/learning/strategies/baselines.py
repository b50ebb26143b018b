"""The default strategy, and the baselines that need only the clusterer's probabilities."""

from functools import partial

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning import geometry
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.strategies.base import Scene
from samekind.model import acquisition
from samekind.model.acquisition import Formula

_MARGIN_SHARE, _MARGIN_CLUSTERS = 0.2, 5


def doubt_cleared(scene: Scene) -> Floats:
    """The row's own doubt, times the doubt that its answer would clear, there and elsewhere."""
    regression, doubt = scene.beliefs.regression, scene.beliefs.doubt
    cleared = regression.explained(doubt / (regression.variance + NOISE))
    return doubt * (cleared + 0.3 * doubt)


def random(scene: Scene) -> Formula:
    return partial(acquisition.chance)


def uncertainty(scene: Scene) -> Formula:
    return partial(acquisition.uncertainty)


def representative(scene: Scene) -> Formula:
    """The center of the largest cluster among the unanswered rows with the narrowest margins."""
    beliefs = scene.beliefs
    margins = np.delete(acquisition.margin(beliefs.prior), beliefs.evidence.rows)
    if len(beliefs.evidence.groups) < 2 or not len(margins):
        return random(scene)
    widest = float(np.quantile(margins, _MARGIN_SHARE))
    inside = np.delete(beliefs.space.points, beliefs.evidence.rows, 0)[margins <= widest]
    cells = geometry.k_means(inside, _MARGIN_CLUSTERS)
    center = inside[cells == np.bincount(cells).argmax()].mean(0, keepdims=True)
    return partial(acquisition.centrality, center=center, widest=widest)
