"""Baselines that need only the clusterer's probabilities."""

import numpy as np

from samekind.learning.representation.neighbors import k_means
from samekind.learning.strategies.base import Strategy, StrategyContext
from samekind.model.acquisition import Acquisition, Bound, margin

_MARGIN_SHARE = 0.2
"""This share of the rows counts as inside the margin, which only an SVM defines."""
_MARGIN_CLUSTERS = 5


def random(context: StrategyContext) -> Acquisition:
    """Any row: rating(x) is uniform in [0, 1)."""
    return Bound("chance")


def uncertainty(context: StrategyContext) -> Acquisition:
    """Uncertainty sampling, a baseline of Donmez, Carbonell and Bennett (2007).

    rating(x) = H(p(x)) / log(groups), where p is (rows, groups).
    """
    return Bound("uncertainty")


def representative(context: StrategyContext) -> Acquisition:
    """Representative sampling, a baseline of Donmez, Carbonell and Bennett (2007).

    The unanswered rows with the narrowest margins are clustered. With c, which is (1, dimensions),
    the center of the largest cluster:

        rating(x) = [x is inside the margin] + 1 / (1 + |x - c|²)
    """
    posterior = context.posterior
    margins = np.delete(margin(posterior.predicted), posterior.training.rows)
    if len(posterior.training.groups) < 2 or not len(margins):
        return random(context)
    widest = float(np.quantile(margins, _MARGIN_SHARE))
    inside = np.delete(posterior.space.points, posterior.training.rows, 0)[margins <= widest]
    cells = k_means(inside, _MARGIN_CLUSTERS)
    center = inside[cells == np.bincount(cells).argmax()].mean(0, keepdims=True)
    return Bound("centrality", center=center, widest=widest)


RANDOM = Strategy(random)
UNCERTAINTY = Strategy(uncertainty)
"""`agq` and `agq+` also start from the most uncertain item; `planning/rules.py` has the rest."""
REPRESENTATIVE = Strategy(representative)
