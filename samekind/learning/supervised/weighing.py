"""How much the clusterer and each member of the classifier count, judged on held-back answers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.training_set import MAX_TRAINING_ROWS
from samekind.learning.supervised.members import Recipe
from samekind.model.classifier import probabilities_of

_FOLDS, _MOST_HELD_BACK, _ENOUGH_CASES = 4, 1000, 400
"""A quarter of the answers are held back in turn, or fewer of many, until so many were judged."""
_PRIOR_CASES = 8.0
"""Equal weights count as much as about so many answers on which the members differ."""
_LEAST_WEIGHT = 0.1
"""A member with less is not worth its time."""
_SUM_TO_ONE = 1e3


class Judged(NamedTuple):
    """Some answers, and what the clusterer made of each before it came."""

    rows: Indices
    """Their places among all answers."""
    probabilities: Floats
    """(rows, classes), NaN for a class that was not known yet."""


def weigh(
    features: Floats, labels: Indices, judged: Judged, recipes: list[Recipe], seed: int
) -> Floats:
    """(1 + recipes,), the clusterer's first: the mixture with the lowest Brier score."""
    classes, count = judged.probabilities.shape[1], 1 + len(recipes)
    order = np.random.default_rng(seed).permutation(len(judged.rows))
    size = min(-(-len(labels) // _FOLDS), _MOST_HELD_BACK)
    forecasts, outcomes = [np.zeros((0, count))], [np.zeros(0)]
    for start in range(0, min(len(order), _ENOUGH_CASES), size):
        fold = order[start : start + size]
        held, kept = judged.rows[fold], np.ones(len(labels), bool)
        kept[held] = False
        if len(np.unique(labels[kept])) < 2:
            continue
        # A group whose only answers are held back could not have been foretold.
        own = judged.probabilities[fold]
        fair = np.isin(labels[held], labels[kept]) & ~np.isnan(
            own[np.arange(len(fold)), labels[held]]
        )
        members = (recipe(features[kept], labels[kept], classes, seed) for recipe in recipes)
        each = [
            np.nan_to_num(own),
            *(probabilities_of(m, features[held]).T for m in members),
        ]
        forecasts.append(np.stack(each, -1)[fair].reshape(-1, count))
        outcomes.append(np.eye(classes)[labels[held][fair]].ravel())
    # The clusterer starts with less, the more answers there are beyond those that it holds.
    usual = np.ones(count)
    usual[0] = min(MAX_TRAINING_ROWS / len(labels), 1)
    prior = np.sqrt(_PRIOR_CASES)
    design = np.vstack([*forecasts, prior * np.eye(count), np.full((1, count), _SUM_TO_ONE)])
    weights = nnls(design, np.concatenate([*outcomes, prior * usual / usual.sum(), [_SUM_TO_ONE]]))[
        0
    ]
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()
