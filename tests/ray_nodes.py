"""A Ray cluster on loopback, in a process of its own: a head without CPUs, and two nodes."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from samekind_service.launcher import exit_with_parent
from samekind_workers.ray_start import keep_local


class RayNodes:
    def __init__(self, environment):
        self._scratch = tempfile.TemporaryDirectory(prefix="sk-", dir="/tmp")
        self._process = subprocess.Popen(
            [sys.executable, __file__, self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
            start_new_session=True,
        )
        self.environment = json.loads(self._process.stdout.readline())
        """What a driver needs in order to join."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        exit_with_parent.kill_session(self._process.pid)
        self._process.communicate()
        self._scratch.cleanup()

    def processes(self):
        return psutil.Process(self._process.pid).children(recursive=True)

    def lose_node(self, raylet):
        """Kill the node of this raylet, and add a new one as Kubernetes would."""
        print(raylet.pid, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline() == "replaced\n"


def main():
    before = dict(os.environ)
    keep_local(Path(sys.argv[1]))
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False})
    nodes = [cluster.add_node(num_cpus=2) for _ in range(2)]
    changed = {name: value for name, value in os.environ.items() if before.get(name) != value}
    print(json.dumps(changed | {"RAY_ADDRESS": cluster.address}), flush=True)
    for line in sys.stdin:
        [lost] = [n for n in nodes if n.all_processes["raylet"][0].process.pid == int(line)]
        cluster.remove_node(lost, allow_graceful=False)
        nodes[nodes.index(lost)] = cluster.add_node(num_cpus=2)
        print("replaced", flush=True)


if __name__ == "__main__":
    main()
