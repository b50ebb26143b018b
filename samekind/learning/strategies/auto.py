"""The default strategy."""

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.inference.posterior import Posterior
from samekind.learning.strategies.base import Strategy, StrategyContext

_OWN_SHARE = 0.3
"""An answer settles its own row outright, which the variance that it removes understates."""
_MASS_POWER = 0.0
_RARE_SHARE = 0.25


def uncertainty_reduction(context: StrategyContext) -> Floats:
    """A row's own uncertainty, times the uncertainty that its answer would clear.

    With u the uncertainty, v the variance and k the covariance of the Gaussian process, given
    the answers, and s its noise:

        gain(i) = u(i) * (sum over j of u(j) k(i, j)² / ((v(i) + s) (v(j) + s)) + 0.3 u(i))

    The sum is the variance reduction of Cohn, Ghahramani and Jordan (1996), with each row weighted
    by its uncertainty. All arrays are (rows,).
    """
    posterior = context.posterior
    process, uncertainty = posterior.process, posterior.uncertainty
    weighted = uncertainty * _importance(posterior)
    cleared = process.explained(weighted / (process.variance + NOISE))
    return uncertainty * (cleared + _OWN_SHARE * weighted)


def _importance(posterior: Posterior) -> Floats:
    """(rows,): more for a row that stands for many items, and for one near a rare group."""
    importance = np.maximum(posterior.space.weights, 1).astype(np.float32) ** _MASS_POWER
    if groups := len(posterior.training.groups):
        rows = np.bincount(posterior.best, minlength=groups) + 1
        rarity = np.maximum(_RARE_SHARE * rows.mean() / rows, 1).astype(np.float32)
        importance *= posterior.predicted @ rarity
    return importance


AUTO = Strategy(gain=uncertainty_reduction)
