"""Extremely randomized trees that are replaced a few at a time, so no answer waits for a forest."""

from collections import deque

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from samekind.arrays import Floats, Indices

_TREES = 48
_REPLACED_PER_ANSWER = 3


class RollingForest:
    """A tree only divides the working set into leaves. The votes in a leaf are always current."""

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        self._values, self._rng = np.ascontiguousarray(values), rng
        self._leaves: deque[Indices] = deque(maxlen=_TREES)

    def grow(self, rows: Indices, targets: Floats, weights: Floats, answers: int) -> None:
        placed = targets[rows].max(1) > 0.5
        rows, weights = rows[placed], weights[placed]
        if not len(rows):
            return
        labels = targets[rows].argmax(1)
        share = min(1.0, 400 / len(rows))  # Late answers change less, and their trees cost more.
        wanted = max(_TREES - len(self._leaves), round(_REPLACED_PER_ANSWER * answers * share), 1)
        for _ in range(min(wanted, _TREES)):
            bag = np.flatnonzero(self._rng.random(len(rows)) < 0.85 * weights)
            # Each row goes in twice, or scikit-learn takes many small groups for a regression.
            bag = np.repeat(bag if len(bag) else [0], 2)
            tree = ExtraTreeClassifier(random_state=int(self._rng.integers(2**31)))
            with config_context(assume_finite=True, skip_parameter_validation=True):
                tree.fit(self._values[rows[bag]], labels[bag], check_input=False)
            self._leaves.append(tree.tree_.apply(self._values).astype(np.int32))

    def votes(self, rows: Indices, targets: Floats, weights: Floats) -> Floats:
        """The mean share of each group in a row's leaves, the row's own answer left out."""
        if not self._leaves:
            return np.zeros_like(targets)
        leaves = np.array(self._leaves)
        starts = np.append(0, np.cumsum(leaves.max(1) + 1)).astype(np.int32)
        leaves = np.ascontiguousarray((leaves + starts[:-1, None]).T)
        given = targets[rows] * weights[:, None].astype(np.float32)
        counts = _spread(leaves[rows], 1.0, starts[-1]).T @ given
        totals = counts.sum(1)
        votes = _spread(leaves, 1.0, starts[-1]) @ (counts / np.maximum(totals, 1e-6)[:, None])
        others = totals[leaves[rows]] - given.sum(1, keepdims=True)
        shares = np.where(others > 1e-2, 1 / np.maximum(others, 1e-2), np.float32(0))
        own = given * shares.sum(1, keepdims=True)
        votes[rows] = np.maximum(_spread(leaves[rows], shares, starts[-1]) @ counts - own, 0)
        return votes / (votes.sum(1, keepdims=True) + np.float32(1))


def _spread(leaves: Indices, weights: Floats | float, width: int) -> sparse.csr_array:
    """(rows, leaves of all trees), with each row's weights at its leaves."""
    data = np.broadcast_to(np.float32(weights), leaves.shape).ravel()
    starts = np.arange(0, leaves.size + 1, leaves.shape[1], dtype=np.int32)
    return sparse.csr_array((data, leaves.ravel(), starts), (len(leaves), width))
