import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import psutil

from samekind import Client
from samekind.simulation import reply, score
from samekind.store.projects import attempts
from samekind_workers.learner_actor import LearnerActor
from samekind_workers.scorer import Scorer

COMMAND = [sys.executable, "-m", "samekind_service"]
TOKEN = "a-token-for-tests"


def blobs(rows, groups=3, width=4, seed=0, spread=1.0):
    """Rows around well-separated centers, and each row's true group by arrival number."""
    centers = np.random.default_rng(groups).normal(size=(groups, width)) * 8
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(rows) % groups)
    points = centers[labels] + rng.normal(size=(rows, width)) * spread
    return points.astype(np.float32), {str(i): f"kind {label}" for i, label in enumerate(labels)}


def answer(project, truth, count, batch=1, noise=0.0, seed=0):
    """Answers up to `count` questions, and returns them."""
    rng, asked = np.random.default_rng(seed), []
    while len(asked) < count and (questions := project.ask(min(batch, count - len(asked)))):
        for question in questions:
            project.tell(question, reply(question, truth, noise, rng))
        asked += questions
    return asked


def ari(project, truth):
    return score(project.assignments(), truth, "pair")


def groups_of(project):
    table = project.assignments()
    return dict(zip(table["id"].to_pylist(), table["group"].to_pylist(), strict=True))


def eventually(condition, seconds=60):
    for _ in attempts(seconds):
        if result := condition():
            return result
    raise AssertionError(f"not true after {seconds} s")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def responds(url):
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def working(redis_url, archive):
    running = [Scorer(redis_url, archive), LearnerActor(redis_url, archive)]
    threads = [threading.Thread(target=worker.run) for worker in running]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for worker in running:
            worker.stop()
        for thread in threads:
            thread.join()


class Server:
    """`samekind serve` as a user runs it."""

    def __init__(self, folder, *arguments, token=TOKEN, stderr=None):
        self.folder, self.token = folder, token
        self.environment = {**os.environ, **({"SAMEKIND_TOKEN": token} if token else {})}
        command = [*COMMAND, "serve", "--port", "0", "--data-dir", str(folder), *arguments]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, env=self.environment, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.environment["SAMEKIND_URL"] = self.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, ending=signal.SIGINT):
        if self.process.poll() is None:
            self.process.send_signal(ending)
        self.process.wait(60)
        self.process.stdout.close()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def client(self, labeler="tester", **options):
        return Client(self.url, self.token, labeler, **options)

    def http(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def await_workers(self, scorers=2):
        with self.client() as client:
            eventually(
                lambda: (w := client.workers())["learners"] and len(w["scorers"]) >= scorers, 120
            )

    def run(self, *arguments, typed=None, check=True):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command, input=typed, capture_output=True, text=True, env=self.environment
        )
        assert not check or done.returncode == 0, done.stderr
        return done
