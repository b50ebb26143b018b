"""Several models' scores to one set of calibrated probabilities."""

import numpy as np
from scipy.optimize import minimize

from samekind._util.arrays import Floats, Indices, Mask
from samekind._util.linalg import softmax

_DEVIATION, _LEAST = 1 / 3, 1 / 5
"""Of a lone model's usual weight: how far answers easily move it, and its floor."""
_PADDING = -1e4
"""The score of a group that did not exist yet."""
_TOLERANCE = 1e-4


def calibrated(
    scores: Floats, rows: Indices, allowed: Mask, error_rate: float, usual: float
) -> Floats:
    """One model's scores as probabilities, as sharp as the answers about `rows` bear out."""
    known = allowed.any(1)
    outcomes, prior = (
        allowed[known].astype(float),
        (np.array([usual]), np.array([usual * _DEVIATION])),
    )
    [weight] = fit_weights(
        scores[rows[known], None], outcomes, np.ones_like(outcomes), prior, error_rate
    )
    return softmax(scores * np.float32(max(weight, usual * _LEAST)))


def fit_weights(
    scores: Floats,
    outcomes: Floats,
    offered: Floats,
    prior: tuple[Floats, Floats],
    error_rate: float,
) -> Floats:
    """The weights w ≥ 0 under which softmax(w · scores) best foretells `outcomes`.

    scores: (cases, models, groups). outcomes: (cases, groups), 1 where the truth may lie.
    offered: (cases, groups), 0 for padding. prior: each weight's mean and deviation.
    error_rate: the share of outcomes that are wrong whatever the model says.
    """
    mean, deviation = prior
    padding = np.where(offered > 0, 0, _PADDING)
    chance = outcomes.sum(1) / offered.sum(1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities = softmax(weights @ scores + padding)
        hit = (probabilities * outcomes).sum(1)
        likelihood = (1 - error_rate) * hit + error_rate * chance
        slope = probabilities * (outcomes - hit[:, None]) * ((1 - error_rate) / likelihood)[:, None]
        offset = (weights - mean) / deviation
        gradient = offset / deviation - np.einsum("cg,cmg->m", slope, scores)
        return offset @ offset / 2 - np.log(likelihood).sum(), gradient

    bounds = [(0, None)] * len(mean)
    return minimize(loss, mean, jac=True, bounds=bounds, method="L-BFGS-B", tol=_TOLERANCE).x
