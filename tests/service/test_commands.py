import csv
import json
import subprocess
import sys

import pytest
from support import COMMAND, eventually

from samekind import Model

ROWS = [(f"{i:03}", f"{i % 2 * 9 + i / 100:.3f}", ("low", "high")[i % 2]) for i in range(40)]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("code,x,kind\n" + "".join(",".join(row) + "\n" for row in ROWS))
    return path


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_file_ingested_twice_with_ids_is_exported_once_and_unchanged(server, name, file):
    arguments = "ingest", name, file, "--id", "code", "--ignore", "kind"
    assert "number: x" in server.run(*arguments).stdout
    server.run(*arguments)
    exported = rows_of(server.run("export", name).stdout)
    assert [(row["id"], row["x"], row["kind"]) for row in exported] == ROWS
    assert name in server.run("status").stdout


def test_known_labels_give_predictions_a_model_and_a_log(server, name, file, tmp_path):
    assert "with 40 answers" in server.run("ingest", name, file, "--labels", "kind").stdout
    predicted = rows_of(server.run("predict", name, "-", typed="code,x\na,9\nb,0\n").stdout)
    assert [row["group"] for row in predicted] == ["high", "low"]
    server.run("export", name, "--model", "-o", tmp_path / "model")
    assert list(Model.load(tmp_path / "model").predict([{"x": 9.2}])) == ["high"]
    assert len(rows_of(server.run("export", name, "--answers").stdout)) == 40
    assert len(server.run("tail", name, "--no-follow").stdout.splitlines()) == 40
    assert "Erased 1 rows" in server.run("delete", name, "--item", "3").stdout
    server.run("delete", name, "--yes")
    assert "no project" in server.run("status", name, check=False).stderr


def test_labeling_in_the_terminal(server, name, file, tmp_path):
    (tmp_path / "groups.csv").write_text("name,description\n[b]low,Under five\nhigh,\n")
    server.run("ingest", name, file, "--ask", "label", "--ignore", "kind")
    server.run("configure", name, "locked=true", "--groups", tmp_path / "groups.csv")
    shown = server.run("label", name, typed="other\n/1\nHIGH\n/u\n?\n/q\n").stdout
    assert "[b]low  Under five" in shown
    assert "locked list" in shown
    status = json.loads(server.run("status", name, "--json").stdout)
    assert (status["answers"], status["group_list"][0]["group"]) == (2, "[b]low")


@pytest.mark.parametrize(
    ("ask", "typed", "logged"),
    [
        ("pair", "maybe\n/b x\nn\nq\n", "different"),
        ("grid", "99\n/b x\n0\nq\n", "same"),
        ("rule", "low=0.8\n/b nothing\n/b x\nlow=80; high = 20%\n/q\n", "low 80%, high 20%"),
    ],
)
def test_each_kind_of_question_in_the_terminal(server, name, file, ask, typed, logged):
    server.run("ingest", name, file, "--ask", ask, "--ignore", "kind")
    assert "1 answers given" in server.run("label", name, typed=typed).stdout
    rows = server.client().project(name).answers().to_pylist()
    assert {(row["answer"], row["because"]) for row in rows} == {(logged, "x")}


def test_known_answers_are_imported_and_people_let_in(server, name, file):
    server.run("ingest", name, file, "--id", "code", "--ignore", "kind")
    known = "id,label\n" + "".join(f"{code},{kind}\n" for code, _, kind in ROWS[:20])
    assert "Imported 20" in server.run("import", name, "-", typed=known).stdout
    token = server.run("invite", name, "--as", "producer", "--name", "feed").stdout.strip()
    shown = server.run("status", name, "--token", token).stdout
    assert shown.split("explains")[1].split()[1] == "x"
    assert f"{server.url}/#token={server.token}" in server.run("open").stdout


