"""Strategies that grow neighborhoods by pair questions."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from samekind.learning.representation.space import Space
from samekind.learning.strategies import baselines
from samekind.learning.strategies.base import Strategy, StrategyContext
from samekind.model.acquisition import Acquisition, Bound
from samekind.model.trees import Trees

_STILL_DISCOVERING = 0.15
"""With no hint, exploring goes on while more than this share of new items start a group."""
_TREES = 50
"""As in the paper."""


def farthest_first(context: StrategyContext) -> Acquisition:
    """rating(x) = min over a of |x - a|², for the answered points a, (answered, dimensions).

    This is also min-max (Mallapragada, Jin and Jain, 2008): under a Gaussian similarity, the item
    least similar to its most similar placed item is the farthest from them.
    """
    anchors = context.answered
    return Bound("distance", anchors=anchors) if len(anchors) else baselines.random(context)


def explore_consolidate(context: StrategyContext) -> Acquisition:
    """Explore and Consolidate (Basu, Banerjee and Mooney, 2004).

    `farthest_first` until the expected groups are found, or with no hint until new ones are rare.
    Then any row.
    """
    posterior = context.posterior
    if posterior.hint is None:
        exploring = posterior.new_group_rate > _STILL_DISCOVERING
    else:
        exploring = len(posterior.training.groups) < posterior.hint
    return farthest_first(context) if exploring else baselines.random(context)


def _forest_of(space: Space) -> Callable[[bytes, int], Trees]:
    points = space.points

    @lru_cache(1)  # Most answers leave the clustering as it was.
    def grown(clustering: bytes, seed: int) -> Trees:
        labels, rng = np.frombuffer(clustering, np.int64), np.random.default_rng(seed)
        return Trees.grow(points, labels, _TREES, "sqrt", rng)

    return grown


def npu(context: StrategyContext) -> Acquisition:
    """Normalized point-based uncertainty (Xiong, Azimi and Fern, 2014).

    A forest is grown on the present clustering. p(x, g), which is (rows, groups), is in proportion
    to the mean share of trees in which x has a leaf in common with a member of neighborhood g.
    With p sorted from the likeliest down, the divisor is the expected number of questions:

        rating(x) = H(p(x)) / sum over g of rank(g) p(x, g)
    """
    posterior = context.posterior
    groups, training = len(posterior.training.groups), posterior.training
    if groups < 2:
        return baselines.random(context)
    trees = posterior.space.derived(_forest_of)(posterior.best.tobytes(), context.seed)
    member_of = (training.group_index[:, None] == np.arange(groups)).astype(np.float32)
    members = trees.tally(context.answered, member_of / np.maximum(member_of.sum(0), 1))
    return Bound("entropy_per_question", trees=trees.stored(), members=members)


EXPLORE_CONSOLIDATE = Strategy(explore_consolidate)
MIN_MAX = Strategy(farthest_first)
NPU = Strategy(npu)
