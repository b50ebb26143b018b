"""Streams that are long, sorted, or change."""

from concurrent.futures import Future

import numpy as np
import pytest
from sklearn.datasets import load_digits
from support import answer, ari, blobs, groups_of

from samekind import Learner
from samekind.data import items
from samekind.data.schema import Schema
from samekind.data.tables import to_table
from samekind.learning.core import Core
from samekind.model.model import scored
from samekind.model.summary import WORKING_SET_ROWS
from samekind.options import Options
from samekind.questions import Answer
from samekind.simulation import score


def core_with(points, background=None):
    """A core, and the rows as a scorer would pass them on."""
    core, table = Core(Options.of(ask="label"), background), to_table(points)
    core.configure(core.options, Schema().extended(table, core.options))
    return core, scored(items.numbered(table, 0), None, rated=True)


def tell(core, planned_questions, truth):
    for planned, record in zip(
        planned_questions, core.records([q.keys[0] for q in planned_questions]), strict=True
    ):
        core.absorb(Answer(planned, truth[record["__id"]], "one", 0), [record])


def test_a_team_gets_questions_while_a_refresh_is_under_way():
    class Stalled:
        def submit(self, work):
            self.work, self.future = work, Future()
            return self.future

    (points, truth), background = blobs(9000), Stalled()
    core, table = core_with(points, background)
    core.observe(table[:3000])
    pending, old = core.plan(20, []), core.fit().posterior.space
    core.observe(table[3000:])
    planned_questions = core.plan(30, pending)
    assert (len(planned_questions), core.fit().posterior.space is old) == (30, True)
    tell(core, pending + planned_questions, truth)
    assert core.fit().posterior.space is old
    background.future.set_result(background.work())
    assert (core.fit().posterior.space is old, len(core.fit().posterior.training.rows)) == (
        False,
        50,
    )


def test_an_item_that_arrivals_pushed_out_is_learned_from_once_it_is_answered():
    points, truth = blobs(100_000)
    core, table = core_with(points)
    core.observe(table[:4000])
    core.fit()
    core.refresher.idle = True
    core.observe(table[4000:])
    tell(core, core.plan(20, []), truth)
    core.refresher.idle = False
    assert core.fit().posterior.space.seqs.max() > 90_000
    assert len(core.fit().posterior.training.rows) == 20


def test_a_long_stream_sorted_by_group_is_learned_from_a_bounded_sample():
    points, truth = blobs(100_000, groups=8, width=8)
    order = np.argsort(list(truth.values()), kind="stable")
    learner = Learner(ask="label")
    for chunk in np.split(order, 20):
        learner.add(points[chunk], ids=chunk)
    answer(learner, truth, 20)
    assert len(learner._core.working_table()) == WORKING_SET_ROWS
    assert ari(learner, truth) > 0.99


@pytest.mark.parametrize(("ask", "seed"), [("label", 0), ("pair", 0), ("pair", 2)])
def test_a_new_rare_kind_gets_a_group_and_the_others_keep_their_ids(ask, seed):
    points, truth = blobs(30_000, groups=5, width=8)
    rare = np.array([name == "kind 4" for name in truth.values()])
    common = np.flatnonzero(~rare)
    learner = Learner(ask=ask, seed=seed)
    learner.add(points[common[:20_000]], ids=common[:20_000])
    answer(learner, truth, 60)
    before = groups_of(learner)
    later = np.sort(np.concatenate([common[20_000:22_000], np.flatnonzero(rare)[-20:]]))
    learner.add(points[later], ids=later)
    answer(learner, truth, 20)
    after = groups_of(learner)
    assert {after[item] for item in after if truth[item] == "kind 4"}.isdisjoint(before.values())
    assert np.mean([after[item] == group for item, group in before.items()]) > 0.995


def test_old_answers_give_way_when_the_concept_changes():
    points, truth = blobs(4000, groups=3)
    swap = {"kind 0": "kind 1", "kind 1": "kind 2", "kind 2": "kind 0"}
    truth = {item: swap[name] if int(item) >= 2000 else name for item, name in truth.items()}
    learner = Learner(ask="label")
    for chunk in np.split(points[:3500], 35):
        learner.add(chunk)
        answer(learner, truth, 3)
    predicted = learner.predict(points[3500:])["group"].to_pylist()
    assert np.mean(np.array(predicted) == list(truth.values())[3500:]) > 0.95


def test_a_threshold_that_follows_the_level_of_the_stream_is_learned():
    rng = np.random.default_rng(0)
    level, offset = (
        np.cumsum(rng.normal(size=3000)) * 0.05 + np.arange(3000) / 300,
        rng.normal(size=3000),
    )
    truth = {str(i): "high" if value > 0 else "low" for i, value in enumerate(offset)}
    rows, learner, hits = (level + offset)[:, None], Learner(ask="label"), []
    for start in range(0, 3000, 50):
        predicted = learner.predict(rows[start : start + 50])["group"].to_pylist()
        hits += [name == truth[str(start + i)] for i, name in enumerate(predicted)]
        learner.add(rows[start : start + 50])
        answer(learner, truth, 2)
    assert np.mean(hits[1500:]) > 0.8


def test_questions_go_on_when_the_working_set_is_used_up():
    points, truth = blobs(WORKING_SET_ROWS + 1500)
    learner = Learner(ask="label")
    learner.add(points)
    asked = answer(learner, truth, 10_000, batch=500)
    assert {question.items[0] for question in asked} == set(truth)


@pytest.mark.parametrize(("columns", "scale"), [(40, 100), (200, 8)])
def test_irrelevant_columns_are_played_down(columns, scale):
    """So many columns of one scale look like an embedding."""
    points, truth = blobs(1200, groups=6, width=3, spread=1.5)
    noise = np.random.default_rng(1).normal(size=(1200, columns)) * scale
    learner = Learner(ask="label")
    learner.add(np.hstack([points, noise]))
    answer(learner, truth, 70, batch=5)
    assert score(learner.assignments(), truth, "label") > 0.93


def test_real_digits_are_grouped_and_the_confidence_is_honest():
    digits = load_digits()
    learner = Learner(ask="label")
    truth = dict(zip(learner.add(digits.data), map(str, digits.target), strict=True))
    answer(learner, truth, 80, batch=5)
    table, quality = learner.assignments(), learner.status()["quality"]
    accuracy = score(table, truth, "label")
    assert accuracy > 0.95
    assert abs(table["confidence"].to_numpy().mean() - accuracy) < 0.05
    assert quality["low"] - 0.01 <= accuracy <= quality["high"] + 0.01
