"""The owner's edits and searches, which the service makes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

import httpx
import pyarrow as pa

from samekind._util import codec
from samekind.results.search import Filter


class RemoteEditor:
    def __init__(
        self, request: Callable[..., httpx.Response], labeler: str, waiting: dict[str, Any]
    ) -> None:
        self._request, self._labeler, self._params = request, labeler, waiting | {"fresh": True}

    def _post(self, path: str, **body: Any) -> httpx.Response:
        headers, body = {"Idempotency-Key": uuid4().hex}, body | {"labeler": self._labeler}
        return self._request("POST", path, json=body, params=self._params, headers=headers)

    def rename(self, group: str, name: str) -> None:
        self._post("/renames", group=group, name=name)

    def merge(self, groups: Sequence[str], into: str) -> None:
        self._post("/merges", group=list(groups), into=into)

    def move(self, ids: Sequence[str], group: str | None) -> None:
        self._post("/moves", ids=list(ids), group=group)

    def review(self, ids: Sequence[str]) -> int:
        return self._post("/reviews", ids=list(ids)).json()["queued"]

    def matches(self, wanted: Filter, limit: int | None) -> Iterator[pa.Table]:
        reply = self._post("/matches", **wanted.model_dump(), limit=limit, format="arrow")
        yield codec.table_from_bytes(reply.content)
