"""The "different" answers that an item gets while it is placed, and how much they prove.

If one kind is split over two groups, an item that is wrongly refused by one joins the other. Such
answers gather as the two grow, and nothing contradicts them, so their count alone proves little.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from scipy.special import betaln

from samekind._util.arrays import Floats, Indices
from samekind.learning.constraints.labeler_reliability import USUAL_ERROR_RATE
from samekind.learning.constraints.links import Link


def refusals(node: str, links: Sequence[Link]) -> Iterator[Link]:
    """Of a node's links, labelers' "different" answers about it from before its first "same"."""
    early = takewhile(lambda link: link.sign < 0, links)
    return (link for link in early if link.subject == node and link.sign == -1)


def excused(counts: Floats, sizes: Indices, error_rate: float) -> Floats:
    """(groups, groups): how many of the refusals between two groups do not count against a merge.

    Between two halves of one kind their number is binomial, at the rate of errors. Between two
    kinds their share may be anything up to a half. `error_rate` must be above the usual rate.
    """
    rate = min(error_rate, 2 * (error_rate - USUAL_ERROR_RATE))
    first, second = np.nonzero(counts)
    refused = counts[first, second]
    accepted = np.maximum(sizes[first] + sizes[second] - refused, 0)
    log_odds_of_two = np.log(2) + betaln(refused + 1, accepted + 1)
    log_odds_of_two -= refused * np.log(rate) + accepted * np.log1p(-rate)
    found = np.zeros_like(counts)
    found[first, second] = refused - np.clip(
        log_odds_of_two / np.log(1 / error_rate - 1), 0, refused
    )
    return found
