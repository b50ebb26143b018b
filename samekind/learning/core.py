"""The bounded core that `Learner` and the learner actor both run."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Mask
from samekind.data import items, tables
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY, NOVELTY, SEQ
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.fit import Fit
from samekind.learning.fitter import Fitter, Prepared, fitted_keys
from samekind.learning.inference import detrended_ridge
from samekind.learning.inference.distill import Distiller
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.quality import Quality, estimate_quality
from samekind.learning.inference.training_set import standing_groups
from samekind.learning.methods import Methods
from samekind.learning.planning.candidates import PlanInput
from samekind.learning.planning.planner import plan
from samekind.learning.refresh import Counts, Refresher
from samekind.learning.representation.working_set import WorkingSet
from samekind.learning.strategies.base import BoundStrategy, StrategyContext
from samekind.model.hierarchy import LabelTree
from samekind.model.model import Model
from samekind.model.summary import NOVEL, WORKING_SET_ROWS
from samekind.options import UNASSIGNED, Options
from samekind.questions import Answer, PlannedQuestion
from samekind.results.assignments import VIEW

_OFFERED = 512
"""The items of so many open questions, and of as many planned ones, outlast a refresh."""


class Core:
    """Observe candidates, absorb answers, plan questions, give a model.

    Observing and absorbing only take note. The work is done when a result is asked for, once for
    however many answers have come. `stored_items` reads the stream again, for when the answers
    have used up the working set. With `background`, a team is not held up by a refresh.
    """

    def __init__(
        self,
        options: Options,
        stored_items: Callable[[], Iterable[pa.Table]],
        background: Executor | None = None,
        methods: Methods | None = None,
    ) -> None:
        self.options, self.schema = options, Schema()
        self.neighborhoods = Neighborhoods()
        self.ids: dict[str, str] = {}
        """The id of each answered item, by key."""
        self.seen = 0
        """The highest sequence number observed, plus one."""
        self.refresher = Refresher(background)
        self.methods = methods or Methods.of(options)
        self._stored_items = stored_items
        self._working = WorkingSet(options.seed)
        self._fitter = Fitter(options, self.methods, self.neighborhoods)
        self._memory: dict[str, Any] = {}
        self._fit: Fit | None = None
        self._revision = 0
        self._distiller: Distiller | None = None
        self._loss = 0.0
        self._shown: set[str] = set()
        self._offered: list[PlannedQuestion] = []
        self._unheld: list[Record] = []
        self._seen_when_drained = 0

    def configure(self, options: Options, schema: Schema) -> None:
        self._revision += options != self.options
        self.options, self.schema = options, schema

    def observe(self, candidates: pa.Table) -> None:
        """Take a scorer's summary."""
        self._working.offer(candidates, self.schema)
        self.seen = max(self.seen, pc.max(candidates[SEQ]).as_py() + 1)
        novel = int((candidates[NOVELTY].to_numpy() > NOVEL).sum())
        self.refresher.note_arrivals(len(candidates), novel)
        if len(self._working) > 3 * WORKING_SET_ROWS:
            self.working_table()

    def absorb(self, answer: Answer, records: Iterable[Record]) -> None:
        """`records` are the answer's items, less any that have been deleted."""
        refresher = self.refresher
        for record in records:
            key = record[KEY]
            held = self._fit and key in self._fit.posterior.space.row_of
            stays = not refresher.is_under_way or key in refresher.coming_keys
            if key not in self.ids and not (held and stays):
                self._unheld.append(record)
                refresher.note_arrivals(1)
                if not answer.query.review:
                    refresher.demand()
            self.ids[key] = record[ID]
        self.neighborhoods.absorb(answer)
        self._revision += 1

    def working_table(self) -> pa.Table | None:
        """The working set, or None while it is empty."""
        if self._unheld:
            self._working.offer(tables.from_plain(self._unheld), self.schema)
            self._unheld = []
        if not len(self._working):
            return None
        pinned = self._shown.union(fitted_keys(self.neighborhoods, self.ids))
        if self._fit is not None:
            # Arrivals may have pushed out an item that was asked about only afterwards.
            space = self._fit.posterior.space
            if lost := [space.row_of[k] for k in pinned - self._working.keys if k in space.row_of]:
                self._working.offer(space.items.take(sorted(lost)), self.schema)
        return self._working.settled(self.schema, pinned, self.ids)

    def forget(self, ids: Collection[str], before: int, keys: Collection[str]) -> None:
        """Drop these ids, all items before a sequence number, and these answered items."""
        self.ids = {key: item for key, item in self.ids.items() if key not in keys}
        if (held := self.working_table()) is not None:
            gone = pc.is_in(held[ID], pa.array(list(ids), pa.string())).to_numpy()
            self._working.remove(gone | (held[SEQ].to_numpy() < before))
        self._fit = None
        self.refresher.demand()

    def snapshot(self) -> dict[str, Any]:
        """What the answer log does not hold."""
        kept = {"seen": self.seen, "change": self._fitter.drift.change, "strategy": self._memory}
        return {"working": self.working_table(), **kept}

    def restore(self, snapshot: dict[str, Any]) -> None:
        if snapshot["working"] is not None:
            self._working.offer(snapshot["working"], self.schema)
        self.seen, self._fitter.drift.change = snapshot["seen"], snapshot["change"]
        self._memory = snapshot["strategy"]

    def fit(self) -> Fit | None:
        """None while there are no items."""
        if (prepared := self._refreshed()) is not None:
            self._set_fit(self._fitter.refresh(self.options, prepared, self.ids))
        elif self._fit is not None and self._fit.revision != self._revision:
            self._set_fit(self._fitter.update(self.options, self._fit.posterior, self.ids))
        return self._fit

    def _set_fit(self, posterior: Posterior) -> None:
        context = StrategyContext(posterior, self.options.seed, self._memory)
        names = list(map(self.neighborhoods.group_id, posterior.training.groups))
        self._fit = Fit(self._revision, BoundStrategy(self.methods.strategy, context), names)

    def _refreshed(self) -> Prepared | None:
        explanations = self.neighborhoods.tally.explanations.total()
        now = Counts(self.seen, len(self.neighborhoods.answers), explanations)
        if not self.refresher.is_due(now):
            return self.refresher.finished()
        if (held := self.working_table()) is None:
            return None
        self._working.age()
        prepare = self._fitter.preparation(self.options, self.schema, held, self.ids)
        old_rows = len(self._fit.posterior.space) if self._fit else 0
        return self.refresher.start(prepare, now, self._working.keys, old_rows)

    def posterior(self) -> Posterior | None:
        return None if (fit := self.fit()) is None else fit.posterior

    @property
    def features_used(self) -> Mask | None:
        return self._fitter.clusterer.features_used

    def plan(
        self, count: int, pending: Sequence[PlannedQuestion], labelers: int = 1
    ) -> list[PlannedQuestion]:
        """The best `count` questions, given those that are open. Fewer if there are no more."""
        self.refresher.team = max(len(pending), labelers)
        # The last plan is still on offer, so its items must outlast a refresh too.
        self._shown = {
            key for query in (*pending[-_OFFERED:], *self._offered) for key in query.keys
        }
        if not count or self.is_good_enough():
            return []
        self._refill()
        queries = self._planned(count, pending)
        enough = 1 if self.refresher.serves_a_team else count
        if len(queries) < enough and self.refresher.has_more:
            self.refresher.demand()
            queries = self._planned(count, pending)
        self._shown.update(key for query in queries for key in query.keys)
        self._offered = queries[:_OFFERED]
        return queries

    def is_settled(self, query: PlannedQuestion) -> bool:
        """Whether other answers have made this question pointless. A check never is."""
        by_node = self.neighborhoods.by_node
        known = not query.conditions and all(key in by_node for key in query.keys)
        if query.avoid or not known:
            return not self.neighborhoods.flagged.isdisjoint(query.keys)
        other = by_node[query.partner]
        if not query.behavior.compares:
            return other.name is not None
        subjects = (by_node[key] for key in query.subjects)
        return all(subject is other or subject.is_apart_from(other) for subject in subjects)

    def is_good_enough(self) -> bool:
        target = self.options.target_quality
        quality = None if target is None else self.quality()
        return quality is not None and quality.low >= (target or 1)

    def _refill(self) -> None:
        posterior = self.posterior() if len(self.ids) > WORKING_SET_ROWS // 2 else None
        if posterior is None or not len(posterior.space) < self.seen != self._seen_when_drained:
            return
        if sum(key not in self.ids for key in posterior.space.keys) < WORKING_SET_ROWS // 8:
            known = pa.array([*self.ids.values(), *posterior.space.items[ID].to_pylist()])
            if self._working.refill(self._stored_items(), known, self.schema):
                self.refresher.demand()
            else:
                self._seen_when_drained = self.seen

    def _planned(self, count: int, pending: Sequence[PlannedQuestion]) -> list[PlannedQuestion]:
        if (fit := self.fit()) is None:
            return []
        space, refresher = fit.posterior.space, self.refresher
        given = PlanInput(
            self.options,
            self.neighborhoods,
            fit.strategy,
            self.methods.batch_rule,
            pending,
            self._fitter.drift.rows_to_check(space.seqs),
            set(space.keys) - refresher.coming_keys if refresher.is_under_way else set(),
        )
        return plan(given, count)

    def records(self, keys: Sequence[str]) -> list[Record]:
        """The items of questions that were just planned."""
        if self._fit is None or not keys:
            return []
        space = self._fit.posterior.space
        return items.records(space.items.take([space.row_of[key] for key in keys]), self.schema)

    def model(self) -> Model | None:
        """None while there is no group."""
        fit = self.fit() if self.neighborhoods.groups else None
        if fit is None or not fit.names:
            return None
        if fit.model is None or fit.model[0] != self.seen:
            latest = self._working.latest(detrended_ridge.WINDOW, self.schema)
            if self._distiller is None or self._distiller.space is not fit.posterior.space:
                self._distiller = Distiller(fit.posterior.space)
            model, self._loss = self._distiller.distill(
                fit.posterior, fit.strategy.acquisition, fit.names, self.options, latest
            )
            fit.model = self.seen, model
        return fit.model[1]

    def view(self) -> pa.Table:
        """What overrides the model: the answers, then the posterior of the working set."""
        fit = self.fit() if self.neighborhoods.groups else None
        rows: dict[str, tuple[Any, ...]] = {}
        if fit is not None and fit.names:
            posterior, tree = fit.posterior, LabelTree.of(fit.names, self.options.hierarchy)
            found = tree.fall_back(posterior.best, posterior.confidence, posterior.probabilities.T)
            ids = posterior.space.items[ID]
            columns = posterior.space.keys, ids.to_pylist(), *(part.tolist() for part in found)
            for key, item, best, sure in zip(*columns, strict=True):
                rows[key] = (item, key, tree.names[best], sure, "model")
        settled = [(self.neighborhoods.group_id(g), keys) for g, keys in self.groups().items()]
        for name, keys in (*settled, (UNASSIGNED, self.neighborhoods.flagged & self.ids.keys())):
            rows.update({key: (self.ids[key], key, name, 1.0, "answer") for key in keys})
        return tables.from_tuples(rows.values(), VIEW)

    def quality(self) -> Quality | None:
        if not self.neighborhoods.groups or (posterior := self.posterior()) is None:
            return None
        training, size = posterior.training, len(posterior.space)
        placed = {key for group in training.groups for key in group.members if key in self.ids}
        unsettled = posterior.space.sampled & [key not in placed for key in posterior.space.keys]
        total = self.seen if size == WORKING_SET_ROWS else size
        return estimate_quality(
            posterior.confidence[unsettled],
            min(1.0, len(placed) / total),
            self.neighborhoods.tally,
            len(self.neighborhoods.answers),
            training.error_rate,
            self._loss * (1 - size / total),
        )

    def groups(self) -> dict[Neighborhood, list[str]]:
        """The groups that have an item or a share of one, with the keys of their members."""
        standing = standing_groups(self.neighborhoods, self.options.expected_groups())
        members = {group: [key for key in group.members if key in self.ids] for group in standing}
        soft = (shares for k, shares in self.neighborhoods.soft_labels().items() if k in self.ids)
        shared = {group for shares in soft for group, share in shares.items() if share}
        return {group: keys for group, keys in members.items() if keys or group in shared}
