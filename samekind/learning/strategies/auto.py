"""The default strategy."""

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.inference.posterior import Posterior
from samekind.learning.strategies.base import Strategy, StrategyContext

_OWN_SHARE = 0.3
"""An answer settles its own row outright, which the variance that it removes understates."""
_FEW_ROWS = 0.25
"""Of the mean. A group with fewer rows in the working set counts as if it had so many."""


def uncertainty_reduction(context: StrategyContext) -> Floats:
    """A row's own uncertainty, times the uncertainty that its answer would clear.

    With u the uncertainty, w that times the row's importance, v the variance and k the covariance
    of the Gaussian process, given the answers, and s its noise:

        gain(i) = u(i) * (sum over j of w(j) k(i, j)² / ((v(i) + s) (v(j) + s)) + 0.3 w(i))

    The sum is the variance reduction of Cohn, Ghahramani and Jordan (1996), with each row weighted
    by its uncertainty. All arrays are (rows,).
    """
    posterior = context.posterior
    process, uncertainty = posterior.process, posterior.uncertainty
    weighted = uncertainty * _importance(posterior)
    cleared = process.explained(weighted / (process.variance + NOISE))
    return uncertainty * (cleared + _OWN_SHARE * weighted)


def _importance(posterior: Posterior) -> Floats | float:
    """(rows,): 1, or more near a group with so few rows that its boundary would hardly count."""
    if not (groups := len(posterior.training.groups)):
        return 1.0
    rows = np.bincount(posterior.best, minlength=groups) + 1
    return posterior.predicted @ np.maximum(_FEW_ROWS * rows.mean() / rows, 1).astype(np.float32)


AUTO = Strategy(gain=uncertainty_reduction)
