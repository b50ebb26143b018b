"""Which part of a model is its first stage, and how sure that must be to settle a row."""

from dataclasses import replace

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.inference.posterior import Posterior
from samekind.model.cascade import Cascade, Chunk

_ALLOWED_CHANGES = 0.003
"""The share of rows whose group may differ for being settled early. Every group counts the same."""
_JUDGED_ROWS = 2048
_FEWEST_ROWS, _BLIND_THRESHOLD = 500, 0.95
"""The changes cannot be counted with fewer unanswered rows, since the stages know the answered by
heart, nor around a rare group, of which the sample has few. The threshold is then at least this."""
_GROUP_COST = 40
"""What any stage spends on each group of a row, in multiplications."""


def quickest(cascade: Cascade, posterior: Posterior) -> Cascade:
    """The cascade with the first stage and the threshold that score a row soonest."""
    assert cascade.classifier is not None
    space, rows = posterior.space, np.flatnonzero(~posterior.training.placed)
    is_blind = len(rows) < _FEWEST_ROWS or (posterior.rarity > 1).any()
    if len(rows) < _FEWEST_ROWS:
        rows = np.arange(len(space))
    rows = rows[:: -(-len(rows) // _JUDGED_ROWS)]
    chunk = Chunk(space.items.take(rows), rows, cascade.prototypes)
    full = cascade.second_probabilities(chunk)
    weights = np.maximum(space.weights[rows], 1)
    weights /= weights.sum()
    members = cascade.classifier.members
    overhead = _GROUP_COST * len(full)
    costs: dict[int | None, int] = {None: cascade.prototypes.cost}
    costs.update((place, member.cost) for place, member in enumerate(members))
    second_cost = sum(costs.values()) + overhead * len(costs)
    offers = []
    for first in costs if cascade.has_same_groups else [None]:
        odds = replace(cascade, first=first).first_odds(chunk)
        threshold = max(_threshold(odds, full, weights), _BLIND_THRESHOLD * is_blind)
        passed = weights @ (odds.sum(0) * threshold > 1)
        offers.append((costs[first] + passed * second_cost, first, threshold))
    _, first, threshold = min(offers, key=lambda offer: offer[0])
    if first is None and not threshold:
        return Cascade(cascade.prototypes)
    return replace(cascade, first=first, threshold=threshold)


def _threshold(odds: Floats, full: Floats, weights: Floats) -> float:
    """The lowest that keeps within the allowed changes.

    `odds` are the first stage's and `full` the second's probabilities, both (groups, rows).
    """
    sure, early, best = 1 / odds.sum(0), odds.argmax(0), full.argmax(0)
    shares = np.bincount(best, weights, len(full)) + weights.min()
    rarity = np.maximum(1 / (len(full) * np.minimum(shares[early], shares[best])), 1)
    changes = weights * rarity * (early != best)
    order = np.argsort(-sure)
    settled = int(np.searchsorted(np.cumsum(changes[order]), _ALLOWED_CHANGES))
    return 0.0 if settled == len(order) else float(sure[order[settled]]) + 1e-6