def test_a_bad_row_far_into_a_file_gives_one_line_and_changes_nothing(server, name, tmp_path):
    (tmp_path / "bad.csv").write_text("x,pad\n" + f"1.5,{'a' * 40}\n" * 150_000 + "inf,a\n")
    done = server.run("ingest", name, tmp_path / "bad.csv", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "row 150001, column 'x'" in done.stderr
    assert name not in server.client().projects()


def test_an_endless_pipe_is_flushed_by_time(server, name):
    command = [*COMMAND, "ingest", name, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=server.environment, bufsize=0
    ) as pipe:
        pipe.stdin.write(b'{"x": 1}\n{"x": 2}\n')
        client = server.client()
        eventually(
            lambda: name in client.projects() and client.project(name).status()["scored"] == 2
        )
    assert pipe.returncode == 0


def test_simulate_gives_curves_and_a_plot(file, tmp_path):
    arguments = ["--truth", "kind", "--questions", "10", "--labelers", "2", "--noise", "0.01"]
    arguments += [
        "--strategy",
        "auto",
        "--strategy",
        "random",
        "--json",
        "--plot",
        tmp_path / "p.png",
    ]
    result = json.loads(subprocess.check_output([*COMMAND, "simulate", file, *arguments]))
    assert list(result["curves"]) == ["auto", "random"]
    assert result["curves"]["auto"]["mean"][-1] > 0.9
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_help_loads_no_heavy_library():
    script = (
        "import sys, samekind_service.cli; print({'numpy', 'pyarrow', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_differing_rows_under_one_id_are_refused_unless_the_last_stands(server, name, tmp_path):
    file = tmp_path / "visits.csv"
    file.write_text("user,x,kind\nann,1,a\nbob,2,b\nann,1,a\ncy,3,\nbob,9,\n")
    arguments = "ingest", name, file, "--id", "user", "--labels", "kind"
    assert "rows 2 and 5 differ, but 'user' is 'bob'" in server.run(*arguments, check=False).stderr
    assert name not in server.client().projects()
    said = server.run(*arguments, "--keep-last").stdout
    assert "Added 3 items from 5 rows" in said
    assert "with 1 answers" in said
    exported = rows_of(server.run("export", name).stdout)
    assert [(row["id"], row["x"]) for row in exported] == [("ann", "1"), ("cy", "3"), ("bob", "9")]


def test_cells_of_any_locale_are_read_right_and_exported_as_typed(server, name, tmp_path):
    files = {
        "de.csv": "price;phone;kind\n1.234,5;600 100 200;['dear']\n1,5;+40 21 555 0100;cheap\n",
        "en.csv": 'PRICE,phone,kind\n"1,230.5",600100201,NA\n2.5,600100202,[]\n',
    }
    for file, text in files.items():
        (tmp_path / file).write_text(text)
        server.run("ingest", name, tmp_path / file, "--labels", "kind")
    exported = rows_of(server.run("export", name).stdout)
    assert [(row["price"], row["phone"].lstrip("'"), row["group"]) for row in exported] == [
        ("1.234,5", "600 100 200", "dear"),
        ("1,5", "+40 21 555 0100", "cheap"),
        ("1,230.5", "600100201", "dear"),
        ("2.5", "600100202", "cheap"),
    ]
    predicted = rows_of(server.run("predict", name, tmp_path / "de.csv").stdout)
    assert [row["group"] for row in predicted] == ["dear", "cheap"]


def test_exported_answers_come_back_exactly(server, name, tmp_path):
    known = {"-Kq2_Zt": "+ve", "'-Kq2_Zt": "'+ve", "1,000": "1,5", "=x": "@home"}
    client = server.client()
    projects = [client.create_project(name + end, ask="label") for end in ("", "-2", "-3")]
    for project in projects:
        project.add([{"x": x} for x in (1, 5, 9, 20)], list(known))
    projects[0].import_answers([{"id": item, "label": label} for item, label in known.items()])
    server.run("export", name, "--answers", "-o", file := tmp_path / "answers.csv")
    server.run("import", projects[1].name, file)
    headers = {"Content-Type": "text/csv"}
    projects[2].request("POST", "/answers", content=file.read_bytes(), headers=headers)
    for project in projects[1:]:
        assert {row["id"]: row["answer"] for row in project.answers().to_pylist()} == known


def test_a_body_of_plain_text_is_one_item_a_line(server, name):
    project = server.client().create_project(name)
    sent = {"content": b"Hello, is it me\nWell, no\n", "headers": {"Content-Type": "text/plain"}}
    assert project.request("POST", "/items", **sent).json()["count"] == 2


def test_a_file_without_ids_is_recognized_unless_it_is_added_again(server, name, file, tmp_path):
    arguments = "--labels", "kind", "--no-wait"
    assert "Added 40 items" in server.run("ingest", name, file, *arguments).stdout
    moved = file.rename(tmp_path / "moved.csv")
    assert "40 rows of this file were there" in server.run("ingest", name, moved, *arguments).stdout
    project = server.client().project(name)
    assert (len(project.assignments()), len(project.answers())) == (40, 40)
    assert "Added 40 items" in server.run("ingest", name, moved, "--again", *arguments).stdout
    assert len(project.assignments()) == 80
