"""`samekind export`, `tail` and `predict`."""

import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa

from samekind.client.client import RemoteProject
from samekind.data.files import writing
from samekind.errors import InputError
from samekind_service.commands.source import Source
from samekind_service.commands.terminal import err, progress


def _print(batches: Iterable[pa.Table], form: str) -> None:
    for piece in writing.encoded(batches, form):
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


def _write(batches: Iterable[pa.Table], output: str) -> None:
    if output == "-":
        _print(batches, "csv")
    else:
        err.print(f"Wrote {writing.write_file(output, batches):,} rows to {output}", soft_wrap=True)


def print_left_out(project: RemoteProject) -> None:
    for entry in project.status()["damaged"]:
        err.print(
            "Left out {file}, with rows {first:,} to {last:,}".format(**entry), soft_wrap=True
        )


def export(
    project: RemoteProject,
    output: str,
    columns: bool,
    answers: bool,
    model: bool,
    skip_damaged: bool,
) -> None:
    def assignments() -> Iterator[pa.Table]:
        with progress() as bar:
            task = bar.add_task(
                "Exporting", total=None if bar.disable else project.status()["items"]
            )
            for batch in project.assignment_batches(columns, skip_damaged):
                yield batch
                bar.advance(task, len(batch))
        if skip_damaged:
            print_left_out(project)

    if not model:
        _write([project.answers()] if answers else assignments(), output)
    elif output == "-":
        raise InputError("name a file for the model with -o")
    else:
        project.model().save(output)


def tail(project: RemoteProject, cursor: int | None, follow: bool, skip_damaged: bool) -> None:
    if follow:
        _print(project.follow(cursor, skip_damaged), "jsonl")
        return
    while len(page := (found := project.results(cursor or 0, 0, skip_damaged))[0]):
        _print([page], "jsonl")
        cursor = found[1]


def predict(project: RemoteProject, source: Source, output: str) -> None:
    def predicted() -> Iterator[pa.Table]:
        done = 0
        for table in source.tables("Predicting"):
            yield project.predict_from(table, done)
            done += len(table)

    _write(predicted(), output)
