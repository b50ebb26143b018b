"""Which columns the answers show to matter."""

import numpy as np
from scipy.special import fdtrc

from samekind.arrays import Floats, Indices

_LEAST = 0.2
_SHAPE = 0.15
"""A column that matters is taken to have a p-value distributed as Beta(this, 1)."""


def relevance(values: Floats, labels: Indices) -> Floats:
    """For each column, the chance that it differs between groups. A label of -1 is unknown.

    The p-values of irrelevant columns are uniform, so those above one half count about half of
    them. Where there are none, every column keeps its full weight.
    """
    known = labels >= 0
    _, groups, sizes = np.unique(labels[known], return_inverse=True, return_counts=True)
    between, within = len(sizes) - 1, len(groups) - len(sizes)
    if between < 1 or within < 8:
        return np.ones(values.shape[1], np.float32)
    values = values[known]
    means = np.eye(len(sizes))[groups].T @ values / sizes[:, None]
    spread = ((values - means[groups]) ** 2).sum(0) / within + 1e-6
    p_values = fdtrc(between, within, sizes @ (means - values.mean(0)) ** 2 / between / spread)
    irrelevant = min(2 * (p_values > 0.5).mean(), 0.95)
    odds = (1 - irrelevant) * _SHAPE * np.maximum(p_values, 1e-30) ** (_SHAPE - 1)
    return np.maximum(odds / (odds + irrelevant), _LEAST).astype(np.float32)
