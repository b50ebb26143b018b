"""What the answers say about the rows of the working set, as arrays."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samekind._util.arrays import Floats, Indices, Mask
from samekind.learning.constraints.false_splits import excused, refusals
from samekind.learning.constraints.labeler_reliability import USUAL_ERROR_RATE
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.representation.space import Space
from samekind.model import hierarchy
from samekind.options import Options
from samekind.questions import is_name

CONCLUSIVE_VOTES = 20
"""As many "different" answers as settle the matter for good."""
OUTDATED = 0.02
"""The weight in training of an answer from before a change of concept."""
_INFERRED = 0.5
"""The weight in training of a link that no person has given."""

LinkInference = Callable[[Space, Indices, Indices], dict[int, int]]
"""From the members' rows and groups to the groups of some other rows."""
_PER_ROW = ("rows", "group_index", "votes", "joined_through", "weights", "soft")
_LEAST_SHARE = 0.01
"""Added to each of a rule's shares, since a person's 0% is a rounded one."""
_NEUTRAL_SHARE = 0.4
"""A share that is this much of the largest votes neither for its group nor against it."""
_PURITY_POWER = 3
"""A mixed share says little about any one item, so its weight falls steeply."""
MAX_TRAINING_ROWS = 1536
"""The most answered items that the clusterer is fitted on. The classifier has them all."""
_ANCHORS = 2
"""So many of each group's first members are always among them."""


@dataclass(frozen=True)
class TrainingSet:
    groups: list[Neighborhood]
    """A group's place in this list is its index in every array."""
    index_of: dict[Neighborhood, int]
    rows: Indices
    """The answered rows that models are fitted on, oldest answer first, then the soft-labeled."""
    group_index: Indices
    """For each of `rows` its group, or -1 while it is being placed or has only a soft label."""
    votes: Floats
    """(rows, groups): the net weight of the answers about the row, for and against each group."""
    joined_through: Indices
    """For each of `rows`, the row that it was found the same as, or else -1."""
    weights: Floats
    soft: Mask
    """The rows whose votes come from a rule, a parent's name or an inference. None is placed."""
    group_votes: Floats
    """(groups, groups): the net count of telling answers on each pair. Two names are apart."""
    error_rate: float
    """The share of answers that are wrong."""
    placed: Mask
    """(rows of the working set,): those that are members of a group, fitted on or not."""
    sizes: Indices
    """(groups,): how many answered items each has in all."""
    inferred: int = 0
    """How many of the last rows were inferred."""

    @classmethod
    def gather(
        cls,
        neighborhoods: Neighborhoods,
        space: Space,
        keys: list[str],
        options: Options,
        change: int,
    ) -> Self:
        keys, shares = [key for key in keys if key in space.row_of], neighborhoods.soft_labels()
        mentioned = {g for key in keys for g, share in shares.get(key, {}).items() if share}
        groups = [
            group
            for group in standing_groups(neighborhoods, options.expected_groups())
            if group in mentioned or any(key in space.row_of for key in group.members)
        ]
        parents = _parents(groups) if options.hierarchy else {}
        groups = [group for group in groups if group not in parents]
        index_of = {group: column for column, group in enumerate(groups)}
        votes = np.zeros((len(keys), len(groups)), np.float32)
        joined_through, columns = np.full((2, len(keys)), -1)
        soft, odds = np.zeros(len(keys), bool), neighborhoods.reliability.log_odds()
        weights = np.ones(len(keys))
        # A wrong label has many groups to fall on, so a label is stronger evidence than a "same".
        naming = 1 + np.log(max(len(groups) - 1, 1)) / odds
        trust = neighborhoods.reliability.weights()
        for index, key in enumerate(keys):
            neighborhood = neighborhoods.by_node.get(key)
            if neighborhood is None or neighborhood in parents:
                line = (
                    _spread(parents[neighborhood] if neighborhood else shares[key], index_of)
                    + _LEAST_SHARE
                )
                # Positive for the likelier groups.
                votes[index] = np.log(line / (_NEUTRAL_SHARE * line.max(initial=0))) / odds
                soft[index], weights[index] = (
                    True,
                    np.clip(line.max(initial=0) ** _PURITY_POWER, OUTDATED, 1),
                )
                continue
            columns[index] = index_of.get(neighborhood, -1)
            for link in neighborhoods.links[key]:
                if link.subject == key or neighborhood not in index_of:
                    other = link.partner if link.subject == key else link.subject
                    if (column := index_of.get(neighborhoods.by_node[other])) is not None:
                        weight = trust.get(link.labeler, 1.0) * (naming if is_name(other) else 1)
                        votes[index, column] += link.sign * weight
                    if (
                        link.sign > 0
                        and neighborhoods.by_node[other] is neighborhood
                        and joined_through[index] < 0
                    ):
                        joined_through[index] = space.row_of.get(other, -1)
        rows = np.array([space.row_of[key] for key in keys], np.int64)
        weights[space.seqs[rows] < change] = OUTDATED
        error_rate = neighborhoods.reliability.error_rate()
        placed, by_node = np.zeros(len(space), bool), neighborhoods.by_node
        known = space.row_of.keys() & by_node.keys()
        placed[[space.row_of[key] for key in known if by_node[key] in index_of]] = True
        sizes = np.array([len(group.members) for group in groups], np.int64)
        group_votes = _group_votes(neighborhoods, index_of, error_rate)
        return cls(
            groups,
            index_of,
            rows,
            columns,
            votes,
            joined_through,
            weights,
            soft,
            group_votes,
            error_rate,
            placed,
            sizes,
        )

    def extended(self, space: Space, infer: LinkInference, room: int) -> Self:
        """With up to `room` inferred must-links. An answered row never gets one."""
        members = (self.group_index >= 0) & (self.weights == 1)
        links = infer(space, self.rows[members], self.group_index[members])
        answered = set(self.rows.tolist())
        rows = np.array([row for row in links if row not in answered][:room], np.int64)
        own = np.eye(len(self.groups), dtype=np.float32)[[links[row] for row in rows.tolist()]]
        nobody = np.full(len(rows), -1)
        added = rows, nobody, own - _INFERRED, nobody, np.full(len(rows), _INFERRED), nobody < 0
        joined = {
            name: np.concatenate([getattr(self, name), part])
            for name, part in zip(_PER_ROW, added, strict=True)
        }
        return replace(self, inferred=len(rows), **joined)  # type: ignore[arg-type]

    def first(self, count: int) -> Self:
        cut = {name: getattr(self, name)[:count] for name in _PER_ROW}
        return replace(self, inferred=max(0, self.inferred - len(self.rows) + count), **cut)

    def allowed(self) -> Mask:
        """(rows, groups): the groups that the answers leave open to each row."""
        own = self.group_index[:, None] == np.arange(len(self.groups))
        return np.where(self.group_index[:, None] >= 0, own, self.votes >= 0)


