"""Extremely randomized trees that are replaced a few at a time, so no answer waits for a forest."""

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.training_set import is_placed

_TREES = 48
_REPLACED_PER_ANSWER = 3
_LEAST_ANSWERS = 0.34
"""An update without a new answer, such as an undo, counts as this many: enough for one tree."""
_EARLY_ROWS = 64
"""Past so many, fewer trees are replaced: late answers change less, and their trees cost more."""
_BAG_SHARE = 0.85
"""Each tree misses some answers, so that a wrong one does not shape them all."""
_GOLDEN_RATIO = 0.618034
"""Its multiples spread evenly over [0, 1), which gives each leaf a draw that never changes."""
_LEAST_WEIGHT = 0.01
"""Less than this in a leaf is rounding error."""


class RollingForest:
    """A tree only divides the working set into leaves. The votes in a leaf are always current."""

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        self._values, self._rng = np.ascontiguousarray(values), rng
        self._leaves = np.zeros((_TREES, len(values)), np.int64)
        self._grown = 0
        self._owed = 0.0

    def grow(self, rows: Indices, targets: Floats, weights: Floats, answers: int) -> None:
        placed = is_placed(targets)
        rows, weights, labels = rows[placed], weights[placed], targets.argmax(1)[placed]
        if not len(rows):
            return
        self._owed += (
            _REPLACED_PER_ANSWER * max(answers, _LEAST_ANSWERS) * min(1.0, _EARLY_ROWS / len(rows))
        )
        wanted, self._owed = divmod(self._owed, 1)
        for _ in range(min(max(_TREES - self._grown, int(wanted)), _TREES)):
            bag = np.flatnonzero(self._rng.random(len(rows)) < _BAG_SHARE * weights)
            # Each row goes in twice, or scikit-learn takes many small groups for a regression.
            bag = np.repeat(bag if len(bag) else [0], 2)
            tree = ExtraTreeClassifier(random_state=int(self._rng.integers(2**31)))
            with config_context(assume_finite=True, skip_parameter_validation=True):
                tree.fit(self._values[rows[bag]], labels[bag], check_input=False)
            leaf_numbers = np.cumsum(tree.tree_.children_left < 0) - 1
            self._leaves[self._grown % _TREES] = leaf_numbers[tree.tree_.apply(self._values)]
            self._grown += 1

    def votes(self, rows: Indices, targets: Floats, weights: Floats) -> Floats:
        """The share of trees in which each group leads a row's leaf, its own answer left out."""
        size, groups = len(self._values), targets.shape[1]
        labels, weights = targets.argmax(1), targets.max(1) * weights
        starts = np.append(0, np.cumsum(self._leaves.max(1) + 1))
        leaves = self._leaves + starts[:-1, None]
        fitted = leaves[:, rows]
        counts = sparse.csr_array(
            (np.tile(weights, _TREES), (fitted.ravel(), np.tile(labels, _TREES))),
            (starts[-1], groups),
        )
        totals = counts.sum(1)

        # Most leaves hold one group. The others vote for one of theirs, drawn by its share.
        places = np.arange(len(totals)) * _GOLDEN_RATIO % 1
        inside = places * (1 - 2 * _LEAST_WEIGHT) + _LEAST_WEIGHT
        draws = np.cumsum(totals) - totals * inside
        drawn = np.searchsorted(np.cumsum(counts.data), draws).clip(max=counts.nnz - 1)
        leaders = np.where(totals > 0, counts.indices[drawn], groups).astype(np.int64) * size
        ballots = leaders.take(leaves) + np.arange(size)
        tally = np.bincount(ballots.ravel(), minlength=(groups + 1) * size)[: groups * size]
        votes = tally.astype(np.float32).reshape(groups, size).T

        others = totals[fitted] - weights
        shares = np.where(others > _LEAST_WEIGHT, 1 / np.maximum(others, _LEAST_WEIGHT), 0).T
        ends = np.arange(0, shares.size + 1, _TREES)
        spread = sparse.csr_array((shares.ravel(), fitted.T.ravel(), ends), (len(rows), starts[-1]))
        left_out = (spread @ counts).toarray()
        left_out[np.arange(len(rows)), labels] -= weights * shares.sum(1)
        votes[rows] = np.maximum(left_out, 0)
        return votes / (votes.sum(1, keepdims=True) + np.float32(1))
