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
_SHARPNESS = 1.0, 1.5, 2.0, 3.0
_PRIOR_CASES = 8.0
"""Equal weights count as much as about so many answers on which the members differ."""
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
    """The mixture with the lowest Brier score, pulled towards an even one.

    `features` and `labels` are in the order in which they were answered.
    """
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
    size = max(int(len(labels) * _FOLD_SHARE), _LEAST_FOLD)
    cases, logits = [np.zeros(0, np.int64)], [np.zeros((len(recipes), classes, 0), np.float32)]
    for end in range(len(labels), size, -size)[:_FOLDS]:
        fold = np.flatnonzero(foretold & (judged.rows >= end - size) & (judged.rows < end))
        earlier = labels[: judged.rows[fold].min(initial=end)]
        fold = fold[np.isin(labels[judged.rows[fold]], earlier)]
        if len(fold) and len(np.unique(earlier)) > 1:
            known, held = features[: len(earlier)], features[judged.rows[fold]]
            cases.append(fold)
            logits.append(
                np.array([r(known, earlier, classes, seed).logits(held) for r in recipes])
            )
    return np.concatenate(cases), np.concatenate(logits, 2)


def _sharpness(logits: Floats, outcomes: Floats) -> float:
    """Votes understate how sure a forest may be. Nothing is flattened, since the answers are about
    the rows that were hardest, on which any model looks too sure."""
    errors = [np.square(probabilities_of(logits, each) - outcomes).sum() for each in _SHARPNESS]
    return _SHARPNESS[np.argmin(errors)]
