"""Groups that may be the same as another, because not every comparison has been made."""

import numpy as np
from scipy import sparse

from samekind._util.arrays import Floats
from samekind.learning.constraints.labeler_reliability import USUAL_ERROR_RATE
from samekind.learning.inference.training_set import TrainingSet

_FAR_DUPLICATES = 0.2
"""The share of duplicates that do not border on their twin, as two ways of writing a 7."""
_SAMPLE_ROWS = 2000
"""Enough to see which groups border on each other."""
_NO_RIVAL = 0.02
"""Added to a row's rival probabilities, so that a sure row says little about who borders it."""
_FOUNDING_ERRORS = 3
"""A group may have been founded by any one of about so many wrong answers."""
_HALF_LIVES, _POWERS = np.geomspace(1, 400, 24), (1, 2, 3)
"""The values of a and b that `_chance_of_new` averages over."""
_NEVER_SURE = 0.01


def merge_odds(training: TrainingSet, predicted: Floats) -> Floats:
    """(groups, groups): the chance that a group is the same as each other one.

    A duplicate is likeliest to be the group that its rows would otherwise go to.
    """
    rivals = np.ascontiguousarray(
        np.vstack([predicted[training.rows], predicted[:: len(predicted) // _SAMPLE_ROWS + 1]])
    )
    (size, groups), best = rivals.shape, rivals.argmax(1)
    best[np.flatnonzero(training.group_index >= 0)] = training.group_index[
        training.group_index >= 0
    ]
    rivals[np.arange(size), best] = 0
    shares = 1 / (rivals.sum(1) + np.float32(_NO_RIVAL))
    affinity = sparse.csc_array((shares, best, np.arange(size + 1)), (groups, size)) @ rivals
    others = 1 - np.eye(groups)
    affinity = (affinity + 1e-12) * others
    affinity *= (1 - _FAR_DUPLICATES) / affinity.sum(1, keepdims=True)
    affinity += _FAR_DUPLICATES * others / (groups - 1)
    likely = affinity * (training.error_rate / (1 - training.error_rate)) ** -training.group_votes
    unrefuted = likely.sum(1)
    # Where labelers are known to err, even an early group may be an error.
    errors = max(training.error_rate - USUAL_ERROR_RATE, 0)
    repeats = np.maximum(1 - _chance_of_new(training, unrefuted), _FOUNDING_ERRORS * errors)
    return likely * (repeats / (1 - repeats + repeats * unrefuted))[:, None]


def _chance_of_new(training: TrainingSet, unrefuted: Floats) -> Floats:
    """For each group, the chance that an item asked about as late as its founder was of a new kind.

    That chance is 1 / (1 + (n / a) ^ b) for the nth item. An item that joined a group was not
    new, and a founder was new unless it belongs where it has not been compared.
    """
    placed = np.flatnonzero(training.group_index >= 0)
    columns, first = np.unique(training.group_index[placed], return_index=True)
    founders = np.full(len(unrefuted), len(training.rows))
    founders[columns] = placed[first]
    relative = np.arange(len(training.rows) + 1) / _HALF_LIVES[:, None]
    curves = (1 / (1 + np.vstack([relative**b for b in _POWERS]))).clip(
        _NEVER_SURE, 1 - _NEVER_SURE
    )
    at_founding = curves[:, founders]
    fit = np.log(1 - curves[:, np.delete(placed, first)]).sum(1)
    fit += np.log(at_founding + (1 - at_founding) * unrefuted).sum(1)
    return np.average(at_founding, 0, np.exp(fit - fit.max()))
