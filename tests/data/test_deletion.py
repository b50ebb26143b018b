"""What is deleted is gone from every file."""

import time

import pytest
from pyarrow import parquet
from support import answer, eventually

from samekind import Learner, NotFoundError


def rows_with(secret):
    rows = [{"x": i % 2 * 9 + i / 100, "note": f"plain {i % 2}"} for i in range(40)]
    return [*rows, {"x": 4.0, "note": secret}]


def label_all(project):
    answer(project, {str(i): f"kind {i % 2}" for i in range(41)}, 60, batch=10)


def files_holding(folder, secret):
    def content(path):
        return (
            str(parquet.read_table(path).to_pydict()).encode()
            if path.suffix == ".parquet"
            else path.read_bytes()
        )

    return [
        path for path in folder.rglob("*") if path.is_file() and secret.encode() in content(path)
    ]


def test_a_deleted_item_leaves_the_archive_the_answers_and_the_snapshot(server, name):
    secret, project = f"card-{name}", server.client().create_project(name, ask="label")
    project.add(rows_with(secret))
    label_all(project)
    assert files_holding(server.folder, secret)
    assert project.delete_items(["40", "not there"]) == 1
    assert files_holding(server.folder, secret) == []
    assert secret.encode() not in project.model().to_bytes()
    assert project.assignments()["id"].to_pylist() == [str(i) for i in range(40)]
    assert project.status()["items"] == 40
    assert "40" not in project.answers()["id"].to_pylist()


def test_a_deleted_project_leaves_nothing_and_frees_its_name(server, name):
    secret, client = f"card-{name}", server.client()
    project = client.create_project(name, ask="label")
    project.add(rows_with(secret))
    label_all(project)
    client.delete_project(name)
    assert files_holding(server.folder, secret) == []
    with pytest.raises(NotFoundError):
        project.status()
    assert client.create_project(name).add([{"other": 1}]) == ["0"]


def test_a_deleted_item_leaves_a_saved_learner(tmp_path):
    learner = Learner(ask="label")
    learner.add(rows_with("card-4111"))
    label_all(learner)
    assert learner.delete_items(["40"]) == 1
    learner.save(tmp_path / "saved")
    assert files_holding(tmp_path, "card-4111") == []


def test_a_rule_does_not_keep_the_cells_of_a_deleted_item(server, name, tmp_path):
    learner = Learner(ask="rule")
    for project in (learner, server.client().create_project(name, ask="rule")):
        project.add([{"holder": holder} for holder in ("a", "b") * 10 + ("card-5555",)])
        questions = project.ask(21)
        assert "holder is card-5555" in [question.conditions[0]["words"] for question in questions]
        for question in questions:
            project.tell(question, {"x": 0.6, "y": 0.4})
        project.delete_items(["20"])
    learner.save(tmp_path / "saved")
    assert files_holding(tmp_path, "card-5555") + files_holding(server.folder, "card-5555") == []


def test_a_group_outlasts_the_item_that_its_members_were_compared_with(new_project):
    project = new_project()
    project.add([{"x": x} for x in (0.0, 1.0, 2.0, 3.5)])
    project.import_answers([{"id": item, "other_id": "0", "same": True} for item in "12"])
    [question] = project.ask()
    project.delete_items(["0"])
    assert project.status()["group_list"][0]["group"] == "group-1"
    assert project.assignments()["source"].to_pylist() == ["answer", "answer", "model"]
    assert ("0" in question.items, "0" in project.ask()[0].items) == (True, False)


def test_retention_erases_old_items(new_project):
    project = new_project(ask="label")
    project.add(rows_with("old"))
    label_all(project)
    time.sleep(4)
    project.configure(retention_days=4 / 86400)
    eventually(lambda: project.status()["items"] == 0)
    project.configure(retention_days=None)
    assert project.add(rows_with("new")[:1]) == project.assignments()["id"].to_pylist() == ["41"]
    assert project.answers()["id"].null_count == len(project.answers())
    assert project.ask()[0].items == ("41",)
