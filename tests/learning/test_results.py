"""Results that were once wrong without a sign of it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import load_digits
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import answer, blobs, groups_of

from samekind import InputError, Learner
from samekind.simulation import score


def pixel_columns(learner):
    return learner._core.fit().posterior.space.featurizer.pixel_columns()


@pytest.mark.parametrize("memory", [1.0, 0.8])
def test_monthly_values_are_not_taken_for_a_picture(memory):
    """Each year is like the one before, and the groups differ only in their level."""
    rng = np.random.default_rng(0)
    levels, years = rng.integers(3, size=600), [rng.normal(size=(600, 12))]
    for _ in range(11):
        years.append(memory * years[-1] + (1 - memory**2) ** 0.5 * rng.normal(size=(600, 12)))
    learner = Learner(ask="label")
    values = np.hstack(years) + 0.2 * rng.normal(size=(600, 144)) + 1.5 * levels[:, None]
    truth = dict(zip(learner.add(values), map(str, levels), strict=True))
    answer(learner, truth, 70, batch=5)
    assert score(learner.assignments(), truth, "label") > 0.95


def test_pixels_can_be_stated_and_denied():
    digits = load_digits().data[:200]
    enlarged = digits.reshape(-1, 8, 8).repeat(2, 1).repeat(2, 2)
    for rows, role, expected in [
        (digits, None, []),
        (digits, "pixels", ["features"]),
        (enlarged, None, ["features"]),
        (enlarged, "vector", []),
    ]:
        learner = Learner(roles={"features": role} if role else {})
        learner.add(rows)
        learner.ask()
        assert pixel_columns(learner) == expected
    with pytest.raises(InputError, match="pixels are a square"):
        Learner(roles={"features": "pixels"}).add(digits[:, :60])


@pytest.mark.parametrize("listed", [[], ["TCP"]])
def test_a_locked_list_has_every_name_that_comes_out(new_project, listed):
    names = ["TCP/IP", "TCP/UDP", "other"]
    project = new_project(ask="label", groups=names + listed, locked=True)
    project.add({"x": np.append(np.linspace(0, 1, 60), np.linspace(9, 10, 30))})
    labels = [{"id": i, "label": names[i // 3 % 2]} for i in range(0, 60, 3)]
    project.import_answers([*labels, *({"id": i, "label": "other"} for i in range(60, 90, 3))])
    predicted = project.predict({"x": np.linspace(0, 1, 200)})["group"].to_pylist()
    assert {*groups_of(project).values(), *predicted} == {*names, *listed}


def test_groups_may_be_rows_with_descriptions():
    rows = [{"name": "a", "description": "b"}, {"name": 3.0}, "c"]
    assert Learner(groups=rows).options.groups == {"a": "b", "3": "", "c": ""}
    for bad in ([{"title": "a"}], [["a", "b"]]):
        with pytest.raises(InputError, match="option groups"):
            Learner(groups=bad)


@pytest.mark.parametrize("ask", ["label", "pair", "grid"])
def test_what_is_said_of_an_item_covers_its_copies(new_project, ask):
    project = new_project(ask=ask)
    rows = [{"x": i % 6, "shade": f"tone {i % 6 // 3}"} for i in range(120)]
    truth = dict(zip(project.add(rows), (row["shade"] for row in rows), strict=True))
    shown = {item for question in answer(project, truth, 100, batch=3) for item in question.items}
    assert sorted(int(item) % 6 for item in shown) == list(range(6))
    [late] = project.add([{"x": "4.0", "shade": " tone 1"}])
    groups = groups_of(project)
    assert all(groups[item] == groups[str(int(item) % 6)] for item in truth)
    assert (groups[late], project.ask()) == (groups["4"], [])
    assert set(project.assignments()["source"].to_pylist()) == {"answer"}


def test_unsure_covers_copies_until_it_is_taken_back(new_project):
    project = new_project(ask="label")
    project.add({"x": [1.5] * 30})
    [question] = project.ask(5)
    project.tell(question, None)
    assert project.ask() == []
    project.undo(question)
    assert len(project.ask()) == 1


def test_copies_outside_the_working_set_follow_their_answer_and_their_own_stands():
    points, truth = blobs(9000)
    points[::100] = points[0]
    learner = Learner(ask="label")
    learner.add(points)
    labels = [{"id": i, "label": truth[str(i)]} for i in range(1, 40)]
    odd = [{"id": i, "label": name} for i, name in ((0, "odd"), (100, "odd"), (200, "kind 1"))]
    learner.import_answers(labels + odd)
    groups = groups_of(learner)
    assert [groups[str(i)] for i in range(0, 9000, 100)] == ["odd", "odd", "kind 1"] + ["odd"] * 87


def test_a_model_is_a_fitted_scikit_learn_classifier():
    points, _ = blobs(200, groups=2)
    frame, scaler = pd.DataFrame(points, columns=list("abcd")), StandardScaler()
    names = np.where(points[:, 0] > points[:, 0].mean(), "yes", "no")
    learner = Learner(ask="label")
    learner.add(scaler.fit_transform(frame))
    learner.import_answers([{"id": i, "label": names[i]} for i in np.argsort(names)[::-9]])
    model = learner.model()
    pipeline = make_pipeline(scaler, model)
    assert (model.groups, list(model.classes_)) == (["yes", "no"], ["no", "yes"])
    assert is_classifier(model) and is_classifier(pipeline)
    assert roc_auc_score(names, pipeline.predict_proba(frame)[:, 1]) == 1
    assert pipeline.fit(frame, names).score(frame, names) == 1
    assert get_scorer("roc_auc")(pipeline, frame, names) == 1
    assert get_scorer("neg_log_loss")(model, scaler.transform(frame), names) > -0.2
