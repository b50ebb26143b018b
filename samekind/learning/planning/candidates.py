"""The items that are worth a question now, whatever its kind."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Mask
from samekind.data.tables import NOVELTY
from samekind.learning.batches.base import BatchRule
from samekind.learning.batches.top_k import top_k
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.inference.forecasts import Explorations
from samekind.learning.inference.posterior import placement_odds
from samekind.learning.planning import follow_ups
from samekind.learning.planning.follow_ups import Candidate
from samekind.learning.strategies.base import BoundStrategy
from samekind.model.summary import NOVEL
from samekind.options import Options
from samekind.questions import PlannedQuestion

_AUDIT_EVERY = 20
"""One question in so many is about a random item, which keeps the estimated quality honest."""
_GRID_LEANING = 0.2
"""For a grid, a rating is weighted by this power of the chance that the row is in its group."""
_EXPLORED, _PER_SURPRISE = 1.0, 2
"""So many times the root of the questions go to unexplored rows, and more for each surprise."""


class PlanInput(NamedTuple):
    options: Options
    neighborhoods: Neighborhoods
    strategy: BoundStrategy
    batch_rule: BatchRule
    pending: Sequence[PlannedQuestion]
    """The open questions."""
    drift_rows: Mask
    """(rows,): those among which to look for a change of concept, if it is time to."""
    taken: Mask
    """(rows,): those that get no first question: they or a copy have had one, or are leaving."""
    explorations: Explorations
    modeled_from: int
    """The sequence number from which items were rated on arrival, and followed up if novel."""
    sought: int | None
    """The index of the group of which as many as possible are to be found."""


class Candidates:
    """Serves one plan. An item that is claimed for a question is offered for no other."""

    def __init__(self, given: PlanInput, compares: bool) -> None:
        self._given, self._compares = given, compares
        self._neighborhoods, self._posterior = given.neighborhoods, given.strategy.context.posterior
        self._space, tally = self._posterior.space, given.neighborhoods.tally
        self.busy = {key for question in given.pending for key in question.subjects}
        """The items that open or planned questions are about."""
        self._given_up = self._neighborhoods.given_up()
        self._audits = len(tally.audits) + sum(q.audit is not None for q in given.pending)
        shown = (key for question in given.pending if question.conditions for key in question.keys)
        self._exploring: list[int] = []
        # Of copies, only the first is asked about.
        self._free = ~given.taken & (self._space.originals == np.arange(len(self._space)))
        self._free[self._space.originals[self.rows([*self.busy, *shown])]] = False

    def rows(self, keys: Iterable[str]) -> list[int]:
        """Of those of these items that are in the working set."""
        return [self._space.row_of[key] for key in keys if key in self._space.row_of]

    def claim(self, key: str) -> bool:
        """False if the item may not be asked about."""
        if key in self.busy or key in self._given_up or key not in self._space.row_of:
            return False
        self.busy.add(key)
        self._free[self._space.originals[self._space.row_of[key]]] = False
        return True

    def best(self, count: int) -> list[Candidate]:
        """At least the best `count` of every sort, most valuable first."""
        found = list(follow_ups.conflicts(self._neighborhoods))
        if self._given.sought is not None:
            return found + list(self._likeliest(count, self._given.sought))
        found += self._follow_ups(count)
        found += self._spot_checks()
        found += self._explorations(count)
        found += self.new_items(count)
        return sorted(found, key=lambda candidate: -candidate.value)

    def picks(self, count: int, weights: Floats | float = 1.0) -> list[int]:
        """Free rows, as the strategy rates them and the batch rule combines them."""
        return self._batch(count, self._ratings * weights)

    def _batch(self, count: int, ratings: Floats) -> list[int]:
        waiting = self.rows(k for k in sorted(self.busy) if k not in self._neighborhoods.by_node)
        ratings = np.where(self._free, ratings, -1)
        rng = self._rng(len(self._neighborhoods.answers))
        pending = np.array(waiting + self._exploring, np.int64)
        return self._given.batch_rule(self._posterior, ratings, count, pending, rng).tolist()

    def new_items(self, count: int, group_index: int | None = None) -> Iterator[Candidate]:
        """With `group_index`, items to compare with that group."""
        posterior = self._posterior
        chances = np.ones(len(self._space))
        if group_index is not None:
            chances = posterior.predicted[:, group_index]
        rows = np.array(self.picks(count, chances**_GRID_LEANING), np.int64)
        influence = [posterior.influence_of(row) for row in rows]
        values = posterior.uncertainty[rows] * chances[rows] * influence
        if self._compares:
            values = values / posterior.expected_questions[rows]
        # The batch rule's order stands; the values only rank these among the other candidates.
        for row, value in zip(rows, np.sort(values)[::-1], strict=True):
            yield self._first_question(row, value, group_index)

    def _likeliest(self, count: int, group_index: int) -> Iterator[Candidate]:
        """Every question goes to the search: none to checks, audits or variety."""
        ratings = np.where(self._free, self._ratings, -1)
        for row in top_k(self._posterior, ratings, count, np.zeros(0, np.int64), self._rng()):
            yield self._first_question(row, ratings[row], group_index)

    def _rng(self, *occasion: int) -> np.random.Generator:
        return np.random.default_rng([self._given.options.seed, *occasion])

    @cached_property
    def _ratings(self) -> Floats:
        rng = self._rng(len(self._neighborhoods.answers), len(self._given.pending))
        return self._given.strategy.ratings(self._compares, rng)

    def _first_question(self, row: int, value: float, group_index: int | None = None) -> Candidate:
        posterior, key = self._posterior, self._space.keys[row]
        predicted, p_new_group = posterior.predicted[[row]], posterior.p_new_group[[row]]
        no_votes = np.zeros_like(predicted)
        [odds] = placement_odds(predicted, p_new_group, no_votes, posterior.training.error_rate)
        return follow_ups.next_comparison(posterior, odds, value, key, group_index)

    def _follow_ups(self, count: int) -> Iterator[Candidate]:
        posterior, spare = self._posterior, count + len(self.busy) + len(self._given_up)
        # A novel item may belong to none of the groups, so its last comparison is not inferred.
        novel = np.flatnonzero(self._space.items[NOVELTY].to_numpy() > NOVEL).tolist()
        urgent = self.rows(self._neighborhoods.tally.reviewed) + novel
        yield from follow_ups.placements(posterior, spare, urgent)
        yield from follow_ups.doubtful_members(posterior, spare)
        if self._compares:
            yield from follow_ups.merges(posterior, spare)
        else:
            yield from follow_ups.nameless_groups(posterior)

    def _spot_checks(self) -> Iterator[Candidate]:
        """Items drawn at random: from the whole stream to audit it, from its end to watch it."""
        spent = len(self._neighborhoods.answers) + len(self._given.pending)
        if self._audits < (spent - _AUDIT_EVERY // 2) // _AUDIT_EVERY:
            for row in self._drawn(self._space.sampled & self._posterior.current, self._audits):
                audit = float(self._posterior.confidence[row])
                yield self._first_question(row, np.inf)._replace(audit=audit)
        drift_rows = self._given.drift_rows
        if not drift_rows[self.rows(self.busy)].any():
            for row in self._drawn(drift_rows, int(drift_rows.sum())):
                yield self._first_question(row, np.inf)

    def _explorations(self, count: int) -> Iterator[Candidate]:
        """Rows far from all that is known. A model is as sure of them as of their nearest group,
        and a long stream's few outweigh nothing in its sample."""
        posterior, (answered, surprises) = self._posterior, self._given.explorations
        spent = len(self._neighborhoods.answers) + len(self._given.pending)
        allowed = int(_EXPLORED * np.sqrt(spent) + _PER_SURPRISE * surprises) - answered
        allowed -= int(posterior.unexplored[self.rows(self.busy)].sum())
        unexplored = posterior.unexplored & (self._space.seqs < self._given.modeled_from)
        if allowed <= 0 or self._space.holds_all or not (unexplored & self._free).any():
            return
        novelty = np.where(unexplored, self._space.items[NOVELTY].to_numpy(), 0)
        ratings = np.where(unexplored, posterior.process.explained(novelty), -1)
        self._exploring = self._batch(min(allowed, -(-count // 2)), ratings)
        self._free[self._exploring] = False
        for row in self._exploring:
            yield self._first_question(row, np.inf)

    def _drawn(self, among: Mask, occasion: int) -> Iterator[int]:
        """One free row, if there is any."""
        order = self._rng(occasion).permutation(len(among))
        for row in order[(among & self._free)[order]][:1]:
            self._free[row] = False
            yield row
