"""What every strategy, batch rule and clusterer must do."""

import numpy as np
import pytest
from support import answer, ari, blobs, groups_of

from samekind import Learner, Model, registry
from samekind.data import items
from samekind.data.tables import SEQ, to_table
from samekind.model.model import scored
from samekind.model.summary import summarize

STRATEGIES, BATCH_RULES, CLUSTERERS = map(registry.names, ("strategy", "batch", "clusterer"))
METHODS = [
    *({"strategy": name} for name in STRATEGIES),
    *({"batch": name} for name in BATCH_RULES if name != "diverse"),
    *({"clusterer": name} for name in CLUSTERERS if name != "ensemble"),
    {"clusterer": "mpck", "merge": "distance-greedy", "n_groups": 3},
    {"estimator": "logistic-regression"},
    {"ask": "mixed"},
    {"ask": "rule"},
]
every_method = pytest.mark.parametrize(
    "method", METHODS, ids=lambda m: "-".join(map(str, m.values()))
)
DEGENERATE = {
    "one row": [{"x": 1.0}],
    "two rows": [{"x": 1.0}, {"x": 2.0}],
    "all alike": [{"x": 1.0, "c": "a"}] * 12,
    "holes": [
        {"x": None if i % 2 else i % 3, "y": 5, "c": [None, "a", "b"][i % 3]} for i in range(12)
    ],
}


def trained(method, count, batch=4):
    points, truth = blobs(150)
    learner = Learner(**method)
    learner.add(points)
    return learner, truth, answer(learner, truth, count, batch)


@every_method
def test_it_learns_repeats_nothing_and_follows_its_seed(method):
    learner, truth, questions = trained(method, 60)
    # Only a check of a doubtful answer may show the same items again.
    fresh = [q for q in questions if not learner._queue.find(q.id).avoid]
    assert len({(q.kind, frozenset(q.items), str(q.conditions)) for q in fresh}) == len(fresh) > 30
    assert ari(learner, truth) > 0.85
    assert trained(method, 16)[2] == questions[:16]


@every_method
@pytest.mark.parametrize("ask", ["pair", "label"])
def test_degenerate_data_runs_out_of_questions(method, ask):
    for rows in DEGENERATE.values():
        learner = Learner(**({} if "agq" in method.get("strategy", "") else {"ask": ask}) | method)
        truth = {item: f"kind {int(item) % 3}" for item in learner.add(rows)}
        assert len(answer(learner, truth, 100, batch=5)) < 100
        confidence = learner.assignments()["confidence"].to_numpy()
        assert len(confidence) == len(rows)
        assert ((confidence >= 0) & (confidence <= 1)).all()


@every_method
def test_it_goes_on_after_saving_and_loading(method, tmp_path):
    learner, truth, earlier = trained(method, 24)
    learner.save(tmp_path / "saved")
    loaded = Learner.load(tmp_path / "saved")
    assert groups_of(loaded) == groups_of(learner)
    later = answer(loaded, truth, 8, 4)
    assert len({question.id for question in earlier + later}) == 32


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_stored_model_rates_new_rows_by_the_strategy(strategy):
    learner = trained({"strategy": strategy, "ask": "label"}, 24)[0]
    rows = items.numbered(to_table(blobs(200, seed=1, spread=4)[0]), 0)
    own, stored = learner.model(), Model.from_bytes(learner.model().to_bytes())
    ratings = stored.scores(rows, rated=True).rating
    np.testing.assert_array_equal(ratings, own.scores(rows, rated=True).rating)
    assert ratings.min() >= 0 < ratings.std()
    assert (stored.acquisition is None) == (strategy == "auto")


def test_a_summary_holds_what_the_strategy_rates_highest():
    rng, learner = np.random.default_rng(0), Learner(strategy="density", ask="label")
    learner.add(rng.normal(size=(200, 2)))
    for question, name in zip(learner.ask(2), "ab", strict=True):
        learner.tell(question, name)
    shard = rng.normal(size=(5000, 2))
    shard *= 1 + 6 / np.linalg.norm(shard, axis=1, keepdims=True)
    shard[100:110] = rng.normal(size=(10, 2)) / 10
    rows = scored(items.numbered(to_table(shard), 10**7), learner.model(), rated=True)
    passed = summarize(rows, 0, None)[SEQ].to_numpy() - 10**7
    assert len(passed) < 400
    assert set(range(100, 110)) <= set(passed)


@every_method
def test_it_runs_in_the_service(method, server, name):
    points, truth = blobs(300)
    project = server.client().create_project(name, **method)
    project.add(points[:150])
    asked = answer(project, truth, 12, batch=4)
    project.model()
    project.add(points[150:])
    assert len(project.assignments()) == 300
    status = project.status()
    assert (len(asked), status["set_aside"], status["fault"]) == (12, 0, None)
    server.client().delete_project(name)
