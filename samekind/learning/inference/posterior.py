"""The answers and the clusterer combined: a probability for each row and group."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samekind._util.arrays import Floats, Indices, Mask
from samekind._util.linalg import softmax
from samekind.data.tables import NOVELTY
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.inference.merge_odds import merge_odds
from samekind.learning.inference.training_set import CONCLUSIVE_VOTES, OUTDATED, TrainingSet
from samekind.learning.representation.space import Space
from samekind.model.summary import NOVEL

_PLANNING_POWER, CONFIDENCE_POWER = 0.6, 0.7
"""How far probabilities are tempered for choosing questions, and for what users are shown."""
_ANY_GROUP = 0.02
"""The chance that the clusterer is no guide at all to an item, so that answers can overrule it."""
_RATE_PAST_HINT = 0.002
"""The chance of a new group once the expected ones are found."""
_RATE_SHORT_OF_HINT = 0.5
"""Until then it is at least this, times the share that is missing."""
_LATELY_ITEMS, _LATELY_SHARE = 10, 1 / 5
"""The rate of new groups follows the last so many items, or this share of them if that is more."""
_PRIOR_FOUNDERS, _PRIOR_ITEMS = 0.25, 0.5
"""Before any answer the rate is a half, and the first answers outweigh that."""
_LEAST_CHANCE, _MOST_CHANCE = 1e-5, 0.99
_LATE_GROUP_POWER = 1.5
"""Above 1, since a group that turns up late has few rows."""
_LEAST_ODDS = 0.03
"""Of its likeliest group's. An item that is being placed does not train less likely ones."""
_MOST_COMPARISONS = 5
"""An item that needs more founds a provisional group."""
_OUTLYING = 4 * NOVEL
"""Twice as far as a novel row. A long stream has many of those by chance."""
_UNEXPLORED_VARIANCE = 0.7
"""Of 1. An answer about a near neighbor leaves less."""
_RARE_SHARE, _MOST_RARITY = 0.4, 2.5
"""A group with less than this part of an even share is rare, and the more so the less it has."""


def temper(probabilities: Floats, power: float = _PLANNING_POWER) -> Floats:
    """The clusterer is tuned on the items that it chose to ask about, which leaves it too sure
    of the others, and leaves too little room for the runners-up."""
    powers = np.log(probabilities)
    powers *= np.float32(power)
    np.exp(powers, out=powers)
    powers /= powers.sum(1, keepdims=True)
    return powers


def placement_odds(
    predicted: Floats, p_new_group: Floats, votes: Floats, error_rate: float
) -> Floats:
    """(rows, groups + 1): where items belong given the votes. The last column is a new group."""
    groups = predicted.shape[1]
    known = (1 - p_new_group[:, None]) * (
        (1 - _ANY_GROUP) * temper(predicted) + _ANY_GROUP / max(groups, 1)
    )
    logits = np.log(np.hstack([known, p_new_group[:, None]]))
    logits[:, :groups] += votes * math.log((1 - error_rate) / error_rate)
    return softmax(logits)


