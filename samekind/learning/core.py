"""The bounded core that `Learner` and the learner actor both run."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor, Future
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Mask
from samekind.data import items, tables
from samekind.data.items import Record
from samekind.data.schema import Schema
from samekind.data.tables import ID, KEY, NOVELTY, SEQ
from samekind.learning.constraints.neighborhoods import Neighborhood, Neighborhoods
from samekind.learning.fitter import Fitter, Prepared, fitted_keys
from samekind.learning.inference import detrended_ridge
from samekind.learning.inference.distill import Distiller
from samekind.learning.inference.posterior import Beliefs
from samekind.learning.inference.quality import Quality, estimate_quality
from samekind.learning.inference.training_set import standing_groups
from samekind.learning.planning.planner import Situation, plan
from samekind.learning.rating import Rater
from samekind.learning.refresh import TEAM, Schedule
from samekind.learning.representation.working_set import WorkingSet
from samekind.learning.strategies.base import Scene
from samekind.model.hierarchy import Family
from samekind.model.model import Model
from samekind.model.summary import CAPACITY, NOVEL
from samekind.options import UNASSIGNED, Options
from samekind.questions import Answer, PlannedQuestion
from samekind.results.assignments import VIEW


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
    ) -> None:
        self.options = options
        self.schema = Schema()
        self.hoods = Neighborhoods()
        self.ids: dict[str, str] = {}
        """The id of each answered item, by key."""
        self.seen = 0
        """The highest sequence number observed, plus one."""
        self.resting = False
        """Set while nobody asks or answers. The growth of the stream then brings no refresh."""
        self._stored_items, self._background = stored_items, background
        self._coming: tuple[Future[Prepared], set[str]] | None = None
        """A refresh that is under way, and the keys of its working set."""
        self._working = WorkingSet(options.seed)
        self._fitter = Fitter(options, self.hoods)
        self._beliefs: Beliefs | None = None
        self._rater: Rater | None = None
        self._memory: dict[str, Any] = {}
        self._model: Model | None = None
        self._distiller: Distiller | None = None
        self._loss = 0.0
        self._shown: set[str] = set()
        self._offered: list[PlannedQuestion] = []
        self._unheld: list[Record] = []
        self._stale = self._must_refresh = False
        self._schedule = Schedule()
        self._seen_when_drained = self._team = 0

    def configure(self, options: Options, schema: Schema) -> None:
        self._stale |= options != self.options
        self.options, self.schema = options, schema

    def observe(self, candidates: pa.Table) -> None:
        """Take a scorer's summary."""
        self._working.offer(candidates, self.schema)
        self.seen = max(self.seen, pc.max(candidates[SEQ]).as_py() + 1)
        self._schedule.arrived += len(candidates)
        self._schedule.novel += int((candidates[NOVELTY].to_numpy() > NOVEL).sum())
        self._model = None
        if len(self._working) > 3 * CAPACITY:
            self.held()

    def absorb(self, answer: Answer, records: Iterable[Record]) -> None:
        """`records` are the answer's items, less any that have been deleted."""
        for record in records:
            key = record[KEY]
            held = self._beliefs and key in self._beliefs.space.row_of
            if key not in self.ids and not (held and (not self._coming or key in self._coming[1])):
                self._unheld.append(record)
                # A review can go on for thousands of items, each of which changes little.
                self._must_refresh |= not answer.query.review
                self._schedule.arrived += 1
            self.ids[key] = record[ID]
        self.hoods.absorb(answer)
        self._stale, self._model = True, None

    def held(self) -> pa.Table | None:
        """The working set, or None while it is empty."""
        if self._unheld:
            self._working.offer(tables.from_plain(self._unheld), self.schema)
            self._unheld = []
        if not len(self._working):
            return None
        pinned = self._shown.union(fitted_keys(self.hoods, self.ids))
        if self._beliefs is not None:
            # Arrivals may have pushed out an item that was asked about only afterwards.
            space = self._beliefs.space
            if lost := [space.row_of[k] for k in pinned - self._working.keys if k in space.row_of]:
                self._working.offer(space.items.take(sorted(lost)), self.schema)
        return self._working.settled(self.schema, pinned, self.ids)

    def forget(self, ids: Collection[str], before: int, keys: Collection[str]) -> None:
        """Drop these ids, all items before a sequence number, and these answered items."""
        self.ids = {key: item for key, item in self.ids.items() if key not in keys}
        self._stale, self._model = True, None
        if (held := self.held()) is not None:
            gone = pc.is_in(held[ID], pa.array(list(ids), pa.string())).to_numpy()
            self._working.remove(gone | (held[SEQ].to_numpy() < before))
            self._beliefs = self._coming = None

    def snapshot(self) -> dict[str, Any]:
        """What the answer log does not hold."""
        kept = {"seen": self.seen, "change": self._fitter.drift.change, "strategy": self._memory}
        return {"working": self.held(), **kept}

    def restore(self, snapshot: dict[str, Any]) -> None:
        if snapshot["working"] is not None:
            self._working.offer(snapshot["working"], self.schema)
        self.seen, self._fitter.drift.change = snapshot["seen"], snapshot["change"]
        self._memory = snapshot["strategy"]

    def is_outgrown(self) -> bool:
        return self._schedule.is_outgrown(self.seen, self._team)

    def _refresh_is_due(self) -> bool:
        if self._beliefs is None or self._must_refresh:
            return True
        counts = len(self.hoods.answers), self.hoods.marks.total(), self._team
        due = self._schedule.is_outdated(*counts) or (self.is_outgrown() and not self.resting)
        return due and not self._coming

    def beliefs(self) -> Beliefs | None:
        """None while there are no items."""
        prepared = None
        if self._refresh_is_due():
            prepared = self._prepared()
        elif self._coming and (self._coming[0].done() or not self._serves_a_team()):
            prepared, self._coming = self._coming[0].result(), None
        if prepared is not None:
            self._beliefs = self._fitter.refresh(self.options, prepared, self.ids)
            self._model = None
        elif self._stale and self._beliefs is not None:
            self._beliefs = self._fitter.update(self.options, self._beliefs, self.ids)
        self._stale = False
        return self._beliefs

    def _serves_a_team(self) -> bool:
        return self._background is not None and self._team >= TEAM

    def _prepared(self) -> Prepared | None:
        """Start a refresh. None if there are no items, or if it goes on in the background."""
        if (held := self.held()) is None:
            return None
        self._working.age()
        prepare = self._fitter.preparation(self.options, self.schema, held, self.ids)
        # Questions from a working set much smaller than the next would be about a mere prefix.
        serves = self._beliefs and 2 * len(self._beliefs.space) > len(held)
        can_wait = serves and self._serves_a_team() and not self._must_refresh
        self._schedule = Schedule(self.seen, len(self.hoods.answers), self.hoods.marks.total())
        self._coming, self._must_refresh = None, False
        if not (can_wait and self._background):
            return prepare()
        self._coming = self._background.submit(prepare), self._working.keys
        return None

    def _rater_of(self, beliefs: Beliefs) -> Rater:
        if self._rater is None or self._rater.scene.beliefs is not beliefs:
            self._rater = Rater(
                self.options.strategy, Scene(beliefs, self.options.seed, self._memory)
            )
        return self._rater

    @property
    def features_used(self) -> Mask | None:
        return self._fitter.clusterer.features_used

    def plan(
        self, count: int, pending: Sequence[PlannedQuestion], labelers: int = 1
    ) -> list[PlannedQuestion]:
        """The best `count` questions, given those that are open. Fewer if there are no more."""
        self._team = max(len(pending), labelers)
        # The last plan is still on offer, so its items must outlast a refresh too.
        self._shown = {key for query in (*pending[-512:], *self._offered) for key in query.keys}
        if not count or self.is_good_enough():
            return []
        self._refill()
        queries = self._planned(count, pending)
        enough = 1 if self._serves_a_team() else count
        if len(queries) < enough and (self._schedule.arrived or self._coming):
            self._must_refresh = True
            queries = self._planned(count, pending)
        self._shown.update(key for query in queries for key in query.keys)
        self._offered = queries[:512]
        return queries

    def is_settled(self, query: PlannedQuestion) -> bool:
        """Whether other answers have made this question pointless. A check never is."""
        known = query.kind != "rule" and all(key in self.hoods.of for key in query.keys)
        if query.avoid or not known:
            return not self.hoods.flagged.isdisjoint(query.keys)
        other = self.hoods.of[query.partner]
        if query.kind == "label":
            return other.name is not None
        hoods = (self.hoods.of[key] for key in query.subjects)
        return all(hood is other or hood.is_apart_from(other) for hood in hoods)

    def is_good_enough(self) -> bool:
        target = self.options.target_quality
        quality = None if target is None else self.quality()
        return quality is not None and quality.low >= (target or 1)

    def _refill(self) -> None:
        beliefs = self.beliefs() if len(self.ids) > CAPACITY // 2 else None
        if beliefs is None or not len(beliefs.space) < self.seen != self._seen_when_drained:
            return
        if sum(key not in self.ids for key in beliefs.space.keys) < CAPACITY // 8:
            known = pa.array([*self.ids.values(), *beliefs.space.items[ID].to_pylist()])
            if self._working.refill(self._stored_items(), known, self.schema):
                self._must_refresh = True
            else:
                self._seen_when_drained = self.seen

    def _planned(self, count: int, pending: Sequence[PlannedQuestion]) -> list[PlannedQuestion]:
        if (beliefs := self.beliefs()) is None:
            return []
        watched = self._fitter.drift.watched(beliefs.space.seqs)
        leaving = set(beliefs.space.keys) - self._coming[1] if self._coming else set()
        state = Situation(
            self.options, self.hoods, self._rater_of(beliefs), pending, watched, leaving
        )
        return plan(state, count)

    def records(self, keys: Sequence[str]) -> list[Record]:
        """The items of questions that were just planned."""
        if self._beliefs is None or not keys:
            return []
        space = self._beliefs.space
        return items.records(space.items.take([space.row_of[key] for key in keys]), self.schema)

    def model(self) -> Model | None:
        """None while there is no group."""
        beliefs = self.beliefs() if self.hoods.groups else None
        if self._model is None and beliefs is not None and beliefs.evidence.groups:
            names = [self.hoods.group_id(group) for group in beliefs.evidence.groups]
            latest = self._working.latest(detrended_ridge.WINDOW, self.schema)
            if self._distiller is None or self._distiller.space is not beliefs.space:
                self._distiller = Distiller(beliefs.space)
            rater = self._rater_of(beliefs)
            self._model, self._loss = self._distiller.distill(rater, names, self.options, latest)
        return self._model

    def view(self) -> pa.Table:
        """What overrides the model: the answers, then the beliefs about the working set."""
        beliefs = self.beliefs() if self.hoods.groups else None
        rows: dict[str, tuple[Any, ...]] = {}
        if beliefs is not None and beliefs.evidence.groups:
            names = [self.hoods.group_id(group) for group in beliefs.evidence.groups]
            family, ids = Family.of(names, self.options.hierarchy), beliefs.space.items[ID]
            found = family.fall_back(beliefs.best, beliefs.confidence, beliefs.probabilities.T)
            columns = beliefs.space.keys, ids.to_pylist(), *(part.tolist() for part in found)
            for key, item, best, sure in zip(*columns, strict=True):
                rows[key] = (item, key, family.names[best], sure, "model")
        settled = [(self.hoods.group_id(group), keys) for group, keys in self.groups().items()]
        for name, keys in (*settled, (UNASSIGNED, self.hoods.flagged & self.ids.keys())):
            rows.update({key: (self.ids[key], key, name, 1.0, "answer") for key in keys})
        return tables.from_tuples(rows.values(), VIEW)

    def quality(self) -> Quality | None:
        if not self.hoods.groups or (beliefs := self.beliefs()) is None:
            return None
        evidence, size = beliefs.evidence, len(beliefs.space)
        placed = {key for group in evidence.groups for key in group.members if key in self.ids}
        unsettled = beliefs.space.sampled & [key not in placed for key in beliefs.space.keys]
        total = self.seen if size == CAPACITY else size
        return estimate_quality(
            beliefs.confidence[unsettled],
            min(1.0, len(placed) / total),
            list(self.hoods.answers.values()),
            evidence.slip,
            self._loss * (1 - size / total),
        )

    def groups(self) -> dict[Neighborhood, list[str]]:
        """The groups that have an item or a share of one, with the keys of their members."""
        standing = standing_groups(self.hoods, self.options.expected_groups())
        members = {group: [key for key in group.members if key in self.ids] for group in standing}
        soft = (shares for key, shares in self.hoods.soft_labels().items() if key in self.ids)
        shared = {group for shares in soft for group, share in shares.items() if share}
        return {group: keys for group, keys in members.items() if keys or group in shared}
