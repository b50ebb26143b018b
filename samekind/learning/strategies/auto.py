"""The default strategy."""

from samekind._util.arrays import Floats
from samekind.learning.inference.gaussian_process import NOISE
from samekind.learning.strategies.base import Strategy, StrategyContext

_OWN_SHARE = 0.3
"""An answer settles its own row outright, which the variance that it removes understates."""


def uncertainty_reduction(context: StrategyContext) -> Floats:
    """A row's own uncertainty, times the uncertainty that its answer would clear.

    With u the uncertainty, v the variance and k the covariance of the Gaussian process, given
    the answers, and s its noise:

        gain(i) = u(i) * (sum over j of u(j) k(i, j)² / ((v(i) + s) (v(j) + s)) + 0.3 u(i))

    The sum is the variance reduction of Cohn, Ghahramani and Jordan (1996), with each row weighted
    by its uncertainty. All arrays are (rows,).
    """
    process, uncertainty = context.posterior.process, context.posterior.uncertainty
    cleared = process.explained(uncertainty / (process.variance + NOISE))
    return uncertainty * (cleared + _OWN_SHARE * uncertainty)


AUTO = Strategy(gain=uncertainty_reduction)
