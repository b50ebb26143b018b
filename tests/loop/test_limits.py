"""What spends a project's questions, what counts as an item, and how a label is spelled."""

from decimal import Decimal
from enum import Enum

import numpy as np
import pytest
from support import answer, blobs, groups_of

from samekind import Learner


@pytest.mark.parametrize(
    "limit", [{"budget": 5}, {"question_share": 0.05}, {"questions_per_hour": 5}], ids=str
)
def test_imported_labels_spend_no_limit(new_project, limit):
    points, truth = blobs(100)
    project = new_project(ask="label", **limit)
    project.add(points)
    project.import_answers([{"id": item, "label": truth[item]} for item in list(truth)[:20]])
    assert len(answer(project, truth, 50, batch=2)) == 5
    assert project.status()["answers"] == 25


def test_an_id_that_comes_again_is_one_item(new_project):
    project = new_project()
    project.add([{"x": 1.0}, {"x": 2.0}], ids=["a", "b"])
    assert project.status()["items"] == 2
    project.add([{"x": 3.0}, {"x": 4.0}], ids=["b", "c"])
    assert len(project.assignments()) == project.status()["items"] == 3
    project.delete_items(["b"])
    assert len(project.assignments()) == project.status()["items"] == 2


def test_both_statuses_have_the_same_keys(server, name):
    projects = Learner(), server.client().create_project(name)
    for project in projects:
        project.add(blobs(20)[0])
        project.assignments()
    assert projects[0].status().keys() == projects[1].status().keys()


def test_a_label_of_any_type_has_one_spelling(new_project):
    color = Enum("Color", {"RED": "red"})
    given = [3.0, np.int64(3), np.float32(0.1), Decimal("2.50"), color.RED, [4.0], np.True_]
    project = new_project(ask="label")
    project.add(blobs(30)[0])
    questions = project.ask(len(given))
    for question, label in zip(questions, given, strict=True):
        project.tell(question.id, label)
    groups = groups_of(project)
    assert [groups[q.items[0]] for q in questions] == ["3", "3", "0.1", "2.5", "red", "4", "true"]
