"""The `feature-select` clusterer: small clusters of answered items, on the features that matter."""

import numpy as np

from samekind._util import linalg
from samekind._util.arrays import Floats, Indices, Mask
from samekind._util.linalg import softmax
from samekind.learning.clusterers.base import ClustererSetup
from samekind.learning.inference.calibration import calibrated
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.training_set import TrainingSet, is_placed
from samekind.learning.representation.feature_relevance import information_gain
from samekind.learning.representation.neighbors import means
from samekind.learning.representation.space import Space

_FEWEST_ANSWERS, _JUDGED_ROWS = 8, 256
_ENTRY = 0.2
"""A feature enters with this share of the best information gain."""
_THRESHOLD = 0.3
"""An item joins a cluster within this share of the usual squared distance between two items."""
_PADDING = 0.05
"""Of the usual squared distance, added to each, so that an exact match is not infinitely sure."""
_SHARPNESS = 3.0
"""The usual weight of the log-distances, before answers calibrate it."""
_LEAST_GAIN = 0.005
"""A feature is dropped only if that raises the clusters' quality by more than chance does."""
_NEIGHBOR_WIDTH = 0.1
"""Of the mean squared distance: how near an item's near neighbors are."""
_ABSENT = 100
"""A group without a sure member lies this many usual distances away."""


class FeatureSelect:
    """Cluster-based active learning with feature selection (Mahajan, Kandwal and Vijay).

    Each group's answered items form small clusters, with centers c of (clusters, used features):

        p(g | x) = softmax over g of -w log(min over g's clusters of |x - c|² + padding)

    Features enter by information gain. While the clusters' quality is falling, the feature that
    scatters them most is dropped.
    """

    def __init__(self, setup: ClustererSetup) -> None:
        self.features_used: Mask | None = None

    def reset(self, space: Space, process: GaussianProcess) -> None:
        self._features, self._emphasis = space.features * space.emphasis, space.emphasis
        self._dropped = np.zeros(space.features.shape[1], bool)
        self._quality = 0.0

    def update(self, training: TrainingSet, targets: Floats) -> Floats:
        sure = is_placed(targets)
        rows, labels = training.rows[sure], targets.argmax(1)[sure]
        self.features_used = self._selected(self._features[rows], labels)
        values = self._features[:, self.features_used]
        usual = 2 * float(values.var(0).sum()) + 1e-6
        distances = np.full((len(values), targets.shape[1]), _ABSENT * usual, np.float32)
        for group in np.unique(labels):
            members = rows[labels == group]
            clusters = _led(values[members], _THRESHOLD * usual)
            sizes = np.bincount(clusters)[clusters]
            table = linalg.squared_distances(
                values, means(values[members], clusters, clusters.max() + 1)
            )
            # A member is left out of its own cluster.
            stretched = table[members, clusters] * (sizes / np.maximum(sizes - 1, 1)) ** 2
            table[members, clusters] = np.where(sizes > 1, stretched, np.inf)
            distances[:, group] = np.where(np.isinf(best := table.min(1)), _THRESHOLD * usual, best)
        # Far from every cluster these are all alike, so an item that fits poorly is in doubt.
        scores = -np.log(distances + np.float32(_PADDING * usual))
        return calibrated(
            scores, training.rows, training.allowed(), training.error_rate, _SHARPNESS
        )

    def _selected(self, known: Floats, labels: Indices) -> Mask:
        gains = information_gain(known, labels) * self._emphasis
        if len(known) < _FEWEST_ANSWERS or gains.max() <= 0:
            return np.ones(len(gains), bool)
        self._dropped[gains.argmax()] = False
        used = (gains >= _ENTRY * gains.max()) & ~self._dropped
        known, labels = known[-_JUDGED_ROWS:], labels[-_JUDGED_ROWS:]
        quality = _quality(known[:, used], labels)
        if quality < self._quality:
            centers = means(known, labels, labels.max() + 1)
            scatter = ((known - centers[labels]) ** 2).mean(0) / (known.var(0) + 1e-9)
            while used.sum() > 1:
                fewer = used & (np.arange(len(used)) != np.where(used, scatter, -1).argmax())
                if (better := _quality(known[:, fewer], labels)) <= quality + _LEAST_GAIN:
                    break
                self._dropped |= used & ~fewer
                used, quality = fewer, better
        self._quality = quality
        return used


def _led(values: Floats, threshold: float) -> Indices:
    """In order of arrival, an item joins the first leader within the threshold, or leads."""
    clusters = np.full(len(values), -1)
    while len(free := np.flatnonzero(clusters < 0)):
        near = np.square(values[free] - values[free[0]]).sum(1) <= threshold
        clusters[free[near]] = clusters.max() + 1
    return clusters


def _quality(values: Floats, labels: Indices) -> float:
    """The share of each item's near neighbors that are of its own group, on average."""
    table = linalg.squared_distances(values, values)
    table /= _NEIGHBOR_WIDTH * table.mean() + 1e-9
    np.fill_diagonal(table, np.inf)
    return float((softmax(-table) * (labels[:, None] == labels)).sum(1).mean())
