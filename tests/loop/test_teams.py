"""Several labelers at once, on the running service."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from support import answer, ari, blobs, groups_of

from samekind import ConflictError


def together(count, work):
    barrier = Barrier(count)

    def start(index):
        barrier.wait()
        return work(index)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(start, range(count)))


@pytest.fixture
def team(server, name):
    def gather(size, rows, **options):
        server.client().create_project(name, **options).add(rows)
        return [server.client(f"labeler {index}").project(name) for index in range(size)]

    return gather


def test_no_question_goes_to_two_labelers(team):
    labelers = team(5, blobs(100)[0])
    questions = [q for batch in together(5, lambda i: labelers[i].ask(4)) for q in batch]
    assert len({q.id for q in questions}) == len({q.items[0] for q in questions}) == 20


def test_abandoned_questions_go_to_others_and_a_late_answer_counts_at_most_once(team):
    leaver, other = team(2, blobs(4)[0], ask="label", lease_seconds=3)
    taken = leaver.ask(10)
    assert (len(taken), other.ask()) == (4, [])
    time.sleep(3)
    assert set(other.ask(10)) == set(taken)
    other.tell(taken[0], "on time")
    for _ in range(2):
        leaver.tell(taken[0], "too late")
        leaver.tell(taken[1], "late but first")
    with pytest.raises(ConflictError, match="another labeler"):
        leaver.undo(taken[0])
    assert other.status()["answers"] == 2
    assert groups_of(other)[taken[0].items[0]] == "on time"
    assert other.answers()["status"].to_pylist() == ["counted", "late", "counted"]


def test_answers_sent_again_at_once_are_stored_once(team):
    labelers = team(15, blobs(100)[0], ask="label")
    questions = [labeler.ask()[0] for labeler in labelers]
    together(45, lambda i: labelers[i % 15].tell(questions[i % 15], f"name {i % 15 % 3}"))
    assert labelers[0].status()["answers"] == len(labelers[0].answers()) == 15


def test_a_team_finds_each_group_once(team):
    points, truth = blobs(1500, groups=5)
    labelers = team(8, points)
    together(8, lambda i: answer(labelers[i], truth, 12))
    answer(labelers[0], truth, 15)  # A group founded in the last round is still to be compared.
    assert labelers[0].status()["groups"] == 5
    assert ari(labelers[0], truth) > 0.98


def test_an_abandoned_question_that_others_have_settled_is_withdrawn(team):
    leaver, other = team(2, blobs(60)[0], ask="label", lease_seconds=0.2)
    [question] = leaver.ask()
    other.import_answers([{"id": question.items[0], "label": "known"}])
    other.assignments()
    time.sleep(0.2)
    assert question not in other.ask(3)
