"""Real data through the running service."""

import csv
import gzip
import os
import subprocess
import time

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from harness import (
    COMMAND,
    Truth,
    answer,
    command,
    load,
    main,
    seconds,
    service,
    synthetic,
    team_answers,
)
from pyarrow import parquet
from sklearn.metrics import f1_score

from samekind import Client, Learner
from samekind.simulation import score

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "0").split(",")]


def read_csv(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def end_to_end(data):
    """pendigits by `ingest`, 200 pair answers from three labelers, then `export`"""
    _, truth = load(data, "pendigits")
    with service() as server:
        command("ingest", "p", data / "pendigits.csv.gz", "--ignore", "label")
        spent = team_answers("p", truth, 200, 3)
        command("export", "p", "-o", server.folder / "out.csv")
        result = pa.Table.from_pylist(read_csv(server.folder / "out.csv"))
        print(f"each of {len(truth)} ids once: {result['id'].to_pylist() == list(truth)}")
        print(f"ARI {score(result, truth, 'pair'):.3f} after {spent} answers")
        print(f"rows by scorer: {list(Client().workers()['scorers'].values())}")


def round_trip(data):
    """every file in, 50 label answers, and out with its cells unchanged"""
    with service() as server:
        for path in sorted(data.glob("*.csv.gz")):
            name, rows = path.name.removesuffix(".csv.gz"), read_csv(path)
            took = seconds(command, "ingest", name, path, "--ignore", "label", "--ask", "label")
            truth = {str(index): row["label"] for index, row in enumerate(rows)}
            spent = answer(Client().project(name), truth, 50, 10)
            command("export", name, "-o", server.folder / "out.csv")
            result = read_csv(server.folder / "out.csv")
            same = [{column: row[column] for column in rows[0]} for row in result] == rows
            accuracy = np.mean([row["group"] == row["label"] for row in result])
            print(f"{name:14} in {took:5.1f} s, {spent} answers, {accuracy=:.3f}, {same=}")


def teams(data):
    """ARI at 400 pair questions: one labeler in process, and eight through the service"""
    with service():
        for name in ("pendigits", "segment", "mnist5k"):
            rows, truth = load(data, name)
            alone, project = Learner(), Client().create_project(name)
            for each in (alone, project):
                each.add(rows)
            answer(alone, truth, 400)
            team_answers(name, truth, 400, 8)
            print(name, *(f"{score(p.assignments(), truth, 'pair'):.3f}" for p in (alone, project)))


def sorted_text(data):
    """all of banking77 as raw text in file order, and 400 label questions"""
    _, truth = load(data, "banking77")
    with service():
        command("ingest", "p", data / "banking77.csv.gz", "--ignore", "label", "--ask", "label")
        project = Client().project("p")
        answer(project, truth, 400, 10)
        print(f"accuracy {score(project.assignments(), truth, 'label'):.3f}")


def distant_rows(data):
    """30 distant rows in a million, all added before the first of 100 labels"""
    with service():
        for seed in SEEDS:
            points, labels = synthetic(1_000_000, 16, seed=seed)
            rng = np.random.default_rng(seed)
            distant = rng.choice(len(points), 30, replace=False)
            points[distant] = rng.normal(size=(30, 16)) + rng.choice([-6, 6], 16)
            labels[distant] = -1
            project = Client().create_project(f"p{seed}", ask="label", seed=seed)
            project.add(points)
            took = seconds(answer, project, Truth(labels), 100)
            found = pc.equal(project.assignments()["group"], "-1").to_numpy()
            own = found[distant].sum()
            print(
                f"{own} of 30 in their own group, with {found.sum() - own} others, in {took:.1f} s"
            )


def rare_group(data):
    """cover with one known item of each group: F1 of `rare` at 150 and 300 labels, in process
    and with four labelers through the service"""
    whole, names = load(data, "cover")
    with service():
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(whole))
            labels = np.array(list(names.values()))[order]
            firsts = np.unique(labels, return_index=True)[1]
            options, truth = {"ask": "label", "seed": seed}, Truth(labels)
            for project in (Learner(**options), Client().create_project(f"p{seed}", **options)):
                project.add(whole.take(order))
                project.import_answers([{"id": str(n), "label": truth[n]} for n in firsts])
                scores = []
                for _ in range(2):
                    if isinstance(project, Learner):
                        answer(project, truth, 150, 10)
                    else:
                        team_answers(project.name, truth, 150, 4)
                    found = pc.equal(project.assignments()["group"], "rare").to_numpy()
                    scores.append(f"{f1_score(labels == 'rare', found):.3f}")
                print(f"seed {seed} {type(project).__name__:14}", *scores, flush=True)


def _watched(arguments, stop_when=lambda: False):
    """Run a command. Returns its seconds and its peak memory in MB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        if stop_when():
            process.kill()
        time.sleep(0.05)
    return time.perf_counter() - start, peak / 1e6


def large_file(data):
    """a 1 GB CSV: killed partway, run again with --id, and exported"""
    with service() as server:
        path, rng, rows = server.folder / "large.csv", np.random.default_rng(0), 0
        block = {
            f"x{i}": pa.array(rng.normal(size=100_000).round(6)).cast("string") for i in range(30)
        }
        with path.open("wb") as file:
            while file.tell() < 1e9:
                table = pa.table({"key": np.arange(rows, rows := rows + 100_000), **block})
                options = pyarrow.csv.WriteOptions(
                    include_header=not file.tell(), quoting_style="none"
                )
                pyarrow.csv.write_csv(table, file, options)
        reader = seconds(lambda: sum(map(len, pyarrow.csv.open_csv(path))))
        client, arguments = Client(), ["ingest", "p", path, "--id", "key"]
        _watched(
            arguments,
            lambda: client.projects() and client.project("p").status()["items"] > rows / 10,
        )
        stored = client.project("p").status()["items"]
        took, peak = _watched(arguments)
        print(f"killed after {stored:,} of {rows:,} rows; again in {took:.1f} s with {peak:.0f} MB")
        print(f"pyarrow's reader alone: {reader:.1f} s")
        took, peak = _watched(["export", "p", "--no-columns", "-o", server.folder / "out.parquet"])
        ids = parquet.read_table(server.folder / "out.parquet")["id"]
        print(f"exported in {took:.1f} s; each id once: {len(ids) == len(pc.unique(ids)) == rows}")


if __name__ == "__main__":
    main(end_to_end, round_trip, teams, sorted_text, distant_rows, rare_group, large_file)
