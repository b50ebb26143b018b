"""Rules, explanations, mixed questions and hierarchical labels."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from support import answer, blobs, groups_of

from samekind import InputError, Learner
from samekind.data.conditions import matching
from samekind.simulation import score


def patients(count=400):
    rng = np.random.default_rng(0)
    ages, pains = rng.integers(20, 90, count), rng.choice(["Chest", "Back", "None felt"], count)
    table = pa.table(
        {
            "age (years)": ages,
            "pain": pains,
            "fee": [f"${fee}" for fee in rng.integers(10, 99, count)],
            "ward": rng.choice(list("abc"), count),
        }
    )
    return table, {str(i): "ill" if ill else "well" for i, ill in enumerate(pains == "Chest")}


@pytest.mark.parametrize("strategy", ["agq", "agq+"])
def test_rules_are_in_plain_words_free_what_does_not_matter_and_teach(new_project, strategy):
    table, truth = patients()
    project = new_project(strategy=strategy, rule_items=10)
    project.add(table)
    questions = answer(project, truth, 15)
    words = [condition["words"] for condition in questions[0].conditions]
    assert [text.split(" is ")[0] for text in words] == ["age (years)", "fee", "pain", "ward"]
    assert "$" in words[1]
    assert words[2][8:] in ("Chest", "Back", "None felt")
    for question in questions:
        assert (question.kind, len(question.items) <= 10) == ("rule", True)
        assert matching(question.conditions, table)[list(map(int, question.items))].all()
    assert ["pain"] in [[each["column"] for each in q.conditions] for q in questions]
    assert score(project.assignments(), truth, "rule") > 0.97


def test_a_share_founds_groups_but_is_no_answer_about_any_one_item(new_project):
    project = new_project(ask="rule")
    project.add(patients()[0])
    [question] = project.ask()
    for bad in (
        True,
        {},
        {"a": 0.7, "b": 0.7},
        {"a": 0.5, "A": 0.5},
        {"a": 70},
        {"a": float("nan")},
    ):
        with pytest.raises(InputError):
            project.tell(question, bad)
    for _ in range(2):
        project.tell(question, {"Ill": np.float32(0.75), "Well": 0.25, "Neither": 0})
    assert len(set(project.answers()["time"].to_pylist())) == 1
    assert {entry["group"] for entry in project.status()["group_list"]} == {"Ill", "Well"}
    assert set(project.assignments()["source"].to_pylist()) == {"model"}
    assert groups_of(project)[question.items[0]] == "Ill"
    project.undo(question)
    assert set(groups_of(project).values()) == {"unassigned"}


def test_rows_with_no_column_to_speak_of_get_label_questions():
    learner = Learner(ask="rule")
    learner.add(blobs(50, width=100)[0])
    assert {question.kind for question in learner.ask(3)} == {"label"}


def test_explanations_teach_the_metric(new_project):
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=600) for i in range(20)}
    truth = {str(i): "high" if value > 0 else "low" for i, value in enumerate(columns["x7"])}
    plain, project = Learner(ask="label"), new_project(ask="label")
    for each, because in ((plain, []), (project, ["x7"])):
        each.add(columns)
        for _ in range(10):
            [question] = each.ask()
            each.tell(question, truth[question.items[0]], because)
    with pytest.raises(InputError, match="'x99' is not a column"):
        project.tell(question, "low", because=["x99"])
    without, with_them = (score(each.assignments(), truth, "label") for each in (plain, project))
    assert with_them > max(without + 0.05, 0.85)


@pytest.mark.parametrize("cheap", ["pair", "label", "grid", "rule"])
def test_mixed_questions_follow_the_costs(cheap):
    points, truth = blobs(400, groups=5, spread=4)
    learner = Learner(ask="mixed")
    learner.add(points)
    learner.configure(costs=dict.fromkeys(["pair", "label", "grid", "rule"], 100) | {cheap: 1})
    kinds = Counter(question.kind for question in answer(learner, truth, 15))
    assert kinds[cheap] >= 12


def test_a_kind_without_a_cost_is_never_asked(new_project):
    points, truth = blobs(400, groups=5, spread=4)
    project = new_project(ask="mixed", costs={"pair": 1, "label": 1.2})
    project.add(points)
    assert {question.kind for question in answer(project, truth, 30)} == {"pair", "label"}


def billing(project, names=("Billing/refund", "Billing/invoice", "Login")):
    """Two kinds that nothing tells apart, and a third that is plain."""
    rng = np.random.default_rng(0)
    project.add(np.vstack([rng.normal(size=(200, 2)), rng.normal(size=(100, 2)) + 20]))
    labels = {i: names[i % 2] for i in range(60)} | dict.fromkeys(range(200, 210), names[2])
    project.import_answers([{"id": i, "label": label} for i, label in labels.items()])
    return groups_of(project)


def test_an_item_falls_back_to_the_parent_when_only_that_is_sure(new_project):
    project = new_project(ask="label")
    groups = billing(project)
    assert Counter(groups[str(i)] for i in range(60, 200))["Billing"] > 70
    assert (groups["0"], groups["299"]) == ("Billing/refund", "Login")
    unseen = project.predict(np.random.default_rng(1).normal(size=(50, 2))).to_pylist()
    assert sum(row["group"] == "Billing" and row["confidence"] > 0.8 for row in unseen) > 25


def test_an_answer_with_only_the_parent_stands_and_rivals_no_child():
    learner = Learner(ask="label")
    billing(learner)
    learner.import_answers([{"id": 100, "label": "billing"}])
    assert learner.assignments().to_pylist()[100]["source"] == "answer"
    assert set(learner.model().classes_) == {"Billing/refund", "Billing/invoice", "Login"}
    assert "100" not in {question.items[0] for question in learner.ask(300)}


@pytest.mark.parametrize(
    ("options", "names"),
    [({}, ("1/2", "1/4", "y/n")), ({"hierarchy": False}, ("to/a", "to/b", "c"))],
)
def test_a_slash_is_not_always_a_hierarchy(options, names):
    assert set(billing(Learner(ask="label", **options), names).values()) == set(names)
