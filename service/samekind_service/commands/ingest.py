"""`samekind ingest`."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind.client.batching import batches, validate_batches
from samekind.client.client import Client, RemoteProject
from samekind.data import cells, tables
from samekind.data.schema import Schema
from samekind.errors import ConflictError, InputError, NotFoundError, RowError, SamekindError
from samekind.options import Options
from samekind.questions import checked_value
from samekind_service.commands.source import Source
from samekind_service.commands.terminal import out, progress, safe

_STALLED_SECONDS = 60


def run(
    client: Client, name: str, source: Source, given: dict[str, Any], labels: str | None, wait: bool
) -> None:
    """A file is checked whole before any of it is sent. A pipe is checked as it comes."""
    project = client.project(name)
    if labels is not None:
        given["ignore"] = [*given.get("ignore", []), labels]
    try:
        options, schema = project.describe()
        if labels is not None and schema.roles().get(labels, "ignore") == "ignore":
            given["ignore"].remove(labels)
        given = _without_what_holds(given, schema)
        for option in options.differences(given):
            raise ConflictError(
                f"{name!r} already exists, with {option}={getattr(options, option)!r}"
            )
        exists = True
    except NotFoundError:
        if "ignore" in given:
            given["ignore"] = list(dict.fromkeys(given["ignore"]))
        options, schema, exists = Options.of(**given), Schema(), False
    verbatim = tuple(filter(None, [options.id_column, labels, *options.ignore]))
    verbatim += tuple(n for n, role in options.roles.items() if role != "number")

    def parts(doing: str) -> Iterator[pa.Table]:
        done = 0
        for table in source.tables(doing, verbatim):
            table = tables.respelled(table, verbatim)
            if labels is not None:
                _check_labels(table, labels, options, done)
            yield from batches(table)
            done += len(table)

    def announced() -> Iterator[pa.Table]:
        nonlocal schema
        done = 0
        for part in parts("Sending"):
            if not done or not is_file:
                earlier, schema = schema, validate_batches([part], schema, options, done)
                _print_roles(schema, earlier)
            if not done and not exists:
                client.create_project(name, **given)
            yield part
            done += len(part)

    if is_file := source.file.seekable():
        validate_batches(parts("Checking"), schema, options)
    sent = imported = 0
    known: list[pa.Table] = []
    try:
        for part, first in project.send_batches(announced(), overlap=is_file):
            sent += len(part)
            if labels is not None:
                known.append(_labels_of(part, first, labels, options))
            if known and (not is_file or sum(map(len, known)) > 100_000):
                imported += _import(project, known)
    except SamekindError as error:
        raise SamekindError(
            f"{error} (the first {sent:,} rows are stored)" if sent else error
        ) from None
    imported += _import(project, known)
    out.print(
        f"Added {sent:,} rows to {name!r}" + (f", with {imported:,} answers" if labels else "")
    )
    if wait and sent:
        _await_scoring(project)


def _without_what_holds(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Naming only some of the ignored columns again is no contradiction."""
    ignored = set(schema.names("ignore"))
    return {k: v for k, v in given.items() if k != "ignore" or not ignored.issuperset(v)}


def _check_labels(table: pa.Table, column: str, options: Options, done: int) -> None:
    if column not in table.column_names:
        if tables.is_sparse(table):
            return
        raise InputError(f"there is no column {column!r} to take labels from")
    texts = tables.as_text(table[column])
    for value in pc.unique(texts).drop_null().to_pylist():
        try:
            checked_value("label", value.strip() or None, options, ())
        except InputError as error:
            raise RowError(done + pc.index(texts, value).as_py(), str(error), column) from None


def _labels_of(part: pa.Table, first: int, column: str, options: Options) -> pa.Table:
    ids = part[options.id_column] if options.id_column else first + np.arange(len(part))
    values = part[column] if column in part.column_names else pa.nulls(len(part))
    table = pa.table({"id": ids, "label": values})
    return table.filter(cells.folded(table["label"]).is_valid())


def _import(project: RemoteProject, known: list[pa.Table]) -> int:
    count = sum(map(project.import_answers, batches(tables.concat(known)))) if known else 0
    known.clear()
    return count


def _print_roles(schema: Schema, earlier: Schema) -> None:
    by_role = defaultdict(list)
    for column in schema.columns:
        if column not in earlier.columns:
            by_role[column.role].append(safe(column.name, 40))
    for role, names in by_role.items():
        more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
        out.print(f"{role:>9}: {', '.join(names[:12])}{more}", soft_wrap=True)


def _await_scoring(project: RemoteProject) -> None:
    status = project.status()
    goal, moved = status["items"], time.monotonic()
    with progress() as bar:
        task = bar.add_task("Scoring", total=status["backlog"])
        start = scored = status["scored"]
        while scored < min(goal, status["items"]):
            if status["fault"] or time.monotonic() - moved > _STALLED_SECONDS:
                cause = status["fault"] or "no scorer is working"
                out.print(f"The rows are stored, but wait to be scored: {safe(cause)}")
                return
            time.sleep(0.1)
            status = project.status()
            if status["scored"] != scored:
                scored, moved = status["scored"], time.monotonic()
                bar.update(task, completed=scored - start)
