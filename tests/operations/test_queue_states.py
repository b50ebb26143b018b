"""The queue's scripts on a real Redis, against a plain model, under any order of events."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from samekind import ConflictError, NotFoundError
from samekind.data.tables import ID, KEY
from samekind.questions import PlannedQuestion
from samekind.results.answer_log import with_statuses
from samekind.store import shards
from samekind.store.freshness import Plan
from samekind.store.learner_store import LearnerStore
from samekind.store.projects import FencedError, Store
from samekind.store.question_queue import QuestionQueue

QUESTIONS = [f"{number:08x}" for number in range(6)]
questions, labelers = st.sampled_from(QUESTIONS), st.sampled_from("ab")


class QueueStates(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        store.redis.flushall()
        self.project = store.create("p", {"ask": "label"})
        shards.append(self.project, pa.table({"x": [0.5]}), None, "batch", 1 << 20)
        self.queue, self.learner_store = QuestionQueue(self.project), LearnerStore(self.project)
        self.ready, self.held, self.lapsed, self.seen = [], set(), set(), set()
        self.standing, self.late, self.skipped = {}, set(), set()

    @rule(wanted=st.lists(questions, unique=True))
    def refill(self, wanted):
        planned_questions = [PlannedQuestion(q, "label", (f"item {q}",)) for q in wanted]
        records = [{KEY: key, ID: key} for key in self.learner_store.lacking(planned_questions)]
        asked = self.project.state()["asked_about"]
        self.learner_store.replace_questions(
            planned_questions, records, [], Plan(asked_about=asked)
        )
        self.ready = [q for q in wanted if q not in {*self.held, *self.lapsed, *self.standing}]

    @rule(labeler=labelers, count=st.integers(1, 3))
    def lease(self, labeler, count):
        reply = self.project.run("lease", labeler, count, 300, 0, -1, -1)
        offered = [
            q for q in [*sorted(self.lapsed), *self.ready] if (q, labeler) not in self.skipped
        ]
        expected = offered[:count]
        leased = [] if reply == b"wait" else reply
        assert [planned.split(b'"')[3].decode() for planned, _ in leased] == expected
        assert all(record for _, records in leased for record in records)
        self.ready = [q for q in self.ready if q not in expected]
        self.lapsed -= set(expected)
        self.held |= set(expected)
        self.seen |= set(expected)

    @precondition(lambda self: self.held)
    @rule(data=st.data(), skipper=st.none() | labelers)
    def let_a_lease_end(self, data, skipper):
        question = data.draw(st.sampled_from(sorted(self.held)))
        self.queue.release(question, skipper)
        self.held.remove(question)
        self.lapsed.add(question)
        self.skipped.add((question, skipper))

    @rule(
        question=questions,
        labeler=labelers,
        name=st.sampled_from(["x", "y"]),
        times=st.integers(1, 2),
    )
    def answer(self, question, labeler, name, times):
        if question not in self.seen:
            with pytest.raises(NotFoundError):
                self.queue.tell(question, name, labeler)
            return
        outcomes = [self.queue.tell(question, name, labeler) for _ in range(times)]
        owner, said = self.standing.get(question, (labeler, None))
        if owner != labeler:
            assert outcomes == ["late"] * times
            self.late.add((question, labeler))
            return
        assert outcomes == ["unchanged" if said == name else "counted", "unchanged"][:times]
        self.standing[question] = labeler, name
        self.ready = [q for q in self.ready if q != question]
        self.held.discard(question)
        self.lapsed.discard(question)

    @precondition(lambda self: self.seen)
    @rule(data=st.data(), labeler=labelers)
    def undo(self, data, labeler):
        question = data.draw(st.sampled_from(sorted(self.seen)))
        if self.standing.get(question, [labeler])[0] == labeler:
            self.queue.undo(question, labeler)
            self.standing.pop(question, None)
        else:
            with pytest.raises(ConflictError):
                self.queue.undo(question, labeler)

    @rule()
    def replace_the_learner(self):
        old, self.learner_store = self.learner_store, LearnerStore(self.project)
        with pytest.raises(FencedError):
            old.replace_questions([], [], [], Plan())

    @invariant()
    def the_log_gives_what_stands(self):
        log = with_statuses(self.queue.log())
        counted = [
            (a.question.id, (a.labeler, a.value)) for a, status in log if status == "counted"
        ]
        late = [(a.question.id, a.labeler) for a, status in log if status == "late"]
        assert (sorted(counted), Counter(late)) == (
            sorted(self.standing.items()),
            Counter(self.late),
        )
        counts = self.queue.counts()
        expected = len(self.standing), len(self.held), len(self.ready)
        assert (counts["answers"], counts["open"], counts["ready"]) == expected


def test_the_queue_agrees_with_its_model(addresses):
    store = Store(*addresses)
    quick = settings(max_examples=50, stateful_step_count=40)
    run_state_machine_as_test(lambda: QueueStates(store), settings=quick)
