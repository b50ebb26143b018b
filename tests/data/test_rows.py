"""Rows as programs bring them, through `Learner` and through the service."""

import csv
import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from support import answer, ari, blobs, groups_of

from samekind import InputError, Learner, Model, TooLargeError


def customers(count=60):
    return [
        {
            "age": 20 + i % 7 + 40 * (i % 2),
            "plan": ("free", "paid")[i % 2],
            "spend": i % 2 * 50 + i % 5,
        }
        for i in range(count)
    ]


@pytest.fixture
def trained(new_project):
    project = new_project(ask="label")
    rows = customers()
    answer(project, dict(zip(project.add(rows), (r["plan"] for r in rows), strict=True)), 6)
    return project


def test_missing_and_new_values_are_scored(trained):
    rows = [
        {"age": float("nan"), "plan": "paid", "spend": 52},
        {"age": 21, "plan": "never seen", "spend": 2},
        {"age": 21, "plan": "free", "spend": "N/A"},
        {"age": 62, "spend": 51},
    ]
    ids = trained.add(rows)
    assert [groups_of(trained)[item] for item in ids] == ["paid", "free", "free", "paid"]
    assert trained.predict(rows)["group"].to_pylist() == ["paid", "free", "free", "paid"]


@pytest.mark.parametrize("value", [float("inf"), "-Infinity", 1e300, "12 apples"])
def test_a_bad_number_is_refused_by_row_and_column(trained, value):
    rows = [*customers(2), {"age": 30, "plan": "free", "spend": value}]
    for verb in (trained.add, trained.predict):
        with pytest.raises(InputError, match="row 3, column 'spend'"):
            verb(rows)
    assert trained.status()["items"] == 60


def test_a_bad_row_late_in_a_large_batch_changes_nothing(new_project):
    points = np.random.default_rng(0).normal(size=(200_000, 8))
    points[199_000, 5] = np.inf
    project = new_project()
    with pytest.raises(InputError, match=r"row 199001, column 'features\[5\]'"):
        project.add(points)
    assert (project.status()["items"], project.status()["columns"]) == (0, {})


def test_columns_are_matched_by_name(trained):
    [item] = trained.add(
        pd.DataFrame({"note": ["late"], "spend": [53], "plan": ["paid"], "age": [61]})
    )
    last = trained.assignments(columns=True).to_pylist()[-1]
    assert [last[name] for name in ("id", "group", "age", "note")] == [item, "paid", 61, "late"]
    with pytest.raises(InputError, match="column 'spend' is missing"):
        trained.add(pd.DataFrame({"age": [30], "plan": ["free"]}))
    with pytest.raises(InputError, match="'spend' is missing; is it 'spends'"):
        trained.add([{"age": 30, "plan": "free", "spends": 1}])
    assert trained.predict([{"AGE": 61, "Plan": "paid", "spend": 50}])["group"][0].as_py() == "paid"


def test_a_column_may_change_type_between_batches(trained):
    trained.add([{"age": 20.5, "plan": "free", "spend": "1.5"}])
    last = trained.assignments(columns=True).to_pylist()[-1]
    assert (last["age"], last["spend"], last["group"]) == (20.5, "1.5", "free")


def test_a_column_that_starts_empty_gets_its_role_later(new_project):
    project = new_project(ask="label")
    project.add([{"x": 1.5, "y": None, "note": None}])
    project.tell(project.ask()[0], "first")
    project.add([{"x": 2.5, "y": 7.5, "note": "please send me a new card by post"}])
    assert project.status()["columns"] == {"x": "number", "y": "number", "note": "text"}
    assert project.assignments()["source"].to_pylist() == ["answer", "model"]


def test_labels_match_trimmed_and_case_folded(new_project):
    project = new_project(ask="label")
    project.add(customers(3))
    for question, name in zip(project.ask(3), ["Spam", "spam", "spam "], strict=True):
        project.tell(question, name)
    assert set(groups_of(project).values()) == {"Spam"}


def test_the_later_of_two_items_stands_and_keeps_answers_only_if_unchanged(new_project):
    project = new_project(ask="label", id_column="key")
    rows = [{"key": "007", "x": 1}, {"key": "7", "x": 2}, {"key": "8", "x": 9}]
    assert project.add(rows) == ["007", "7", "8"]
    project.import_answers([{"id": row["key"], "label": f"of {row['x']}"} for row in rows])
    project.add([{"key": "007", "x": "1.0"}, {"key": "7", "x": 9.1}])
    result = project.assignments().select(["id", "group", "source"]).to_pylist()
    assert [tuple(row.values()) for row in result] == [
        ("8", "of 9", "answer"),
        ("007", "of 1", "answer"),
        ("7", "of 9", "model"),
    ]
    assert project.ask()[0].items == ("7",)


