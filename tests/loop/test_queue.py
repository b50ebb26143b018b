"""The queue's contract, which `Learner` and the service both keep."""

from pathlib import Path

import pytest
from support import answer, blobs, groups_of

from samekind import ConflictError, InputError, Learner, NotFoundError
from samekind._util import codec
from samekind.store.projects import Store


@pytest.fixture
def team(new_project, request, name):
    """Makes a project, and gives a function that turns it to a labeler."""

    def gather(rows, **options):
        project = new_project(ask="label", **options)
        project.add(blobs(rows)[0])

        def as_labeler(labeler):
            if isinstance(project, Learner):
                project.labeler = labeler
                return project
            return request.getfixturevalue("server").client(labeler).project(name)

        return as_labeler

    return gather


def test_a_second_labelers_answer_is_late_and_cannot_undo_the_first(team):
    by = team(20)
    [question] = by("a").ask()
    outcomes = [by(who).tell(question, f"from {who}") for who in "aabb"]
    assert outcomes == ["counted", "unchanged", "late", "late"]
    with pytest.raises(ConflictError, match="another labeler"):
        by("b").undo(question)
    assert groups_of(by("a"))[question.items[0]] == "from a"
    by("a").undo(question)
    assert by("b").tell(question, "from b") == "counted"
    assert by("a").answers()["status"].to_pylist() == ["undone", "late", "counted"]


def test_with_overlap_a_question_also_goes_to_a_second_person(team):
    by = team(60, overlap=1)
    [question] = by("a").ask()
    by("a").tell(question, "spam")
    assert by("a").status()["to_review"] == 1
    assert question.items not in [other.items for other in by("a").ask(3)]
    [again] = by("b").ask()
    by("b").tell(again, "spam")
    assert (again.items, by("b").status()["to_review"]) == (question.items, 0)
    assert [record["checked"] for record in by("b").status()["labelers"].values()] == [1, 1]


def test_a_skipped_question_goes_to_someone_else_and_a_released_one_to_anyone(team):
    by = team(4)
    [question] = by("a").ask()
    by("a").release(question)
    assert by("a").ask() == [question]
    by("a").skip(question)
    others = by("a").ask(10)
    assert len(others) == 3
    assert question.items not in [other.items for other in others]
    assert by("b").ask(10) == [question]


def test_a_check_goes_to_someone_else(team):
    by = team(60)
    [question] = by("b").ask()
    by("b").tell(question, "other")
    item = "8" if question.items == ("7",) else "7"
    by("a").import_answers([{"id": item, "label": "spam"}])
    by("a").import_answers([{"id": item, "label": "ham", "labeler": "c"}])
    assert by("a").status()["conflicts"][0]["items"] == [item]
    mine = by("a").ask(3)
    assert (len(mine), (item,) in [question.items for question in mine]) == (3, False)
    assert (item,) in [question.items for question in by("b").ask(3)]


def test_a_question_that_others_have_settled_is_not_offered_again(team):
    by = team(60)
    [question] = by("a").ask()
    by("a").release(question)
    by("b").import_answers([{"id": question.items[0], "label": "known"}])
    by("b").assignments()
    assert question not in by("b").ask(3)


def test_reviews_come_first_and_outlast_the_target_quality_but_not_the_budget(new_project):
    points, truth = blobs(600)
    project = new_project(ask="label", target_quality=0.8)
    project.add(points)
    asked = answer(project, truth, 200)
    assert project.ask() == []
    wanted = [item for item in truth if item not in {q.items[0] for q in asked}][:3]
    assert project.review([*wanted, asked[0].items[0]]) == 3
    assert (project.review(wanted), project.status()["to_review"]) == (0, 3)
    project.configure(budget=len(asked) + 2)
    first = answer(project, truth, 10)
    project.configure(budget=None, target_quality=None)
    assert len(first) == 2
    assert {q.items[0] for q in first + project.ask()} == set(wanted)


def test_edits_flags_and_undone_answers_spend_no_budget(new_project):
    points, truth = blobs(100)
    project = new_project(ask="label", budget=4)
    project.add(points)
    project.import_answers([{"id": "0", "label": truth["0"], "labeler": "file"}])
    project.move(["1", "2"], "moved")
    project.rename("moved", "renamed")
    project.flag(project.ask()[0])
    project.revert(labeler="file")
    project.undo(answer(project, truth, 1)[0])
    assert len(answer(project, truth, 50)) == 4


def test_each_item_of_a_question_can_be_flagged_and_restored(new_project):
    points, truth = blobs(60)
    project = new_project()
    project.add(points)
    answer(project, truth, 6)
    [question] = project.ask()
    with pytest.raises(InputError, match="which"):
        project.flag(question)
    with pytest.raises(NotFoundError, match="does not show"):
        project.flag(question, "stranger")
    flags = [project.flag(question, item, "spam") for item in question.items]
    assert [groups_of(project)[item] for item in question.items] == ["unassigned"] * 2
    assert project.status()["open"] == 0
    project.undo(flags[0])
    assert [groups_of(project)[item] == "unassigned" for item in question.items] == [False, True]


def test_a_saved_learner_keeps_its_queue(tmp_path):
    learner = Learner(ask="label", overlap=1, budget=5, labeler="a")
    learner.add(blobs(40)[0])
    learner.import_answers([{"id": "0", "label": "known"}])
    answered, skipped = learner.ask(2)
    learner.tell(answered, "spam")
    learner.skip(skipped)
    item = next(i for i in "123" if (i,) not in (answered.items, skipped.items))
    learner.review([item])
    learner.labeler = "b"
    learner.tell(answered, "ham")
    learner.save(tmp_path / "saved")

    loaded = Learner.load(tmp_path / "saved")
    loaded.labeler = "b"
    assert loaded.tell(answered, "ham") == "late"
    assert loaded.answers().equals(learner.answers())
    loaded.labeler = "a"
    assert loaded.ask()[0].items == (item,)
    loaded.labeler = "c"
    rest = loaded.ask(10)
    assert [question.items for question in rest[:2]] == [skipped.items, answered.items]
    assert len(rest) == 3


def test_in_format_1_a_second_labelers_answer_still_stands(tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "operations/format-1/learner.bin"
    state = codec.unpack("learner", stored.read_bytes())
    first = state["queue"]["log"][0]
    state["queue"]["log"].append(first | {"labeler": "second", "value": "nut"})
    with monkeypatch.context() as patch:
        patch.setattr(codec, "FORMAT", 1)
        (tmp_path / "saved").write_bytes(codec.pack("learner", state))
    learner = Learner.load(tmp_path / "saved")
    log = [row for row in learner.answers().to_pylist() if row["question"] == first["query"]["id"]]
    assert [(row["labeler"], row["status"]) for row in log] == [
        ("simulated", "replaced"),
        ("second", "counted"),
    ]
    learner.configure(
        budget=6
    )  # Three were asked for, and the second labeler's replaced an import.
    assert len(learner.ask(10)) == 2


def test_the_imports_of_format_1_spend_no_budget(api, addresses, workers):
    points, truth = blobs(100)
    project = api.client().create_project("old", ask="label", budget=5)
    project.add(points)
    project.import_answers([{"id": item, "label": truth[item]} for item in list(truth)[:20]])
    answer(project, truth, 2)
    stored = Store(*addresses).open("old")
    stored.redis.hdel(stored.key("state"), "unasked")
    project.import_answers([{"id": "50", "label": truth["50"]}])
    progress = project.request("GET", "/brief").json()["progress"]
    assert (progress["answers"], progress["spent"]) == (23, 2)
    assert len(answer(project, truth, 50)) == 3
