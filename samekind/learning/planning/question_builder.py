"""Candidates as questions: with whom an item is compared, and what is suggested."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from samekind.data.conditions import matching
from samekind.data.labels import fold
from samekind.kinds import Kind
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.inference.posterior import Posterior
from samekind.learning.planning.follow_ups import Candidate
from samekind.learning.planning.rules import RuleBuilder
from samekind.options import Options
from samekind.questions import PlannedQuestion, question_id

_SUGGESTIONS = 9
_MOST_CONDITIONS = 40
_CONSIDERED = 32
"""Only so many of a group's members, and of a member's links, are looked at."""


class QuestionBuilder:
    def __init__(
        self, options: Options, neighborhoods: Neighborhoods, posterior: Posterior
    ) -> None:
        self._options, self._neighborhoods, self._posterior = options, neighborhoods, posterior
        self._unclear = neighborhoods.tally.unclear

    def member(self, group: Neighborhood, subject: str = "") -> str | None:
        """The best-confirmed member that has least often been compared with `subject`."""
        links, row_of = self._neighborhoods.links, self._posterior.space.row_of
        compared = Counter(node for link in links.get(subject, ()) for node in link[:2])
        shown = [key for key in group.members if key in row_of and key != subject]

        def rank(key: str) -> tuple[int, int, int]:
            confirmed = sum(link.sign > 0 for link in links[key][:_CONSIDERED])
            return self._unclear[key] // 2, compared[key], -confirmed

        return min(shown[:_CONSIDERED], key=rank, default=None)

    def _labelers(self, key: str) -> list[str]:
        return [
            link.labeler for link in self._neighborhoods.links.get(key, ()) if link.subject == key
        ]

    def _id(self, keys: tuple[str, ...]) -> str:
        """A question that is asked again gets a new id."""
        occasion = len(self._labelers(keys[0]))
        while question_id(keys, occasion) in self._neighborhoods.answers:
            occasion += 1
        return question_id(keys, occasion)

    def comparison(
        self, kind: Kind, candidates: Sequence[Candidate], partner: str
    ) -> PlannedQuestion:
        """Compare the wanted items with one other: as a grid or as a pair."""
        subjects = tuple(candidate.key for candidate in candidates)
        keys = (*subjects, partner) if kind.partner_place else (partner, *subjects)
        checked: set[str] = set()
        for candidate, key in zip(candidates, subjects, strict=True):
            neighborhood = self._neighborhoods.by_node.get(key)
            if neighborhood is not None and (
                neighborhood is candidate.target or candidate.target in neighborhood.net
            ):
                checked.update(self._labelers(key))
        founders = tuple(
            key for candidate, key in zip(candidates, subjects, strict=True) if candidate.founds
        )
        avoid = tuple(sorted(checked))
        return PlannedQuestion(
            self._id(keys), kind.name, keys, founders, candidates[0].audit, avoid=avoid
        )

    def label(self, key: str, audit: float | None = None) -> PlannedQuestion:
        groups = self._posterior.training.groups
        odds = self._posterior.predicted[self._posterior.space.row_of[key]]
        ranked = [groups[column] for column in np.argsort(-odds, kind="stable")]
        names = [self._neighborhoods.group_id(group) for group in ranked if group.name][
            :_SUGGESTIONS
        ]
        known = set(map(fold, names))
        names += [name for name in self._options.groups if fold(name) not in known]
        avoid = tuple(sorted(set(self._labelers(key))))
        return PlannedQuestion(
            self._id((key,)), "label", (key,), (), audit, tuple(names[:_SUGGESTIONS]), avoid
        )

    @cached_property
    def _rule_builder(self) -> RuleBuilder:
        return RuleBuilder(self._posterior, self._options.strategy != "agq", self._options.seed)

    def rule(self, key: str, audit: float | None, taken: set[str]) -> PlannedQuestion:
        """A rule around an item, with a sample of the items that meet it and are not `taken`.

        A check gets a rule about its item alone, and a rule that has been asked gives way to the
        narrowest. Where the columns allow none that a person could read, it is a label question.
        """
        label, space = self.label(key, audit), self._posterior.space
        row = space.row_of[key]
        alone = audit is not None or key in self._neighborhoods.by_node
        conditions = [] if alone else self._rule_builder.general(row)
        question = question_id(tuple(condition["words"] for condition in conditions), "rule")
        if alone or question in taken or question in self._neighborhoods.answers:
            conditions, question = self._rule_builder.specific(row), label.id
        if not 0 < len(conditions) <= _MOST_CONDITIONS:
            return label
        rows = np.random.default_rng(row).permutation(
            np.flatnonzero(matching(conditions, space.items) & (not alone))
        )
        drawn = (space.keys[other] for other in rows)
        others = (
            k for k in drawn if k != key and k not in taken and k not in self._neighborhoods.by_node
        )
        keys = (key, *islice(others, self._options.rule_items - 1))
        return replace(label, id=question, kind="rule", keys=keys, conditions=tuple(conditions))