def test_roles_are_inferred_and_can_be_overridden(new_project):
    rows = pd.DataFrame(
        {
            "order_id": [i * 7 for i in range(50)],
            "n": range(50),
            "token": [f"a{i * 7919:x}9" for i in range(50)],
            "price": [decimal.Decimal(i * i) / 4 for i in range(50)],
            "share": [f"{i}%" for i in range(50)],
            "size": pd.Categorical(["S", "M"] * 25),
            "floor": [1, 2] * 25,
            "paid": [True, False] * 25,
            "at": pd.date_range("2024-01-01", periods=50, freq="7h", tz="Europe/Paris"),
            "day": [f"{1 + i % 28}/3/2024" for i in range(50)],
            "vector": [[i, 1.5, 2] for i in range(50)],
            "photo": [f"https://example.com/{i}.jpg" for i in range(50)],
            "secret": ["hidden"] * 50,
        }
    )
    project = new_project(ignore=["secret"], roles={"floor": "category"})
    project.add(rows)
    assert " ".join(project.status()["columns"].values()) == (
        "id id id number number category category boolean date date vector image ignore"
    )
    [question] = project.ask()
    assert list(question.fields[0]) == list(rows.columns[3:-1])
    project.tell(question, False)
    assert len(set(project.predict(rows)["group"].to_pylist())) == 2
    assert project.assignments(columns=True)["at"].to_pylist() == list(rows["at"])


def test_an_ambiguous_date_needs_its_order():
    rows = [{"day": "01/02/2024"}, {"day": "03/04/2024"}]
    with pytest.raises(InputError, match=r"row 1, column 'day'.*day or the month first"):
        Learner().add(rows)
    learner = Learner(date_order="dmy")
    learner.add(rows)
    with pytest.raises(InputError, match="not a date in the order dmy"):
        learner.add([{"day": "02/13/2024"}, {"day": datetime.date(2024, 1, 1)}])


def test_text_is_grouped_by_meaning(new_project):
    money = ["I was charged twice", "Refund my payment please", "The invoice is too high"]
    login = ["I forgot my password", "Cannot sign in to the app", "My login does not work"]
    project = new_project(ask="label")
    truth = dict(zip(project.add(money + login), ["money"] * 3 + ["login"] * 3, strict=True))
    project.import_answers([{"id": "0", "label": "money"}, {"id": "3", "label": "login"}])
    assert groups_of(project) == truth
    assert project.predict(["Why is this fee on my bill?"])["group"].to_pylist() == ["money"]


@pytest.mark.parametrize(
    ("rows", "ids", "message"),
    [
        ([{"x": 1}], ["a", "b"], "2 ids for 1 rows"),
        ([{"x": 1}, {"x": 2}], ["a", None], "row 2: an id needs"),
        ([{"x": 1}, 5], None, "row 2: expected an object"),
        ([[1, 2], [3]], None, "row 2: 1 values"),
        ([{"v": [1, 2]}, {"v": [1, 2], "__seq": 1}], None, "reserved"),
        ([{"user_id": "a"}], None, "no column can be a feature"),
        (np.zeros(3), None, "one row per item"),
        ("text", None, "rows must be"),
    ],
)
def test_bad_rows_are_named(new_project, rows, ids, message):
    with pytest.raises(InputError, match=message):
        new_project().add(rows, ids)


def test_input_past_a_limit_is_refused(new_project):
    project, nested = new_project(), {"x": 1}
    for _ in range(20):
        nested = {"in": nested}
    for rows in ([nested], [dict.fromkeys(range(5000), 1)], np.zeros((1, 20_000))):
        with pytest.raises(TooLargeError):
            project.add(rows)
    with pytest.raises(InputError, match="row 1, column 'x': longer than"):
        project.add([{"x": "word " * 300_000}])


def test_reusing_an_array_does_not_change_the_items():
    points, truth = blobs(100)
    learner = Learner()
    learner.add(points)
    points[:] = 0
    answer(learner, truth, 12)
    assert ari(learner, truth) == 1


def test_exports_keep_cells_and_run_no_formulas(new_project, tmp_path):
    cells = ["=1+1", "+", "-3.5", "@home", 'a,"b"\nc', "007"]
    project = new_project(ignore=["group"])
    project.add(pa.table({"x": np.arange(6) / 2, "group": cells}))
    for suffix in ("csv", "jsonl", "parquet"):
        assert project.export(tmp_path / f"out.{suffix}") == 6
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["original_group"] for line in lines] == cells
    assert parquet.read_table(tmp_path / "out.parquet")["original_group"].to_pylist() == cells
    with (tmp_path / "out.csv").open(newline="") as file:
        written = [row["original_group"] for row in csv.DictReader(file)]
    assert written == ["'=1+1", "+", "-3.5", "'@home", *cells[4:]]


def test_a_model_works_offline_as_in_scikit_learn(trained, tmp_path):
    trained.model().save(tmp_path / "model")
    model, rows = Model.load(tmp_path / "model"), pd.DataFrame(customers(10))
    assert (
        list(model.predict(rows))
        == trained.predict(rows)["group"].to_pylist()
        == list(rows["plan"])
    )
    probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    assert list(model.classes_[probabilities.argmax(1)]) == list(rows["plan"])


def test_a_saved_learner_comes_back_whole(tmp_path):
    points, truth = blobs(500, groups=4, spread=3)
    learner = Learner(seed=3)
    learner.add(points)
    asked, [unanswered] = answer(learner, truth, 25), learner.ask()
    learner.save(tmp_path / "saved")
    loaded = Learner.load(tmp_path / "saved")
    assert loaded.assignments(columns=True).equals(learner.assignments(columns=True))
    assert loaded.answers().equals(learner.answers())
    loaded.tell(unanswered, None)
    assert set(answer(loaded, truth, 20)).isdisjoint(asked)
    assert loaded.add(points[:1]) == ["500"]
    with pytest.raises(InputError, match="not a samekind model"):
        Model.load(tmp_path / "saved")
