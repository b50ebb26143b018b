"""Questions about items that already have answers: placements, merges and doubtful answers.

Each is valued by the number of rows of the working set that it is expected to put right.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.training_set import CONCLUSIVE_VOTES

_WORTH_ASKING_AGAIN = 0.25
"""An answered question is repeated only if that is expected to put this many rows right."""
_WORTH_COMPARING = 0.2
"""An item founds a provisional group when no remaining group is this likely."""
_MOST_ANSWERS_ON_A_CONFLICT = 8
_CONFIRMED = 2.5
"""A member with more net votes than this is not asked about again."""
_CHECK_VALUE, _CHECK_VALUE_PER_ERROR = 0.15, 5
"""Items are asked about where the model is weakest, so answers surprise it too easily. A check
counts for this share of its value, and for more the more labelers err."""
_TIE_BREAK = 0.5, 0.1
"""Added to the sizes, from the oldest group to the newest, so that the older one is the larger."""


class Candidate(NamedTuple):
    """An item to ask about, and for a pair question the group to compare it with."""

    value: float
    key: str
    """Empty stands for any member of `source`."""
    target: Neighborhood | None
    founds: bool = False
    source: Neighborhood | None = None
    audit: float | None = None


def next_comparison(
    posterior: Posterior, odds: Floats, value: float, key: str, group_index: int | None = None
) -> Candidate:
    """Compare with a group, by default the likeliest. `odds` is one line of a `placement_odds`."""
    group_index = int(odds[:-1].argmax()) if group_index is None else group_index
    after = odds.copy()
    after[group_index] *= posterior.training.error_rate
    after /= after.sum()
    founds = after[:-1].max() < _WORTH_COMPARING
    return Candidate(value, key, posterior.training.groups[group_index], bool(founds))


def conflicts(neighborhoods: Neighborhoods) -> Iterator[Candidate]:
    for link in neighborhoods.conflicts():
        a, b = neighborhoods.by_node[link.subject], neighborhoods.by_node[link.partner]
        key, target = link.subject, b
        if len(b.nodes()) < len(a.nodes()) and b.name is None:
            key, target = link.partner, a
        asked = sum(
            x.subject == key
            for x in neighborhoods.links[key]
            if neighborhoods.by_node[x.partner] in (a, b)
        )
        if asked < _MOST_ANSWERS_ON_A_CONFLICT:
            yield Candidate(np.inf, key, target)


def placements(posterior: Posterior, count: int, urgent: list[int]) -> Iterator[Candidate]:
    """Items that are known only to differ from some groups."""
    training = posterior.training
    waiting = np.flatnonzero((training.group_index < 0) & ~training.soft)
    odds = posterior.placements[waiting]
    values = (
        2 * posterior.influence[waiting] * (1 - odds[:, :-1].max(1)) * training.weights[waiting]
    )
    values[np.isin(training.rows[waiting], urgent)] = np.inf
    for index in np.argsort(-values, kind="stable")[:count]:
        key = posterior.space.keys[training.rows[waiting[index]]]
        yield next_comparison(posterior, odds[index], values[index], key)


def doubtful_members(posterior: Posterior, count: int) -> Iterator[Candidate]:
    """Members that the model would put elsewhere, or through which many others joined."""
    training = posterior.training
    index = np.arange(len(training.rows))
    own = np.maximum(training.group_index, 0)
    support = training.votes[index, own]
    wrong = 1 - posterior.placements[index, own]
    size = len(posterior.space)
    sponsored = training.joined_through >= 0
    behind = np.bincount(training.joined_through[sponsored], posterior.influence[sponsored], size)[
        training.rows
    ]
    # Those who joined through a member vouch for it in the model, but prove nothing about its link.
    wrong = np.where(
        behind > 0, np.maximum(wrong, training.error_rate ** np.maximum(support, 0)), wrong
    )
    alone = np.bincount(own, training.group_index >= 0)[own] < 2
    values = (posterior.influence + behind) * wrong * training.weights
    values[(training.group_index < 0) | (support <= 0) | alone | (support > _CONFIRMED)] = 0
    discount = min(1, _CHECK_VALUE + _CHECK_VALUE_PER_ERROR * training.error_rate)
    for i in np.argsort(-values, kind="stable")[:count]:
        if values[i] >= _WORTH_ASKING_AGAIN:
            key = posterior.space.keys[training.rows[i]]
            yield Candidate(discount * values[i], key, training.groups[own[i]])


def _merge_values(posterior: Posterior) -> Floats:
    """(groups, groups): the value of comparing a group with a larger one, or else -1."""
    size, group_votes = len(posterior.training.groups), posterior.training.group_votes
    mass = np.bincount(posterior.best, minlength=size) + np.linspace(*_TIE_BREAK, size)
    # Joining sizes a and b puts ab pairs right, as moving ab / (a + b) rows would.
    sure = np.bincount(posterior.best, posterior.predicted.max(1), size)
    gain = np.outer(sure, sure) / np.add.outer(mass, mass)
    values = np.where(mass[:, None] < mass, gain * posterior.merge_odds, -1)
    values[
        (group_votes == -CONCLUSIVE_VOTES) | ((group_votes < 0) & (values < _WORTH_ASKING_AGAIN))
    ] = -1
    return values


def merges(posterior: Posterior, count: int) -> Iterator[Candidate]:
    """Two groups that no answer has told apart, or that only a doubtful one has."""
    groups, values = posterior.training.groups, _merge_values(posterior)
    for group_index in np.argsort(-values.max(1), kind="stable")[:count]:
        if (value := values[group_index].max()) >= 0:
            yield Candidate(
                value, "", groups[values[group_index].argmax()], source=groups[group_index]
            )


def twins(posterior: Posterior) -> Floats:
    """(groups, groups): the value of comparing two groups, or -1, whichever is the larger."""
    values = _merge_values(posterior)
    return np.maximum(values, values.T)


def nameless_groups(posterior: Posterior) -> Iterator[Candidate]:
    """For label questions: one answer names a whole group."""
    groups = posterior.training.groups
    for group, mass in zip(groups, np.bincount(posterior.best, minlength=len(groups)), strict=True):
        if group.name is None:
            yield Candidate(mass, "", None, source=group)
