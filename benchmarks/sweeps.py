"""Sweeps and exports of a large archive, through the running service."""

import gc
import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import redis
from harness import Truth, command, main, seconds, service, synthetic
from pyarrow import parquet

from samekind import Client
from samekind.simulation import reply
from samekind.store.projects import attempts

ROWS = int(os.environ.get("ROWS", "10000000"))
WIDTH, BLOCK = 16, 500_000
_SOUGHT = itertools.cycle(os.environ.get("SEEK", "xy"))
"""A change of `seek` starts a sweep. No group is named x or y, so it is an ordinary one; SEEK=01
measures one that seeks."""


def _filled(rows, answers, own_ids=False):
    project, labels = Client(timeout=300).create_project("p", ask="label"), []
    for first in range(0, rows, BLOCK):
        points, groups = synthetic(BLOCK, WIDTH, seed=first)
        ids = [f"item-{n:012}" for n in range(first, first + BLOCK)] if own_ids else None
        added = project.add(points, ids)
        if not first:
            known = [{"id": added[n], "label": str(groups[n])} for n in range(answers)]
        labels.append(groups.astype(np.int8))
    project.import_answers(known)
    project.model()  # It waits for the scorers and the training.
    return project, Truth(np.concatenate(labels))


def _processes(server, mark):
    found = []
    for process in [(root := psutil.Process(server.pid)), *root.children(recursive=True)]:
        with suppress(psutil.Error):
            found += [process] * (mark in " ".join(process.cmdline()))
    return found


def _api():
    port = int(os.environ["SAMEKIND_URL"].rpartition(":")[2])
    listening = (c.pid for c in psutil.net_connections() if c.laddr.port == port and not c.raddr)
    return [psutil.Process(next(listening))]


def _cpu(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


@contextmanager
def _memory(processes):
    """Fills a list with the largest process's megabytes, twenty times a second."""
    samples, done = [], threading.Event()

    def sample():
        while not samples or not done.wait(0.05):
            samples.append(max(process.memory_info().rss for process in processes) / 1e6)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _scans(server):
    """The API says only what was published, which is up to half a second old."""
    [socket] = [
        word
        for process in _processes(server, "unixsocket:")
        for word in " ".join(process.cmdline()).split()
        if word.startswith("unixsocket:")
    ]
    client = redis.Redis(unix_socket_path=socket.partition(":")[2])
    [uid] = client.hvals("samekind:projects")
    return lambda: client.hlen(b"samekind:{%s}:scans" % uid)


def _sweep(project, scans):
    """The seconds from handing a sweep to the scorers until the learner has its shortlist."""
    with ThreadPoolExecutor(1) as pool:  # Beside the clock, since a sweep may begin at either.
        pool.submit(lambda: (project.configure(seek=next(_SOUGHT)), project.ask()))
        assert any(scans() for _ in attempts(30))
        start = time.perf_counter()
        while scans():
            time.sleep(0.005)
        took = time.perf_counter() - start
    project.model()  # So that the refresh does not run into the next sweep.
    return took


def _scale(count):
    Client().scale(count, count)
    assert any(len(Client().workers()["scorers"]) == count for _ in attempts(60))


def speed(_):
    """a sweep of ROWS rows of 16 numbers after 300 labels, beside reading their Parquet"""
    with service() as server:
        project, _ = _filled(ROWS, 300)
        scans, scorers = _scans(server), _processes(server, "ray::Scorer")
        files = list(server.folder.rglob("*.parquet"))

        def read():
            return sum(len(parquet.read_table(file, use_threads=False)) for file in files)

        read()
        start, reading = time.process_time(), seconds(read)
        print(f"reading, one thread: {reading:.2f} s, CPU {time.process_time() - start:.2f} s")
        threaded = seconds(lambda: sum(len(parquet.read_table(file)) for file in files))
        print(f"reading, all threads: {threaded:.2f} s")
        for _ in range(3):
            with _memory(scorers) as samples:
                start, took = _cpu(scorers), _sweep(project, scans)
            halves = [max(half) for half in np.array_split(samples, 2)]
            print(
                f"sweep: {took:.2f} s, {took / reading:.1f} times one thread's reading, "
                f"CPU {_cpu(scorers) - start:.2f} s, "
                f"a scorer's peak {halves[0]:.0f} MB in its first half, then {halves[1]:.0f} MB"
            )


def scaling(_):
    """a sweep of half as many rows after 5,000 labels, with two scorers and with one"""
    with service() as server:
        project, _ = _filled(ROWS // 2, 5000)
        scans, took = _scans(server), {}
        _sweep(project, scans)  # The first reads from the disk.
        for count in (2, 1):
            _scale(count)
            scorers = _processes(server, "ray::Scorer")
            before = [_cpu([scorer]) for scorer in scorers] if count == 2 else []
            took[count] = min(_sweep(project, scans) for _ in range(2))
            for scorer, start in zip(scorers, before, strict=False):
                print(f"one of two scorers: {(_cpu([scorer]) - start) / 2:.2f} s of CPU a sweep")
        print(f"one {took[1]:.2f} s, two {took[2]:.2f} s: {took[1] / took[2]:.2f} times as fast")


def latency(_):
    """ms to answer and get the next question while ROWS rows are swept again and again: one
    labeler who answers after 20 ms, and then 50, each once a second"""
    with service() as server:
        _, truth = _filled(ROWS, 300)
        scans = _scans(server)

        def label(number, count, pause):
            mine, times = Client(labeler=f"simulated-{number}").project("p"), []
            [question] = mine.ask()
            time.sleep(5 + number / count)
            deadline = time.monotonic() + 15
            while time.monotonic() < deadline:
                is_sweeping, start = scans(), time.perf_counter()
                mine.tell(question, reply(question, truth))
                [question] = mine.ask()
                times += [1000 * (time.perf_counter() - start)] * is_sweeping
                time.sleep(pause)
            return times

        gc.freeze()  # So that pauses of this process are not counted.
        for count, pause in ((1, 0.02), (50, 1)):
            with ThreadPoolExecutor(count) as pool:
                runs = pool.map(label, range(count), [count] * count, [pause] * count)
                times = [each for run in runs for each in run]
            figures = np.percentile(times, [50, 90, 99]).round(1)
            print(f"{count} labelers, {len(times)} answers in sweeps: median, p90, p99 {figures}")


def export(_):
    """an export of half as many rows with their own ids, of which 100,000 came twice"""
    with service() as server:
        project, _ = _filled(ROWS // 2, 300, own_ids=True)
        project.add(synthetic(100_000, WIDTH)[0], [f"item-{7 * n:012}" for n in range(100_000)])
        api, output = _api(), server.folder / "out.parquet"
        for scorers in (2, 0):
            _scale(scorers)
            with _memory(api) as samples:
                arguments = "export", "p", "--no-columns", "-o", output
                start, took = _cpu(api), seconds(command, *arguments)
            print(
                f"{scorers} scorers: {parquet.read_metadata(output).num_rows:,} rows in "
                f"{took:.1f} s; the API used {_cpu(api) - start:.1f} s of CPU, and went from "
                f"{samples[0]:.0f} MB to at most {max(samples):.0f} MB"
            )


if __name__ == "__main__":
    main(speed, scaling, latency, export)
