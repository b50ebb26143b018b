"""What `seek` puts in the place of the project's strategy."""

from samekind.learning.strategies.base import Strategy
from samekind.model.acquisition import Bound


def seeking(group_index: int) -> Strategy:
    """Greedy active search: rating(x) = p(g | x), for the group g that is sought."""
    return Strategy(lambda context: Bound("membership", group=group_index))
