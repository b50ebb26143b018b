"""Answers that contradict each other, come in any order, or are taken back."""

import numpy as np
import pytest
from support import answer, ari, blobs, groups_of

from samekind import InputError, Learner

ABC = [{"x": 0.0}, {"x": 4.0}, {"x": 5.0}]


def pairs(*constraints):
    return [{"id": a, "other_id": b, "same": sign == "="} for a, sign, b in constraints]


def test_a_conflict_is_shown_and_asked_about_again(new_project):
    project = new_project()
    project.add(ABC, ids=list("abc"))
    project.import_answers(pairs("a=b", "b=c", "a≠c"))
    assert len(project.status()["conflicts"]) == 1
    truth = {"a": "one", "b": "two", "c": "two"}
    assert answer(project, truth, 10)
    groups = groups_of(project)
    assert groups["a"] != groups["b"] == groups["c"]
    assert project.status()["conflicts"] == []


@pytest.mark.parametrize(
    "constraints", [("a≠c", "b≠c"), ("b≠c", "a≠c"), ("c≠a", "c≠b"), ("c≠b", "a≠c")]
)
def test_with_two_groups_two_differences_imply_a_sameness(new_project, constraints):
    project = new_project(n_groups=2)
    project.add(ABC, ids=list("abc"))
    project.import_answers(pairs(*constraints))
    groups = groups_of(project)
    assert groups["a"] == groups["b"] != groups["c"]


def test_unsure_then_same_then_undo(new_project):
    project = new_project()
    project.add(ABC[:2])
    [question] = project.ask()
    project.tell(question, None)
    assert (project.status()["groups"], project.ask()) == (0, [])
    project.tell(question, True)
    assert project.status()["group_list"] == [{"group": "group-1", "answered": 2, "share": 1}]
    project.undo(question)
    [again] = project.ask()
    assert (project.status()["groups"], set(again.items)) == (0, set(question.items))


def test_a_group_founded_twice_ends_as_one(new_project):
    rows = [{"x": x} for x in (0, 0.1, 0.2, 9, 9.1, 9.2)]
    project = new_project()
    truth = dict(zip(project.add(rows), "aaabbb", strict=True))
    project.import_answers(pairs("1=0", "3≠0", "4≠0"))
    assert project.status()["groups"] == 3
    answer(project, truth, 10)
    assert (project.status()["groups"], ari(project, truth)) == (2, 1)


def test_two_answers_about_one_item_give_one_row_and_can_be_traced(new_project):
    project = new_project(ask="label")
    project.add(ABC, ids=list("abc"))
    project.import_answers([{"id": "a", "label": "spam", "labeler": who} for who in ("one", "two")])
    assert project.assignments()["id"].to_pylist() == list("abc")
    traced = project.answers().select(["id", "labeler"]).to_pylist()
    assert traced == [{"id": "a", "labeler": "one"}, {"id": "a", "labeler": "two"}]


def test_a_bad_import_names_its_row_and_changes_nothing(new_project):
    project = new_project()
    project.add(ABC, ids=list("abc"))
    with pytest.raises(InputError, match="row 2: there is no item with the id 'z'"):
        project.import_answers(pairs("a=b", "a=z"))
    with pytest.raises(InputError, match="need the columns"):
        project.import_answers([{"item": "a"}])
    assert project.status()["answers"] == 0


def test_an_exported_log_can_be_imported(new_project):
    points, truth = blobs(200)
    first, second = Learner(), new_project()
    for project in (first, second):
        project.add(points)
    first.undo(answer(first, truth, 20)[-1])
    assert second.import_answers(first.answers()) == 19
    assert ari(second, truth) == 1


def test_a_locked_list_is_offered_and_kept_to(new_project):
    project = new_project(ask="label", groups={"Billing": "Invoices", "Login": ""}, locked=True)
    project.add(ABC)
    [question] = project.ask()
    assert question.suggestions == ("Billing", "Login")
    with pytest.raises(InputError, match="locked list"):
        project.tell(question, "Other")
    project.tell(question, "billing")
    assert set(groups_of(project).values()) == {"Billing"}


@pytest.mark.parametrize("ask", ["pair", "label"])
def test_the_grouping_survives_one_wrong_answer_in_ten(ask):
    scores = []
    for seed in range(4):
        points, truth = blobs(800, groups=4, seed=seed)
        learner = Learner(ask=ask, seed=seed)
        learner.add(points)
        answer(learner, truth, 100, noise=0.1, seed=seed)
        scores.append(ari(learner, truth))
    assert np.mean(scores) > 0.95


def test_a_wrong_same_does_not_fuse_two_groups_for_good():
    points, truth = blobs(400, groups=2)
    learner = Learner()
    learner.add(points)
    left, right = ([item for item in truth if truth[item] == f"kind {n}"] for n in (0, 1))
    links = [(item, "=", side[0]) for side in (left, right) for item in side[1:6]]
    learner.import_answers(pairs(*links, (right[0], "=", left[0])))
    assert learner.status()["groups"] == 1
    answer(learner, truth, 15)
    assert (learner.status()["groups"], ari(learner, truth)) == (2, 1)


def test_few_questions_go_on_checking_when_nobody_errs():
    points, truth = blobs(1000, groups=6, spread=4)
    learner = Learner(ask="label")
    learner.add(points)
    assert len({question.items for question in answer(learner, truth, 150)}) >= 143
