"""What the benchmarks share. A data set is `NAME.csv.gz` with its true group in `label`."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from samekind import Client
from samekind.data import tables
from samekind.data.files.reading import ReadOptions, read_file
from samekind.simulation import reply

COMMAND = [sys.executable, "-m", "samekind_service"]


def main(*measures):
    """Run the measures named on the command line, or all."""
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(by_name)}")
    parser.add_argument("--data", type=Path, help="the folder of data sets")
    arguments = parser.parse_args()
    for name in arguments.names or by_name:
        print(f"== {name}: {by_name[name].__doc__}", flush=True)
        by_name[name](arguments.data)


def load(data, name, most=None, seed=0):
    """The rows without `label`, and the truth by arrival number. With `most`, a shuffled sample."""
    with (data / f"{name}.csv.gz").open("rb") as file:
        table = tables.concat(list(read_file(file, file.name, ReadOptions())))
    if most is not None:
        pool = np.arange(len(table))
        if len(table) > most:
            pool = np.random.default_rng(0).choice(len(table), most, replace=False)
        table = table.take(np.random.default_rng(seed).permutation(pool))
    truth = {str(index): label for index, label in enumerate(table["label"].to_pylist())}
    return table.drop_columns(["label"]), truth


def synthetic(rows, width, groups=10, seed=0):
    """Overlapping groups of three clumps each, and each row's group."""
    centers = np.random.default_rng(width).normal(size=(3 * groups, width)) * 5.5 / width**0.5
    rng = np.random.default_rng(seed)
    clumps = rng.integers(len(centers), size=rows)
    points = rng.standard_normal((rows, width), np.float32) + centers.astype(np.float32)[clumps]
    return points, clumps % groups


class Truth:
    """True groups by arrival number, without a dict of millions."""

    def __init__(self, labels):
        self._labels = labels

    def __getitem__(self, item):
        return str(self._labels[int(item) % len(self._labels)])


def answer(project, truth, count, batch=1):
    spent = 0
    while spent < count and (questions := project.ask(min(batch, count - spent))):
        for question in questions:
            project.tell(question, reply(question, truth))
        spent += len(questions)
    return spent


def team_answers(name, truth, count, labelers):
    """Labelers who answer at once through `Client`, `count` questions in all."""
    shares = [len(share) for share in np.array_split(np.arange(count), labelers)]
    projects = [Client(labeler=f"simulated-{n}").project(name) for n in range(labelers)]
    with ThreadPoolExecutor(labelers) as pool:
        return sum(pool.map(answer, projects, [truth] * labelers, shares))


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True
    )


@contextmanager
def service(*arguments):
    """`samekind serve` on a new folder, which clients and commands find by the environment."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SAMEKIND_TOKEN"] = os.urandom(16).hex()
        serve = [*COMMAND, "serve", "--port", "0", "--data-dir", folder, *arguments]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process:
            try:
                os.environ["SAMEKIND_URL"] = process.stdout.readline().split()[-1]
                process.folder = Path(folder)
                yield process
            finally:
                process.send_signal(signal.SIGINT)