@dataclass(frozen=True)
class Posterior:
    space: Space
    training: TrainingSet
    process: GaussianProcess
    predicted: Floats
    """(rows, groups): the clusterer's probabilities, each row's own answers left out."""
    hint: int | None
    """The number of groups that the user expects."""
    variance: Floats
    """(rows,): the process's at this time, since that is updated in place."""
    change: int
    """The sequence number at which the concept last changed."""
    last_new_group_rate: float | None = None
    """Stands in for `new_group_rate` where an earlier `predicted` does for the present one."""

    @cached_property
    def merge_odds(self) -> Floats:
        """(groups, groups): the chance that a group is the same as each other one."""
        training = self.training
        if (training.group_votes == -CONCLUSIVE_VOTES).all():
            return np.zeros_like(training.group_votes)
        return merge_odds(training, self.predicted)

    @cached_property
    def new_group_rate(self) -> float:
        """The chance that the next item starts a group, from how often one lately did."""
        training, hint = self.training, self.hint
        if self.last_new_group_rate is not None:
            return self.last_new_group_rate
        if hint is not None and len(training.groups) >= hint:
            return _RATE_PAST_HINT
        first = np.zeros(len(training.rows))
        columns, starts = np.unique(training.group_index, return_index=True)
        first[starts[columns >= 0]] = (1 - self.merge_odds.sum(1))[columns[columns >= 0]]
        first = first[: len(first) - training.inferred]
        recency = np.exp(
            -np.arange(len(first))[::-1] / max(_LATELY_ITEMS, len(first) * _LATELY_SHARE)
        )
        rate = float((recency @ first + _PRIOR_FOUNDERS) / (recency.sum() + _PRIOR_ITEMS))
        return (
            rate
            if hint is None
            else max(rate, _RATE_SHORT_OF_HINT * (1 - len(training.groups) / hint))
        )

    @cached_property
    def p_new_group(self) -> Floats:
        """For each row, the chance that it is of no known group."""
        variance = self.process.left_out_variance()
        odds = (
            self.new_group_rate
            / (1 - self.new_group_rate)
            * (variance / (variance.mean() + 1e-6)) ** 2
        )
        return np.clip(odds / (1 + odds), _LEAST_CHANCE, _MOST_CHANCE).astype(np.float32)

    @cached_property
    def p_known_group(self) -> Floats:
        """The chance that a row is of a known group. `p_new_group` holds for the rows that are
        asked about, and a group that turns up late has few others."""
        return 1 - self.p_new_group**_LATE_GROUP_POWER

    @cached_property
    def placements(self) -> Floats:
        """`placement_odds` of the fitted rows."""
        rows = self.training.rows
        return placement_odds(
            self.predicted[rows],
            self.p_new_group[rows],
            self.training.votes,
            self.training.error_rate,
        )

    @cached_property
    def targets(self) -> Floats:
        """(fitted rows, groups) to train on: a member's group, or the odds of one being placed."""
        columns = self.training.group_index
        targets = (columns[:, None] == np.arange(self.predicted.shape[1])).astype(np.float32)
        if (waiting := columns < 0).any():
            odds = self.placements[waiting, :-1]
            targets[waiting] = np.where(odds >= _LEAST_ODDS * odds.max(1, keepdims=True), odds, 0)
        return targets

    @cached_property
    def probabilities(self) -> Floats:
        probabilities = temper(self.predicted, CONFIDENCE_POWER)
        probabilities[self.training.rows] = self.targets / self.targets.sum(1, keepdims=True)
        return probabilities

    @cached_property
    def best(self) -> Indices:
        ranks = np.arange(self.predicted.shape[1], dtype=np.int16)
        best = (
            ((self.predicted == self.predicted.max(1, keepdims=True)) * ranks)
            .max(1)
            .astype(np.int64)
        )
        best[self.training.rows] = self.targets.argmax(1)
        return best

    def _sureness(self, probabilities: Floats) -> Floats:
        sureness = probabilities.max(1) * self.p_known_group
        sureness[self.training.rows] = self.targets.max(1)
        return sureness

    @cached_property
    def confidence(self) -> Floats:
        """The chance that `best` is right."""
        if not self.training.groups:
            return np.zeros(len(self.space), np.float32)
        return self._sureness(self.probabilities)

    @cached_property
    def unplaced_weights(self) -> Floats:
        """How many of the stream's items that no answer has placed each row stands for."""
        return np.where(self.training.placed, 0, self.space.weights)

    @cached_property
    def unplaced_sizes(self) -> Floats:
        """(groups,): how many of those each has. A rare one has at least its rows here."""
        count = len(self.training.groups)
        estimated = np.bincount(self.best, self.unplaced_weights, count)
        return np.maximum(estimated, np.bincount(self.best, ~self.training.placed, count))

    @cached_property
    def shares(self) -> Floats:
        """(groups,): of the stream, with any members that have since been deleted."""
        sizes = self.unplaced_sizes + self.training.sizes
        return sizes / sizes.sum()

    @cached_property
    def rarity(self) -> Floats:
        """(groups,): the factor on each group's odds when questions are chosen.

        A rare group is known only in part, and its other parts lie where it seems unlikely. So
        the most is learned outside its present boundary.
        """
        relative = _RARE_SHARE / (len(self.shares) * self.shares)
        return relative.clip(1, _MOST_RARITY).astype(np.float32)

    @cached_property
    def unexplored(self) -> Mask:
        """The rows that were far from the model that rated them, and are far from every answer."""
        novel = self.space.items[NOVELTY].to_numpy() > _OUTLYING
        return novel & self.is_remote

    @cached_property
    def is_remote(self) -> Mask:
        """The rows that are far from every answer."""
        return self.variance > _UNEXPLORED_VARIANCE

    @cached_property
    def current(self) -> Mask:
        return self.space.seqs >= self.change

    @cached_property
    def uncertainty(self) -> Floats:
        """How much there is to learn at each row."""
        uncertainty = np.ones(len(self.space), np.float32)
        if self.training.groups:
            sureness = self._sureness(temper(self.predicted))
            if (self.rarity > 1).any():
                # Rows between a rare group's boundary and the one outside it are all worth asking.
                tilted = temper(self.predicted * self.rarity ** (1 / CONFIDENCE_POWER))
                sureness = np.minimum(sureness, self._sureness(tilted))
            uncertainty -= sureness
        return uncertainty * np.where(self.current, np.float32(1), np.float32(OUTDATED))

    @cached_property
    def influence(self) -> Floats:
        """For each fitted row, how many rows take their group mainly from it."""
        owned = np.bincount(self.process.owners, minlength=len(self.space))
        return np.maximum(owned[self.training.rows], 1).astype(np.float64)

    def influence_of(self, row: int) -> int:
        """As `influence`, for a row that has yet to be answered."""
        return max(1, int(np.count_nonzero(self.space.kernel[row] > self.process.likeness)))

    @cached_property
    def expected_questions(self) -> Floats:
        """Comparisons until a "same", likeliest group first. The last one can be inferred."""
        missed = 1 - self.predicted.max(1, initial=0) * (1 - self.p_new_group)
        further = range(1, min(self.predicted.shape[1] - 1, _MOST_COMPARISONS))
        return sum((missed**step for step in further), np.ones_like(missed))
