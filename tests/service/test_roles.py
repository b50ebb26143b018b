import re

import pytest
from support import blobs

from samekind import Client, ForbiddenError

OPEN = {"GET /healthz", "GET /readyz", "POST /v1/redemptions"}
ANYONE = {"GET /v1/me", "GET /v1/projects"}
SERVER_ONLY = {"GET /metrics", "GET /v1/workers", "PUT /v1/workers", "GET /v1/backup", "PUT "}
SERVER_ONLY |= {"GET /v1/erasures"}
LABELER = {
    "GET ",
    "GET /brief",
    "POST /questions",
    "POST /questions/x/release",
    "PUT /questions/x/flag",
}
LABELER |= {"PUT /answers/x", "DELETE /answers/x"}
PRODUCER = {"GET ", "GET /status", "POST /items", "POST /predict", "GET /results", "GET /sources"}


@pytest.mark.parametrize("role", ["nobody", "outsider", "labeler", "producer", "admin"])
def test_each_role_reaches_its_routes_and_no_other(server, name, role):
    client, token = server.client(), "wrong"
    project = client.create_project(name)
    if role == "outsider":
        token = client.redeem(client.create_project(f"{name}-other").invite("admin"), "someone")
    elif role != "nobody":
        token = client.redeem(project.invite(role), "someone")
    with server.http() as http:
        routes = {
            f"{method.upper()} "
            + re.sub(r"{\w+}", "x", path.removeprefix("/v1/projects/{project}")): path
            for path, methods in http.get("/openapi.json").json()["paths"].items()
            for method in methods
        }
        reached = set()
        for route in sorted(routes, key=lambda route: route == "DELETE "):
            url = re.sub(r"{\w+}", "x", routes[route].replace("{project}", name))
            reply = http.request(
                route.split()[0], url, headers={"Authorization": f"Bearer {token}"}
            )
            assert reply.status_code < 500, route
            reached |= {route} if reply.status_code not in (401, 403) else set()
    own = {"labeler": LABELER, "producer": PRODUCER, "admin": routes.keys() - SERVER_ONLY}
    assert reached == OPEN | (set() if role == "nobody" else ANYONE) | own.get(role, set())


def test_a_labeler_answers_under_their_own_name_and_no_token_is_stored(server, name):
    client = server.client()
    project = client.create_project(name)
    project.add(blobs(10)[0])
    link = project.invite()
    token = client.redeem(link, "the real name")
    mine = Client(server.url, token, labeler="someone else").project(name)
    mine.tell(mine.ask()[0], True)
    assert project.answers()["labeler"].to_pylist() == ["the real name"]
    with pytest.raises(ForbiddenError):
        mine.assignments()
    stored = b"".join(path.read_bytes() for path in (server.folder / "redis").rglob("*.aof"))
    assert b"the real name" in stored
    assert not any(secret[-20:].encode() in stored for secret in (link, token))
