"""Methods of a user's own: as objects in a `Learner`, and as installed plug-ins in the service."""

import os
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import Server, answer, blobs

from samekind import InputError, Learner
from samekind.simulation import score

METHODS = (Path(__file__).parents[2] / "docs/methods.md").read_text()


def lowest_first(probabilities, features):
    return -features[:, 0]


def test_a_function_chooses_the_questions_and_is_given_again_on_loading(tmp_path):
    values = np.random.default_rng(0).permutation(100) / 2
    learner = Learner(ask="label", strategy=lowest_first, batch="top-k")
    truth = dict.fromkeys(learner.add({"x": values}), "any")
    assert [q.fields[0]["x"] for q in answer(learner, truth, 4, batch=2)] == [0, 0.5, 1, 1.5]
    learner.save(tmp_path / "saved")
    with pytest.raises(InputError, match="load it with strategy="):
        Learner.load(tmp_path / "saved")
    assert Learner.load(tmp_path / "saved", strategy=lowest_first).ask()[0].fields[0]["x"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "os:system"}, "installed here are agq"),
        ({"strategy": 5}, "a name or a function"),
        ({"strategy": lambda p, features: features}, "one finite rating for each"),
        ({"estimator": LinearSVC()}, "with predict_proba"),
    ],
)
def test_a_method_that_cannot_work_is_named(options, message):
    with pytest.raises(InputError, match=message):
        learner = Learner(**options)
        learner.add(blobs(20)[0])
        learner.ask()


def test_an_estimator_that_knows_better_earns_its_weight():
    points = np.random.default_rng(0).uniform(-1, 1, (800, 8))
    truth = {str(i): str(sign) for i, sign in enumerate(points[:, :4].prod(1) > 0)}
    product = FunctionTransformer(lambda features: np.sign(features[:, :4].prod(1, keepdims=True)))
    scores = []
    for estimator in (None, make_pipeline(product, DecisionTreeClassifier())):
        learner = Learner(ask="label", estimator=estimator)
        learner.add(points)
        answer(learner, truth, 60, batch=5)
        scores.append(score(learner.assignments(), truth, "label"))
    assert scores[0] < 0.7 < 0.85 < scores[1]


def test_an_estimator_that_needs_more_answers_waits_for_them():
    (points, truth), estimator = blobs(100), KNeighborsClassifier(10)
    learner = Learner(estimator=estimator)
    learner.add(points)
    assert len(answer(learner, truth, 30)) == 30
    assert not hasattr(estimator, "classes_")


def test_the_plug_in_of_the_docs_runs_in_the_service(tmp_path, monkeypatch):
    section = METHODS.partition("## Your own")[2]
    [code], [toml] = (
        re.findall(rf"```{form}\n(# \w+\.\w+\n.*?)```", section, re.S)
        for form in ("python", "toml")
    )
    [(group, entries)] = tomllib.loads(toml)["project"]["entry-points"].items()
    [(name, target)] = entries.items()
    (tmp_path / f"{target.partition(':')[0]}.py").write_text(code)
    (installed := tmp_path / "example-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    values = np.linspace(-1, 1, 400)
    truth = {str(i): "high" if x > 0.3 else "low" for i, x in enumerate(np.tile(values, 2))}
    with Server(tmp_path / "data", "--workers", "1") as server, server.client() as client:
        project = client.create_project("p", ask="label", strategy=name)
        project.add({"x": values})
        project.import_answers([{"id": i, "label": truth[str(i)]} for i in (0, 399)])
        asked = [question.fields[0]["x"] for question in answer(project, truth, 12)]
        assert np.median(np.abs(np.array(asked[6:]) - 0.3)) < 0.1
        project.model()
        project.add({"x": values + 1e-4})  # The scorers rate these by the plug-in.
        assert len(project.assignments()) == 800
        assert (project.status()["set_aside"], project.status()["fault"]) == (0, None)
        for strategy in (target, lowest_first):
            with pytest.raises(InputError, match="option strategy"):
                client.create_project("q", strategy=strategy)
