"""A linear model of each item against the items just before it, for streams whose level moves."""

import numpy as np

from samekind._util.arrays import Floats, Indices

WINDOW, _FEWEST = 64, 16
"""A level is the mean over so many items, or in a sparse sample over at least so many rows."""
_RIDGE = 0.5
"""Of the rows' whole variance. It is strong, since the other members fit the details."""


def levels(values: Floats, seqs: Indices) -> Floats:
    """The mean of the rows just before each row. A last line is for the item to come."""
    ends = np.arange(len(seqs) + 1)
    recent = np.searchsorted(seqs, np.append(seqs, seqs[-1] + 1) - WINDOW)
    starts = np.maximum(np.minimum(recent, ends - _FEWEST), 0)
    ends = np.maximum(ends, min(WINDOW, len(seqs)))
    sums = np.vstack([np.zeros(values.shape[1]), np.cumsum(values, 0, dtype=np.float64)])
    return ((sums[ends] - sums[starts]) / (ends - starts)[:, None]).astype(np.float32)


class DetrendedRidge:
    def __init__(self, values: Floats, seqs: Indices) -> None:
        relative = values - levels(values, seqs)[:-1]
        self._design = np.hstack([relative, np.ones((len(values), 1), np.float32)])
        self._ridge = max(1.0, _RIDGE * float(relative.var(0).sum()))
        self.coefficients = np.zeros((self._design.shape[1], 0), np.float32)
        """(values + 1, groups); the last line is the intercept."""

    def scores(self, rows: Indices, targets: Floats, weights: Floats) -> Floats:
        """A fitted row is scored as if it were left out."""
        known = self._design[rows].astype(np.float64)
        weighted = known.T * weights
        solver = np.linalg.solve(weighted @ known + self._ridge * np.eye(len(weighted)), weighted)
        self.coefficients = solver.astype(np.float32) @ targets
        scores = (self.coefficients.T @ self._design.T).T
        leverage = np.einsum("ij,ji->i", known, solver)[:, None].astype(np.float32)
        scores[rows] = (scores[rows] - leverage * targets) / (1 - leverage)
        return scores
