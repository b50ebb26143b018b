"""A project on a running service."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

import httpx
import numpy as np
import pyarrow as pa

from samekind import limits
from samekind._util import codec
from samekind.client.batching import batches, in_turn, overlapped, recognized, validate_batches
from samekind.client.editor import RemoteEditor
from samekind.client.http import ARROW
from samekind.data import tables
from samekind.data.files import writing
from samekind.data.schema import Schema, checked_ids
from samekind.data.tables import ID
from samekind.errors import DamagedError, SamekindError, UnavailableError
from samekind.interactive.summary import counted
from samekind.model.model import Model
from samekind.options import Options
from samekind.project import Project, id_of
from samekind.questions import Question, checked_count, plain_answer
from samekind.results.frames import FrameIndexes

if TYPE_CHECKING:
    from samekind.client.client import Client

_INDEXED_ROWS = 2_000_000
"""A producer may add frames without end, so only the latest ones' indexes are kept."""


class RemoteProject(Project):
    def __init__(self, client: "Client", name: str) -> None:
        self.name = name
        self._client, self._connection = client, client.connection
        self._id_column: list[str | None] = []
        self._has_written = True
        self._frames = FrameIndexes(_INDEXED_ROWS)

    def __repr__(self) -> str:
        try:
            state = counted(self._glance()[1])
        except SamekindError as error:
            state = str(error)
        return f"<Project {self.name!r}: {state}>"

    def _glance(self) -> tuple[str, dict[str, Any]]:
        return self.name, self.request("GET", "/status", once=True).json()

    def request(self, method: str, path: str, **parts: Any) -> httpx.Response:
        name = quote(self.name, safe="").replace(".", "%2E")
        return self._connection.request(method, f"/v1/projects/{name}{path}", **parts)

    def _send(
        self, path: str, table: pa.Table, *headers: tuple[str, str], **parts: Any
    ) -> httpx.Response:
        sent = dict([("Content-Type", ARROW), ("Accept", ARROW), *headers])
        return self.request(
            "POST", path, content=codec.table_to_bytes(table), headers=sent, **parts
        )

    def _store(self, source: str, table: pa.Table, offset: int, key: str, after: str | None) -> int:
        self._has_written = True
        headers = ("Idempotency-Key", key), ("Samekind-After", after or "")
        params = {"source": source, "offset": offset} if source else {}
        reply = self._send("/items", table, *headers, params=params, once=after is not None)
        return reply.json()["first"]

    def waiting(self) -> dict[str, Any]:
        seconds = max(self._connection.timeout, limits.SHORTEST_WAIT)
        return {"timeout": min(seconds, limits.LONGEST_WAIT)}

    def describe(self) -> tuple[Options, Schema]:
        found = self.request("GET", "").json()
        return Options.of(**found["options"]), Schema.of(found["columns"])

    def rows_stored(self, source: str) -> int:
        """How many of the first rows of a source `send_batches` has stored, however long ago."""
        return self.request("GET", "/sources", params={"source": source}).json()["rows"]

    def send_batches(
        self, parts: Iterable[pa.Table], overlap: bool, source: str = ""
    ) -> Iterator[tuple[pa.Table, int]]:
        """Store `batches` in order. Yields each with the sequence number of its first row.

        `source` is a lasting key for these rows, such as a file's digest. Those that were stored
        under it before are yielded with the numbers that they got then, and are not sent again.
        """
        parts, rest, runs = iter(parts), list[pa.Table](), []
        if source:
            # Reading the first batch may be what creates the project.
            parts = chain(list(islice(parts, 1)), parts)
            runs = self.request("GET", "/sources", params={"source": source}).json()["runs"]
            yield from recognized(parts, runs, rest)
        done, send = sum(run["count"] for run in runs), partial(self._store, source)
        yield from (overlapped if overlap else in_turn)(send, chain(rest, parts), done)

    def _add(self, rows: Any, ids: Sequence[Any] | None) -> list[str]:
        table = tables.to_table(rows)
        if ids is not None:
            table = table.append_column(ID, checked_ids(ids, len(table)))
        parts = list(batches(table))
        if len(parts) > 1 or not self._id_column:
            options, schema = self.describe()
            self._id_column = [options.id_column]
            validate_batches(parts if len(parts) > 1 else [], schema, options)
        source, added = ID if ID in table.column_names else self._id_column[0], []
        for part, first in self.send_batches(parts, len(parts) > 1):
            if source:
                added += checked_ids(tables.respelled(part, [source])[source]).to_pylist()
            else:
                added += pa.array(first + np.arange(len(part))).cast(pa.string()).to_pylist()
        return added

    def ask(self, count: int = 1) -> list[Question]:
        body = {"labeler": self._client.labeler, "count": checked_count(count)}
        return list(
            map(Question.of, self.request("POST", "/questions", json=body).json()["questions"])
        )

    def tell(self, question: Question | str, answer: Any, because: Sequence[str] = ()) -> str:
        value = plain_answer(answer)
        columns = [because] if isinstance(because, str) else list(map(str, because))
        body = {"labeler": self._client.labeler, "answer": value, "because": columns}
        self._has_written = True
        path = f"/answers/{quote(id_of(question), safe='')}"
        return self.request("PUT", path, json=body).json()["outcome"]

    def undo(self, question: Question | str) -> None:
        path = f"/answers/{quote(id_of(question), safe='')}"
        self._has_written = True
        self.request("DELETE", path, params={"labeler": self._client.labeler})

    def _release(self, question: str, skip: bool) -> None:
        body = {"labeler": self._client.labeler, "skip": skip}
        self.request("POST", f"/questions/{quote(question, safe='')}/release", json=body)

    def _flag(self, question: str, item: str, note: str) -> str:
        self._has_written = True
        body = {"labeler": self._client.labeler, "item": item, "note": note}
        reply = self.request("PUT", f"/questions/{quote(question, safe='')}/flag", json=body)
        return reply.headers["Samekind-Answer"]

    def _revert(self, question: str | None, labeler: str | None) -> int:
        self._has_written = True
        body = {"question": question, "of": labeler}
        return self.request("POST", "/reverts", json=body).json()["reverted"]

    def _editor(self) -> RemoteEditor:
        return RemoteEditor(self.request, self._client.labeler, self.waiting())

    def _overview(self) -> dict[str, Any]:
        self.status()  # This waits for the learner to catch up with the answers.
        return self.request("GET", "/overview").json()

    def import_answers(self, rows: Any) -> int:
        self._has_written = True
        params = {"labeler": self._client.labeler, **self.waiting()}
        return self._send("/answers", tables.to_table(rows), params=params).json()["imported"]

    def answers(self) -> pa.Table:
        return codec.table_from_bytes(self.request("GET", "/answers?format=arrow").content)

    def assignments(self, columns: bool = False, skip_damaged: bool = False) -> pa.Table:
        """A damaged segment is an error. With `skip_damaged`, its rows are left out."""
        table = pa.concat_tables(self.assignment_batches(columns, skip_damaged))
        return self._frames.attached(table)

    def export(self, path: str | Path, columns: bool = True, skip_damaged: bool = False) -> int:
        return writing.write_file(path, self.assignment_batches(columns, skip_damaged))

    def assignment_batches(
        self, columns: bool = False, skip_damaged: bool = False
    ) -> Iterator[pa.Table]:
        params = {"format": "arrow", "columns": columns, "skip_damaged": skip_damaged}
        params |= self.waiting()
        response = self.request("GET", "/assignments", params=params, stream=True)
        try:
            reader = pa.ipc.open_stream(io.BufferedReader(_Body(response.iter_bytes())))
            yield reader.schema.empty_table()
            yield from map(pa.table, reader)
        except httpx.TransportError as error:
            raise cut_off("export", error, () if skip_damaged else [self]) from None
        finally:
            response.close()

    def results(
        self, cursor: int = 0, wait: float = 0, skip_damaged: bool = False
    ) -> tuple[pa.Table, int]:
        """Items from `cursor` on, with the group that each got on arrival, and the next cursor."""
        params = {"cursor": cursor, "wait": wait, "limit": 100_000, "format": "arrow"}
        response = self.request("GET", "/results", params=params | {"skip_damaged": skip_damaged})
        return codec.table_from_bytes(response.content), int(response.headers["Samekind-Cursor"])

    def follow(self, cursor: int | None = None, skip_damaged: bool = False) -> Iterator[pa.Table]:
        """`results` without end, by default from now on. Each row has the cursor after it."""
        position = self.request("GET", "").json()["cursor"] if cursor is None else cursor
        while True:
            table, position = self.results(position, 20, skip_damaged)
            if len(table):
                yield table

    def _predict(self, rows: Any) -> pa.Table:
        return self.predict_from(tables.to_table(rows), 0)

    def predict_from(self, table: pa.Table, done: int) -> pa.Table:
        """`predict` for rows that follow `done` others, which an error's row number includes."""
        results = []
        for part in list(batches(table)) or [table]:
            params = {"fresh": self._has_written, "offset": done}
            response = self._send("/predict", part, params=params)
            self._has_written, done = False, done + len(part)
            results.append(codec.table_from_bytes(response.content))
        return pa.concat_tables(results)

    def invite(self, role: str = "labeler") -> str:
        """A link with which anyone can take that role in this project, until it is revoked."""
        code = self.request("POST", "/invites", json={"role": role}).json()["code"]
        return f"{self._connection.url}/#invite={code}"

    def model(self) -> Model:
        return Model.from_bytes(self.request("GET", "/model", params=self.waiting()).content)

    def status(self) -> dict[str, Any]:
        return self.request("GET", "/status").json()

    def configure(self, **options: Any) -> None:
        self.request("PATCH", "", json=options)

    def delete_items(self, ids: Sequence[Any]) -> int:
        """If that cannot be finished in time, the error says what is left, and it goes on."""
        body, headers = {"ids": checked_ids(ids).to_pylist()}, {"Idempotency-Key": uuid4().hex}
        params = self.waiting()
        self._frames.forget(body["ids"])
        reply = self.request("POST", "/deletions", json=body, params=params, headers=headers)
        return reply.json()["erased"]

    def discard_damaged(self) -> int:
        """Give up the rows of the segments that the status shows as damaged. Returns how many."""
        return self.request("DELETE", "/damaged", params=self.waiting()).json()["erased"]


def cut_off(what: str, error: Exception, projects: Iterable[RemoteProject]) -> SamekindError:
    """A download that has begun can only be broken off, so the status must give the cause."""
    for project in projects:
        if (status := project.status())["damaged"]:
            return DamagedError(f"the {what} of {project.name!r} failed: {status['fault']}")
    return UnavailableError(f"the {what} was cut off ({error}); run it again")


class _Body(io.RawIOBase):
    """A streamed response as a file."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
