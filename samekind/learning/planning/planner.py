"""Choose the next questions: new items and checks, whichever should put most rows right."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind.data.tables import NOVELTY
from samekind.learning.batches import BATCH_RULES
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.posterior import posterior
from samekind.learning.planning import follow_ups
from samekind.learning.planning.follow_ups import Want
from samekind.learning.planning.question_builder import Phraser
from samekind.learning.rating import Rater
from samekind.model.summary import NOVEL
from samekind.options import Options
from samekind.questions import PlannedQuestion

GRID_ITEMS = 11
"""Beside the one that they are compared with."""
_AUDIT_EVERY = 20

Valued = tuple[float, PlannedQuestion]
"""A question, after the number of rows that its answer should put right."""


class Situation(NamedTuple):
    options: Options
    hoods: Neighborhoods
    rater: Rater
    pending: Sequence[PlannedQuestion]
    watched: Mask
    """The rows among which to look for a change of concept, if it is time to."""
    leaving: set[str]
    """The items that the next working set lacks."""


def plan(situation: Situation, count: int) -> list[PlannedQuestion]:
    """With `ask="mixed"`, each kind is planned, and the most value for its cost goes first."""
    options = situation.options
    if options.ask != "mixed":
        return [query for _, query in Planner(options.ask, situation).plan(count)]
    offers = [
        (value / options.costs[kind], query)
        for kind in sorted(options.costs, key=options.costs.__getitem__)
        for value, query in Planner(kind, situation).plan(count)
        if query.kind == kind or len(options.costs) == 1
    ]
    chosen: list[PlannedQuestion] = []
    taken: set[str] = set()
    for _, query in sorted(offers, key=lambda offer: -offer[0]):
        if taken.isdisjoint(query.subjects):
            chosen.append(query)
            taken.update(query.subjects)
    return chosen[:count]


class Planner:
    """Plans once, from one state. Planning changes nothing, so it is harmless to repeat."""

    def __init__(self, kind: str, situation: Situation) -> None:
        self.kind = kind
        self.options, self.hoods, self.rater, self.pending, self.watched, leaving = situation
        answers = self.hoods.answers.values()
        self.beliefs = self.rater.scene.beliefs
        self._space, self._compares = self.beliefs.space, self.kind in ("pair", "grid")
        self._phraser = Phraser(self.options, self.hoods, self.beliefs)
        self._given_up = {key for a in answers if a.value is None for key in a.query.subjects}
        self._given_up |= self.hoods.flagged
        self._given_up |= {a.query.keys[0] for a in answers if a.query.kind == "rule"} - {
            *self.hoods.of
        }
        self._reviewed = {a.query.keys[0] for a in answers if a.query.review}
        self._audits = sum(a.query.audit is not None for a in answers)
        self._audits += sum(query.audit is not None for query in self.pending)
        self._busy = {key for query in self.pending for key in query.subjects}
        self._covered = {key for q in self.pending if q.kind == "rule" for key in (q.id, *q.keys)}
        """The ids and items of the open rules."""
        self._compared = {
            frozenset((self.hoods.of[key], self.hoods.of.get(query.partner)))
            for query in self.pending
            for key in query.subjects
            if key in self.hoods.of
        }
        self._free = np.ones(len(self._space), bool)
        self._free[
            self._rows([*self.hoods.of, *self._busy, *self._covered, *self._given_up, *leaving])
        ] = False

    def _rows(self, keys: Iterable[str]) -> list[int]:
        return [self._space.row_of[key] for key in keys if key in self._space.row_of]

    def _rng(self, *occasion: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *occasion])

    def plan(self, count: int) -> list[Valued]:
        if not self.beliefs.evidence.groups:
            return [(1.0, query) for query in self._opening(count)]
        grids = self.kind == "grid"
        width = min(count + 3, 8) * GRID_ITEMS if grids else count
        wants = [*follow_ups.conflicts(self.hoods), *self._checks(width), *self._spot_checks()]
        wants += self._new_items(width)
        wants.sort(key=lambda want: -want.value)
        wants = [w for w in wants if frozenset((w.source, w.target)) not in self._compared]
        planned = self._grids(wants) if grids else self._singles(wants)
        return list(islice(planned, count))

    def _claimed(self, want: Want) -> Want | None:
        """The want with its item, if that may be asked about. It then is for no other question."""
        key = want.key or (want.source and self._phraser.member(want.source))
        if not key or key in self._busy or key in self._given_up or key not in self._space.row_of:
            return None
        self._busy.add(key)
        self._free[self._space.row_of[key]] = False
        return want._replace(key=key)

    def _singles(self, wants: list[Want]) -> Iterator[Valued]:
        for want in filter(None, map(self._claimed, wants)):
            if not self._compares:
                query = self._naming(want.key or "", want.audit)
                others = self.beliefs.doubt[self._rows(query.keys[1:])]
                yield want.value + float(others.sum()), query
            elif partner := want.target and self._phraser.member(want.target, want.key):
                yield want.value, self._phraser.comparison(self.kind, [want], partner)

    def _naming(self, key: str, audit: float | None = None) -> PlannedQuestion:
        if self.kind == "label":
            return self._phraser.label(key, audit)
        query = self._phraser.rule(key, audit, self._busy | self._covered | self.hoods.flagged)
        self._covered.update((query.id, *query.keys))
        return query

    def _grids(self, wants: list[Want]) -> Iterator[Valued]:
        """Each grid is about the group with most to settle: its possible twins, and its edges."""
        beliefs, groups = self.beliefs, self.beliefs.evidence.groups
        twins = follow_ups.twins(beliefs)
        worth = np.sort(twins.clip(0), 1)[:, -8:].sum(1) + 0.02 * beliefs.doubt @ beliefs.prior
        urgent = {want.target for want in wants if want.value == np.inf}
        worth[[group in urgent for group in groups]] = np.inf
        for query in self.pending:
            worth[[group is self.hoods.of.get(query.partner) for group in groups]] = 0
        for column in np.argsort(-worth, kind="stable").tolist() * 2:
            target = groups[column]
            mine = [want for want in wants if want.target is target]
            if (partner := self._phraser.member(target, mine[0].key if mine else None)) is None:
                continue
            # Every item left out may start a group, so merging must keep pace with new items.
            mine += [
                Want(3 * value, None, target, source=groups[other])
                for other, value in enumerate(twins[column].tolist())
                if value >= 0 and frozenset((groups[other], target)) not in self._compared
            ]
            mine += self._new_items(GRID_ITEMS, column)
            mine.sort(key=lambda want: (want.audit is None, -want.value))
            partner_was_busy = partner in self._busy
            self._busy.add(partner)
            claimed = filter(None, map(self._claimed, mine))
            if chosen := list(islice(claimed, GRID_ITEMS)):
                # Its items lie near one another, so each tells less than it would alone.
                values = sorted((want.value for want in chosen), reverse=True)
                value = sum(value / rank for rank, value in enumerate(values, 1))
                yield value, self._phraser.comparison("grid", chosen, partner)
            if not partner_was_busy:
                self._busy.remove(partner)

    def _opening(self, count: int) -> list[PlannedQuestion]:
        """With no group yet, every comparison is with the same typical item."""
        if not self._compares:
            return [self._naming(self._space.keys[row]) for row in self._picks(count)]
        partners = (query.partner for query in self.pending if query.kind in ("pair", "grid"))
        anchors = self._rows(partners) or self._picks(1)
        if not anchors:
            return []
        anchor, size = self._space.keys[anchors[0]], GRID_ITEMS if self.kind == "grid" else 1
        self._claimed(Want(0, anchor, None))
        wants = [Want(0, self._space.keys[row], None, True) for row in self._picks(count * size)]
        parts = (wants[start : start + size] for start in range(0, len(wants), size))
        return [self._phraser.comparison(self.kind, part, anchor) for part in parts]

    @cached_property
    def _ratings(self) -> Floats:
        rng = self._rng(len(self.hoods.answers), len(self.pending))
        return self.rater.ratings(self._compares, rng)

    def _picks(self, count: int, share: Floats | float = 1.0) -> list[int]:
        waiting = self._rows(key for key in sorted(self._busy) if key not in self.hoods.of)
        ratings = np.where(self._free, self._ratings * share, -1)
        rule = BATCH_RULES[self.options.batch]
        rng = self._rng(len(self.hoods.answers))
        return rule(self.beliefs, ratings, count, np.array(waiting, np.int64), rng).tolist()

    def _first_question(self, row: int, value: float, column: int | None = None) -> Want:
        beliefs, rows = self.beliefs, [row]
        votes = np.zeros_like(beliefs.prior[rows])
        odds = posterior(beliefs.prior[rows], beliefs.newness[rows], votes, beliefs.evidence.slip)
        return follow_ups.next_comparison(beliefs, odds[0], value, self._space.keys[row], column)

    def _new_items(self, count: int, column: int | None = None) -> Iterator[Want]:
        """With `column`, items to compare with that group."""
        beliefs = self.beliefs
        share = np.ones(len(self._space)) if column is None else beliefs.prior[:, column]
        rows = np.array(self._picks(count, share**0.2), np.int64)
        values = beliefs.doubt[rows] * share[rows] * [beliefs.stake_of(row) for row in rows]
        if self._compares:
            values = values / beliefs.expected_questions[rows]
        for row, value in zip(rows, np.sort(values)[::-1], strict=True):
            yield self._first_question(row, value, column)

    def _checks(self, count: int) -> Iterator[Want]:
        spare = count + len(self._busy) + len(self._given_up)
        # A novel item may belong to none of the groups, so its last comparison is not inferred.
        novel = np.flatnonzero(self._space.items[NOVELTY].to_numpy() > NOVEL).tolist()
        yield from follow_ups.placements(self.beliefs, spare, self._rows(self._reviewed) + novel)
        yield from follow_ups.doubtful_members(self.beliefs, spare)
        if not self._compares:
            yield from follow_ups.nameless_groups(self.beliefs)
        else:
            yield from follow_ups.merges(self.beliefs, spare)

    def _spot_checks(self) -> Iterator[Want]:
        """Items drawn at random: from the whole stream to audit it, from its end to watch it."""
        spent = len(self.hoods.answers) + len(self.pending)
        if self._audits < (spent - _AUDIT_EVERY // 2) // _AUDIT_EVERY:
            for row in self._drawn(self._space.sampled & self.beliefs.current, self._audits):
                audit = float(self.beliefs.confidence[row])
                yield self._first_question(row, np.inf)._replace(audit=audit)
        if not self.watched[self._rows(self._busy)].any():
            for row in self._drawn(self.watched, int(self.watched.sum())):
                yield self._first_question(row, np.inf)

    def _drawn(self, among: Mask, occasion: int) -> Iterator[int]:
        order = self._rng(occasion).permutation(len(among))
        for row in order[(among & self._free)[order]][:1]:
            self._free[row] = False
            yield row
