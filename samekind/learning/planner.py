"""Choose the next questions: new items and checks, whichever should put most rows right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samekind.arrays import Mask
from samekind.learning import checks
from samekind.learning.batches import BATCH_RULES
from samekind.learning.beliefs import Beliefs, posterior
from samekind.learning.checks import Want
from samekind.learning.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.strategies import STRATEGIES
from samekind.options import Options, fold
from samekind.questions import Query, question_id

_AUDIT_EVERY = 20
_SUGGESTIONS = 9


@dataclass
class Planner:
    """Plans once, from one state. Planning changes nothing, so it is harmless to repeat."""

    options: Options
    hoods: Neighborhoods
    beliefs: Beliefs
    pending: Sequence[Query]
    watched: Mask
    """The rows among which to look for a change of concept, if it is time to."""

    def __post_init__(self) -> None:
        answers = self.hoods.answers.values()
        self._space = self.beliefs.space
        self._pairs = self.options.ask == "pair"
        self._unsure = Counter(k for a in answers if a.value is None for k in a.query.keys)
        self._given_up = {a.query.keys[0] for a in answers if a.value is None}
        self._audits = sum(a.query.audit is not None for a in answers)
        self._audits += sum(query.audit is not None for query in self.pending)
        self._busy = {query.keys[0] for query in self.pending}
        self._free = np.ones(len(self._space), bool)
        self._free[self._rows([*self.hoods.of, *self._busy, *self._given_up])] = False

    def _rows(self, keys: Sequence[str]) -> list[int]:
        return [self._space.row_of[key] for key in keys if key in self._space.row_of]

    def _rng(self, *occasion: int) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *occasion])

    def plan(self, count: int) -> list[Query]:
        if not self.beliefs.evidence.groups:
            return self._opening(count)
        wants = [*checks.conflicts(self.hoods), *self._checks(count), *self._spot_checks()]
        wants += self._new_items(count)
        queries: list[Query] = []
        compared = {frozenset(map(self.hoods.of.get, query.keys)) for query in self.pending}
        for want in sorted(wants, key=lambda want: -want.value):
            if len(queries) == count:
                break
            repeated = want.source and frozenset((want.source, want.target)) in compared
            if not repeated and (query := self._query(want)):
                self._busy.add(query.keys[0])
                queries.append(query)
        return queries

    def _opening(self, count: int) -> list[Query]:
        """With no group yet, every pair question compares an item with the same typical one."""
        partners = [query.keys[1] for query in self.pending if query.kind == "pair"]
        anchor = [key for key in partners if key in self._space.row_of][:1]
        self._free[self._rows(anchor)] = False
        picks = self._picks(count + (self._pairs and not anchor), self._rows(anchor))
        keys = [self._space.keys[row] for row in picks]
        if not self._pairs:
            return [self._label(key) for key in keys]
        first, *others = [*anchor, *keys] or [""]
        return [self._pair(key, first, Want(0, key, None, founds=True)) for key in others]

    def _picks(self, count: int, also_pending: list[int]) -> list[int]:
        rng = self._rng(len(self.hoods.answers), len(self.pending))
        ratings = STRATEGIES[self.options.strategy](self.beliefs, rng)
        if self._pairs and self.options.strategy == "auto" and self.beliefs.evidence.groups:
            ratings = ratings / self.beliefs.expected_questions(slice(None))
        waiting = [key for key in sorted(self._busy) if key not in self.hoods.of]
        pending = np.array(self._rows(waiting) + also_pending, np.int64)
        rule = BATCH_RULES[self.options.batch]
        return rule(self.beliefs, np.where(self._free, ratings, -1), count, pending).tolist()

    def _first_question(self, row: int, value: float) -> Want:
        beliefs, rows = self.beliefs, [row]
        votes = np.zeros_like(beliefs.prior[rows])
        odds = posterior(beliefs.prior[rows], beliefs.newness[rows], votes, beliefs.evidence.slip)
        return checks.next_comparison(beliefs, odds[0], value, self._space.keys[row])

    def _new_items(self, count: int) -> Iterator[Want]:
        rows = np.array(self._picks(count, []), np.int64)
        values = self.beliefs.doubt[rows] * [self.beliefs.stake_of(row) for row in rows]
        if self._pairs:
            values = values / self.beliefs.expected_questions(rows)
        for row, value in zip(rows, np.sort(values)[::-1], strict=True):
            yield self._first_question(row, value)

    def _checks(self, count: int) -> Iterator[Want]:
        spare = count + len(self._busy) + len(self._given_up)
        yield from checks.placements(self.beliefs, spare)
        yield from checks.doubtful_members(self.beliefs, spare)
        if self._pairs:
            yield from checks.merges(self.beliefs, spare)
        else:
            yield from checks.nameless_groups(self.beliefs)

    def _spot_checks(self) -> Iterator[Want]:
        """Items drawn at random: from the whole stream to audit it, from its end to watch it."""
        spent = len(self.hoods.answers) + len(self.pending)
        if self._audits < (spent - _AUDIT_EVERY // 2) // _AUDIT_EVERY:
            for row in self._drawn(self._space.sampled & self.beliefs.current, self._audits):
                audit = float(self.beliefs.confidence[row])
                yield self._first_question(row, np.inf)._replace(audit=audit)
        if not self.watched[self._rows(list(self._busy))].any():
            for row in self._drawn(self.watched, int(self.watched.sum())):
                yield self._first_question(row, np.inf)

    def _drawn(self, among: Mask, occasion: int) -> Iterator[int]:
        order = self._rng(occasion).permutation(len(among))
        for row in order[(among & self._free)[order]][:1]:
            self._free[row] = False
            yield row

    def _query(self, want: Want) -> Query | None:
        key = want.key or (want.source and self._member(want.source, want.target, None))
        if not key or key in self._busy or key in self._given_up or key not in self._space.row_of:
            return None
        if not self._pairs:
            return self._label(key, want.audit)
        partner = want.target and self._member(want.target, None, key)
        return self._pair(key, partner, want) if partner else None

    def _member(
        self, group: Neighborhood, target: Neighborhood | None, subject: str | None
    ) -> str | None:
        """The best-confirmed member that has least often been compared with the other side."""
        links = self.hoods.links
        compared = Counter(
            node for link in links.get(subject or "", ()) for node in (link.subject, link.partner)
        )
        shown = [key for key in group.members if key in self._space.row_of and key != subject]

        def rank(key: str) -> tuple[int, int, int]:
            confirmed = sum(link.sign > 0 for link in links[key][:32])
            return self._unsure[key] // 2, compared[key], -confirmed

        return min(shown[:32], key=rank, default=None)

    def _occasion(self, key: str) -> tuple[int, tuple[str, ...]]:
        """What sets a repeated question apart from the first, and whose answers it checks."""
        links = [link for link in self.hoods.links.get(key, ()) if link.subject == key]
        return len(links), tuple(sorted({link.labeler for link in links}))

    def _id(self, keys: tuple[str, ...], occasion: int) -> str:
        while question_id(keys, occasion) in self.hoods.answers:
            occasion += 1
        return question_id(keys, occasion)

    def _pair(self, key: str, partner: str, want: Want) -> Query:
        occasion, labelers = self._occasion(key)
        hood, target = self.hoods.of.get(key), want.target
        again = hood is not None and (hood is target or target in hood.net)
        keys = (key, partner)
        avoid = labelers if again else ()
        return Query(self._id(keys, occasion), "pair", keys, want.founds, want.audit, (), avoid)

    def _label(self, key: str, audit: float | None = None) -> Query:
        occasion, labelers = self._occasion(key)
        groups, odds = self.beliefs.evidence.groups, self.beliefs.prior[self._space.row_of[key]]
        ranked = [groups[column] for column in np.argsort(-odds, kind="stable")]
        names = [self.hoods.group_id(group) for group in ranked if group.name][:_SUGGESTIONS]
        known = set(map(fold, names))
        names += [name for name in self.options.groups if fold(name) not in known]
        suggestions = tuple(names[:_SUGGESTIONS])
        return Query(
            self._id((key,), occasion), "label", (key,), False, audit, suggestions, labelers
        )
