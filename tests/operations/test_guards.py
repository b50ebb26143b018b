import json
import resource
import subprocess
import sys

import oversized
import psutil
import pytest
from support import answer, blobs

SPARE_MEMORY = 768 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_input_past_each_limit_is_refused_under_a_memory_cap(api):
    project = api.client().create_project("p")
    api.client().create_project("warm").add(blobs(10)[0])
    cap = psutil.Process(api.process.pid).memory_info().data + SPARE_MEMORY
    resource.prlimit(api.process.pid, resource.RLIMIT_DATA, (cap, cap))
    with api.http() as http:
        for name, (kind, body, words) in oversized.CASES.items():
            reply = http.post(
                "/v1/projects/p/items", content=body(), headers={"Content-Type": kind}
            )
            assert reply.status_code in (413, 422), name
            assert words in reply.json()["error"], name
    assert project.status()["items"] == 0


def test_logs_are_json_and_hold_no_token_or_item(api, tmp_path):
    project = api.client().create_project("p")
    token = api.client().redeem(link := project.invite(), "someone")
    with api.http() as http:
        http.post("/v1/projects/p/items", json=[{"x": 1}, {"x": 2}])
        http.post("/v1/projects/p/items", json=[{"x": "card-4111"}])
        http.get("/v1/projects/p/history?of=card-4111")
        http.get("/card-4111", headers={"Authorization": f"Bearer {token}"})
    api.stop()
    text = (tmp_path / "log").read_text()
    lines = list(map(json.loads, text.splitlines()))
    assert {"route": "/v1/projects/{project}/items", "status": 422}.items() <= lines[-3].items()
    assert not any(secret in text for secret in ("card-4111", api.token, token, link[-20:]))


def test_schemathesis_finds_no_server_error(api, workers, tmp_path):
    points, truth = blobs(200)
    project = api.client().create_project("p", ask="mixed")
    project.add(points)
    [question] = answer(project, truth, 10)[-1:]
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.project" = "p"\n"path.question" = "{question.id}"\n"query.wait" = 0\n'
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {api.token}", "--checks", "not_a_server_error"]
    command += ["--seed", "0", "--max-examples", "15", "--phases", "coverage,fuzzing"]
    # Deleting the project would leave nothing to test.
    command += ["--exclude-name", "DELETE /v1/projects/{project}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "passed" in done.stdout) == (0, True), (
        done.stdout[-8000:] + done.stderr
    )
