"""How much the clusterer and each member of the classifier count, judged on held-back answers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from samekind._util.arrays import Floats, Indices
from samekind.learning.inference.training_set import MAX_TRAINING_ROWS
from samekind.learning.supervised.members import Recipe
from samekind.model.classifier import probabilities_of

_FOLDS, _FOLD_SHARE, _LEAST_FOLD = 4, 0.15, 4
"""The latest answers are held back a run at a time. Each run is foretold from the answers before
it alone, as the clusterer had to, or a drifting stream would look easy."""
_ENOUGH_CASES = 1500
_SHARPNESS = 1.0, 1.5, 2.0, 3.0
_PRIOR_CASES = 8.0
"""The usual weights count as much as about so many answers on which the members differ."""
_LEAST_WEIGHT = 0.1
"""A member with less is not worth its time."""
_SUM_TO_ONE = 1e3
_REWEIGH_GROWTH = 1.5
"""Weights take several trainings to find, so they last until the answers grow by this."""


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

    def last_for(self, answers: int, recipes: int) -> bool:
        return answers < _REWEIGH_GROWTH * self.answers and recipes == len(self.sharpness)


def weigh(
    features: Floats, labels: Indices, judged: Judged, recipes: list[Recipe], seed: int
) -> Weights:
    """The mixture with the lowest Brier score.

    `features` and `labels` are in the order in which they were answered.
    """
    classes = judged.probabilities.shape[1]
    rows, logits = _held_back(features, labels, classes, recipes, seed)
    outcomes = np.eye(classes)[labels[rows]].T
    sharpness = np.array([_sharpness(each, outcomes) for each in logits])
    forecasts = np.array(list(map(probabilities_of, logits, sharpness)))
    shares = _mixture(forecasts, outcomes, np.ones(len(recipes)))
    # The clusterer has foretold fewer of the answers, so it is weighed against that mixture.
    foretold = ~np.isnan(judged.probabilities[np.arange(len(judged.rows)), labels[judged.rows]])
    _, held, own = np.intersect1d(rows, np.where(foretold, judged.rows, -1), return_indices=True)
    both = [np.nan_to_num(judged.probabilities[own].T), np.tensordot(shares, forecasts, 1)[:, held]]
    # It starts with less, the more answers there are beyond those that it holds.
    usual = np.array([min(MAX_TRAINING_ROWS / len(labels), 1), len(recipes)])
    clusterer, classifier = _mixture(np.array(both), outcomes[:, held], usual)
    return Weights(len(labels), np.append(clusterer, classifier * shares), sharpness)


def _mixture(forecasts: Floats, outcomes: Floats, usual: Floats) -> Floats:
    """Weights for `forecasts`, which are (models, classes, cases), pulled towards the `usual`."""
    count, prior = len(usual), np.sqrt(_PRIOR_CASES)
    design = [forecasts.reshape(count, -1).T, prior * np.eye(count), np.full(count, _SUM_TO_ONE)]
    wanted = [outcomes.ravel(), prior * usual / usual.sum(), [_SUM_TO_ONE]]
    weights = nnls(np.vstack(design), np.concatenate(wanted))[0]
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _held_back(
    features: Floats, labels: Indices, classes: int, recipes: list[Recipe], seed: int
) -> tuple[Indices, Floats]:
    """The latest answers, and each recipe's logits for them: (recipes, classes, answers)."""
    size = int(np.clip(len(labels) * _FOLD_SHARE, _LEAST_FOLD, _ENOUGH_CASES))
    rows, logits = [np.zeros(0, np.int64)], [np.zeros((len(recipes), classes, 0), np.float32)]
    for end in range(len(labels), size, -size)[: min(_FOLDS, _ENOUGH_CASES // size)]:
        earlier, fold = labels[: end - size], np.arange(end - size, end)
        fold = fold[np.isin(labels[fold], earlier)]  # A new group could not have been foretold.
        if len(fold) and len(np.unique(earlier)) > 1:
            members = (recipe(features[: end - size], earlier, classes, seed) for recipe in recipes)
            rows.append(fold)
            logits.append(np.array([member.logits(features[fold]) for member in members]))
    return np.concatenate(rows), np.concatenate(logits, 2)


def _sharpness(logits: Floats, outcomes: Floats) -> float:
    """Votes understate how sure a forest may be. Nothing is flattened, since the answers are about
    the rows that were hardest, on which any model looks too sure."""
    errors = [np.square(probabilities_of(logits, each) - outcomes).sum() for each in _SHARPNESS]
    return _SHARPNESS[np.argmin(errors)]
