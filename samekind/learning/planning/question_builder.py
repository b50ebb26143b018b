"""Turn what the planner wants to know into questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from samekind.data.conditions import matching
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.inference.posterior import Beliefs
from samekind.learning.planning.follow_ups import Want
from samekind.learning.planning.rules import Generalizer
from samekind.options import Options, fold
from samekind.questions import PlannedQuestion, question_id

_SUGGESTIONS = 9
_MOST_CONDITIONS = 40


class Phraser:
    def __init__(self, options: Options, hoods: Neighborhoods, beliefs: Beliefs) -> None:
        self._options, self._hoods, self._beliefs = options, hoods, beliefs
        unsure = [answer.query for answer in hoods.answers.values() if answer.value is None]
        self._unclear = Counter(key for query in unsure for key in query.keys)

    def member(self, group: Neighborhood, subject: str | None = None) -> str | None:
        """The best-confirmed member that has least often been compared with `subject`."""
        links, row_of = self._hoods.links, self._beliefs.space.row_of
        compared = Counter(node for link in links.get(subject or "", ()) for node in link[:2])
        shown = [key for key in group.members if key in row_of and key != subject]

        def rank(key: str) -> tuple[int, int, int]:
            confirmed = sum(link.sign > 0 for link in links[key][:32])
            return self._unclear[key] // 2, compared[key], -confirmed

        return min(shown[:32], key=rank, default=None)

    def _labelers(self, key: str) -> list[str]:
        return [link.labeler for link in self._hoods.links.get(key, ()) if link.subject == key]

    def _id(self, keys: tuple[str, ...]) -> str:
        """A question that is asked again gets a new id."""
        occasion = len(self._labelers(keys[0]))
        while question_id(keys, occasion) in self._hoods.answers:
            occasion += 1
        return question_id(keys, occasion)

    def comparison(self, kind: str, wants: Sequence[Want], partner: str) -> PlannedQuestion:
        """Compare the wanted items with one other: as a grid or as a pair."""
        subjects = tuple(want.key for want in wants if want.key)
        keys = (partner, *subjects) if kind == "grid" else (*subjects, partner)
        checked: set[str] = set()
        for want, key in zip(wants, subjects, strict=True):
            hood = self._hoods.of.get(key)
            if hood is not None and (hood is want.target or want.target in hood.net):
                checked.update(self._labelers(key))
        founders = tuple(key for want, key in zip(wants, subjects, strict=True) if want.founds)
        avoid = tuple(sorted(checked))
        return PlannedQuestion(self._id(keys), kind, keys, founders, wants[0].audit, avoid=avoid)

    def label(self, key: str, audit: float | None = None) -> PlannedQuestion:
        groups = self._beliefs.evidence.groups
        odds = self._beliefs.prior[self._beliefs.space.row_of[key]]
        ranked = [groups[column] for column in np.argsort(-odds, kind="stable")]
        names = [self._hoods.group_id(group) for group in ranked if group.name][:_SUGGESTIONS]
        known = set(map(fold, names))
        names += [name for name in self._options.groups if fold(name) not in known]
        avoid = tuple(sorted(set(self._labelers(key))))
        return PlannedQuestion(
            self._id((key,)), "label", (key,), (), audit, tuple(names[:_SUGGESTIONS]), avoid
        )

    @cached_property
    def _generalizer(self) -> Generalizer:
        return Generalizer(self._beliefs, self._options.strategy != "agq", self._options.seed)

    def rule(self, key: str, audit: float | None, taken: set[str]) -> PlannedQuestion:
        """A rule around an item, with a sample of the items that meet it and are not `taken`.

        A check gets a rule about its item alone, and a rule that has been asked gives way to the
        narrowest. Where the columns allow none that a person could read, it is a label question.
        """
        label, space = self.label(key, audit), self._beliefs.space
        row = space.row_of[key]
        alone = audit is not None or key in self._hoods.of
        conditions = [] if alone else self._generalizer.general(row)
        question = question_id(tuple(condition["words"] for condition in conditions), "rule")
        if alone or question in taken or question in self._hoods.answers:
            conditions, question = self._generalizer.specific(row), label.id
        if not 0 < len(conditions) <= _MOST_CONDITIONS:
            return label
        rows = np.random.default_rng(row).permutation(
            np.flatnonzero(matching(conditions, space.items) & (not alone))
        )
        drawn = (space.keys[other] for other in rows)
        others = (k for k in drawn if k != key and k not in taken and k not in self._hoods.of)
        keys = (key, *islice(others, self._options.rule_items - 1))
        return replace(label, id=question, kind="rule", keys=keys, conditions=tuple(conditions))
