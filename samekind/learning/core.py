"""The core that `Learner` and the learner actor both run."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pyarrow as pa

from samekind.data import items
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import KEY, NOVELTY
from samekind.learning.constraints.neighborhoods import Neighborhoods
from samekind.learning.fit import Fit
from samekind.learning.fitter import Fitter, Prepared
from samekind.learning.inference.quality import Quality
from samekind.learning.methods import Methods
from samekind.learning.modeler import Modeler
from samekind.learning.planning.candidates import PlanInput
from samekind.learning.planning.planner import plan
from samekind.learning.pool import Pool
from samekind.learning.refresh import Counts, Refresher
from samekind.learning.representation.space import Space
from samekind.learning.sweeper import Sweeper
from samekind.model.model import Model
from samekind.model.summary import NOVEL, WORKING_SET_ROWS
from samekind.model.sweep import Sweep
from samekind.options import Options
from samekind.questions import Answer, PlannedQuestion

_OFFERED = 512
"""The items of so many open questions, and of as many planned ones, outlast a refresh."""
_UNTRIMMED_ROWS = 3 * WORKING_SET_ROWS
"""Arrivals pile up to so many before they are trimmed, which costs the same however many wait."""


class Core:
    """Observe items, absorb answers, plan questions, give a model.

    Observing and absorbing only take note. The work is done when a result is asked for, once for
    however many answers have come. With `background`, refreshing and training hold nobody up.
    """

    def __init__(
        self, options: Options, background: Executor | None = None, methods: Methods | None = None
    ) -> None:
        self.options, self.methods = options, methods or Methods.of(options)
        self.neighborhoods = Neighborhoods()
        self.pool = Pool(self.neighborhoods, options.seed)
        self.refresher = Refresher(background)
        self.fitter = Fitter(options, self.methods, self.neighborhoods)
        self.modeler = Modeler(
            self.pool, self.fitter.forecasts, self.methods, options.seed, background
        )
        self.sweeper = Sweeper(self.pool, options.seed)
        self._fit: Fit | None = None
        self._revision = 0
        self._offered: list[PlannedQuestion] = []

    @property
    def schema(self) -> Schema:
        return self.pool.schema

    @property
    def _space(self) -> Space | None:
        return None if self._fit is None else self._fit.clustered.space

    def configure(self, options: Options, schema: Schema) -> None:
        self._revision += options != self.options
        self.options, self.pool.schema = options, schema

    def observe(self, summary: pa.Table) -> None:
        """Take what a scorer passes on of a batch."""
        self.pool.observe(summary)
        novel = int((summary[NOVELTY].to_numpy() > NOVEL).sum())
        self.refresher.note_arrivals(len(summary), novel)
        if len(self.pool.working) > _UNTRIMMED_ROWS:
            self.working_table()

    def absorb(self, answer: Answer, records: Iterable[Record]) -> None:
        """`records` are the answer's items, less any that have been deleted."""
        space, answered = self._space, self.pool.answered
        for record in records:
            if (key := record[KEY]) not in answered:
                fingerprint = None if space is None else space.fingerprint_of(key)
                answered.add(record, fingerprint)
                self.refresher.note_answered(key, is_held=fingerprint is not None)
        if answer.question.review:  # Its item may need more comparisons, for which it must be held.
            self.refresher.note_arrivals(1)
        self.neighborhoods.absorb(answer)
        self.modeler.note(answer)
        self._revision += 1

    def working_table(self) -> pa.Table | None:
        """None while it is empty."""
        return self.pool.table(self._space)

    def forget(self, ids: Collection[str], before: int, keys: Collection[str]) -> None:
        """Drop these ids, all items before a sequence number, and these answered items."""
        self.pool.forget(self._space, ids, before, keys)
        self.modeler.forget()
        self.sweeper.cancel()
        self.refresher.demand()
        self._fit = None

    def snapshot(self) -> dict[str, Any]:
        """What the answer log does not hold."""
        return {
            "working": self.working_table(),
            "seen": self.pool.seen,
            "cutoff": self.pool.working.cutoff,
            "change": self.fitter.drift.change,
            "strategy": self.modeler.memory,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        if snapshot["working"] is not None:
            self.pool.working.offer(snapshot["working"], self.schema)
        self.pool.seen, self.pool.working.cutoff = snapshot["seen"], snapshot["cutoff"]
        self.fitter.drift.change, self.modeler.memory = snapshot["change"], snapshot["strategy"]

    def fit(self) -> Fit | None:
        """None while there are no items."""
        last, order = self._fit, self.pool.answered.order
        if self.neighborhoods.groups and self.fitter.drift.start is None:
            self.fitter.drift.start = self.pool.seen
        if (prepared := self._refreshed()) is not None:
            clustered = self.fitter.refresh(
                self.options, prepared, last.clustered if last else None, order
            )
        elif last is not None and last.revision != self._revision:
            clustered = self.fitter.update(self.options, last.clustered, order)
        elif last is not None and self.modeler.trainer.has_finished:
            clustered = last.clustered
        else:
            return last
        can_wait = not self.refresher.must_not_block
        self._fit = self.modeler.fit(self._revision, clustered, self.options, can_wait)
        return self._fit

    def _refreshed(self) -> Prepared | None:
        refresher, space = self.refresher, self._space
        if refresher.take_outsiders() and space is not None and self.pool.lacks_a_group(space):
            refresher.demand()
        explanations = self.neighborhoods.tally.explanations.total()
        now = Counts(self.pool.seen, len(self.neighborhoods.answers), explanations)
        if not refresher.is_due(now):
            return refresher.finished()
        if (held := self.working_table()) is None:
            return None
        self.pool.working.age()
        prepare = self.fitter.preparation(self.options, self.pool, held)
        return refresher.start(prepare, now, self.pool.working.keys, len(space or ()))

    def model(self) -> Model | None:
        """None while there is no group."""
        fit = self.fit() if self.neighborhoods.groups else None
        return self.modeler.model(fit, self.options) if fit and fit.names else None

    def quality(self) -> Quality | None:
        fit = self.fit() if self.neighborhoods.groups else None
        return None if fit is None else self.modeler.quality(fit)

    def is_good_enough(self) -> bool:
        target = self.options.target_quality
        quality = None if target is None else self.quality()
        return quality is not None and quality.low >= (target or 1)

    def start_sweep(self) -> Sweep | None:
        """A sweep, if one is due. Whoever runs it gives the result to `take_shortlist`."""
        if self.pool.working.cutoff >= 1 or not self.neighborhoods.groups:
            return None
        if (
            (fit := self.fit()) is None
            or not fit.names
            or not self.sweeper.is_due(fit, self.options)
        ):
            return None
        return self.sweeper.start(fit, self.options, self.modeler.model(fit, self.options))

    def take_shortlist(self, shortlist: pa.Table | None, share: float = 1.0) -> None:
        """All that the sweep has found in that share of the stream."""
        self.sweeper.take(shortlist, share)
        if shortlist is not None:
            self.refresher.note_shortlist()

    def plan(
        self, count: int, pending: Sequence[PlannedQuestion], labelers: int = 1
    ) -> list[PlannedQuestion]:
        """The best `count` questions, given those that are open. Fewer if there are no more."""
        self.refresher.team = max(len(pending), labelers)
        # The last plan is still on offer, so its items must outlast a refresh too.
        self.pool.shown = {key for q in (*pending[-_OFFERED:], *self._offered) for key in q.keys}
        if not count or self.is_good_enough():
            return []
        questions = self._planned(count, pending)
        enough = 1 if self.refresher.must_not_block else count
        if len(questions) < enough and self.refresher.has_more:
            self.refresher.demand()
            questions = self._planned(count, pending)
        self.pool.shown.update(key for question in questions for key in question.keys)
        self._offered = questions[:_OFFERED]
        return questions

    def _planned(self, count: int, pending: Sequence[PlannedQuestion]) -> list[PlannedQuestion]:
        if (fit := self.fit()) is None:
            return []
        space = fit.posterior.space
        given = PlanInput(
            options=self.options,
            neighborhoods=self.neighborhoods,
            strategy=fit.strategy,
            batch_rule=self.methods.batch_rule,
            pending=pending,
            drift_rows=self.fitter.drift.rows_to_check(space.seqs),
            taken=fit.taken | self.refresher.leaving(space.keys),
            explorations=self.fitter.forecasts.explorations(self.neighborhoods),
            modeled_from=self.fitter.drift.start or 0,
            sought=fit.sought,
        )
        return plan(given, count)

    def records(self, keys: Sequence[str]) -> list[Record]:
        """The items of questions that were just planned."""
        if (space := self._space) is None or not keys:
            return []
        rows = np.array([space.row_of[key] for key in keys])
        return items.records(space.items.take(rows), self.schema)
