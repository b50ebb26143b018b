"""The `diverse` batch rule."""

import numpy as np
from numpy.random import Generator

from samekind._util.arrays import Floats, Indices
from samekind.learning.batches.top_k import top_k
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.inference.posterior import Posterior
from samekind.model.summary import lowest

_AVERSION = 12
"""High, because an answer tells far more about its surroundings than their variance shows."""
_LATEST_PENDING = 256
"""Only so many open questions are kept clear of, which bounds the cost for a large team."""
_RUNNERS_UP = 48
"""Their covariances are fetched along with a pick's, since many rows cost little more than one."""


def diverse(
    posterior: Posterior, ratings: Floats, count: int, pending: Indices, rng: Generator
) -> Indices:
    """Greedily, the row with the highest rating * (variance left / variance) ** aversion.

    The variance left is the Gaussian process's, given also the pending rows and the earlier picks.
    Each of those adds a line to a Cholesky factor, which is (steps, rows).
    """
    if count == 1 and not len(pending):
        return top_k(posterior, ratings, count, pending, rng)
    process = posterior.process
    ratings, variance = ratings.copy(), process.variance + NOISE
    left = variance.copy()
    pending = pending[-_LATEST_PENDING:]
    factors = np.zeros((len(pending) + min(count, len(ratings)), len(ratings)), np.float32)
    picks: list[int] = []
    known = dict(zip(pending.tolist(), process.covariance_of(pending), strict=True))
    for step in range(len(factors)):
        if step < len(pending):
            row = pending[step]
        else:
            worth = np.where(ratings < 0, -1, ratings * (left / variance) ** _AVERSION)
            row = int(worth.argmax())
            if ratings[row] < 0:
                break
            picks.append(row)
            ratings[row] = -1
            if row not in known:
                rows = np.append(row, lowest(-worth, min(len(factors) - step - 1, _RUNNERS_UP)))
                known.update(zip(rows.tolist(), process.covariance_of(rows), strict=True))
        factors[step] = (known[row] - factors[:step, row] @ factors[:step]) / left[row] ** 0.5
        left = np.maximum(left - factors[step] ** 2, NOISE)
    return np.array(picks, np.int64)
