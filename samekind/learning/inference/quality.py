"""The share of items that are in the right group, with a 90% interval."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from samekind._util.arrays import Floats
from samekind.learning.constraints.tally import Tally
from samekind.questions import Answer

_GRID = (np.arange(40) + 0.5) / 40
_PRIOR_ANSWERS = 4
"""Added to the answers, whose root sets the priors' widths, so that they are finite at first."""
_SHIFT_MEAN, _SHIFT_DEVIATION = (0.3, -8), (0.55, 4)
"""Of the shift of the log-odds, each as a + b / root. A young model has met few exceptions, so it
is more often too sure than too unsure."""
_LOGISTIC_UNIT = 0.55
"""Gives the logistic distribution a deviation of 1."""
_BLIND_ITEMS = 0.25
"""The mean share of the items that the model is blind to is this, over the answers."""
_NEVER_SURE = 1e-4
_LATEST_AUDITS = 200
"""Earlier ones judged another model."""
_QUANTILES = (np.arange(200) + 0.5) / 200
"""These of the confidences stand for them all."""
_INTERVAL, _DEVIATIONS = (0.05, 0.5, 0.95), 1.6
"""The 90% interval with its middle, and its half width under a normal distribution."""


class Quality(NamedTuple):
    estimate: float
    low: float
    high: float
    audited: int


def audits(answers: Iterable[Answer]) -> list[tuple[float, bool]]:
    """For each item that was drawn at random, the model's confidence and whether it was right."""
    results = []
    for answer in answers:
        question = answer.question
        if question.audit is not None and answer.value is not None:
            right = question.behavior.confirms(
                question.keys, question.suggestions[:1], answer.value
            )
            results.append((question.audit, right))
    return results


def estimate_quality(
    confidence: Floats,
    weights: Floats,
    settled: float,
    tally: Tally,
    answers: int,
    error_rate: float,
    loss: float,
) -> Quality:
    """Start from the model's own confidence, and let the audit correct it.

    The model may be off in two ways: too sure or unsure throughout (a shift of the log-odds), and
    blind to some share of the items, such as a group that has not turned up. Both have a prior
    that narrows with the number of answers, and the audited items update them.

    confidence, weights: of a sample of the unanswered items, and how many each stands for.
    settled: the share that is answered. loss: the accuracy that the compact model gives up.
    """
    checked = audits(tally.audits.values())
    if not len(confidence):
        confidence = weights = np.ones(1)
    root = np.sqrt(answers + _PRIOR_ANSWERS)
    mean, deviation = (a + b / root for a, b in (_SHIFT_MEAN, _SHIFT_DEVIATION))
    shift = (mean + deviation * _LOGISTIC_UNIT * logit(_GRID))[:, None]
    blind = (-np.log1p(-_GRID) * _BLIND_ITEMS / root**2)[None, :]

    def right(sure: Floats) -> Floats:
        odds = logit(np.clip(sure, _NEVER_SURE, 1 - _NEVER_SURE))[:, None, None]
        return expit(odds + shift) * (1 - blind)

    sure, hit = np.array(checked[-_LATEST_AUDITS:], float).reshape(-1, 2).T
    heard = right(sure) * (1 - 2 * error_rate) + error_rate
    fit = np.log(np.where(hit[:, None, None] > 0, heard, 1 - heard)).sum(0)
    spaced = np.quantile(confidence, _QUANTILES, weights=weights, method="inverted_cdf")
    accuracy = (settled + (1 - settled) * np.maximum(right(spaced).mean(0) - loss, 0)).ravel()
    likelihood = np.exp(fit - fit.max()).ravel()
    low, middle, high = np.quantile(accuracy, _INTERVAL, weights=likelihood, method="inverted_cdf")
    # The items are finite, so their share varies around its chance.
    count, wrong = len(confidence), (1 - middle) / max(1 - settled, 1e-9)
    slack = (1 - settled) * (1 / count + _DEVIATIONS * np.sqrt(max(wrong * (1 - wrong), 0) / count))
    return Quality(
        float(middle), float(max(low - slack, 0)), float(min(high + slack, 1)), len(checked)
    )
