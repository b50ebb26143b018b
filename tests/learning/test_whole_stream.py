"""Streams far longer than the working set, and more answers than the clusterer holds."""

import numpy as np
import pytest
from sklearn.metrics import f1_score
from support import answer, ari, blobs, groups_of

from samekind import Learner, Model
from samekind.learning.inference.training_set import MAX_TRAINING_ROWS


def with_rare(rows, rare, center, spread=1.0, seed=0):
    """One wide group, and a few rows around `center` in the middle of the stream."""
    rng = np.random.default_rng(seed)
    points, truth = rng.normal(size=(rows, 4)), np.full(rows, "usual", object)
    places = rng.choice(np.arange(rows // 4, rows // 2), rare, replace=False)
    points[places], truth[places] = center + spread * rng.normal(size=(rare, 4)), "rare"
    return points, dict(zip(map(str, range(rows)), truth, strict=True))


def found(project, truth):
    groups = groups_of(project)
    return [name == "rare" for name in truth.values()], [groups[i] == "rare" for i in truth]


def known(truth, name):
    return {"id": next(item for item in truth if truth[item] == name), "label": name}


@pytest.mark.parametrize("ask", ["label", "pair"])
def test_a_few_distant_rows_that_came_before_any_answer_get_a_group(ask):
    (points, truth), learner = with_rare(200_000, 20, center=12), Learner(ask=ask)
    learner.add(points)
    assert learner.status()["sweep"]["share"] == 0
    answer(learner, truth, 20, batch=2)
    groups = groups_of(learner)
    [group] = {groups[item] for item in truth if truth[item] == "rare"}
    assert list(groups.values()).count(group) == 20
    assert learner.status()["sweep"]["share"] == 1


def test_one_example_of_a_rare_group_is_followed_to_its_boundary():
    (points, truth), learner = with_rare(100_000, 100, [3.5, 3.5, 0, 0], 0.3), Learner(ask="label")
    learner.add(points)
    learner.import_answers([known(truth, "rare"), known(truth, "usual")])
    answer(learner, truth, 50, batch=10)
    assert f1_score(*found(learner, truth)) > 0.9


def test_seek_turns_the_questions_to_one_group():
    (points, truth), learner = with_rare(50_000, 200, [3, 3, 0, 0], 0.5), Learner(ask="label")
    learner.add(points)
    learner.import_answers([known(truth, "rare"), known(truth, "usual")])
    learner.configure(seek="Rare")
    assert [truth[q.items[0]] for q in answer(learner, truth, 50, batch=10)].count("rare") > 42


@pytest.fixture(scope="module")
def checkered():
    """A pattern too fine for the answers that the clusterer holds, and all of it answered."""
    points = np.random.default_rng(0).random((14_000, 2))
    names = np.array(["dark", "light"])[(points * 12).astype(int).sum(1) % 2]
    learner = Learner(ask="label")
    learner.add(points[:12_000])
    learner.import_answers({"id": np.arange(12_000), "label": names[:12_000]})
    return learner, points[12_000:], names[12_000:]


def test_every_answer_trains_the_model(checkered, tmp_path):
    learner, unseen, names = checkered
    assert learner.status()["answers"] > 7 * MAX_TRAINING_ROWS
    learner.model().save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert model.score(unseen, names) > 0.93
    assert list(model.predict(unseen)) == learner.predict(unseen)["group"].to_pylist()
    assert (model.classes_[model.predict_proba(unseen).argmax(1)] == model.predict(unseen)).all()


def test_an_answer_about_a_row_outside_the_working_set_forces_no_refresh():
    (points, truth), learner = blobs(20_000), Learner(ask="label")
    learner.add(points)
    answer(learner, truth, 8, batch=8)
    space = learner._core.fit().posterior.space
    outside = iter(sorted(set(range(20_000)) - set(space.seqs.tolist())))
    item = str(next(outside))
    learner.import_answers([{"id": item, "label": truth[item]}])
    assert learner._core.fit().posterior.space is space
    learner.import_answers([{"id": next(outside), "label": "a new name"}])
    assert "a new name" in learner.model().classes_


def test_columns_that_do_not_matter_do_not_hurt_among_categories():
    cells = np.random.default_rng(0).integers(3, size=(1000, 60))
    names = np.where(cells[:, 5] == 0, "first", np.where(cells[:, 17] == 1, "second", "third"))
    learner = Learner(ask="label")
    ids = learner.add({f"c{i}": np.array(list("abc"))[cells[:, i]] for i in range(60)})
    truth = dict(zip(ids, names, strict=True))
    answer(learner, truth, 70, batch=5)
    assert ari(learner, truth) > 0.95


def test_shares_of_a_sorted_stream_are_even_and_a_deletion_leaves_the_quality(tmp_path):
    rng = np.random.default_rng(0)
    truth = {str(i): "early" if i < 250_000 else "late" for i in range(500_000)}
    learner = Learner(ask="label")
    learner.add(rng.normal(size=(500_000, 2)) + np.repeat([[0], [3]], 250_000, 0))
    answer(learner, truth, 30, batch=10)
    before = learner.status()
    assert [group["share"] for group in before["group_list"]] == pytest.approx(
        [0.5, 0.5], abs=0.025
    )
    learner.save(tmp_path / "saved")  # A deletion brings a new fit, and so does loading.
    kept, erased = (Learner.load(tmp_path / "saved") for _ in range(2))
    erased.delete_items(["77"])
    assert erased.status()["quality"] == pytest.approx(kept.status()["quality"], abs=0.003)
