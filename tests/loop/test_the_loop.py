"""Asking and answering, through `Learner` and through the service."""

import numpy as np
import pytest
from support import answer, ari, blobs, groups_of

from samekind import ConflictError, InputError, Learner, NotFoundError


def test_questions_are_offered_before_any_answer(new_project):
    project = new_project()
    ids = project.add(blobs(100)[0])
    first, second = project.ask(5), project.ask(5)
    assert ids == [str(number) for number in range(100)]
    assert len({question.id for question in first + second}) == 10
    assert all(q.kind == "pair" and len(set(q.items) & set(ids)) == 2 for q in first + second)
    assert set(groups_of(project).values()) == {"unassigned"}


@pytest.mark.parametrize("ask", ["pair", "label", "grid"])
def test_a_few_answers_group_every_item(new_project, ask):
    points, truth = blobs(6000, groups=4)
    project = new_project(ask=ask)
    project.add(points)
    answer(project, truth, 30)
    table, status = project.assignments(), project.status()
    assert table["id"].to_pylist() == list(truth)
    assert ari(project, truth) > 0.98
    assert set(table["source"].to_pylist()) == {"answer", "model"}
    assert [status[name] for name in ("items", "scored", "answers", "groups")] == [
        6000,
        6000,
        30,
        4,
    ]
    assert project.predict(points[:50])["group"].equals(table["group"][:50])
    assert project.status()["items"] == 6000


def test_an_empty_project_has_nothing_to_ask_or_export(new_project):
    project = new_project()
    assert project.add([]) == []
    assert project.ask(3) == []
    assert project.assignments().column_names == ["id", "group", "confidence", "source"]
    assert project.predict([{"x": 1}]).to_pylist() == [{"group": "unassigned", "confidence": 0}]
    with pytest.raises(NotFoundError, match="no model"):
        project.model()


@pytest.mark.parametrize("ask", ["pair", "label", "grid"])
def test_questions_end_when_all_is_placed_and_resume_with_new_items(new_project, ask):
    truth = {"0": "a", "1": "a", "2": "b", "3": "b"}
    project = new_project(ask=ask)
    project.add([{"x": 0.0}, {"x": 0.1}, {"x": 9.0}])
    assert len(answer(project, truth, 10)) <= 3
    assert project.ask() == []
    project.add([{"x": 9.1}])
    assert "3" in project.ask()[0].items


@pytest.mark.parametrize("ask", ["pair", "label", "grid"])
@pytest.mark.parametrize(
    "rows",
    [
        [{"x": 1.0, "y": 2.0}] * 50 + [{"x": 5.0, "y": 0.0}],
        [{"x": 7, "y": row % 2 * 9.5} for row in range(30)],
        [{"x": 7}] * 60,
        [{"x": 1.0}],
        [{"x": 3e38 * (-1) ** row, "y": 1e-38 * row} for row in range(50)],
    ],
    ids=["identical", "constant column", "only constant", "one item", "extreme"],
)
def test_degenerate_data_gives_finite_scores(new_project, rows, ask):
    project = new_project(ask=ask)
    truth = dict(zip(project.add(rows), (str(row["x"]) for row in rows), strict=True))
    answer(project, truth, 8)
    for table in (project.assignments(), project.predict(rows)):
        confidence = table["confidence"].to_numpy()
        assert len(table) == len(rows)
        assert ((confidence >= 0) & (confidence <= 1)).all()


def test_the_same_seed_and_calls_give_the_same_questions():
    points, truth = blobs(500, groups=5, spread=4)

    def questions(seed):
        learner = Learner(seed=seed)
        learner.add(points)
        return answer(learner, truth, 45, batch=3)

    assert questions(1) == questions(1)
    assert questions(1) != questions(2)


def test_an_answer_counts_once_and_can_be_changed_or_undone(new_project):
    project = new_project(ask="label")
    project.add(blobs(20)[0])
    [question] = project.ask()
    for name in ("first", "First ", "second"):
        project.tell(question, name)
        assert project.status()["answers"] == 1
    assert groups_of(project)[question.items[0]] == "second"
    project.undo(question)
    project.undo(question)
    assert project.status()["answers"] == 0
    assert set(groups_of(project).values()) == {"unassigned"}
    log = project.answers().select(["answer", "status"]).to_pylist()
    assert [tuple(row.values()) for row in log] == [("first", "replaced"), ("second", "undone")]


def test_a_bad_answer_is_refused_and_changes_nothing(new_project):
    project = new_project()
    project.add(blobs(20)[0])
    [question] = project.ask()
    for wrong in ("yes", 1, 0.5, [True]):
        with pytest.raises(InputError):
            project.tell(question, wrong)
    with pytest.raises(NotFoundError):
        project.tell("no-such-question", True)
    assert project.status()["answers"] == 0
    project.tell(question, np.True_)
    assert project.status()["answers"] == 1


def test_a_grid_takes_only_its_own_ids(new_project):
    project = new_project(ask="grid")
    project.add(blobs(40)[0])
    [question] = project.ask()
    assert len(set(question.items)) == 12
    for wrong in (True, "3", [question.items[0]], ["stranger"]):
        with pytest.raises(InputError):
            project.tell(question, wrong)
    project.tell(question, question.items[2:])
    assert project.answers()["answer"].to_pylist() == ["same"] + ["different"] * 10


def test_a_bad_option_is_named(new_project):
    with pytest.raises(InputError, match="strategy='best'"):
        new_project(strategy="best")
    with pytest.raises(ConflictError, match="ask is fixed"):
        new_project().configure(ask="label")


def test_questions_stop_at_a_budget_and_go_on_when_it_is_raised(new_project):
    points, truth = blobs(200)
    project = new_project(budget=7)
    project.add(points)
    assert len(answer(project, truth, 50, batch=3)) == 7
    project.configure(budget=9)
    assert len(project.ask(5)) == 2


def test_questions_keep_to_a_share_of_the_stream(new_project):
    points, truth = blobs(300)
    project = new_project(question_share=0.02)
    for chunk in np.split(points, 3):
        project.add(chunk)
        assert len(answer(project, truth, 50)) == 2


def test_questions_keep_to_a_rate(new_project):
    points, truth = blobs(100)
    project = new_project(questions_per_hour=4)
    project.add(points)
    assert len(answer(project, truth, 50, batch=3)) == 4


def test_the_rate_and_leases_run_out_with_the_clock():
    now = [0.0]
    learner = Learner(ask="label", questions_per_hour=3, lease_seconds=60, clock=lambda: now[0])
    learner.add(blobs(3)[0])
    left = learner.ask(5)
    now[0] = 61
    assert (len(left), learner.ask()) == (3, [])
    now[0] = 3601
    assert set(learner.ask(5)) == set(left)


def test_questions_stop_at_a_target_quality(new_project):
    points, truth = blobs(1000)
    project = new_project(target_quality=0.9)
    project.add(points)
    assert 3 < len(answer(project, truth, 300)) < 100
    assert project.status()["quality"]["low"] >= 0.9
    assert ari(project, truth) > 0.95
