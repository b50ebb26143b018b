"""A batch rule picks `count` rows, given their ratings and the rows of the open questions.

A rating below zero marks a row that may not be picked.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from samekind._util.arrays import Floats, Indices
from samekind.learning.batches.matching import matching
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.inference.posterior import Beliefs
from samekind.model.summary import lowest

BatchRule = Callable[[Beliefs, Floats, int, Indices, Generator], Indices]
_AVERSION = 12
"""High, because an answer tells far more about its surroundings than their variance shows."""


def top_k(
    beliefs: Beliefs, ratings: Floats, count: int, pending: Indices, rng: Generator
) -> Indices:
    best = np.argsort(-ratings, kind="stable")[:count]
    return best[ratings[best] >= 0]


def diverse(
    beliefs: Beliefs, ratings: Floats, count: int, pending: Indices, rng: Generator
) -> Indices:
    """Greedy. A rating is cut by the share of the row's variance that earlier picks explain."""
    if count == 1 and not len(pending):
        return top_k(beliefs, ratings, count, pending, rng)
    regression = beliefs.regression
    ratings, variance = ratings.copy(), regression.variance + NOISE
    left = variance.copy()
    pending = pending[-256:]
    factors = np.zeros((len(pending) + min(count, len(ratings)), len(ratings)), np.float32)
    picks: list[int] = []
    known = dict(zip(pending.tolist(), regression.covariance_of(pending), strict=True))
    for step in range(len(factors)):
        if step < len(pending):
            row = pending[step]
        else:
            worth = np.where(ratings < 0, -1, ratings * (left / variance) ** _AVERSION)
            if ratings[row := int(worth.argmax())] < 0:
                break
            picks.append(row)
            ratings[row] = -1
            if row not in known:  # The runners-up too: many rows cost little more than one.
                rows = np.append(row, lowest(-worth, min(len(factors) - step - 1, 48)))
                known.update(zip(rows.tolist(), regression.covariance_of(rows), strict=True))
        factors[step] = (known[row] - factors[:step, row] @ factors[:step]) / left[row] ** 0.5
        left = np.maximum(left - factors[step] ** 2, NOISE)
    return np.array(picks, np.int64)


BATCH_RULES: dict[str, BatchRule] = {"diverse": diverse, "top-k": top_k, "matching": matching}
