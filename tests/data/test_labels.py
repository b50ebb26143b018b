"""One label has one spelling, and our own exports come back."""

import decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import groups_of

from samekind import InputError, Learner
from samekind.data import labels
from samekind.data.files import formulas

ROWS = [{"x": float(x)} for x in (1, 5, 20, 50, 90, 200, 400)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("3", [3, 3.0, "3", np.int8(3), [3], "[3]", decimal.Decimal("3.00")]),
        ("0.1", [0.1, np.float32(0.1), "0.1"]),
        ("20000000000", [2e10, 20_000_000_000]),
        ("true", [True, np.True_, [True]]),
        ("billing", [["billing"], '["billing"]', "['billing']", " billing "]),
    ],
)
def test_a_label_is_spelled_the_same_from_every_type(new_project, name, values):
    project = new_project(ask="label")
    for item, value in zip(project.add(ROWS), values, strict=False):
        assert project.import_answers([{"id": item, "label": value}]) == 1
    assert set(project.answers()["answer"].to_pylist()) == {name}
    assert {labels.spelled(value) for value in values if not isinstance(value, str)} == {name}


def test_missing_marks_are_no_label_and_two_labels_are_refused(new_project):
    project = new_project(ask="label", groups=["None"])
    marks = [[], "[]", "NA", "nan", float("nan"), '[""]', "none"]
    rows = [{"id": item, "label": m} for item, m in zip(project.add(ROWS), marks, strict=True)]
    assert project.import_answers(rows) == 1
    assert set(groups_of(project).values()) == {"None"}
    for two in (["a", "b"], "['a' 'b']", [1, 2]):
        with pytest.raises(InputError, match=r"row 2: .* is 2 labels"):
            project.import_answers([{"id": "0", "label": None}, {"id": "1", "label": two}])


def test_names_may_be_in_any_script(new_project):
    names = ["a\u00a0b", "請求\u3000書", "می\u200cخواهم", "👩\u200d💻"]  # noqa: RUF001
    project = new_project(ask="label")
    project.add(ROWS)
    for question, name in zip(project.ask(4), names, strict=True):
        project.tell(question, name)
    assert project.answers()["answer"].to_pylist() == names
    for name in ("a\nb", "\x1b[2J", "\u200d", "a\u202eb"):
        with pytest.raises(InputError, match="printable"):
            project.import_answers([{"id": "0", "label": name}])


def test_a_name_that_looks_missing_comes_back_from_the_log():
    first, second = Learner(ask="label"), Learner(ask="label")
    for learner in (first, second):
        learner.add(ROWS)
    first.tell(first.ask()[0], "N/A")
    assert second.import_answers(first.answers()) == 1
    assert set(groups_of(second).values()) == {"N/A"}


@given(st.lists(st.text("'=+-@ \t1a", max_size=5)))
def test_the_guard_against_formulas_can_be_taken_off(cells):
    assert formulas.restored(formulas.defused(pa.array(cells, pa.string()))).to_pylist() == cells
