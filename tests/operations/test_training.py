"""The classifier is trained without holding others up, and published apart from the model."""

import threading

import numpy as np
import pyarrow as pa
import pytest
from support import answer, eventually

from samekind import UnavailableError
from samekind.learning.refresh import LARGE_TEAM
from samekind.learning.supervised import trainer
from samekind.store import published
from samekind.store.projects import Store

ROWS, IMPORTED = 2500, 2000


@pytest.fixture
def squares(api, workers):
    """A project whose groups lie like a chessboard's squares, which takes a classifier."""
    points = np.random.default_rng(0).uniform(0, 4, (ROWS, 3))
    names = np.array(["black", "white"])[points[:, :2].astype(int).sum(1) % 2]
    project = api.client().create_project("p", ask="label")
    project.add(points)
    return project, pa.table({"id": list(map(str, range(ROWS))), "label": names})


def test_the_classifier_is_sent_once_and_erased_with_an_item(squares, addresses):
    project, labels = squares
    project.import_answers(labels[:IMPORTED])
    packed, stored = project.model().cascade.classifier.packed, Store(*addresses).open("p")
    before = stored.redis.hgetall(stored.key("classifier"))
    project.import_answers(labels[IMPORTED:][:1])
    project.model()
    assert stored.redis.hgetall(stored.key("classifier")) == before
    assert list(before.values()) == [packed]
    assert packed not in stored.redis.hget(stored.key("results"), "model")
    project.delete_items(["0"])
    assert packed not in stored.redis.hvals(stored.key("classifier"))


@pytest.mark.parametrize("labelers", [0, LARGE_TEAM])
def test_results_wait_for_an_imports_training_and_other_projects_do_not(
    squares, api, addresses, monkeypatch, labelers
):
    project, labels = squares
    begun, allowed, weigh = threading.Event(), threading.Event(), trainer.weigh

    def held_up(*given):
        begun.set()
        allowed.wait(60)
        return weigh(*given)

    monkeypatch.setattr(trainer, "weigh", held_up)
    stored = Store(*addresses).open("p")
    published.await_archive(stored, 30)
    for number in range(labelers):
        stored.redis.zadd(stored.key("labelers"), {str(number): "+inf"})
    project.ask()
    project.import_answers(labels[:IMPORTED])
    try:
        assert begun.wait(60)
        other = api.client().create_project("other", ask="label")
        other.add([[0.5], [0.75], [9.5]])
        assert len(answer(other, {"0": "low", "1": "low", "2": "high"}, 2)) == 2
        assert len(other.model().groups) == 2
        if labelers:
            eventually(lambda: project.status()["groups"] == 2)
        with pytest.raises(UnavailableError):
            published.await_learner(stored, 0.3, summaries=False, trained=True)
    finally:
        allowed.set()
    assert project.model().cascade.classifier is not None
