import os
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings
from support import Server, working

from samekind import Learner
from samekind.store.projects import Store, attempts
from samekind_service.launcher import embedded_redis
from samekind_service.launcher.children import Child

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_settings(tmp_path_factory):
    """The tests neither read nor write the user's own token and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SAMEKIND_")]:
            patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory, private_settings):
    """The whole service: Redis, Ray with two scorers, and the API."""
    with Server(tmp_path_factory.mktemp("data")) as running:
        running.await_workers()
        yield running


@pytest.fixture
def name():
    return f"project-{uuid4().hex[:8]}"


@pytest.fixture(params=["learner", "client"])
def new_project(request, name):
    """Makes a project behind each of the two interfaces."""
    if request.param == "learner":
        yield Learner
        return
    with request.getfixturevalue("server").client() as client:
        yield lambda **options: client.create_project(name, **options)
        if name in client.projects():
            client.delete_project(name)


@pytest.fixture(scope="session")
def redis_url():
    with tempfile.TemporaryDirectory(prefix="sk-", dir="/tmp") as folder:
        socket = Path(folder, "redis.sock")
        with Child(
            "Redis", embedded_redis.server_command(Path(folder), socket), Path(folder, "log")
        ):
            assert any(socket.exists() for _ in attempts(20))
            yield f"unix://{socket}"


@pytest.fixture
def addresses(redis_url, tmp_path):
    """An empty Redis and archive with no workers, for tests that step through the flow."""
    Store(redis_url, str(tmp_path)).redis.flushall()
    return redis_url, str(tmp_path / "archive")


@pytest.fixture
def api(addresses, tmp_path):
    """The API alone, so that nothing here can start or stop scorers."""
    places = "--redis-url", addresses[0], "--archive", addresses[1]
    with (tmp_path / "log").open("w") as log:
        options = "--role", "api", "--log-level", "debug"
        with Server(tmp_path, *options, *places, stderr=log) as running:
            yield running


@pytest.fixture
def workers(addresses):
    """A scorer and the learner as threads of this process, where a test can get in their way."""
    with working(*addresses):
        yield
