"""Questions about items that already have answers: placements, merges and doubtful answers.

Each is valued by the number of rows of the working set that it is expected to put right.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.inference.posterior import Beliefs
from samekind.learning.inference.training_set import NEVER

_WORTH_ASKING_AGAIN = 0.25
"""An answered question is repeated only if that is expected to put this many rows right."""
_WORTH_COMPARING = 0.2
"""An item founds a provisional group when no remaining group is this likely."""
_MOST_ANSWERS_ON_A_CONFLICT = 8


class Want(NamedTuple):
    """An item to ask about, and for a pair question the group to compare it with."""

    value: float
    key: str | None
    """None stands for any member of `source`."""
    target: Neighborhood | None
    founds: bool = False
    source: Neighborhood | None = None
    audit: float | None = None


def next_comparison(
    beliefs: Beliefs, odds: Floats, value: float, key: str, column: int | None = None
) -> Want:
    """Compare with a group, by default the likeliest. `odds` is one line of a `posterior`."""
    column = int(odds[:-1].argmax()) if column is None else column
    after = odds.copy()
    after[column] *= beliefs.evidence.slip
    after /= after.sum()
    founds = after[:-1].max() < _WORTH_COMPARING
    return Want(value, key, beliefs.evidence.groups[column], bool(founds))


def conflicts(hoods: Neighborhoods) -> Iterator[Want]:
    for link in hoods.conflicts():
        a, b = hoods.of[link.subject], hoods.of[link.partner]
        key, target = link.subject, b
        if len(b.nodes()) < len(a.nodes()) and b.name is None:
            key, target = link.partner, a
        asked = sum(x.subject == key for x in hoods.links[key] if hoods.of[x.partner] in (a, b))
        if asked < _MOST_ANSWERS_ON_A_CONFLICT:
            yield Want(np.inf, key, target)


def placements(beliefs: Beliefs, count: int, urgent: list[int]) -> Iterator[Want]:
    """Items that are known only to differ from some groups."""
    evidence = beliefs.evidence
    waiting = np.flatnonzero((evidence.columns < 0) & ~evidence.soft)
    odds = beliefs.placements[waiting]
    values = 2 * beliefs.stakes[waiting] * (1 - odds[:, :-1].max(1)) * evidence.weights[waiting]
    values[np.isin(evidence.rows[waiting], urgent)] = np.inf
    for index in np.argsort(-values, kind="stable")[:count]:
        key = beliefs.space.keys[evidence.rows[waiting[index]]]
        yield next_comparison(beliefs, odds[index], values[index], key)


def doubtful_members(beliefs: Beliefs, count: int) -> Iterator[Want]:
    """Members that the model would put elsewhere, or through which many others joined."""
    evidence = beliefs.evidence
    index = np.arange(len(evidence.rows))
    own = np.maximum(evidence.columns, 0)
    support = evidence.votes[index, own]
    wrong = 1 - beliefs.placements[index, own]
    size = len(beliefs.space)
    sponsored = evidence.sponsors >= 0
    behind = np.bincount(evidence.sponsors[sponsored], beliefs.stakes[sponsored], size)[
        evidence.rows
    ]
    # Those who joined through a member vouch for it in the model, but prove nothing about its link.
    wrong = np.where(behind > 0, np.maximum(wrong, evidence.slip ** np.maximum(support, 0)), wrong)
    alone = np.bincount(own, evidence.columns >= 0)[own] < 2
    values = (beliefs.stakes + behind) * wrong * evidence.weights
    values[(evidence.columns < 0) | (support <= 0) | alone | (support > 2.5)] = 0
    for i in np.argsort(-values, kind="stable")[:count]:
        if values[i] >= _WORTH_ASKING_AGAIN:
            # Items are asked about where the model is weakest, so it surprises too easily there.
            key = beliefs.space.keys[evidence.rows[i]]
            yield Want(min(1, 0.15 + 5 * evidence.slip) * values[i], key, evidence.groups[own[i]])


def _merge_values(beliefs: Beliefs) -> Floats:
    """(groups, groups): the value of comparing a group with a larger one, or else -1."""
    size, between = len(beliefs.evidence.groups), beliefs.evidence.between
    mass = np.bincount(beliefs.best, minlength=size) + np.linspace(0.5, 0.1, size)
    # Joining sizes a and b puts ab pairs right, as moving ab / (a + b) rows would.
    sure = np.bincount(beliefs.best, beliefs.prior.max(1), size)
    gain = np.outer(sure, sure) / np.add.outer(mass, mass)
    values = np.where(mass[:, None] < mass, gain * beliefs.duplicates, -1)
    values[(between == -NEVER) | ((between < 0) & (values < _WORTH_ASKING_AGAIN))] = -1
    return values


def merges(beliefs: Beliefs, count: int) -> Iterator[Want]:
    """Two groups that no answer has told apart, or that only a doubtful one has."""
    groups, values = beliefs.evidence.groups, _merge_values(beliefs)
    for column in np.argsort(-values.max(1), kind="stable")[:count]:
        if (value := values[column].max()) >= 0:
            yield Want(value, None, groups[values[column].argmax()], source=groups[column])


def twins(beliefs: Beliefs) -> Floats:
    """(groups, groups): the value of comparing two groups, or -1, whichever is the larger."""
    values = _merge_values(beliefs)
    return np.maximum(values, values.T)


def nameless_groups(beliefs: Beliefs) -> Iterator[Want]:
    """For label questions: one answer names a whole group."""
    groups = beliefs.evidence.groups
    for group, mass in zip(groups, np.bincount(beliefs.best, minlength=len(groups)), strict=True):
        if group.name is None:
            yield Want(mass, None, None, source=group)
