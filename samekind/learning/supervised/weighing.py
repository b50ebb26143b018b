"""How much the clusterer and each member of the classifier count, judged on held-back answers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.training_set import MAX_TRAINING_ROWS
from samekind.learning.supervised.members import Recipe
from samekind.model.classifier import probabilities_of

_FOLDS = 4
"""At most a quarter of the answers are held back at a time."""
_SHARPNESS = 1.0, 1.5, 2.0, 3.0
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


class Weights(NamedTuple):
    answers: int
    """How many there were when these were found."""
    values: Floats
    """The clusterer's, then each recipe's."""
    sharpness: Floats
    """Each recipe's."""


def weigh(
    features: Floats, labels: Indices, judged: Judged, recipes: list[Recipe], seed: int
) -> Weights:
    """The mixture with the lowest Brier score, pulled towards an even one."""
    classes, count = judged.probabilities.shape[1], 1 + len(recipes)
    cases, logits = _held_back(features, labels, judged, recipes, seed)
    outcomes = np.eye(classes)[labels[judged.rows[cases]]].T
    sharpness = np.array([_sharpness(each, outcomes) for each in logits])
    forecasts = [np.nan_to_num(judged.probabilities[cases].T)]
    forecasts += map(probabilities_of, logits, sharpness)
    # The clusterer starts with less, the more answers there are beyond those that it holds.
    usual = np.ones(count)
    usual[0] = min(MAX_TRAINING_ROWS / len(labels), 1)
    prior = np.sqrt(_PRIOR_CASES)
    design = np.stack([forecast.ravel() for forecast in forecasts], 1)
    design = np.vstack([design, prior * np.eye(count), np.full(count, _SUM_TO_ONE)])
    wanted = np.concatenate([outcomes.ravel(), prior * usual / usual.sum(), [_SUM_TO_ONE]])
    weights = nnls(design, wanted)[0]
    weights[weights < _LEAST_WEIGHT] = 0
    return Weights(len(labels), weights / weights.sum(), sharpness)


def _held_back(
    features: Floats, labels: Indices, judged: Judged, recipes: list[Recipe], seed: int
) -> tuple[Indices, Floats]:
    """Places in `judged`, and each recipe's logits for them: (recipes, classes, places)."""
    classes = judged.probabilities.shape[1]
    foretold = ~np.isnan(judged.probabilities[np.arange(len(judged.rows)), labels[judged.rows]])
    order = np.random.default_rng(seed).permutation(np.flatnonzero(foretold))
    size = -(-len(labels) // _FOLDS)
    cases, logits = [order[:0]], [np.zeros((len(recipes), classes, 0), np.float32)]
    for start in range(0, len(order), size):
        fold, kept = order[start : start + size], np.ones(len(labels), bool)
        kept[judged.rows[fold]] = False
        # A group whose only answers are held back could not have been foretold.
        fold = fold[np.isin(labels[judged.rows[fold]], labels[kept])]
        if len(fold) and len(np.unique(labels[kept])) > 1:
            members = (recipe(features[kept], labels[kept], classes, seed) for recipe in recipes)
            cases.append(fold)
            logits.append(np.array([each.logits(features[judged.rows[fold]]) for each in members]))
    return np.concatenate(cases), np.concatenate(logits, 2)


def _sharpness(logits: Floats, outcomes: Floats) -> float:
    """Votes understate how sure a forest may be. Nothing is flattened, since the answers are about
    the rows that were hardest, on which any model looks too sure."""
    errors = [np.square(probabilities_of(logits, each) - outcomes).sum() for each in _SHARPNESS]
    return _SHARPNESS[np.argmin(errors)]
