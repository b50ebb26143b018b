"""Starting, stopping and killing the local service."""

import signal
import subprocess

import psutil
import pytest
from support import COMMAND, Server, answer, ari, blobs, eventually, groups_of, is_running

from samekind.store.projects import Store


def test_everything_is_kept_across_stops_and_no_process_is_left(tmp_path):
    folder = tmp_path / ("données d'été " * 10) / "with spaces"
    points, truth = blobs(5000, groups=4)
    with Server(folder, token=None) as server:
        project = server.client().create_project("p")
        project.add(points)
        asked, groups = answer(project, truth, 20), groups_of(project)
        processes = server.descendants()
        sockets = [c for process in processes for c in process.net_connections()]
        addresses = {end.ip for c in sockets for end in (c.laddr, c.raddr) if end}
        assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert (server.process.returncode, list(filter(is_running, processes))) == (0, [])

    with Server(folder, token=None) as server:
        project = server.client().project("p")
        assert project.status()["answers"] == 20
        later = answer(project, truth, 10)
        assert {q.items for q in later}.isdisjoint(q.items for q in asked)
        assert groups_of(project) == groups
        processes = server.descendants()
        server.stop(signal.SIGKILL)
    eventually(lambda: not any(map(is_running, processes)))


def test_killed_children_come_back_and_nothing_is_lost(tmp_path):
    points, truth = blobs(4000)
    with Server(tmp_path, "--workers", "1") as server:
        project = server.client().create_project("p")
        for round_, victim in enumerate(
            ["ray::Scorer", "ray::LearnerActor", "-server", "gcs_server"]
        ):
            project.add(points[round_ * 1000 : (round_ + 1) * 1000])
            answer(project, truth, 5)
            [process] = [p for p in server.descendants() if victim in p.cmdline()[0]]
            psutil.Process(process.pid).kill()
        answer(project, truth, 5)
        assert project.assignments()["id"].to_pylist() == list(truth)
        assert (project.status()["answers"], ari(project, truth)) == (25, 1)


def test_a_folder_or_port_in_use_is_refused(server, tmp_path):
    port = server.url.rpartition(":")[2]
    for folder, chosen, cause in [
        (server.folder, "0", "is using"),
        (tmp_path / "new", port, "in use"),
    ]:
        command = [*COMMAND, "serve", "--data-dir", folder, "--port", chosen]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "new").exists()
    assert server.client().workers()["learners"] == 1


@pytest.mark.parametrize(
    "words",
    [
        "serve --port 0 --role api --redis-url unix:///nowhere",
        "serve --role workers --redis-url unix:///nowhere",
        "serve --port 0 --ray-address auto",
        "restore backup.tar --redis-url unix:///nowhere",
    ],
)
def test_parts_that_run_apart_must_be_told_where_the_archive_is(tmp_path, words):
    command = [*COMMAND, *words.split(), "--data-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "needs --archive" in done.stderr) == (1, True), done.stderr


def test_a_redis_that_hides_its_settings_needs_the_operators_word(addresses, tmp_path):
    Store(*addresses).redis.execute_command(
        *["ACL", "SETUSER", "hosted", "on", ">word", "~*", "&*", "+@all", "-config"]
    )
    url = addresses[0].replace("://", "://hosted:word@")
    places = "--role", "api", "--redis-url", url, "--archive", addresses[1]
    done = subprocess.run(
        [*COMMAND, "serve", "--port", "0", *places], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, "--redis-is-durable" in done.stderr) == (1, True), done.stderr
    with Server(tmp_path, *places, "--redis-is-durable") as api:
        assert api.client().create_project("p").add([[1.5]]) == ["0"]


def test_the_demo_sorts_the_digits():
    done = subprocess.run(
        [*COMMAND, "demo", "--seconds", "0", "--no-browser"], capture_output=True, text=True
    )
    scores = [float(line.split()[-1]) for line in done.stdout.splitlines() if "Rand" in line]
    assert (done.returncode, scores[-1] > 0.8) == (0, True), done.stdout + done.stderr


def test_the_api_and_the_workers_can_run_apart(addresses, tmp_path):
    shared = "--redis-url", addresses[0], "--archive", addresses[1]
    points, truth = blobs(500)
    with Server(tmp_path, "--role", "api", *shared) as api:
        project = api.client().create_project("p")
        project.add(points)
        assert project.status()["backlog"] == 500
        with Server(tmp_path, "--role", "workers", "--workers", "1", *shared):
            answer(project, truth, 12)
            assert ari(project, truth) == 1
