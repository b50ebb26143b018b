"""Which columns the answers show to matter."""

from collections import Counter

import numpy as np
from scipy.special import xlogy
from scipy.stats import chi2_contingency
from sklearn.feature_selection import f_classif

from samekind._util.arrays import Floats, Indices
from samekind.features.featurizer import FeatureSpan, Featurizer

_LEAST, _LEAST_EMPHASIS = 0.2, 0.15
"""No column is dropped outright: it may yet tell apart a group that has not been found."""
_BINS = 4
_SHAPE = 0.15
"""A column that matters is taken to have a p-value distributed as Beta(this, 1)."""
_FEWEST_SPARE_ROWS = 8
"""Beyond one for each group. Fewer cannot show how a column varies within groups."""
_MOST_IRRELEVANT = 0.95
_JITTER = 1e-3
_CLEAR, _MOSTLY = 1e-3, 0.8
"""The chance that any of the values looks so telling by luck, and the share that do not tell."""


def relevance(values: Floats, labels: Indices) -> Floats:
    """For each column of `values`, the chance that it differs between groups. -1 is no label."""
    known = labels >= 0
    if not _are_enough(labels[known]):
        return np.ones(values.shape[1], np.float32)
    return _chances(_f_test(values[known], labels[known]))


def column_relevance(features: Floats, featurizer: Featurizer, labels: Indices) -> Floats:
    """The same for each feature, where a category's are judged together.

    What seems an embedding or a picture keeps its weights, unless a few of its values clearly
    tell the groups apart and nearly all others do not.
    """
    weights, known = np.ones(features.shape[1], np.float32), labels >= 0
    if not _are_enough(labels[known]):
        return weights
    features, labels = features[known], labels[known]
    places: list[slice | int] = []
    p_values, each = [], _f_test(features, labels)
    spans = featurizer.origins()
    distributed = [each[span.features] for span in spans if span.is_distributed]
    is_sparse = bool(distributed) and _is_sparse(np.concatenate(distributed))
    for span in spans:
        if span.role == "category":
            places.append(span.features)
            p_values.append(_chi_squared_test(features[:, span.features], labels))
        elif is_sparse or not span.is_distributed:
            places += range(span.features.start, span.features.stop)
            p_values += each[span.features].tolist()
    for place, chance in zip(places, _chances(np.array(p_values)) if places else (), strict=True):
        weights[place] = chance
    # Hundreds of idle values at the least weight would together still drown the few that tell.
    return weights**2 if is_sparse else weights


def _are_enough(labels: Indices) -> bool:
    groups = len(np.unique(labels))
    return groups > 1 and len(labels) - groups >= _FEWEST_SPARE_ROWS


def _f_test(values: Floats, labels: Indices) -> Floats:
    # A column that is constant in every group would divide by zero.
    jitter = _JITTER * np.random.default_rng(0).standard_normal((len(labels), 1))
    return f_classif(values + jitter, labels)[1]


def _chi_squared_test(flags: Floats, labels: Indices) -> float:
    """`flags` is (rows, values), with a 1 for each row's value if that is a common one."""
    flags = np.column_stack([flags, 1 - flags.sum(1)])
    counts = (np.unique(labels)[:, None] == labels) @ flags
    return float(chi2_contingency(counts[:, counts.any(0)], correction=False).pvalue)


def _irrelevant_share(p_values: Floats) -> float:
    """The p-values of irrelevant columns are uniform, so half of them lie above one half."""
    return 2 * float((2 * p_values > 1).mean())


def _is_sparse(p_values: Floats) -> bool:
    is_clear = (p_values * len(p_values) < _CLEAR).any()
    return bool(is_clear) and _irrelevant_share(p_values) > _MOSTLY


def _chances(p_values: Floats) -> Floats:
    """Where no column is irrelevant, every column keeps its full weight."""
    p_values = np.nan_to_num(p_values, nan=1)
    irrelevant = min(_irrelevant_share(p_values), _MOST_IRRELEVANT)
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
