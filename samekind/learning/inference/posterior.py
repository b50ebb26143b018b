"""The answers and the clusterer combined: what is believed about each row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samekind._util.arrays import Floats, Indices, Mask
from samekind.learning.inference.calibration import softmax
from samekind.learning.inference.gaussian_process import KernelRegression
from samekind.learning.inference.merge_odds import duplicate_odds
from samekind.learning.inference.training_set import NEVER, Evidence
from samekind.learning.representation.space import Space


def softened(probabilities: Floats, power: float = 0.6) -> Floats:
    """The clusterer is tuned on the items that it chose to ask about, which leaves it too sure
    of the others, and leaves too little room for the runners-up."""
    powers = np.log(probabilities)
    powers *= np.float32(power)
    np.exp(powers, out=powers)
    powers /= powers.sum(1, keepdims=True)
    return powers


def posterior(prior: Floats, newness: Floats, votes: Floats, slip: float) -> Floats:
    """(rows, groups + 1): where items belong given the votes. The last column is a new group."""
    groups = prior.shape[1]
    known = (1 - newness[:, None]) * (0.98 * softened(prior) + 0.02 / max(groups, 1))
    logits = np.log(np.hstack([known, newness[:, None]]))
    logits[:, :groups] += votes * math.log((1 - slip) / slip)
    return softmax(logits)


@dataclass(frozen=True)
class Beliefs:
    space: Space
    evidence: Evidence
    regression: KernelRegression
    prior: Floats
    """(rows, groups): the clusterer's probabilities, each row's own answers left out."""
    hint: int | None
    """The number of groups that the user expects."""
    change: int
    """The sequence number at which the concept last changed."""
    last_discovery: float | None = None
    """Stands in for `discovery` where an earlier `prior` does for the present one."""

    @cached_property
    def duplicates(self) -> Floats:
        """(groups, groups): the chance that a group is the same as each other one."""
        evidence = self.evidence
        if (evidence.between == -NEVER).all():
            return np.zeros_like(evidence.between)
        return duplicate_odds(evidence, self.prior)

    @cached_property
    def discovery(self) -> float:
        """The chance that the next item starts a group, from how often one lately did."""
        evidence, hint = self.evidence, self.hint
        if self.last_discovery is not None:
            return self.last_discovery
        if hint is not None and len(evidence.groups) >= hint:
            return 0.002
        first = np.zeros(len(evidence.rows))
        columns, starts = np.unique(evidence.columns, return_index=True)
        first[starts[columns >= 0]] = (1 - self.duplicates.sum(1))[columns[columns >= 0]]
        first = first[: len(first) - evidence.inferred]
        recency = np.exp(-np.arange(len(first))[::-1] / max(10, len(first) / 5))
        rate = float((recency @ first + 0.25) / (recency.sum() + 0.5))
        return rate if hint is None else max(rate, 0.5 * (1 - len(evidence.groups) / hint))

    @cached_property
    def newness(self) -> Floats:
        """For each row, the chance that it is of no known group."""
        variance = self.regression.left_out_variance()
        odds = self.discovery / (1 - self.discovery) * (variance / (variance.mean() + 1e-6)) ** 2
        return np.clip(odds / (1 + odds), 1e-5, 0.99).astype(np.float32)

    @cached_property
    def familiarity(self) -> Floats:
        """The chance that a row is of a known group. `newness` holds for the rows that are asked
        about, and a group that turns up late has few others."""
        return 1 - self.newness**1.5

    @cached_property
    def placements(self) -> Floats:
        """`posterior` of the fitted rows."""
        rows = self.evidence.rows
        return posterior(
            self.prior[rows], self.newness[rows], self.evidence.votes, self.evidence.slip
        )

    @cached_property
    def targets(self) -> Floats:
        """(fitted rows, groups) to train on: a member's group, or the odds of one being placed."""
        columns = self.evidence.columns
        targets = (columns[:, None] == np.arange(self.prior.shape[1])).astype(np.float32)
        if (waiting := columns < 0).any():
            odds = self.placements[waiting, :-1]
            targets[waiting] = np.where(odds >= 0.03 * odds.max(1, keepdims=True), odds, 0)
        return targets

    @cached_property
    def probabilities(self) -> Floats:
        probabilities = softened(self.prior, 0.7)
        probabilities[self.evidence.rows] = self.targets / self.targets.sum(1, keepdims=True)
        return probabilities

    @cached_property
    def best(self) -> Indices:
        ranks = np.arange(self.prior.shape[1], dtype=np.int16)
        best = ((self.prior == self.prior.max(1, keepdims=True)) * ranks).max(1).astype(np.int64)
        best[self.evidence.rows] = self.targets.argmax(1)
        return best

    def _sureness(self, probabilities: Floats) -> Floats:
        sureness = probabilities.max(1) * self.familiarity
        sureness[self.evidence.rows] = self.targets.max(1)
        return sureness

    @cached_property
    def confidence(self) -> Floats:
        """The chance that `best` is right."""
        if not self.evidence.groups:
            return np.zeros(len(self.space), np.float32)
        return self._sureness(self.probabilities)

    @cached_property
    def current(self) -> Mask:
        return self.space.seqs >= self.change

    @cached_property
    def doubt(self) -> Floats:
        """How much there is to learn at each row."""
        doubt = 1 - (
            self._sureness(softened(self.prior)) if self.evidence.groups else self.confidence
        )
        return doubt * np.where(self.current, np.float32(1), np.float32(0.02))

    @cached_property
    def stakes(self) -> Floats:
        """For each fitted row, how many rows take their group mainly from it."""
        owned = np.bincount(self.regression.owners, minlength=len(self.space))
        return np.maximum(owned[self.evidence.rows], 1).astype(np.float64)

    def stake_of(self, row: int) -> int:
        """As `stakes`, for a row that has yet to be answered."""
        return max(1, int(np.count_nonzero(self.space.kernel[row] > self.regression.likeness)))

    @cached_property
    def expected_questions(self) -> Floats:
        """Comparisons until a "same", likeliest group first. The last one can be inferred."""
        missed = 1 - self.prior.max(1, initial=0) * (1 - self.newness)
        further = range(1, min(self.prior.shape[1] - 1, 5))
        return sum((missed**step for step in further), np.ones_like(missed))
