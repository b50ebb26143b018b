"""A batch that resembles what the strategy would ask if it could wait for each answer."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from samekind._util import linalg
from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import entropy
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.inference.posterior import Posterior

_RUNS, _CANDIDATES = 12, 192
"""So many sequential runs are simulated, each among so many of the best-rated rows."""
_BLOCK, _PENDING = 10, 32
"""Matching is cubic in a block's size, and a run's cost grows with the open questions."""
_NEW_GROUP = 0.02
"""The chance of a group that nobody knows, which keeps some entropy while there is one or none."""


def matching(
    posterior: Posterior, ratings: Floats, count: int, pending: Indices, rng: np.random.Generator
) -> Indices:
    """Coordinated matching (Azimi, Fern, Fern and Borradaile, 2012).

    The batch B minimizes the sum, over simulated runs R, of the shortest one-to-one matching of B
    with R. The runs are (runs, count). A large batch is matched a block at a time, with the
    earlier blocks as open questions.
    """
    ratings, picks = ratings.copy(), np.zeros(0, np.int64)
    while (size := min(count - len(picks), _BLOCK, int((ratings >= 0).sum()))) > 0:
        best = np.argsort(-ratings, kind="stable")[:_CANDIDATES]
        best, waiting = best[ratings[best] >= 0], np.append(pending, picks)[-_PENDING:]
        rows = np.append(waiting, best)
        covariance = posterior.process.covariance_of(rows)[:, rows]
        runs = [
            _simulated(posterior.predicted[rows], covariance, ratings[best], size, rng)
            for _ in range(_RUNS)
        ]
        chosen = best[_closest(posterior.space.points[best], np.array(runs))]
        ratings[chosen], picks = -1, np.append(picks, chosen)
    return picks


def _simulated(
    predicted: Floats, covariance: Floats, ratings: Floats, steps: int, rng: np.random.Generator
) -> list[int]:
    """The picks of one sequential run. The rows before the rated ones are answered first.

    A drawn answer moves the probabilities as the graph's regression would. A rating then falls
    with its row's entropy and variance.
    """
    odds = np.pad(predicted.astype(np.float64), ((0, 0), (0, 1)), constant_values=_NEW_GROUP)
    odds /= odds.sum(1, keepdims=True)
    first, left = len(odds) - len(ratings), covariance.diagonal().clip(0) + NOISE
    before, ratings = (entropy(odds) + 1e-6) * left, ratings.copy()
    factors, picks = np.zeros((first + steps, len(odds))), []
    for step in range(first + steps):
        row = step
        if step >= first:
            kept = ((entropy(odds) + 1e-6) * left / before)[first:]
            picks.append(int(np.where(ratings < 0, -1, ratings * kept).argmax()))
            ratings[picks[-1]], row = -1, first + picks[-1]
        factors[step] = (covariance[row] - factors[:step, row] @ factors[:step]) / left[row] ** 0.5
        surprise = rng.multinomial(1, odds[row]) - odds[row]
        odds = (odds + np.outer(factors[step] / left[row] ** 0.5, surprise)).clip(1e-6)
        odds /= odds.sum(1, keepdims=True)
        left = np.maximum(left - factors[step] ** 2, NOISE)
    return picks


def _closest(points: Floats, runs: Indices) -> list[int]:
    """Greedily, the items whose best one-to-one matchings with the runs are shortest in all."""
    offered = np.unique(runs)
    distances = np.sqrt(linalg.squared_distances(points[offered], points))[:, runs]

    def total(batch: list[int]) -> float:
        tables = distances[batch].transpose(1, 0, 2)
        return sum(table[linear_sum_assignment(table)].sum() for table in tables)

    batch: list[int] = []
    for _ in range(runs.shape[1]):
        others = (index for index in range(len(offered)) if index not in batch)
        batch.append(min(others, key=lambda index: total([*batch, index])))
    return offered[batch].tolist()