def _group_votes(
    neighborhoods: Neighborhoods, index_of: dict[Neighborhood, int], error_rate: float
) -> Floats:
    group_votes = np.zeros((len(index_of), len(index_of)))
    for group, column in index_of.items():
        rivals = [rival for rival in group.net if rival in index_of]
        group_votes[column, [index_of[rival] for rival in rivals]] = [group.net[r] for r in rivals]
    named = np.array([group.name is not None for group in index_of], bool)
    group_votes = np.minimum(group_votes, 0)
    if error_rate > USUAL_ERROR_RATE and not named.all():
        counts = np.zeros_like(group_votes)
        for group, column in index_of.items():
            for link in (
                x for key in group.members for x in refusals(key, neighborhoods.links[key])
            ):
                if (other := index_of.get(neighborhoods.by_node[link.partner])) is not None:
                    counts[column, other] += 1
        group_votes += excused(
            counts + counts.T, np.array([len(g.members) for g in index_of]), error_rate
        )
    group_votes[np.outer(named, named) | np.eye(len(named), dtype=bool)] = -CONCLUSIVE_VOTES
    return group_votes.clip(-CONCLUSIVE_VOTES, 1)


def _parents(groups: list[Neighborhood]) -> dict[Neighborhood, dict[Neighborhood, float]]:
    """The groups that are named like the parent of others, with equal shares for its leaves."""
    names = [(group.name or "=")[1:] for group in groups]
    branches = hierarchy.branches(names)
    under = {g: branches.get(hierarchy.path(n)) for g, n in zip(groups, names, strict=True)}
    leaves = {
        g: [groups[p] for p in below if not under[groups[p]]] for g, below in under.items() if below
    }
    return {group: dict.fromkeys(found, 1 / len(found)) for group, found in leaves.items()}


def _spread(shares: dict[Neighborhood, float], index_of: dict[Neighborhood, int]) -> Floats:
    """Each group's share. Those not named split what is left."""
    named = {index_of[group]: share for group, share in shares.items() if group in index_of}
    rest = max(0.0, 1 - sum(named.values())) / max(len(index_of) - len(named), 1)
    line = np.full(len(index_of), rest)
    line[list(named)] = list(named.values())
    return line


def training_keys(
    neighborhoods: Neighborhoods, order: Mapping[str, int], among: Collection[str]
) -> list[str]:
    """The answered of these items, oldest first, then the latest soft-labeled that fit.

    `order` has each answered item's place. Past the cap, each group keeps its first and its latest.
    """
    by_node = neighborhoods.by_node
    keys = sorted((k for k in among if k in by_node and k in order), key=order.__getitem__)
    if len(keys) <= MAX_TRAINING_ROWS:
        soft = [key for key in neighborhoods.soft_labels() if key in order and key in among]
        return keys + soft[max(0, len(keys) + len(soft) - MAX_TRAINING_ROWS) :]
    anchors = {key for group in neighborhoods.groups.values() for key in group.members[:_ANCHORS]}
    later: Counter[int | None] = Counter()
    ranks = []
    for key in reversed(keys):
        number = by_node[key].number
        later[number] += 1
        ranks.append(0 if key in anchors else later[number])
    chosen = np.argsort(ranks[::-1], kind="stable")[:MAX_TRAINING_ROWS]
    return [keys[index] for index in np.sort(chosen)]


def is_placed(targets: Floats) -> Mask:
    """The training rows that are more likely in one group than in all the others."""
    return 2 * targets.max(1, initial=0) > 1


def standing_groups(neighborhoods: Neighborhoods, hint: int | None) -> list[Neighborhood]:
    """The groups, by number. Past the expected count, only one shown to differ from all stands."""
    groups = sorted(neighborhoods.groups.values(), key=lambda group: group.number or 0)
    if hint is None or len(groups) <= hint:
        return groups
    kept: list[Neighborhood] = []
    for group in sorted(groups, key=lambda group: (-len(group.nodes()), -len(group.net))):
        if len(kept) < hint or len(group.nodes()) > 1 or all(map(group.is_apart_from, kept)):
            kept.append(group)
    return [group for group in groups if group in kept]
