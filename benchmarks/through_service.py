"""Real data through the running service."""

import csv
import gzip
import subprocess
import time

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from harness import COMMAND, answer, command, load, main, seconds, service, team_answers
from pyarrow import parquet

from samekind import Client, Learner
from samekind.simulation import score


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
    main(end_to_end, round_trip, teams, sorted_text, large_file)
