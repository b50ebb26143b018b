"""Which columns the answers show to matter."""

from collections import Counter

import numpy as np
from scipy.special import xlogy
from sklearn.feature_selection import f_classif

from samekind._util.arrays import Floats, Indices
from samekind.features.featurizer import FeatureSpan

_LEAST, _LEAST_EMPHASIS = 0.2, 0.15
"""No column is dropped outright: it may yet tell apart a group that has not been found."""
_BINS = 4
_SHAPE = 0.15
"""A column that matters is taken to have a p-value distributed as Beta(this, 1)."""
_FEWEST_SPARE_ROWS = 8
"""Beyond one for each group. Fewer cannot show how a column varies within groups."""
_MOST_IRRELEVANT = 0.95
_JITTER = 1e-3


def relevance(values: Floats, labels: Indices) -> Floats:
    """For each column, the chance that it differs between groups. A label of -1 is unknown.

    The p-values of irrelevant columns are uniform, so those above one half count about half of
    them. Where there are none, every column keeps its full weight.
    """
    known = labels >= 0
    groups = len(np.unique(labels[known]))
    if groups < 2 or known.sum() - groups < _FEWEST_SPARE_ROWS:
        return np.ones(values.shape[1], np.float32)
    # A column that is constant in every group would divide by zero.
    jitter = _JITTER * np.random.default_rng(0).standard_normal((known.sum(), 1))
    p_values = f_classif(values[known] + jitter, labels[known])[1]
    irrelevant = min(2 * (2 * p_values > 1).mean(), _MOST_IRRELEVANT)
    odds = (1 - irrelevant) * _SHAPE * np.maximum(p_values, 1e-30) ** (_SHAPE - 1)
    return np.maximum(odds / (odds + irrelevant), _LEAST).astype(np.float32)


def emphasis(origins: list[FeatureSpan], explanations: Counter[str]) -> Floats:
    """For each feature, a weight from how often labelers marked its column as deciding."""
    counts = np.zeros(origins[-1].features.stop, np.float32)
    for origin in origins:
        counts[origin.features] = sum(explanations[name] for name in {origin.name, *origin.columns})
    return np.maximum(np.sqrt((counts + 1) / (counts.max() + 1)), _LEAST_EMPHASIS)


def information_gain(features: Floats, labels: Indices) -> Floats:
    """The share of the labels' entropy that each feature's quartiles explain, beyond chance."""
    size, width = features.shape
    present, labels = np.unique(labels, return_inverse=True)
    if len(present) < 2:
        return np.zeros(width)
    edges = np.sort(features, 0)[np.arange(1, _BINS) * size // _BINS]
    # A value that fills a quartile, such as the 1 of a flag, gets a bin apart from lower ones.
    bins = ((features >= edges[:, None]) & (features > features.min(0))).sum(0)
    cells = (np.arange(width) * _BINS + bins) * len(present) + labels[:, None]
    joint = np.bincount(cells.ravel(), minlength=width * _BINS * len(present)) / size
    joint = joint.reshape(width, _BINS, -1)
    by_bin, by_label = joint.sum(2), joint[0].sum(0)
    total = -xlogy(by_label, by_label).sum()
    gain = total - xlogy(by_bin, by_bin).sum(1) + xlogy(joint, joint).sum((1, 2))
    chance = ((by_bin > 0).sum(1) - 1) * (len(present) - 1) / (2 * size)
    return np.maximum(gain - chance, 0) / total
