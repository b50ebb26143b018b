"""One planner for each kind of question. Planning changes nothing, so it is harmless to repeat."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from samekind import kinds
from samekind.learning.planning import follow_ups
from samekind.learning.planning.candidates import Candidates, PlanInput
from samekind.learning.planning.follow_ups import Candidate
from samekind.learning.planning.question_builder import QuestionBuilder
from samekind.questions import PlannedQuestion

GRID_ITEMS = 11
"""Beside the one that they are compared with."""
_SPARE_GRIDS, _MOST_GRIDS = 3, 8
"""Candidates are found for a few more grids than are wanted, since each fits only one group's."""
_TWINS_PER_GRID = 8
"""A group is as worth a grid as its best so many merges, and its uncertain rows."""
_UNCERTAIN_ROW = 0.02
"""One grid settles about this share of the uncertainty around its group."""
_MERGE_URGENCY = 3
"""Every item that is left out of a grid may start a group, so merging must keep pace."""

Valued = tuple[float, PlannedQuestion]
"""A question, after the number of rows that its answer should put right."""


class Planner(ABC):
    kind: kinds.Kind

    def __init__(self, given: PlanInput) -> None:
        self._pending, self._neighborhoods = given.pending, given.neighborhoods
        self._posterior = given.strategy.context.posterior
        self._keys = self._posterior.space.keys
        self._candidates = Candidates(given, self.kind.compares)
        self._builder = QuestionBuilder(given.options, given.neighborhoods, self._posterior)
        by_node = self._neighborhoods.by_node
        self._being_compared = {
            frozenset((by_node[key], by_node.get(question.partner)))
            for question in given.pending
            for key in question.subjects
            if key in by_node
        }

    def plan(self, count: int) -> list[Valued]:
        if not self._posterior.training.groups:
            return [(1.0, question) for question in self._opening(count)]
        candidates = [
            candidate
            for candidate in self._candidates.best(self._items_for(count))
            if frozenset((candidate.source, candidate.target)) not in self._being_compared
        ]
        return list(islice(self._questions(candidates), count))

    def _items_for(self, count: int) -> int:
        return count

    @abstractmethod
    def _opening(self, count: int) -> list[PlannedQuestion]:
        """The questions while there is no group."""

    @abstractmethod
    def _questions(self, candidates: list[Candidate]) -> Iterator[Valued]:
        """Best first."""

    def _claimed(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """Those whose item may be asked about, each with that item."""
        for candidate in candidates:
            key = candidate.key or (candidate.source and self._builder.member(candidate.source))
            if key and self._candidates.claim(key):
                yield candidate._replace(key=key)


class LabelPlanner(Planner):
    kind: kinds.Kind = kinds.LABEL

    def _opening(self, count: int) -> list[PlannedQuestion]:
        return [self._about(self._keys[row], None) for row in self._candidates.picks(count)]

    def _questions(self, candidates: list[Candidate]) -> Iterator[Valued]:
        for candidate in self._claimed(candidates):
            question = self._about(candidate.key, candidate.audit)
            others = self._posterior.uncertainty[self._candidates.rows(question.keys[1:])]
            yield candidate.value + float(others.sum()), question

    def _about(self, key: str, audit: float | None) -> PlannedQuestion:
        return self._builder.label(key, audit)


class RulePlanner(LabelPlanner):
    kind = kinds.RULE

    def __init__(self, given: PlanInput) -> None:
        super().__init__(given)
        self._covered = {key for q in given.pending if q.conditions for key in (q.id, *q.keys)}
        """The ids and items of the open and the planned rules."""

    def _about(self, key: str, audit: float | None) -> PlannedQuestion:
        taken = self._candidates.busy | self._covered | self._neighborhoods.flagged
        question = self._builder.rule(key, audit, taken)
        self._covered.update((question.id, *question.keys))
        return question


class PairPlanner(Planner):
    kind: kinds.Kind = kinds.PAIR
    subjects = 1
    """How many items one question compares with its partner."""

    def _opening(self, count: int) -> list[PlannedQuestion]:
        """Every comparison is with the same typical item."""
        partners = (question.partner for question in self._pending if question.behavior.compares)
        anchors = self._candidates.rows(partners) or self._candidates.picks(1)
        if not anchors:
            return []
        anchor = self._keys[anchors[0]]
        self._candidates.claim(anchor)
        rows = self._candidates.picks(count * self.subjects)
        founders = [Candidate(0, self._keys[row], None, founds=True) for row in rows]
        return [
            self._builder.comparison(self.kind, founders[start : start + self.subjects], anchor)
            for start in range(0, len(founders), self.subjects)
        ]

    def _questions(self, candidates: list[Candidate]) -> Iterator[Valued]:
        for candidate in self._claimed(candidates):
            if partner := candidate.target and self._builder.member(
                candidate.target, candidate.key
            ):
                yield candidate.value, self._builder.comparison(self.kind, [candidate], partner)


class GridPlanner(PairPlanner):
    kind = kinds.GRID
    subjects = GRID_ITEMS

    def _items_for(self, count: int) -> int:
        return min(count + _SPARE_GRIDS, _MOST_GRIDS) * GRID_ITEMS

    def _questions(self, candidates: list[Candidate]) -> Iterator[Valued]:
        """Each grid is about the group with most to settle: its possible twins, and its edges."""
        posterior, groups = self._posterior, self._posterior.training.groups
        twins = follow_ups.twins(posterior)
        worth = np.sort(twins.clip(0), 1)[:, -_TWINS_PER_GRID:].sum(1)
        worth = worth + _UNCERTAIN_ROW * posterior.uncertainty @ posterior.predicted
        urgent = {candidate.target for candidate in candidates if candidate.value == np.inf}
        worth[[group in urgent for group in groups]] = np.inf
        for question in self._pending:
            shown = self._neighborhoods.by_node.get(question.partner)
            worth[[group is shown for group in groups]] = 0
        for index in np.argsort(-worth, kind="stable").tolist() * 2:
            target = groups[index]
            found = [candidate for candidate in candidates if candidate.target is target]
            partner = self._builder.member(target, found[0].key if found else "")
            if partner is None:
                continue
            found += [
                Candidate(_MERGE_URGENCY * value, "", target, source=twin)
                for twin, value in zip(groups, twins[index].tolist(), strict=True)
                if value >= 0 and frozenset((twin, target)) not in self._being_compared
            ]
            found += self._candidates.new_items(GRID_ITEMS, index)
            yield from self._grid(partner, found)

    def _grid(self, partner: str, found: list[Candidate]) -> Iterator[Valued]:
        found.sort(key=lambda candidate: (candidate.audit is None, -candidate.value))
        busy = self._candidates.busy
        was_busy = partner in busy
        busy.add(partner)
        chosen = list(islice(self._claimed(found), GRID_ITEMS))
        if not was_busy:
            busy.remove(partner)
        if chosen:
            # Its items lie near one another, so each tells less than it would alone.
            values = sorted((candidate.value for candidate in chosen), reverse=True)
            value = sum(value / rank for rank, value in enumerate(values, 1))
            yield value, self._builder.comparison(self.kind, chosen, partner)


PLANNERS: dict[str, type[Planner]] = {
    "pair": PairPlanner,
    "grid": GridPlanner,
    "label": LabelPlanner,
    "rule": RulePlanner,
}
