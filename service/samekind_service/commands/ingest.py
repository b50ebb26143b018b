"""`samekind ingest`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from samekind.client.batching import batches, validate_batches
from samekind.client.client import Client, RemoteProject
from samekind.data import tables
from samekind.data.labels import checked_name, in_cell
from samekind.data.repeats import Ledger, conflict_error
from samekind.data.schema import Schema
from samekind.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    RowError,
    SamekindError,
)
from samekind.options import Options
from samekind.results.answer_log import label_cells
from samekind_service.commands.source import Source
from samekind_service.commands.terminal import out, progress, safe

_STALLED_SECONDS = 60
_ANSWERS_PER_IMPORT = 100_000


def run(
    client: Client,
    name: str,
    source: Source,
    given: dict[str, Any],
    labels: str | None,
    wait: bool,
    keep_last: bool,
    again: bool,
) -> None:
    """A file is checked whole before any of it is sent. A pipe is checked as it comes.

    Without ids a file's rows would be added twice, so it is recognized, unless it is sent `again`.
    """
    project = client.project(name)
    options, schema, creation = _target(project, given, labels)
    verbatim = tuple(filter(None, [options.id_column, labels, *options.ignore]))
    verbatim += tuple(n for n, role in options.roles.items() if role != "number")

    def parts(doing: str) -> Iterator[pa.Table]:
        done = 0
        for table in source.tables(doing, verbatim):
            table = tables.respelled(table, verbatim)
            if labels is not None:
                _labels_in(table, labels, options, done)
            yield from batches(table)
            done += len(table)

    def noted(doing: str) -> Iterator[pa.Table]:
        for part in parts(doing):
            yield part  # It has been checked by the time that the next is wanted.
            if options.id_column is not None:
                ledger.note(part[options.id_column])

    def announced(coming: Iterator[pa.Table]) -> Iterator[pa.Table]:
        nonlocal schema
        done = 0
        for part in coming:
            if not done or not is_file:
                before, schema = schema, validate_batches([part], schema, options, done)
                _print_roles(schema, before)
            if not done and creation is not None:
                client.create_project(name, **creation)
            start, done = done, done + len(part)
            if superseded is not None:
                part = part.filter(~superseded[start:done])
            if len(part):
                yield part

    with Ledger() as ledger:
        superseded = None
        if is_file := source.file.seekable():
            validate_batches(noted("Checking"), schema, options)
            if options.id_column is not None and ledger.distinct() < ledger.rows:
                if not keep_last:
                    _refuse_conflicts(parts, options.id_column)
                superseded = ledger.superseded()
        key = source.digest() if is_file and options.id_column is None and not again else ""
        earlier = project.rows_stored(key) if key and creation is None else 0
        coming = announced(parts("Sending") if is_file else noted("Sending"))
        sent, imported = _send(project, coming, is_file, labels, options, key)
        rows, items = (ledger.rows, ledger.distinct()) if ledger.rows else (sent, sent)
    repeats = f" from {rows:,} rows" if rows > items else ""
    answers = f", with {imported:,} answers" if labels else ""
    out.print(f"Added {items - earlier:,} items{repeats} to {name!r}{answers}", soft_wrap=True)
    if earlier:
        advice = "--again adds them a second time"
        out.print(f"{earlier:,} rows of this file were there already; {advice}", soft_wrap=True)
    if wait and sent:
        _await_scoring(project)


def _target(
    project: RemoteProject, given: dict[str, Any], labels: str | None
) -> tuple[Options, Schema, dict[str, Any] | None]:
    """The project's options and schema, and if it is not there yet what to create it with."""
    if labels is not None:
        given = {**given, "ignore": [*given.get("ignore", []), labels]}
    try:
        options, schema = project.describe()
    except NotFoundError:
        if "ignore" in given:
            given = {**given, "ignore": list(dict.fromkeys(given["ignore"]))}
        return Options.of(**given), Schema(), given
    if labels is not None and schema.roles().get(labels, "ignore") == "ignore":
        given["ignore"].remove(labels)
    for option in options.differences(_without_what_holds(given, schema)):
        value = getattr(options, option)
        raise ConflictError(f"{project.name!r} already exists, with {option}={value!r}")
    return options, schema, None


def _refuse_conflicts(parts: Callable[[str], Iterator[pa.Table]], column: str) -> None:
    with Ledger() as ledger:
        for part in parts("Comparing"):
            ledger.note(part[column], part)
        if (conflict := ledger.first_conflict()) is None:
            return
        counts = f"{ledger.rows:,} rows have {ledger.distinct():,} ids"
    row = conflict[0]
    for part in parts("Comparing"):
        if row < len(part):
            advice = "choose another --id, or let the last row of each id stand (--keep-last)"
            item = tables.as_text(part[column])[row].as_py()
            raise conflict_error(conflict, column, item, f" ({counts}); {advice}")
        row -= len(part)


def _send(
    project: RemoteProject,
    parts: Iterator[pa.Table],
    is_file: bool,
    labels: str | None,
    options: Options,
    key: str,
) -> tuple[int, int]:
    """Returns the number of rows and of answers."""
    sent = imported = 0
    known: list[pa.Table] = []
    try:
        for part, first in project.send_batches(parts, is_file, key):
            sent += len(part)
            if labels is not None:
                known.append(_answers_of(part, first, labels, options))
            if known and (not is_file or sum(map(len, known)) > _ANSWERS_PER_IMPORT):
                imported += _import(project, known)
    except SamekindError as error:
        raise SamekindError(
            f"{error} (the first {sent:,} rows are stored)" if sent else error
        ) from None
    return sent, imported + _import(project, known)


def _without_what_holds(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Naming only some of the ignored columns again is no contradiction."""
    ignored = set(schema.names("ignore"))
    return {k: v for k, v in given.items() if k != "ignore" or not ignored.issuperset(v)}


def _labels_in(table: pa.Table, column: str, options: Options, done: int) -> list[str | None]:
    if column not in table.column_names:
        if tables.is_sparse(table):
            return [None] * len(table)
        raise InputError(f"there is no column {column!r} to take labels from")
    cells, names = label_cells(table, column), dict[str, str | None]()
    for row, cell in enumerate(cells):
        if repr(cell) not in names:
            try:
                label = in_cell(cell, options)
                names[repr(cell)] = label and checked_name(label, options)
            except InputError as error:
                raise RowError(done + row, str(error), column) from None
    return [names[repr(cell)] for cell in cells]


def _answers_of(part: pa.Table, first: int, column: str, options: Options) -> pa.Table:
    ids = part[options.id_column] if options.id_column else first + np.arange(len(part))
    names = pa.array(_labels_in(part, column, options, 0), pa.string())
    return pa.table({"id": ids, "label": names}).filter(names.is_valid())


def _import(project: RemoteProject, known: list[pa.Table]) -> int:
    count = sum(map(project.import_answers, batches(tables.concat(known)))) if known else 0
    known.clear()
    return count


def _print_roles(schema: Schema, earlier: Schema) -> None:
    by_role, known = defaultdict(list), earlier.roles()
    for column in schema.columns:
        if known.get(column.name) != column.role:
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
