"""What the answers say about the rows of the working set, as arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samekind.arrays import Floats, Indices, Mask
from samekind.learning.links import is_name
from samekind.learning.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.space import Space

NEVER = 20
"""As many "different" answers as settle the matter for good."""
OUTDATED = 0.02
"""The weight in training of an answer from before a change of concept."""


@dataclass(frozen=True)
class Evidence:
    groups: list[Neighborhood]
    """A group's place in this list is its column in every array."""
    column_of: dict[Neighborhood, int]
    rows: Indices
    """The answered rows that models are fitted on, oldest answer first."""
    columns: Indices
    """For each of `rows` its group, or -1 while it is being placed."""
    votes: Floats
    """(rows, groups): the net weight of the answers about the row, for and against each group."""
    sponsors: Indices
    """For each of `rows`, the row that it was found the same as, or else -1."""
    weights: Floats
    between: Floats
    """(groups, groups): the net count of answers on each pair. Two names are far apart."""
    slip: float
    """The share of answers that are wrong."""

    @classmethod
    def gather(
        cls, hoods: Neighborhoods, space: Space, keys: list[str], hint: int | None, change: int
    ) -> Self:
        groups = standing_groups(hoods, hint)
        groups = [group for group in groups if any(key in space.row_of for key in group.members)]
        column_of = {group: column for column, group in enumerate(groups)}
        keys = [key for key in keys if key in space.row_of]
        votes = np.zeros((len(keys), len(groups)), np.float32)
        sponsors = np.full(len(keys), -1)
        # A wrong label has many groups to fall on, so a label is stronger evidence than a "same".
        naming = 1 + np.log(max(len(groups) - 1, 1)) / hoods.reliability.log_odds()
        trust = hoods.reliability.weights()
        for index, key in enumerate(keys):
            hood = hoods.of[key]
            for link in hoods.links[key]:
                if link.subject == key or hood not in column_of:
                    other = link.partner if link.subject == key else link.subject
                    if (column := column_of.get(hoods.of[other])) is not None:
                        weight = trust.get(link.labeler, 1.0) * (naming if is_name(other) else 1)
                        votes[index, column] += link.sign * weight
                    if link.sign > 0 and hoods.of[other] is hood and sponsors[index] < 0:
                        sponsors[index] = space.row_of.get(other, -1)
        rows = np.array([space.row_of[key] for key in keys], np.int64)
        columns = np.array([column_of.get(hoods.of[key], -1) for key in keys], np.int64)
        weights = np.where(space.seqs[rows] < change, OUTDATED, 1.0)
        slip = hoods.reliability.error_rate()
        between = np.zeros((len(groups), len(groups)))
        for group, column in column_of.items():
            rivals = [rival for rival in group.net if rival in column_of]
            between[column, [column_of[rival] for rival in rivals]] = [group.net[r] for r in rivals]
        named = np.array([group.name is not None for group in groups], bool)
        between[np.outer(named, named) | np.eye(len(groups), dtype=bool)] = -NEVER
        between = between.clip(-NEVER, 0)
        return cls(groups, column_of, rows, columns, votes, sponsors, weights, between, slip)

    def first(self, count: int) -> Self:
        cut = ("rows", "columns", "votes", "sponsors", "weights")
        return replace(self, **{name: getattr(self, name)[:count] for name in cut})

    def allowed(self) -> Mask:
        """(rows, groups): the groups that the answers leave open to each row."""
        own = self.columns[:, None] == np.arange(len(self.groups))
        return np.where(self.columns[:, None] >= 0, own, self.votes >= 0)


def standing_groups(hoods: Neighborhoods, hint: int | None) -> list[Neighborhood]:
    """The groups, by number. Past the expected count, only one shown to differ from all stands."""
    groups = sorted(hoods.groups.values(), key=lambda group: group.number or 0)
    if hint is None or len(groups) <= hint:
        return groups
    kept: list[Neighborhood] = []
    for group in sorted(groups, key=lambda group: (-len(group.nodes()), -len(group.net))):
        if len(kept) < hint or len(group.nodes()) > 1 or all(map(group.is_apart_from, kept)):
            kept.append(group)
    return [group for group in groups if group in kept]
