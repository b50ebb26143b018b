"""An owner's edits and searches, in `Learner` and through the service."""

import pytest
from support import answer, blobs, groups_of

from samekind import ConflictError, InputError, NotFoundError, TooLargeError
from samekind.results import editor

ROWS = [{"x": 10 * (n % 3) + n / 100, "note": f"Note {n}"} for n in range(30)]


@pytest.fixture
def project(new_project):
    project = new_project(ask="label", roles={"note": "display"})
    project.add(ROWS)
    project.import_answers([{"id": str(n), "label": "abc"[n % 3]} for n in range(6)])
    return project


def names(project):
    return set(groups_of(project).values())


def test_a_group_is_renamed_and_that_is_reverted(project):
    project.rename("A", 3.0)
    project.rename("b", "B")
    assert names(project) == {"3", "B", "c"}
    with pytest.raises(ConflictError, match="merge"):
        project.rename("c", "b")
    with pytest.raises(NotFoundError, match="no group 'z'"):
        project.rename("z", "y")
    assert project.revert(project.answers()["question"][-2].as_py()) == 1
    assert names(project) == {"a", "B", "c"}


def test_groups_are_merged_all_or_none(project):
    with pytest.raises(NotFoundError, match="no group 'z'"):
        project.merge(["a", "z"], "c")
    assert names(project) == {"a", "b", "c"}
    project.merge(["a", "b"], "both")
    assert names(project) == {"both", "c"}
    project.merge("c", into="both")
    assert names(project) == {"both"}


@pytest.mark.parametrize("into", ["group-1", "all"])
def test_groups_that_pairs_told_apart_are_merged(new_project, into):
    points, truth = blobs(200)
    project = new_project()
    project.add(points)
    answer(project, truth, 15)
    assert len(names(project)) == 3
    project.merge(sorted(names(project)), into)
    assert (len(names(project)), project.status()["conflicts"]) == (1, [])


def test_items_are_moved_and_split_off(project):
    project.move([0, 9], "c")
    project.move("10")
    groups = groups_of(project)
    assert (groups["0"], groups["9"], groups["3"]) == ("c", "c", "a")
    assert groups["10"] not in "abc"
    with pytest.raises(NotFoundError, match="no item '99'"):
        project.move(["1", "99"], "a")
    with pytest.raises(TooLargeError):
        project.move(range(1001), "a")


def test_a_search_gives_rows_of_the_export(project):
    everything = project.assignments(columns=True)
    assert project.search().equals(everything)
    assert project.search("note 2", "A")["id"].to_pylist() == ["21", "24", "27"]
    assert project.search(group="b", limit=2).equals(everything.take([1, 4]))
    assert len(project.search(below=1)) == 24
    assert project.search("nowhere").equals(everything[:0])
    with pytest.raises(InputError, match="no column"):
        project.search("a", column="absent")
    with pytest.raises(InputError, match="below"):
        project.search(below=2)
    project.move(project.search("note 29")["id"], "a")
    assert groups_of(project)["29"] == "a"


@pytest.mark.parametrize("new_project", ["learner"], indirect=True)
def test_a_search_goes_on_past_a_page(project, monkeypatch):
    monkeypatch.setattr(editor, "_PAGE_ROWS", 5)
    assert [len(project.search(limit=limit)) for limit in (None, 0, 10, 12)] == [30, 0, 10, 12]


def test_all_of_a_labelers_answers_are_reverted(project):
    project.import_answers([{"id": item, "label": "junk", "labeler": "rash"} for item in "78"])
    assert (project.revert(labeler="rash"), project.revert(labeler="rash")) == (2, 0)
    assert names(project) == {"a", "b", "c"}
    with pytest.raises(InputError, match="either"):
        project.revert()


def test_an_empty_project_can_be_searched(new_project):
    assert len(new_project().search("anything")) == 0


def test_an_edit_that_is_sent_again_is_made_once(server, name):
    project = server.client().create_project(name, ask="label")
    project.add(ROWS)
    project.import_answers([{"id": "0", "label": "a"}])
    for _ in range(2):
        body = {"group": "a", "name": "b"}
        project.request("POST", "/renames", json=body, headers={"Idempotency-Key": "once"})
    assert project.answers()["kind"].to_pylist() == ["label", "merge"]


def test_items_are_found_by_their_latest_row_in_any_part(new_project):
    project = new_project(ask="label")
    project.add([{"x": 0.5}, {"x": 1.5}])
    for number in range(6):
        project.add([{"x": number + 10.5}, {"x": number + 20.5}], ids=["again", f"new {number}"])
        project.import_answers([{"id": f"new {number}", "label": "new"}])
    project.delete_items(["0"])
    project.import_answers([{"id": "again", "label": "last"}, {"id": "1", "label": "first"}])
    assert set(project.assignments()["source"].to_pylist()) == {"answer"}
    with pytest.raises(InputError, match="no item"):
        project.import_answers([{"id": "0", "label": "gone"}])
