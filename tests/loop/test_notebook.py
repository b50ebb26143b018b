"""A project's summary, its plot, and its questions in a cell."""

import io

import pytest
from support import answer, blobs

from samekind import Client


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))


def test_a_summary_keeps_users_text_as_text(new_project):
    project = new_project(ask="label")
    assert "0 items, 0 answers, 0 groups" in project._repr_html_()
    project.add(blobs(1200)[0])
    project.import_answers([{"id": "0", "label": "<img src=x>"}])
    shown = project._repr_html_()
    assert "&lt;img src=x&gt;" in shown
    assert "<img" not in shown
    assert "1,200 items, 1 answer, 1 group" in repr(project)


def test_a_summary_names_what_keeps_it_from_the_project(server):
    project = Client(server.url, "a wrong token").project("any")
    assert (project._repr_html_(), "token" in repr(project)) == (None, True)


def test_the_plot_has_the_map_and_the_curve(new_project):
    points, truth = blobs(300)
    project = new_project(ask="label")
    project.plot().savefig(io.BytesIO())
    project.add(points)
    answer(project, truth, 5)
    project.status()
    answer(project, truth, 7)
    project.rename("kind 0", r"$\not math$")
    figure = project.plot()
    figure.savefig(io.BytesIO())
    the_map, curve = figure.axes
    assert len(the_map.collections[0].get_offsets()) == 300
    assert {text.get_text() for text in the_map.texts} == {r"$\not math$", "kind 1", "kind 2"}
    answers = list(curve.lines[0].get_xdata())
    assert (5 in answers, answers[-1]) == (True, 13)


@pytest.mark.parametrize(
    ("ask", "lines", "logged"),
    [
        ("pair", ["maybe", "y", "u", "n"], ["same", "different"]),
        ("label", ["/9", "[b]first", "/1"], ["[b]first", "[b]first"]),
        ("grid", ["12", "1, 2"], ["different"] * 2 + ["same"] * 9),
        ("rule", ["a=0.8", "a=80; b=20"], ["a 80%, b 20%"]),
    ],
)
def test_every_kind_of_question_is_asked_in_the_cell(new_project, typing, ask, lines, logged):
    project = new_project(ask=ask)
    project.add([{"x": float(x), "y": float(y)} for x, y in blobs(60, width=2)[0]])
    typing(*lines)
    assert project.label() == project.status()["answers"]
    said = project.answers()["answer"].to_pylist()
    assert (said[:1] if ask == "rule" else said) == logged
    assert project.status()["open"] == 0


def test_a_labeler_skips_flags_explains_and_stops_at_a_count(new_project, typing, capsys):
    project = new_project(ask="label", instructions="Read \x1b[31m[bold]this")
    project.add([{"x": number + 0.5} for number in range(20)])
    typing("/s", "/f", "/u", "/b x", "name", "?", "never read")
    assert project.label(2) == 2
    log = project.answers().select(["answer", "status", "because"]).to_pylist()
    assert [tuple(row.values()) for row in log] == [
        ("junk", "undone", None),
        ("name", "counted", "x"),
        (None, "counted", None),
    ]
    assert "Read �[31m[bold]this" in capsys.readouterr().out
