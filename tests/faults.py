"""The fault run: `python tests/faults.py [KILLS [SEED]]`. It takes five to ten seconds a kill.

Producers and labelers keep working while parts of the service are killed. Afterwards every
acknowledged item must be exported once, and every acknowledged answer must count once.
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from ray_nodes import RayNodes
from support import COMMAND, TOKEN, blobs, eventually, free_port, responds

from samekind import Client
from samekind_service.launcher import embedded_redis

VICTIMS = ("scorer", "learner", "coordinator", "api", "redis")
RESUME_SECONDS = 30


class Service:
    """Redis, the API and the workers, each started again when it ends, as Kubernetes would."""

    def __init__(self, stack, folder):
        self.archive, port = folder / "archive", free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._log = stack.enter_context((folder / "log").open("w"))
        self.nodes = stack.enter_context(RayNodes(os.environ))
        places = "--redis-url", f"unix://{folder}/redis.sock", "--archive", self.archive
        serve = [*COMMAND, "serve", *places, "--token", TOKEN, "--role"]
        self._commands = {
            "redis": embedded_redis.server_command(folder / "redis", folder / "redis.sock"),
            "api": [*serve, "api", "--port", str(port)],
            "workers": [*serve, "workers", "--ray-address", "auto"],
        }
        self._running = {}
        stack.callback(self._stop)
        for name in self._commands:
            self._start(name)

    def _start(self, name):
        environment = os.environ | (self.nodes.environment if name == "workers" else {})
        self._running[name] = psutil.Popen(
            self._commands[name], stdout=self._log, stderr=subprocess.STDOUT, env=environment
        )

    def _stop(self):
        for name in sorted(self._running, key=lambda name: name == "redis"):
            self._running[name].terminate()
            self._running[name].wait(30)

    def _find(self, part):
        mark = {"scorer": "ray::Scorer", "learner": "ray::LearnerActor"}.get(part)
        found = []
        for process in self.nodes.processes() if mark else self._running["workers"].children(True):
            with suppress(psutil.Error, IndexError):
                words = process.cmdline()
                if words[0].startswith(mark) if mark else words[2:] == ["-m", "samekind_workers"]:
                    found.append(process)
        return found

    def kill(self, rng, *parts):
        for part in parts:
            with suppress(psutil.NoSuchProcess):
                (
                    self._running.get(part) or rng.choice(eventually(lambda p=part: self._find(p)))
                ).kill()
        for part in self._running.keys() & parts:
            self._running[part].wait()
            self._start(part)

    def lose_the_learners_node(self):
        [learner] = eventually(lambda: self._find("learner"))
        self.nodes.lose_node(learner.parent())

    def block_the_archive(self, status):
        """A file in the folder's place stops even root from writing."""
        aside = self.archive.rename(self.archive.with_name("aside"))
        self.archive.touch()
        eventually(lambda: status()["fault"])
        self.archive.unlink()
        aside.rename(self.archive)


class Load:
    def __init__(self, url):
        self._url, self.stopping = url, threading.Event()
        self.points, self.truth = blobs(400, groups=6, spread=6)
        self.items, self.answers, self.batches = {}, {}, {}

    def project(self, name="owner"):
        return Client(self._url, TOKEN, name, timeout=4 * RESUME_SECONDS).project("p")

    def add(self, project):
        """No two batches are alike: an answer covers copies, so questions would run out."""
        points = self.points + random.random() / 10
        ids = project.add(points)
        self.batches[int(ids[0])] = points
        self.items.update(zip(ids, self.truth.values(), strict=True))

    def produce(self):
        project = self.project()
        while not self.stopping.wait(0.15):
            self.add(project)

    def label(self, name):
        project = self.project(name)
        while not self.stopping.wait(0.2):
            for question in project.ask():
                label = self.truth[str(int(question.items[0]) % len(self.points))]
                project.tell(question, label)
                self.answers.setdefault(question.id, name)

    def await_service(self):
        """Until an item sent now is scored, and an answer given now is in the model."""
        project = self.project("probe")
        self.add(project)
        [question] = eventually(project.ask)
        project.tell(question, self.truth[str(int(question.items[0]) % len(self.points))])
        self.answers.setdefault(question.id, "probe")
        end = len(self.items)
        eventually(lambda: project.request("GET", "").json()["cursor"] >= end)
        project.model()


def run(kills, seed=0):
    """Returns the seconds that the service took to resume, by fault."""
    rng, resumed = random.Random(seed), defaultdict(list)
    faults = [VICTIMS[index % len(VICTIMS)] for index in range(kills)] + ["node", "archive", "all"]
    rng.shuffle(faults)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sk-", dir="/tmp")))
        service = Service(stack, folder)
        load, pool = Load(service.url), stack.enter_context(ThreadPoolExecutor(5))
        stack.callback(load.stopping.set)
        eventually(lambda: responds(f"{service.url}/readyz"))
        Client(service.url, TOKEN).create_project("p", ask="label", lease_seconds=20)
        load.await_service()
        work = [pool.submit(load.produce) for _ in range(2)]
        work += [pool.submit(load.label, f"labeler {n}") for n in range(3)]
        for fault in faults:
            time.sleep(rng.uniform(0, 1))
            if fault == "archive":
                service.block_the_archive(load.project().status)
            start = time.monotonic()
            if fault == "node":
                service.lose_the_learners_node()
            elif fault != "archive":
                service.kill(rng, *(VICTIMS if fault == "all" else [fault]))
            load.await_service()
            resumed[fault].append(time.monotonic() - start)
        load.stopping.set()
        for each in work:
            each.result()
        _verify(load)
    return resumed


def _verify(load):
    project = load.project()
    exported, log = project.assignments(columns=True), project.answers().to_pylist()
    assert exported["id"].to_pylist() == sorted(load.items, key=int)
    assert exported["features"].to_pylist() == [
        row for first in sorted(load.batches) for row in load.batches[first].tolist()
    ]
    counted = Counter(row["question"] for row in log if row["status"] == "counted")
    assert counted == dict.fromkeys(load.answers, 1)
    assert {(row["question"], row["labeler"]) for row in log} >= load.answers.items()
    status = project.status()
    assert sum(record["answers"] for record in status["labelers"].values()) == len(counted)
    eventually(lambda: project.ask() and project.status()["sweep"]["share"] == 1)
    print(f"{len(exported):,} items exported once, {len(counted):,} answers counted once")
    print(f"{status['set_aside']:,} rows were set aside")


if __name__ == "__main__":
    times = run(*map(int, sys.argv[1:] or [50]))
    for kind, seconds in times.items():
        print(f"{kind:12}{len(seconds):3} times, resumed within {max(seconds):.1f} s")
    sys.exit(max(map(max, times.values())) > RESUME_SECONDS)
